package tenure

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/lock"
)

var errMissing = errors.New("its hold is missing in Redis")

// requests gives one for each hold.
func (l *Lease) requests(verb lock.Verb) []lock.Request {
	return holdRequests(verb, l.ask, l.holds)
}

// holdRequests only looks at a hold that another process renews.
func holdRequests(verb lock.Verb, ask *lock.Ask, holds []lock.Hold) []lock.Request {
	if ask.Inherited() {
		verb = lock.Check
	}
	requests := make([]lock.Request, len(holds))
	for i := range holds {
		requests[i] = lock.Request{Verb: verb, Ask: ask, Names: []string{holds[i].Name}, Fence: holds[i].Fence}
	}
	return requests
}

// reclaimRequests needs l.mu. A fixed lease gets back only what it had.
func (l *Lease) reclaimRequests() []lock.Request {
	requests := l.requests(lock.Reclaim)
	for i := range requests {
		requests[i].Hold, requests[i].Lasts = &l.holds[i], l.ask.TTL
		if l.terms.Fixed {
			requests[i].Lasts = time.Until(l.standing[i].Expiry())
		}
	}
	return requests
}

// writes gives the calls of a renewal, or of a reclaim if that is asked for or needed: a
// fixed lease is never renewed behind its holder's back. done is called
// after their answers, or at once if the lease is over and there are none.
func (l *Lease) writes(reclaim bool, done func()) []*lock.Call {
	l.mu.Lock()
	if l.phase >= ended {
		l.mu.Unlock()
		done()
		return nil
	}
	defer l.mu.Unlock()
	requests := l.requests(lock.Renew)
	reclaim = (reclaim || l.missing || l.terms.Fixed) && !l.ask.Inherited()
	if reclaim {
		requests = l.reclaimRequests()
		l.reclaims++
	}
	// If this one is stuck on its connection, the next goes by another.
	deadline, _ := l.deadline()
	l.writeAt = time.Now().Add(max(time.Until(deadline)/3, lock.RetryPause))
	l.schedule()
	return lock.Calls(func(answers []lock.Answer) {
		_ = l.written(answers, reclaim)
		if reclaim {
			l.reclaimOver()
		}
		done()
	}, requests...)
}

// written takes in the answers to a renewal or a reclaim, and says why they do not count.
func (l *Lease) written(answers []lock.Answer, reclaim bool) error {
	for _, answer := range answers {
		if lost, ok := answer.(lock.Lost); ok && !lost.Reclaimable {
			return l.lose(lost)
		}
	}
	// An answer after the deadline must not revive a lease that no one has looked at.
	if cause := l.Ended(); cause != nil {
		return cause
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.phase >= ended {
		return l.cause
	}
	var failure, unconfirmed error
	sent, missing := time.Now(), false
	for i, answer := range answers {
		switch a := answer.(type) {
		case lock.Kept:
			lasts := l.ask.TTL
			if reclaim && l.terms.Fixed {
				lasts = l.standing[i].Expiry().Sub(a.Trust.Sent)
			}
			l.record(i, a.Trust, lasts)
			if a.Trust.Sent.Before(sent) {
				sent = a.Trust.Sent
			}
			unconfirmed = cmp.Or(unconfirmed, a.Unconfirmed)
		case lock.Lost:
			missing = true
		case lock.Failed:
			failure = a.Err
		}
	}
	defer l.schedule()
	switch deadline, _ := l.deadline(); {
	case missing:
		l.becomeMissing()
		return errMissing
	case failure != nil:
		l.missing = l.missing || reclaim
		l.becomeInDoubt(failure, max(min(time.Until(deadline)/10, lock.Probe), lock.RetryPause/2))
		return failure
	}
	// A write that does not count yet is not repeated: a witness or a late acknowledgement makes it count.
	l.missing = l.missing && !reclaim
	l.becomeHeld(sent)
	l.trouble = unconfirmed
	return unconfirmed
}

// becomeMissing has the lease reclaim its holds at once, or wait for the process that can. It needs l.mu.
func (l *Lease) becomeMissing() {
	if l.ask.Inherited() {
		l.becomeInDoubt(errMissing, 2*lock.RetryPause)
		return
	}
	l.missing = true
	l.becomeInDoubt(errMissing, 0)
}

// lose ends the lease, because the store says that one of its holds is gone.
func (l *Lease) lose(lost lock.Lost) error {
	loss := &Loss{Lost: lost}
	cause := l.becomeEnded(loss)
	if errors.Is(cause, loss) {
		// If nobody took it, Redis may have lost more than this. And the break of a large pool sends no notices.
		if lost.At.IsZero() || l.ask.Limit != 0 {
			signal(l.engine.keeper.checkAll)
		}
		if len(l.holds) == 1 && !l.terms.Scoped {
			l.forget()
		}
	}
	return cause
}

// Renew gives the lease a whole TTL from now. A lease that has ended stays so.
func (l *Lease) Renew(ctx context.Context) error {
	err := l.renewOnce(ctx)
	if errors.Is(err, errMissing) {
		reclaimed := make(chan struct{})
		l.engine.send(l.writes(true, func() { close(reclaimed) }))
		select {
		case <-reclaimed:
			err = l.renewOnce(ctx)
		case <-ctx.Done():
			err = lock.Interrupted(ctx, errMissing)
		}
	}
	switch cause := l.Ended(); {
	case cause == nil:
		return err
	case isLoss(cause):
		return cause
	case errors.Is(cause, context.Canceled):
		return l.loss("has been released")
	default:
		return l.loss("has ended: " + cause.Error())
	}
}

func (l *Lease) renewOnce(ctx context.Context) error {
	if err := cmp.Or(l.Ended(), ctx.Err()); err != nil {
		return err
	}
	answers, unfinished := lock.Run(ctx, l.engine.store, l.requests(lock.Renew)...)
	if unfinished != nil {
		return lock.Interrupted(ctx, lock.ErrNoAnswer)
	}
	return l.written(answers, false)
}

// checks gives the calls that ask whether the holds are still there, without renewing them.
// Each answer is taken in alone, so that a primary that is silent hides no loss on another.
func (l *Lease) checks(done func()) []*lock.Call {
	l.mu.Lock()
	over, promised := l.phase >= ended, l.expiry()
	l.mu.Unlock()
	if over {
		done()
		return nil
	}
	requests := l.requests(lock.Check)
	calls := make([]*lock.Call, len(requests))
	var answered atomic.Int64
	for i, r := range requests {
		calls[i] = &lock.Call{Request: r, Done: func(a lock.Answer) {
			l.checked(a, promised)
			if answered.Add(1) == int64(len(requests)) {
				done()
			}
		}}
	}
	return calls
}

// checked takes in the check of a hold that was to last until promised. A check that gets no
// answer is ignored: the deadline ends the lease.
func (l *Lease) checked(answer lock.Answer, promised time.Time) {
	switch a := answer.(type) {
	case lock.Lost:
		if !a.Reclaimable {
			_ = l.lose(a)
			return
		}
	case lock.Kept:
		// Old data, or a step of the server's clock, brings an expiry forward.
		latest := a.Trust.Expiry.Add(a.Trust.Answered.Sub(a.Trust.Sent))
		if promised.Sub(latest) <= authority.Margin(l.ask.TTL) {
			return
		}
		signal(l.engine.keeper.checkAll)
	default:
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.phase < ended && l.reclaims == 0 {
		l.becomeMissing()
		l.schedule()
	}
}
