package tenure

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs/internal/lock"
)

const (
	// A probe checks up to probeSize holds, so its cost does not grow with the leases.
	// Whatever it finds amiss has them all checked.
	probeSize = 256
	visitStep = 2048
)

// keeper finds out between renewals that Redis has lost a lease. When a server is new to its locks, it has
// the leases reclaim their holds, puts back those in custody, and sends the latest endings again.
type keeper struct {
	checkAll chan struct{}
	// Each of its two goroutines hears of a new epoch.
	newEpoch, newEpochForCustody chan struct{}
	starting                     sync.Once
	quit                         chan struct{}
	running                      sync.WaitGroup
}

func newKeeper() *keeper {
	one := func() chan struct{} { return make(chan struct{}, 1) }
	return &keeper{checkAll: one(), newEpoch: one(), newEpochForCustody: one(), quit: make(chan struct{})}
}

func (k *keeper) start(e *Engine) {
	k.starting.Do(func() {
		k.running.Go(e.keep)
		k.running.Go(e.keepUnattended)
	})
}

func (k *keeper) stop() {
	k.starting.Do(func() {})
	close(k.quit)
	k.running.Wait()
}

// keepUnattended does for holds without a process what keep does for leases. The endings go first, since
// they bar what other clients would put back.
func (e *Engine) keepUnattended() {
	ticker := time.NewTicker(lock.Probe)
	defer ticker.Stop()
	for {
		select {
		case <-e.keeper.newEpochForCustody:
			e.endings.newEpoch()
			e.deliver()
			e.restore(e.custody.due(0))
		case <-ticker.C:
			e.endings.dropSettled()
			e.deliver()
			e.lookAfterCustody()
		case <-e.keeper.quit:
			return
		}
	}
}

func (e *Engine) keep() {
	ticker := time.NewTicker(lock.Probe)
	defer ticker.Stop()
	for k := e.keeper; ; {
		select {
		case <-k.newEpoch:
			e.visitAll(func(l *Lease, done func()) []*lock.Call { return l.writes(true, done) })
		case <-k.checkAll:
			e.visitAll((*Lease).checks)
		case <-ticker.C:
			// It is not waited for: one stuck connection must not stop the next probe.
			e.visit(e.sample(), (*Lease).checks)
		case <-k.quit:
			return
		}
	}
}

// sample relies on a map's order being random.
func (e *Engine) sample() (sample []*Lease) {
	e.mu.Lock()
	defer e.mu.Unlock()
	holds := 0
	for _, l := range e.leases {
		sample = append(sample, l)
		holds += len(l.holds)
		if holds >= probeSize {
			break
		}
	}
	return sample
}

// visitAll goes step by step, so that renewals are not stuck behind it. A new epoch cuts it
// short, since that needs a visit of its own, and quickly.
func (e *Engine) visitAll(calls func(l *Lease, done func()) []*lock.Call) {
	for leases := range slices.Chunk(e.allLeases(), visitStep) {
		select {
		case <-e.visit(leases, calls):
		case <-time.After(lock.Probe):
		case <-e.keeper.newEpoch:
			signal(e.keeper.newEpoch)
			return
		case <-e.keeper.quit:
			return
		}
	}
}

// visit sends the calls of all the leases together. Its channel is closed when they are over.
func (e *Engine) visit(leases []*Lease, calls func(l *Lease, done func()) []*lock.Call) <-chan struct{} {
	over := make(chan struct{})
	var finished atomic.Int64
	var all []*lock.Call
	for _, l := range leases {
		all = append(all, calls(l, func() {
			if finished.Add(1) == int64(len(leases)) {
				close(over)
			}
		})...)
	}
	e.send(all)
	return over
}
