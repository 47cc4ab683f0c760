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
	// closeTime is how long it waits for the holder of any other lease.
	closeTime = 2 * time.Second
)

// ErrWorking is the error of a Close that has stopped waiting for some work.
var ErrWorking = errors.New("has not returned, and keeps its lock until it does")

// Close ends the waits, and tells the leases' work to stop. It frees no lease that its holder has not
// released: the work may still be going on, so that hold is left to lapse. If some scoped work takes longer
// than workTime, Close returns, and the rest happens when that work does. Close must be called only once.
func (e *Engine) Close() error {
	e.mu.Lock()
	e.stop()
	e.mu.Unlock()

	began, leases := time.Now(), e.allLeases()
	for _, l := range leases {
		l.interrupt()
	}
	var working []*Lease
	for _, l := range leases {
		if l.awaitHolder(began) {
			_ = l.becomeEnded(lock.ErrClosed)
		} else {
			working = append(working, l)
		}
	}
	if working == nil {
		return e.finish()
	}
	go func() {
		for _, l := range working {
			<-l.released()
		}
		_ = e.finish() // what cannot be released lapses
	}()
	return fmt.Errorf("the work under %q %w", working[0].holds[0].Name, ErrWorking)
}

// finish lets the releases arrive.
func (e *Engine) finish() error {
	underWay := make(chan struct{})
	go func() {
		defer close(underWay)
		for _, l := range e.allLeases() {
			l.awaitRelease()
		}
		e.tasks.Wait()
	}()
	var err error
	select {
	case <-underWay:
		err = e.deliverAll()
	case <-time.After(deliveryTime):
		err = errUndelivered
	}
	e.store.Close() // which fails whatever Redis has not answered
	<-underWay
	e.keeper.stop()
	for _, l := range e.allLeases() {
		l.forget()
	}
	return err
}

// interrupt tells the work to stop, because the engine closes. The holds are still renewed.
func (l *Lease) interrupt() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closing = true
	l.cancel(l.engine.explain(lock.ErrClosed))
}

// awaitHolder gives the holder time to release the lease, counted from began, and reports
// whether its renewals may stop. Those of a scoped lease may only once its work has returned.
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

// awaitRelease returns once the lease's release is over, if it has one.
func (l *Lease) awaitRelease() {
	l.mu.Lock()
	r := l.release
	l.mu.Unlock()
	if r != nil {
		<-r.done
	}
}
