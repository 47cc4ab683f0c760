package embedded

import (
	"net"
	"slices"
	"sync"
)

// outbox gives one end of a net.Pipe the buffer that a socket has. Without it, the store
// and a client that sends a long pipeline would each wait for the other to read.
type outbox struct {
	net.Conn
	mu     sync.Mutex
	filled *sync.Cond
	queue  [][]byte
	closed bool
}

func newOutbox(conn net.Conn) *outbox {
	o := &outbox{Conn: conn}
	o.filled = sync.NewCond(&o.mu)
	return o
}

func (o *outbox) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return 0, net.ErrClosed
	}
	o.queue = append(o.queue, slices.Clone(p))
	o.filled.Signal()
	return len(p), nil
}

func (o *outbox) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.filled.Signal()
	return o.Conn.Close()
}

// deliver runs until the connection is closed.
func (o *outbox) deliver() {
	for {
		o.mu.Lock()
		for len(o.queue) == 0 && !o.closed {
			o.filled.Wait()
		}
		queue, closed := net.Buffers(o.queue), o.closed
		o.queue = nil
		o.mu.Unlock()
		if _, err := queue.WriteTo(o.Conn); closed || err != nil {
			return
		}
	}
}
