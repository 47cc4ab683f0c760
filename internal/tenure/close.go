package tenure

import (
	"errors"
	"fmt"
	"time"

	"github.com/dibs/dibs/internal/lock"
)

const (
	// workTime is how long Close waits for work that runs under a lease.
	workTime = 5 * time.Second
	// closeTime is how long it waits for the holder of any other lease, and then for Redis.
	closeTime = 2 * time.Second
)

// ErrWorking is the error of a Close that has stopped waiting for some work.
var ErrWorking = errors.New("has not returned, and keeps its lock until it does")

// Close ends the waits, tells the leases' work to stop, and releases each lease once its
// work has. If some work takes longer than workTime, Close returns, and the rest happens
// when that work does. Close must be called only once.
func (e *Engine) Close() error {
	e.mu.Lock()
	e.stop()
	e.mu.Unlock()

	began, leases := time.Now(), e.allLeases()
	for _, l := range leases {
		l.interrupt()
	}
	var working, idle []*Lease
	for _, l := range leases {
		if l.awaitHolder(began) {
			idle = append(idle, l)
		} else {
			working = append(working, l)
		}
	}
	if working == nil {
		return e.finish(idle)
	}
	for _, l := range idle {
		l.abandon()
	}
	go func() {
		for _, l := range working {
			<-l.released()
		}
		_ = e.finish(leases) // what cannot be released lapses
	}()
	return fmt.Errorf("the work under %q %w", working[0].holds[0].Name, ErrWorking)
}

func (e *Engine) finish(leases []*Lease) (failure error) {
	// Closing the store fails whatever Redis has not answered by then.
	force := time.AfterFunc(closeTime, e.store.Close)
	defer force.Stop()
	releases := make([]*release, len(leases))
	for i, l := range leases {
		releases[i] = l.abandon()
	}
	for _, r := range releases {
		if <-r.done; r.unanswered {
			failure = errors.New("some leases were not released, and last until their TTL is over")
		}
	}
	e.tasks.Wait()
	e.keeper.stop()
	e.store.Close()
	for _, l := range e.allLeases() {
		l.forget()
	}
	return failure
}

// interrupt tells the work to stop, because the engine closes. The holds are still renewed.
func (l *Lease) interrupt() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closing = true
	l.cancel(l.engine.explain(lock.ErrClosed))
}

// awaitHolder gives the holder time to release the lease, counted from began, and reports
// whether it may be released now. A scoped lease may only once its work has returned.
func (l *Lease) awaitHolder(began time.Time) bool {
	patience := workTime
	if !l.terms.Scoped {
		if !l.watched.Load() || l.Ended() != nil {
			return true
		}
		patience = max(closeTime, l.terms.Grace)
	}
	timer := time.NewTimer(time.Until(began.Add(patience)))
	defer timer.Stop()
	select {
	case <-l.released():
	case <-timer.C:
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.terms.Scoped || l.phase == releasing
}

// abandon releases the lease on its holder's behalf.
func (l *Lease) abandon() *release {
	_ = l.becomeEnded(lock.ErrClosed)
	return l.becomeReleasing(nil, false)
}
