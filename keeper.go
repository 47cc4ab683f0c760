package dibs

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs/internal/store"
)

const (
	// probeEvery is well within the 2 s for which a restarted server grants nothing.
	probeEvery = 500 * time.Millisecond
	// A probe verifies up to probeSize holds, so its cost does not grow with the
	// leases. Whatever it finds amiss starts a sweep of them all.
	probeSize = 256
	sweepStep = 512
)

// keeper finds out between renewals that Redis has lost a lease.
type keeper struct {
	once  sync.Once
	alarm chan struct{}
}

func (c *Client) startKeeper() {
	c.keeper.once.Do(func() {
		c.store.Listen()
		c.spawn(c.keep)
	})
}

func (c *Client) keep() {
	ticker := time.NewTicker(probeEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			// It is not waited for: one stuck connection must not stop the next probe.
			c.verify(c.sampleLeases()...)
		case <-c.keeper.alarm:
			c.sweep()
		case <-c.life.Done():
			return
		}
	}
}

// sampleLeases relies on a map's order being random.
func (c *Client) sampleLeases() (sample []*Lease) {
	c.mu.Lock()
	defer c.mu.Unlock()
	holds := 0
	for _, l := range c.leases {
		sample = append(sample, l)
		if holds += len(l.keys); holds >= probeSize {
			break
		}
	}
	return sample
}

// sweep goes step by step, so that renewals are not stuck behind it.
func (c *Client) sweep() {
	for leases := range slices.Chunk(c.heldLeases(), sweepStep) {
		select {
		case <-c.verify(leases...):
		case <-time.After(probeEvery):
		case <-c.life.Done():
			return
		}
	}
}

// verify asks Redis whether the leases' holds are still there, without renewing
// them. Its channel is closed when all have had their answer.
func (c *Client) verify(leases ...*Lease) <-chan struct{} {
	type hold struct {
		lease    *Lease
		promised time.Time
	}
	var ops []*store.Op
	var holds []hold
	for _, l := range leases {
		l.mu.Lock()
		live, promised := l.cause == nil, l.expiry
		l.mu.Unlock()
		if !live {
			continue
		}
		for _, op := range l.ops(store.Check) {
			ops, holds = append(ops, op), append(holds, hold{l, promised})
		}
	}
	done := make(chan struct{})
	if len(ops) == 0 {
		close(done)
	}
	var answers atomic.Int64
	c.store.StartEach(ops, func(i int) {
		holds[i].lease.verified(c.store.Result(ops[i]), holds[i].promised)
		if answers.Add(1) == int64(len(ops)) {
			close(done)
		}
	})
	return done
}
