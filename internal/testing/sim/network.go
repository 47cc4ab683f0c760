package sim

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"
	"syscall"
	"time"
)

// Way is the state of a path through the network.
type Way int

// The ways.
const (
	Open Way = iota
	// Silent delivers nothing until it is open again, and then all that was sent, also
	// if the sender has given up.
	Silent
	// Reset ends connections, and refuses new ones.
	Reset
)

// Mishap is what may befall one script call.
type Mishap int

// The mishaps.
const (
	NoMishap Mishap = iota
	Late            // it arrives seconds after the client has given up on it
	Twice           // it arrives again, up to seconds later
	NoReply         // the connection ends once it has run
)

// Host is a machine.
type Host struct {
	// Line is its way to all others, and Delay is added to what goes either way.
	Line  Way
	Delay time.Duration
	Apart bool
	// Out and In are its ways to and from the hosts that have servers.
	Out, In Way
	// Mishap befalls one in Odds of its script calls.
	Mishap Mishap
	Odds   int
	// OnRefused is called when a server refuses a call that is to arrive Twice.
	OnRefused func()
	// Deaf hosts get no notices.
	Deaf bool

	world  *World
	serves bool
}

// Host adds a machine.
func (w *World) Host() *Host { return &Host{world: w} }

func (w *World) serverHost() *Host { return &Host{world: w, serves: true} }

// passage is the way in one direction.
func (w *World) passage(from, to *Host) Way {
	if from == to {
		return Open
	}
	way := max(from.Line, to.Line)
	if from.Apart != to.Apart {
		way = max(way, w.Rift)
	}
	if to.serves {
		way = max(way, from.Out)
	}
	if from.serves {
		way = max(way, to.In)
	}
	return way
}

// way is the worse of the two directions.
func (w *World) way(a, b *Host) Way { return max(w.passage(a, b), w.passage(b, a)) }

// Dial connects from the host. It never leaves the process.
func (h *Host) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	w, timer := h.world, idleTimer()
	w.mu.Lock()
	defer w.mu.Unlock()
	to := w.listeners[addr]
	if addr == fixedAddr {
		to = w.behindAddress(h)
	}
	for to != nil && w.way(h, to.host()) == Silent && ctx.Err() == nil {
		w.sleep(time.Time{}, timer, ctx.Done())
	}
	switch {
	case ctx.Err() != nil:
		return nil, &net.OpError{Op: "dial", Net: network, Err: os.ErrDeadlineExceeded}
	case to == nil || to.process() == "" || w.way(h, to.host()) == Reset:
		return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
	}
	return w.connect(h, to), nil
}

// conn is a connection, and the client's end of it.
type conn struct {
	world    *World
	from     *Host
	to       listener
	process  string
	up, down pipe

	deadline       time.Time
	closed, broken bool
	// The mishap of the request that is being served.
	mishap Mishap
	// The server's side: its last write's place in the replication stream, and its subscription.
	offset  int64
	channel string
}

// pipe is one direction of a connection.
type pipe struct {
	packets []packet
	signal  chan struct{}
	timer   *time.Timer
}

type packet struct {
	data []byte
	due  time.Time
}

func (w *World) connect(from *Host, to listener) *conn {
	c := &conn{world: w, from: from, to: to, process: to.process()}
	for _, p := range []*pipe{&c.up, &c.down} {
		p.signal, p.timer = make(chan struct{}, 1), idleTimer()
	}
	w.conns[c] = true
	w.running.Go(c.serve)
	return c
}

func (c *conn) way() Way { return c.world.way(c.from, c.to.host()) }

func (c *conn) send(p *pipe, data []byte, extra time.Duration) {
	latency := c.world.between(50*time.Microsecond, 250*time.Microsecond) + c.from.Delay + c.to.host().Delay
	p.packets = append(p.packets, packet{bytes.Clone(data), time.Now().Add(latency + extra)})
	p.wake()
}

func (p *pipe) wake() {
	select {
	case p.signal <- struct{}{}:
	default:
	}
}

// take reads what has arrived, or else gives the time at which something will.
func (p *pipe) take(buffer []byte, flowing bool) (n int, next time.Time) {
	if !flowing || len(p.packets) == 0 {
		return 0, time.Time{}
	}
	first := &p.packets[0]
	if time.Now().Before(first.due) {
		return 0, first.due
	}
	n = copy(buffer, first.data)
	first.data = first.data[n:]
	if len(first.data) == 0 {
		p.packets = p.packets[1:]
	}
	return n, time.Time{}
}

func (c *conn) reset() {
	c.broken = true
	delete(c.world.conns, c)
	c.up.wake()
	c.down.wake()
}

func (c *conn) Read(buffer []byte) (int, error) {
	c.world.mu.Lock()
	defer c.world.mu.Unlock()
	for {
		switch {
		case c.closed:
			return 0, net.ErrClosed
		case c.broken:
			return 0, &net.OpError{Op: "read", Err: syscall.ECONNRESET}
		case !c.deadline.IsZero() && !time.Now().Before(c.deadline):
			return 0, &net.OpError{Op: "read", Err: os.ErrDeadlineExceeded}
		}
		n, next := c.down.take(buffer, c.world.passage(c.to.host(), c.from) == Open)
		if n > 0 {
			return n, nil
		}
		c.world.sleep(sooner(next, c.deadline), c.down.timer, c.down.signal)
	}
}

func (c *conn) Write(data []byte) (int, error) {
	w := c.world
	w.mu.Lock()
	defer w.mu.Unlock()
	if c.closed {
		return 0, net.ErrClosed
	}
	var extra time.Duration
	if h := c.from; h.Mishap != NoMishap && bytes.Contains(data, []byte("evalsha")) && w.rng.IntN(h.Odds) == 0 {
		switch c.mishap = h.Mishap; c.mishap {
		case Late:
			extra = w.between(2*time.Second, LatestArrival)
		case Twice:
			if !bytes.HasPrefix(data, []byte("*")) { // the rest of a long pipeline
				break
			}
			echo := w.connect(h, c.to)
			echo.send(&echo.up, data, w.between(time.Millisecond, LatestArrival>>w.rng.IntN(8))) // never before the original
			echo.closed = true
		}
	}
	c.send(&c.up, data, extra)
	return len(data), nil
}

// LatestArrival is the most that a Mishap delays a request.
const LatestArrival = 6 * time.Second

func (c *conn) Close() error {
	c.world.mu.Lock()
	defer c.world.mu.Unlock()
	c.closed = true
	c.up.wake()
	c.down.wake()
	return nil
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.world.mu.Lock()
	defer c.world.mu.Unlock()
	c.deadline = t
	return nil
}

func (c *conn) SetDeadline(t time.Time) error  { return c.SetReadDeadline(t) }
func (*conn) SetWriteDeadline(time.Time) error { return nil }
func (*conn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (*conn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }

// serverEnd reads what the client has sent. The world is locked.
type serverEnd struct{ *conn }

func (c serverEnd) Read(buffer []byte) (int, error) {
	for !c.broken && (!c.closed || len(c.up.packets) > 0) {
		n, next := c.up.take(buffer, c.world.passage(c.from, c.to.host()) == Open && !c.to.frozen())
		if n > 0 {
			return n, nil
		}
		c.world.sleep(next, c.up.timer, c.up.signal)
	}
	return 0, io.EOF
}
