package testbed

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// Proxy stands between clients and one server, and misbehaves when told to.
type Proxy struct {
	Addr string

	t      testing.TB
	target string
	tasks  sync.WaitGroup

	mu       sync.Mutex
	faults   faults
	listener net.Listener
	pipes    map[*pipe]bool
	scripts  int
}

type faults struct {
	swallow                  bool
	deaf                     bool // subscriptions hear nothing
	requestDelay, replyDelay time.Duration
	dropReply                []byte
	duplicate                bool
	lag                      time.Duration // of a duplicate
}

// pipe is one client's connection.
type pipe struct {
	client, server net.Conn
	subscribed     atomic.Bool
	doomed         atomic.Bool // its next reply closes it
	spoilt         atomic.Bool // it has lost bytes, so nothing more can pass
	toRepeat       atomic.Pointer[[]byte]
}

// StartProxy starts a proxy for the server at target.
func StartProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	p := &Proxy{t: t, target: target, Addr: FreeAddr(t), pipes: map[*pipe]bool{}}
	p.Heal()
	t.Cleanup(func() {
		p.Cut()
		p.tasks.Wait()
	})
	return p
}

// Client makes a client with go-redis's defaults that goes through the proxy.
func (p *Proxy) Client() *redis.Client { return Client(p.t, &redis.Options{Addr: p.Addr}) }

// URL gives the proxy's redis:// URL.
func (p *Proxy) URL() string { return "redis://" + p.Addr }

// Swallow discards all traffic, and leaves the connections open.
func (p *Proxy) Swallow() { p.set(func(f *faults) { f.swallow = true }) }

// Deafen discards the messages for subscriptions, which still seem to work.
func (p *Proxy) Deafen() { p.set(func(f *faults) { f.deaf = true }) }

// Delay holds traffic back for d in each direction.
func (p *Proxy) Delay(d time.Duration) {
	p.set(func(f *faults) { f.requestDelay, f.replyDelay = d, d })
}

// DelayReplies holds back for d only what the server sends.
func (p *Proxy) DelayReplies(d time.Duration) { p.set(func(f *faults) { f.replyDelay = d }) }

// DropReplyTo lets the next request that contains the text through, and closes
// its connection in place of the reply.
func (p *Proxy) DropReplyTo(text string) { p.set(func(f *faults) { f.dropReply = []byte(text) }) }

// Duplicate has script calls run a second time, on a connection of their own,
// lag after their reply.
func (p *Proxy) Duplicate(lag time.Duration) {
	p.set(func(f *faults) { f.duplicate, f.lag = true, lag })
}

// Dropped reports whether the request for DropReplyTo has come.
func (p *Proxy) Dropped() bool { return p.set(func(*faults) {}).dropReply == nil }

// Scripts counts the script calls that have been sent.
func (p *Proxy) Scripts() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.scripts
}

func (p *Proxy) set(change func(*faults)) faults {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.faults)
	return p.faults
}

// Cut closes all connections, and refuses new ones.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		_ = p.listener.Close()
		p.listener = nil
	}
	for pipe := range p.pipes {
		pipe.close()
	}
}

// Heal ends every fault, and closes the connections that have lost bytes.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = faults{}
	for pipe := range p.pipes {
		if pipe.spoilt.Load() {
			pipe.close()
		}
	}
	if p.listener != nil {
		return
	}
	listener, err := net.Listen("tcp", p.Addr)
	// A process that is being started has a copy of any listener closed just now.
	for end := time.Now().Add(5 * time.Second); err != nil && time.Now().Before(end); {
		time.Sleep(5 * time.Millisecond)
		listener, err = net.Listen("tcp", p.Addr)
	}
	if err != nil {
		p.t.Error(err)
		return
	}
	p.listener = listener
	p.tasks.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.tasks.Go(func() { p.serve(listener, client) })
		}
	})
}

func (pipe *pipe) close() {
	_ = pipe.client.Close()
	_ = pipe.server.Close()
}

func (p *Proxy) serve(listener net.Listener, client net.Conn) {
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		_ = client.Close()
		return
	}
	pipe := &pipe{client: client, server: server}
	p.mu.Lock()
	p.pipes[pipe] = true
	if p.listener != listener {
		pipe.close()
	}
	p.mu.Unlock()

	p.tasks.Go(func() { p.forward(pipe, server, client, p.passReply) })
	p.forward(pipe, client, server, p.passRequest)

	p.mu.Lock()
	delete(p.pipes, pipe)
	p.mu.Unlock()
}

func (p *Proxy) passRequest(pipe *pipe, data []byte) bool {
	if bytes.Contains(data, []byte("\nsubscribe\r")) {
		pipe.subscribed.Store(true)
	}
	p.set(func(f *faults) {
		p.scripts += bytes.Count(data, []byte("\nevalsha\r")) + bytes.Count(data, []byte("\neval\r"))
		if f.dropReply != nil && bytes.Contains(data, f.dropReply) {
			f.dropReply = nil
			pipe.doomed.Store(true)
		}
		if f.duplicate && data[0] == '*' && bytes.Contains(data, []byte("\nevalsha\r")) {
			pipe.toRepeat.Store(new(bytes.Clone(data)))
		}
	})
	return true
}

func (p *Proxy) repeat(request []byte) {
	time.Sleep(p.set(func(*faults) {}).lag)
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	_ = server.SetDeadline(time.Now().Add(time.Second))
	_, _ = server.Write(request)
	_, _ = server.Read(make([]byte, 1)) // it has run
}

func (p *Proxy) passReply(pipe *pipe, data []byte) bool {
	// A request that was refused has not run, so its copy would not be a second run.
	if request := pipe.toRepeat.Swap(nil); request != nil && data[0] != '-' {
		p.tasks.Go(func() { p.repeat(*request) })
	}
	if pipe.doomed.Load() {
		pipe.close()
		return false
	}
	return !pipe.subscribed.Load() || !p.set(func(*faults) {}).deaf || !bytes.Contains(data, []byte("\nmessage\r"))
}

// forward copies one direction. Delayed data keeps its order, and is delivered
// even if its sender has gone.
func (p *Proxy) forward(pipe *pipe, from, to net.Conn, pass func(*pipe, []byte) bool) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	chunks := make(chan chunk, 1024)
	defer close(chunks)
	p.tasks.Go(func() {
		defer pipe.close()
		for c := range chunks {
			time.Sleep(time.Until(c.due))
			_, _ = to.Write(c.data)
		}
	})
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		now := p.set(func(f *faults) {
			if f.swallow {
				pipe.spoilt.Store(true)
			}
		})
		delay := now.requestDelay
		if from == pipe.server {
			delay = now.replyDelay
		}
		if !pipe.spoilt.Load() && pass(pipe, buffer[:n]) {
			chunks <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}
}
