package tenure

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dibs/dibs/internal/lock"
)

// Want is one call for a lease or a claim. It never changes.
type Want struct {
	lock.Ask          // without its ID, unless it is resumable
	Names    []string // distinct
	// First asks for the first of the names that is free, and not for all.
	First bool
	// Wait is how long to queue. 0 is a try.
	Wait   time.Duration
	OnWait func(lock lock.View, place int)
	Terms  Terms
}

// Acquire gives the holds, and their lease if they have a process. If it fails, it has left
// the queue and undone what it created.
func (e *Engine) Acquire(ctx context.Context, want *Want) ([]lock.Hold, *Lease, error) {
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	if !e.addTask() {
		return nil, nil, lock.ErrClosed
	}
	defer e.tasks.Done()
	w := &waiter{engine: e, want: want, ctx: ctx, start: time.Now()}
	defer w.stopTimers()

	lease, err := w.attempt()
	for errors.Is(err, errStartOver) {
		err = w.restart()
		if err == nil {
			lease, err = w.attempt()
		}
	}
	if err != nil {
		return nil, nil, err
	}
	return w.grant.Holds, lease, nil
}

// restart waits until the call may begin again.
func (w *waiter) restart() (err error) {
	w.restarts++
	switch {
	case w.refusal != nil && w.refusal.Why == lock.OverQuota:
		// Its grant raced with another of the owner's, and both may have been given back.
		if w.restarts > mostQuotaRaces {
			return w.refusal
		}
		w.refusal = nil
		_, err = w.await(w.ctx, rand.N(lock.RetryPause/4<<w.restarts))
	case w.restarts > 1: // the first is routine for names in several partitions
		_, err = w.await(w.limited(), lock.RetryPause)
	}
	return err
}

// attempt asks under an identity of its own, so that its undoing, however late that
// arrives, cannot touch what a later attempt gets. A resumable ask keeps its identity, and the store dates its undoing.
func (w *waiter) attempt() (*Lease, error) {
	e, ask := w.engine, w.want.Ask
	serial := e.serial.Add(1)
	if ask.Resumable {
		w.address = e.store.ID(serial)
	} else {
		ask.ID = e.store.ID(serial)
	}
	w.ask, w.taken = &ask, nil
	e.mu.Lock()
	w.needsCheck, e.waiters[serial] = false, w
	e.mu.Unlock()

	var lease *Lease
	err := w.take()
	if err == nil && ask.HasProcess() {
		lease = newLease(e, serial, w.ask, &w.want.Terms, &w.grant, w.handed)
	}
	// The request's notices pass to its lease, with no gap between.
	e.mu.Lock()
	delete(e.waiters, serial)
	if lease != nil {
		err = e.enlist(lease)
	}
	needsCheck := w.needsCheck
	e.mu.Unlock()

	switch {
	case err != nil:
		w.undo(err)
		return nil, err
	case lease != nil:
		lease.begin(needsCheck)
	default:
		for i := range w.grant.Holds {
			e.take(w.ask, &w.grant.Holds[i], &w.grant.Trust[i])
		}
		if needsCheck { // the keeper did not know them yet
			signal(e.keeper.newEpochForCustody)
		}
	}
	return lease, nil
}

// enlist fails once Close has begun. It needs the engine's mutex.
func (e *Engine) enlist(l *Lease) error {
	if e.life.Err() != nil {
		l.cancel(lock.ErrClosed)
		return lock.ErrClosed
	}
	e.leases[l.serial] = l
	e.keeper.start(e)
	return nil
}

// take gets the grant, or leaves what it wrote for undo.
func (w *waiter) take() error {
	switch names := w.want.Names; {
	case w.want.First:
		return w.takeFirstFree()
	case w.want.Wait == 0:
		return w.pursue(lock.Try, w.ask, names)
	case len(names) == 1:
		return w.pursue(lock.Wait, w.ask, names)
	case w.refusal != nil:
		return w.takeInOrder()
	}
	err := w.pursue(lock.Try, w.ask, w.want.Names)
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok || refusal.Why != lock.Busy || refusal.Owned > 0 {
		return err // one who holds a name already could deadlock by waiting
	}
	w.refusal = refusal
	if w.wrote {
		return errStartOver // some names were granted, out of order
	}
	return w.takeInOrder()
}

// takeInOrder queues for each name in byte order, so no two callers can each wait for the other.
func (w *waiter) takeInOrder() error {
	order, provisional := slices.Sorted(slices.Values(w.want.Names)), w.ask.Provisional()
	w.keptAt = time.Now()
	for i := range order {
		w.taken = order[:i]
		if err := w.pursue(lock.Wait, provisional, order[i:i+1]); err != nil {
			return err
		}
	}
	w.taken = nil
	return w.confirmProvisional(w.want.Names)
}

// confirmProvisional gives each of the names a whole TTL, and proves that none was lost on the way.
func (w *waiter) confirmProvisional(names []string) error {
	err := w.pursue(lock.Try, w.ask, names)
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Why == lock.Busy && refusal.Timeout == nil {
		w.refusal = refusal
		return errStartOver
	}
	return err
}

// undo takes back the request's place in any queue, and the holds that it created. A resumable request
// that has only run out of time or lost its caller may have been sent again and granted, so its holds stay.
// If it has lost its caller, its place is left to lapse too.
func (w *waiter) undo(err error) {
	refusal, isRefused := errors.AsType[*Refusal](err)
	isFinal := errors.Is(err, errStartOver) || isRefused && refusal.Timeout == nil
	if !w.wrote || w.ask.Resumable && !isFinal && !isRefused {
		return
	}
	// The ticket in a queue is that of the last request that waited.
	leave := lock.Request{Verb: lock.Leave, Ask: w.ask, Names: w.want.Names}
	if w.request.Verb == lock.Wait {
		leave.Ask = w.request.Ask
	}
	if w.ask.Resumable && !isFinal {
		leave.SentAt = 1 // before any grant
	}
	e, unfinished, done := w.engine, w.unfinished, make(chan struct{})
	w.wrote, w.unfinished = false, nil
	e.tasks.Go(func() {
		defer close(done)
		if unfinished != nil {
			<-unfinished // or the grant could come after its undoing
		}
		lock.Run(context.Background(), e.store, leave)
	})
	patience := time.Second
	if w.ctx.Err() != nil || w.outage != nil || unfinished != nil {
		patience = cleanUpTime
	}
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case <-done:
	case <-timer.C:
	}
}
