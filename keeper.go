package dibs

import (
	"slices"
	"sync"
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
			c.verify(c.sampleLeases())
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
		case <-c.verify(leases):
		case <-time.After(probeEvery):
		case <-c.life.Done():
			return
		}
	}
}

// verify gives a channel that is closed when all the leases have had their answer.
func (c *Client) verify(leases []*Lease) <-chan struct{} {
	if len(leases) == 0 {
		return nil
	}
	var ops []*store.Op
	var heeds []func()
	for _, l := range leases {
		own, heed := l.verification()
		ops, heeds = append(ops, own...), append(heeds, heed)
	}
	done := make(chan struct{})
	c.store.Start(func() {
		for _, heed := range heeds {
			heed()
		}
		close(done)
	}, ops...)
	return done
}
