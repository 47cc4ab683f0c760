package dibs

import (
	"context"
	"errors"

	"github.com/dibs/dibs/internal/store"
)

// release is one try at freeing a lease's holds.
type release struct {
	done chan struct{}
	// These two are set before done is closed.
	err        error
	unanswered bool
	// again says that an earlier try may have got through.
	again bool
}

// Release ends the lease's context and its renewal, and then frees the lock for
// the next waiter. It works with a context that is cancelled, and may be called
// again.
//
// It returns [ErrLost] if the lease had been lost, and [ErrUnavailable] if Redis
// could not be told: the lock then comes free within one TTL.
func (l *Lease) Release(ctx context.Context) error {
	if l.ended() == nil {
		_ = l.end(context.Canceled)
	}
	_, limited := releaseDeadline(ctx)
	r := l.startRelease(!limited)
	if err := awaitRelease(ctx, r.done); err != nil {
		return l.lossOr(err)
	}
	return r.err
}

func (l *Lease) lossOr(err error) error {
	if cause := l.ended(); errors.Is(cause, ErrLost) {
		return cause
	}
	return err
}

// startRelease joins the release that is under way or over, unless that one
// failed to reach Redis. With block, it may finish before it returns.
func (l *Lease) startRelease(block bool) *release {
	l.mu.Lock()
	earlier := l.release
	if earlier != nil && !earlier.failed() {
		l.mu.Unlock()
		return earlier
	}
	r := &release{done: make(chan struct{}), again: earlier != nil}
	l.release = r
	if l.timer != nil {
		l.timer.Stop()
	}
	l.mu.Unlock()

	ops := l.ops(store.Release)
	if block {
		l.client.store.Run(context.Background(), ops...)
		l.released(r, ops)
	} else {
		l.client.store.Start(func() { l.released(r, ops) }, ops...)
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

func (l *Lease) released(r *release, ops []*store.Op) {
	defer close(r.done)
	results, err := l.client.results(ops)
	// Until here the client lists the lease, so that Close waits for its release.
	if r.unanswered = err != nil; r.unanswered {
		l.forgetAtExpiry()
	} else {
		l.forget()
	}
	for i := range results {
		res := &results[i]
		// A hold that is gone after an unanswered try, and that nobody took, went by that try.
		if res.Status == store.Lost && (!res.At.IsZero() || !res.Doubt && !r.again) {
			err = l.client.lostError(*res)
			break
		}
	}
	wasLost := l.lossOr(nil)
	switch {
	case wasLost != nil && !errors.Is(err, ErrLost):
		err = wasLost
	case wasLost != nil || r.again:
	case errors.Is(err, ErrLost):
		l.emit(EventLost, err)
	default:
		l.emit(EventReleased, err)
	}
	r.err = err
}
