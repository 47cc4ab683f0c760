package link

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// relearnEvery is how often sentinels that could not be found are looked for again.
	relearnEvery = 30 * time.Second
	// mostRedials is how often one dial has go-redis choose its sentinel anew.
	mostRedials = 3
)

// failover appoints through a go-redis failover client, which hides its sentinels and
// their password. It dials as that client does, and finds the sentinels by listening.
type failover struct {
	sentinels
	dialer   func(ctx context.Context) (net.Conn, error)
	dialling chan struct{} // has an element during a dial
	learnt   chan struct{}
	trouble  atomic.Pointer[string]
	// deposed is the peer of a server that the sentinels have replaced, until the next dial.
	deposed atomic.Pointer[string]
}

func newFailover(l *Link, data *redis.Options) *failover {
	f := &failover{dialling: make(chan struct{}, 1), learnt: make(chan struct{}), dialer: address{data}.dial}
	// An address that anyone may have published is given no password.
	f.peers = newPeers(l, func(addr string) *redis.Options {
		return ownOptions(&redis.Options{Addr: addr, TLSConfig: data.TLSConfig, Dialer: l.source.route.secured(data.TLSConfig)})
	})
	return f
}

// impatient hides why its context has ended. go-redis keeps a sentinel that does not answer
// if a context's error is the reason, and would then ask that one for ever.
type impatient struct{ context.Context }

var errSlowSentinel = errors.New("the sentinel is too slow")

func (ctx impatient) Err() error {
	if ctx.Context.Err() != nil {
		return errSlowSentinel
	}
	return nil
}

func (impatient) Value(any) any { return nil }

// dial does not wait for go-redis, which may be in a read that nothing interrupts. That
// goroutine ends with the client's own ReadTimeout.
//
// Dials take turns, each with time of its own. One that had run out of time behind another
// would make go-redis drop the good sentinel that the other has just found.
func (f *failover) dial(ctx context.Context) (net.Conn, error) {
	select {
	case f.dialling <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	dialled := make(chan reply[net.Conn])
	go func() {
		own, cancel := context.WithTimeout(f.peers.link.ctx, longestAttempt)
		defer cancel()
		var r reply[net.Conn]
		r.value, r.err = f.dialPastDeposed(own)
		<-f.dialling
		select {
		case dialled <- r:
		case <-ctx.Done():
			if r.err == nil {
				_ = r.value.Close()
			}
		}
	}()
	select {
	case r := <-dialled:
		return r.value, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// dialPastDeposed has go-redis leave a sentinel that names a deposed server, as one that is cut off from
// the others does for good. go-redis keeps its sentinel until a question fails, which one with an ended
// context does. It then takes whichever answers first, and that may be the same again.
func (f *failover) dialPastDeposed(ctx context.Context) (net.Conn, error) {
	ended, end := context.WithCancel(ctx)
	end()
	deposed := f.deposed.Swap(nil)
	for redials := 0; ; redials++ {
		conn, err := f.dialer(impatient{ctx})
		if err != nil || deposed == nil || conn.RemoteAddr().String() != *deposed || redials == mostRedials {
			return conn, err
		}
		_ = conn.Close()
		if conn, err := f.dialer(impatient{ended}); err == nil {
			_ = conn.Close()
		}
	}
}

// seek looks for the sentinels of the node's server, and again whenever too few answer.
func (f *failover) seek(n *Node) {
	finish := sync.OnceFunc(func() { close(f.learnt) })
	defer finish()
	found := false
	for pause := time.Duration(0); n.link.Sleep(pause) && !n.retired.Load(); {
		f.mu.Lock()
		outdated := f.outdated
		f.mu.Unlock()
		pause = time.Second
		if found && !outdated {
			continue
		}
		trouble, err := f.find(n)
		// Sentinels that have once been found are only out of reach, which forbids nothing.
		if err != nil || found {
			continue
		}
		f.trouble.Store(&trouble)
		finish()
		if trouble != "" {
			pause = relearnEvery
		}
		found = trouble == ""
	}
}

// find gives what stands in the way of asking the sentinels. It fails if the primary is away.
func (f *failover) find(n *Node) (trouble string, err error) {
	const fix = ": make the client with dibs.Open, which is told where they are"
	ctx, cancel := context.WithTimeout(n.link.ctx, helloTime)
	defer cancel()
	subscribed, heard, reached := false, false, false
	err = n.subscribe(ctx, helloChannel, func() { subscribed = true }, func(text string) {
		h, ok := readHello(text)
		if !ok {
			return
		}
		f.mu.Lock()
		if !slices.Contains(f.addrs, h.addr) {
			f.addrs = append(f.addrs, h.addr)
		}
		f.name, heard = h.name, true
		f.mu.Unlock()
		if _, _, err := f.poll(ctx, 0, func([]vote, int) bool { return true }); err == nil {
			reached = true
			cancel()
		}
	})
	switch {
	case reached:
		return "", nil
	case IsUnsupported(err):
		return "this user may not listen to " + helloChannel + ", where the sentinels say where they are" + fix, nil
	case !subscribed || ctx.Err() == nil:
		return "", err
	case heard:
		return "the sentinels want a password, or cannot be reached at the addresses that they announce (dibs.Dialer gives a way there)" + fix, nil
	}
	return "no sentinel has been heard on the primary" + fix, nil
}

func (f *failover) witness(_ context.Context, n *Node, q question) error {
	select {
	case <-f.learnt:
	case <-time.After(helloTime + witnessTime):
		return errors.New("the sentinels have not been found yet")
	}
	if trouble := f.forbidden(); trouble != "" {
		return errors.New(trouble)
	}
	ctx, cancel := context.WithTimeout(n.link.ctx, witnessTime)
	defer cancel()
	server, err := n.Facts(), f.sentinels.witness(ctx, n, q)
	if errors.Is(err, ErrDeposed) && server.ID == q.id {
		f.deposed.Store(&server.peer)
	}
	return err
}

func (f *failover) forbidden() string {
	if trouble := f.trouble.Load(); trouble != nil && *trouble != "" {
		return *trouble
	}
	return f.sentinels.forbidden()
}
