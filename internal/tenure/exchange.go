package tenure

import (
	"context"
	"fmt"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/lock"
)

const (
	// cleanUpTime is how long a call whose context has ended still waits for Redis to clean
	// up. The rest happens in the background.
	cleanUpTime = 100 * time.Millisecond
	// longestHoldBack leaves room for one pause to follow another.
	longestHoldBack = 2*authority.LongestPause + time.Second
)

// Exchange sends requests that leave nothing to undo, and sends them again for as long as
// any is held back. None of the answers is [lock.Failed] or [lock.HeldBack].
func (e *Engine) Exchange(ctx context.Context, requests ...lock.Request) ([]lock.Answer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for began := time.Now(); e.life.Err() == nil; {
		answers, unfinished := lock.Run(ctx, e.store, requests...)
		if unfinished != nil {
			return nil, lock.Interrupted(ctx, lock.ErrNoAnswer)
		}
		var pause time.Duration
		for _, answer := range answers {
			switch a := answer.(type) {
			case lock.Failed:
				return nil, a.Err
			case lock.HeldBack:
				pause = holdBackPause(a, requests[0].Ask.TTL)
			}
		}
		if pause == 0 {
			return answers, nil
		}
		if time.Since(began) > longestHoldBack {
			return nil, lock.ErrHeldBack
		}
		if err := e.Sleep(ctx, pause, lock.ErrHeldBack); err != nil {
			return nil, err
		}
	}
	return nil, lock.ErrClosed
}

// holdBackPause gives the time to the next request. Each extends the caller's hold, or its
// place in the queue, so they come often enough for that.
func holdBackPause(a lock.HeldBack, ttl time.Duration) time.Duration {
	pause := min(a.For+time.Millisecond, lock.Heartbeat/3)
	if ttl > 0 {
		pause = min(pause, ttl/3)
	}
	return max(pause, time.Millisecond)
}

// Release sends the releases of holds without a process. They go on whatever becomes of ctx.
func (e *Engine) Release(ctx context.Context, requests ...lock.Request) ([]lock.Answer, error) {
	if !e.addTask() {
		return nil, lock.ErrClosed
	}
	var answers []lock.Answer
	done := make(chan struct{})
	calls := lock.Calls(func(all []lock.Answer) {
		answers = all
		close(done)
		e.tasks.Done()
	}, requests...)
	if _, limited := ReleaseDeadline(ctx); limited {
		e.store.Send(calls...)
	} else {
		e.store.SendHere(calls...)
	}
	if err := awaitRelease(ctx, done); err != nil {
		return nil, err
	}
	return answers, nil
}

// ReleaseDeadline gives the deadline that a release heeds: only one that is still to come.
// A caller who has just been cancelled still wants to know that the lock is free.
func ReleaseDeadline(ctx context.Context) (time.Time, bool) {
	deadline, ok := ctx.Deadline()
	return deadline, ok && time.Until(deadline) > 0
}

func awaitRelease(ctx context.Context, done <-chan struct{}) error {
	deadline, limited := ReleaseDeadline(ctx)
	if !limited {
		<-done
		return nil
	}
	timer := time.NewTimer(max(time.Until(deadline), cleanUpTime))
	defer timer.Stop()
	select {
	case <-done:
		return nil
	case <-timer.C:
		return fmt.Errorf("%w: %w", lock.ErrNoAnswer, context.DeadlineExceeded)
	}
}
