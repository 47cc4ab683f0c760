// Package tenure is what happens to a hold over time: a waiter's way to its grant, and a
// lease's life until its release. Both are state machines over a [lock.Store]. It also looks after
// holds that have no process, and sees to it that releases arrive.
package tenure

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs/internal/lock"
)

// Engine has the waiters and leases of one client.
type Engine struct {
	store lock.Store
	// explain turns an error into the one that a lease's holder sees.
	explain func(error) error
	born    time.Time
	serial  atomic.Uint64

	// life ends when Close begins.
	life context.Context
	stop context.CancelFunc
	// tasks are the calls that would leave something in Redis if the store closed under them.
	tasks   sync.WaitGroup
	keeper  *keeper
	custody custody
	endings endings

	mu      sync.Mutex
	waiters map[uint64]*waiter
	leases  map[uint64]*Lease
}

// New makes an engine on the store that open gives.
func New(open func(lock.Listener) lock.Store, explain func(error) error) *Engine {
	e := &Engine{explain: explain, born: time.Now(), waiters: map[uint64]*waiter{}, leases: map[uint64]*Lease{}, keeper: newKeeper()}
	e.custody.holds, e.endings.undelivered = map[holdID]*charge{}, map[endingID]*delivery{}
	e.life, e.stop = context.WithCancel(context.Background())
	e.store = open(e)
	return e
}

// Life ends when Close begins.
func (e *Engine) Life() context.Context { return e.life }

// NextID gives an [lock.Ask.ID] that no other request, in any process, has.
func (e *Engine) NextID() string { return e.store.ID(e.serial.Add(1)) }

// addTask counts a task for Close to wait for, unless Close has begun.
func (e *Engine) addTask() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.life.Err() != nil {
		return false
	}
	e.tasks.Add(1)
	return true
}

// Notice implements [lock.Listener].
func (e *Engine) Notice(n lock.Notice) {
	e.mu.Lock()
	if w := e.waiters[n.Serial]; w != nil {
		w.needsCheck = w.needsCheck || n.Fence == 0
		w.wake(n)
	}
	l := e.leases[n.Serial]
	e.mu.Unlock()
	if l != nil && n.Fence == 0 {
		e.send(l.checks(func() {}))
	}
}

// Gap implements [lock.Listener].
func (e *Engine) Gap() {
	e.mu.Lock()
	for _, w := range e.waiters {
		w.wake(lock.Notice{})
	}
	e.mu.Unlock()
	signal(e.keeper.checkAll)
}

// NewEpoch implements [lock.Listener].
func (e *Engine) NewEpoch() {
	e.mu.Lock()
	for _, w := range e.waiters {
		w.needsCheck = true // it may have been granted just before, and the keeper does not know it yet
	}
	e.mu.Unlock()
	signal(e.keeper.newEpoch)
	signal(e.keeper.newEpochForCustody)
}

func (e *Engine) send(calls []*lock.Call) {
	if len(calls) > 0 {
		e.store.Send(calls...)
	}
}

func (e *Engine) allLeases() []*Lease {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Collect(maps.Values(e.leases))
}

// Sleep fails if ctx ends or the engine closes first. lack says what the caller is waiting for.
func (e *Engine) Sleep(ctx context.Context, d time.Duration, lack error) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return lock.Interrupted(ctx, lack)
	case <-e.life.Done():
		return lock.ErrClosed
	}
}

// signal sets a channel of capacity 1, unless it is set.
func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
