package tenure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/lock"
)

const (
	// cleanUpTime is how long a call whose context has ended still waits for Redis to clean
	// up. The rest happens in the background.
	cleanUpTime = 100 * time.Millisecond
	// lateReleaseTime is how long a release is waited for whose context had ended before it began.
	lateReleaseTime = 400 * time.Millisecond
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
		var failure error
		for i, answer := range answers {
			e.follow(&requests[i], answer)
			switch a := answer.(type) {
			case lock.Failed:
				failure = a.Err
			case lock.HeldBack:
				pause = holdBackPause(a, requests[0].Ask.TTL)
			}
		}
		if failure != nil {
			return nil, failure
		}
		if pause == 0 {
			return answers, nil
		}
		if time.Since(began) > longestHoldBack {
			return nil, lock.ErrPaused
		}
		if err := e.Sleep(ctx, pause, lock.ErrPaused); err != nil {
			return nil, err
		}
	}
	return nil, lock.ErrClosed
}

// follow takes into custody what a request has renewed or taken over, and remembers a break.
func (e *Engine) follow(r *lock.Request, answer lock.Answer) {
	switch a := answer.(type) {
	case lock.Kept:
		if r.Verb != lock.Check && !r.Ask.HasProcess() {
			e.take(r.Ask, &a.Lock.Holds[0], &a.Trust)
		}
	case lock.Ended, lock.Failed:
		if r.Verb == lock.Break {
			e.ended(r, answer)
		}
	}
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

// Release sends the releases of holds without a process. They go on whatever becomes of ctx: one that
// fails or is held back is sent again in the background. A job's success is waited for while Redis
// answers, since the caller may be about to count on it.
func (e *Engine) Release(ctx context.Context, requests ...lock.Request) ([]lock.Answer, error) {
	for began := time.Now(); ; {
		answers, err := e.releaseOnce(ctx, requests)
		if err != nil || !requests[0].Ask.Succeeded(requests[0].Exit) || !slices.ContainsFunc(answers, countsSoon) {
			return answers, err
		}
		if time.Since(began) > longestHoldBack {
			return nil, lock.ErrUnconfirmed
		}
		if err := e.Sleep(ctx, 2*lock.RetryPause, lock.ErrUnconfirmed); err != nil {
			return nil, err
		}
	}
}

func countsSoon(answer lock.Answer) bool {
	failed, _ := answer.(lock.Failed)
	_, heldBack := answer.(lock.HeldBack)
	return heldBack || errors.Is(failed.Err, lock.ErrUnconfirmed)
}

func (e *Engine) releaseOnce(ctx context.Context, requests []lock.Request) ([]lock.Answer, error) {
	if !e.addTask() {
		return nil, lock.ErrClosed
	}
	var answers []lock.Answer
	done := make(chan struct{})
	calls := lock.Calls(func(all []lock.Answer) {
		for i, answer := range all {
			e.ended(&requests[i], answer)
		}
		answers = all
		close(done)
		e.tasks.Done()
	}, requests...)
	if releasePatience(ctx) == lock.Forever {
		e.store.SendHere(calls...)
	} else {
		e.store.Send(calls...)
	}
	if err := awaitRelease(ctx, done); err != nil {
		return nil, err
	}
	return answers, nil
}

// releasePatience gives how long the caller of a release waits for its answer.
func releasePatience(ctx context.Context) time.Duration {
	deadline, limited := ctx.Deadline()
	switch {
	case ctx.Err() != nil:
		return lateReleaseTime
	case limited:
		return max(time.Until(deadline), cleanUpTime)
	}
	return lock.Forever
}

func awaitRelease(ctx context.Context, done <-chan struct{}) error {
	patience := releasePatience(ctx)
	if patience == lock.Forever {
		<-done
		return nil
	}
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case <-done:
		return nil
	case <-timer.C:
		return fmt.Errorf("%w: %w", lock.ErrNoAnswer, context.DeadlineExceeded)
	}
}
