package tenure

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/lock"
)

// release is one try at freeing a lease's holds.
type release struct {
	exit *int
	// again says that an earlier try may have got through.
	again bool
	// deferred says that it waits for reclaims, which could bring a hold back after it.
	deferred bool

	done chan struct{}
	// These two are set before done is closed.
	err        error
	unanswered bool
}

// Release ends the lease, and then frees its holds. exit is its job's status, if it has one.
// It may be called again, and works with a context that is cancelled.
func (l *Lease) Release(ctx context.Context, exit *int) error {
	if l.Ended() == nil {
		_ = l.becomeEnded(context.Canceled)
	}
	r := l.becomeReleasing(exit, releasePatience(ctx) == lock.Forever)
	l.mu.Lock()
	if !l.letGo && l.onLetGo != nil {
		close(l.onLetGo)
	}
	cause := l.cause
	l.letGo = true
	l.mu.Unlock()
	err := awaitRelease(ctx, r.done)
	switch {
	case err == nil:
		return r.err
	case isLoss(cause):
		return cause
	}
	return err
}

// released gives a channel that is closed once the holder has called Release.
func (l *Lease) released() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.onLetGo == nil {
		l.onLetGo = make(chan struct{})
		if l.letGo {
			close(l.onLetGo)
		}
	}
	return l.onLetGo
}

// becomeReleasing joins the release that is under way or over, unless that one failed to
// reach Redis. With here, it may finish before it returns.
func (l *Lease) becomeReleasing(exit *int, here bool) *release {
	l.mu.Lock()
	earlier := l.release
	if earlier != nil && !earlier.failed() {
		l.mu.Unlock()
		return earlier
	}
	r := &release{exit: exit, again: earlier != nil, deferred: l.reclaims > 0 && !l.ask.Borrowed, done: make(chan struct{})}
	if earlier != nil {
		r.exit = earlier.exit
	}
	l.phase, l.release = releasing, r
	l.stopTimer()
	deferred := r.deferred
	l.mu.Unlock()
	switch {
	case deferred:
	case l.ask.Borrowed: // the hold stays its taker's
		l.releaseAnswered(r, nil, nil)
	case here:
		l.engine.store.SendHere(l.releaseCalls(r)...)
	default:
		l.engine.store.Send(l.releaseCalls(r)...)
	}
	return r
}

func (r *release) failed() bool {
	select {
	case <-r.done:
		return r.unanswered
	default:
		return false
	}
}

func (l *Lease) reclaimOver() {
	l.mu.Lock()
	l.reclaims--
	r := l.release
	due := r != nil && r.deferred && l.reclaims == 0
	if due {
		r.deferred = false
	}
	l.mu.Unlock()
	if due {
		l.engine.send(l.releaseCalls(r))
	}
}

func (l *Lease) releaseRequests(r *release) []lock.Request {
	requests := l.requests(lock.Release)
	// A group that waited has its first holds before it is granted.
	last := slices.MaxFunc(l.holds, func(a, b lock.Hold) int { return a.Since.Compare(b.Since) }).Since
	for i := range requests {
		requests[i].Memorable = l.ask.Role != "" || max(time.Since(l.granted)+last.Sub(l.holds[i].Since), l.holds[i].Waited) >= lock.Memorable
		requests[i].Exit = r.exit
		if l.ask.MinHold > 0 {
			requests[i].MinHold = l.ask.MinHold + last.Sub(l.holds[i].Since)
		}
	}
	return requests
}

// releaseCalls gives the release. A hold that a new server lacks was the lease's all the
// same, so it is reclaimed and then released: that records its end, and its job.
func (l *Lease) releaseCalls(r *release) []*lock.Call {
	requests := l.releaseRequests(r)
	return lock.Calls(func(answers []lock.Answer) {
		l.mu.Lock()
		reclaims, wasLost := l.reclaimRequests, isLoss(l.cause)
		var missing []int
		var first, second []lock.Request
		for i, answer := range answers {
			if lost, ok := answer.(lock.Lost); ok && lost.Reclaimable && !wasLost {
				missing, first, second = append(missing, i), append(first, reclaims()[i]), append(second, requests[i])
			}
		}
		l.mu.Unlock()
		if missing == nil {
			l.releaseAnswered(r, requests, answers)
			return
		}
		l.engine.send(lock.Calls(func(reclaimed []lock.Answer) {
			l.engine.send(lock.Calls(func(later []lock.Answer) {
				for j, i := range missing {
					// A copy of the first release may be what took the hold away, before it came back or after.
					// It may have come back whenever the reclaim was not refused, also with no answer.
					first, _ := answers[i].(lock.Lost)
					_, refused := reclaimed[j].(lock.Lost)
					if lost, ok := later[j].(lock.Lost); ok {
						lost.Resent = lost.Resent || first.Resent || !refused
						later[j] = lost
					}
					answers[i] = later[j]
				}
				l.releaseAnswered(r, requests, answers)
			}, second...))
		}, first...))
	}, requests...)
}

func (l *Lease) releaseAnswered(r *release, requests []lock.Request, answers []lock.Answer) {
	defer close(r.done)
	l.mu.Lock()
	hasLapsed := !isLoss(l.cause) && time.Until(l.expiry()) < 0
	l.mu.Unlock()
	var loss error
	for i, answer := range answers {
		l.engine.ended(&requests[i], answer)
		switch a := answer.(type) {
		case lock.Failed:
			r.err, r.unanswered = a.Err, true
		case lock.Lost:
			// A hold that nobody took may have gone by an unanswered try, or lapsed after its work had
			// ended, while the release was held up. A job's success would have been found recorded.
			if loss == nil && (!a.At.IsZero() || l.ask.Succeeded(r.exit) || !a.Resent && !r.again && !hasLapsed) {
				loss = &Loss{Lost: a}
			}
		}
	}
	// Until here the engine lists the lease, so that Close waits for its release.
	l.mu.Lock()
	cause := l.cause
	l.mu.Unlock()
	l.forget()
	if loss != nil {
		r.err = loss
	} else if isLoss(cause) {
		r.err = cause
	}
	if !isLoss(cause) && !r.again && !l.ask.Borrowed {
		l.terms.Observer.LeaseEnded(l, loss != nil, r.err)
	}
}

// Settle releases the lease of a job that has succeeded, and goes on trying for as long as
// its hold may last, because until then the success can still be recorded. One that is recorded, and
// only lacks its witness, gets the time for that.
func (l *Lease) Settle(ctx context.Context) error {
	for {
		err := l.Release(context.WithoutCancel(ctx), new(0))
		l.mu.Lock()
		expiry := l.expiry()
		l.mu.Unlock()
		if errors.Is(err, lock.ErrUnconfirmed) {
			expiry = expiry.Add(authority.LongestPause)
		}
		if err == nil || isLoss(err) || errors.Is(err, lock.ErrMisconfigured) || time.Until(expiry) < 0 ||
			l.engine.Sleep(ctx, 2*lock.RetryPause, err) != nil {
			return err
		}
	}
}
