package tenure

import (
	"context"
	"errors"
	"time"

	"github.com/dibs/dibs/internal/lock"
)

// answering gives the context in which Redis is to answer. A try has no limit of its own.
func (w *waiter) answering() context.Context {
	switch wait := w.want.Wait; {
	case wait == 0:
		return w.ctx
	case wait >= leastAnswerTime:
		return w.limited()
	case w.withinAnswer == nil:
		w.withinAnswer, w.cancelAnswer = context.WithTimeout(w.ctx, leastAnswerTime-time.Since(w.start))
	}
	return w.withinAnswer
}

// limited gives the call's context, ended by the Wait option too.
func (w *waiter) limited() context.Context {
	if w.want.Wait == lock.Forever {
		return w.ctx
	}
	if w.withinWait == nil {
		w.withinWait, w.cancel = context.WithTimeout(w.ctx, w.want.Wait-time.Since(w.start))
	}
	return w.withinWait
}

// await waits for d or for a notice.
func (w *waiter) await(ctx context.Context, d time.Duration) (lock.Notice, error) {
	if w.timer == nil {
		w.timer = time.NewTimer(d)
	} else {
		w.timer.Reset(d)
	}
	w.engine.mu.Lock()
	notices := w.mailbox()
	w.engine.mu.Unlock()
	select {
	case n := <-notices:
		return n, nil
	case <-w.timer.C:
		return lock.Notice{}, nil
	case <-ctx.Done():
		return lock.Notice{}, w.ranOut(ctx)
	case <-w.engine.life.Done():
		return lock.Notice{}, lock.ErrClosed
	}
}

// ranOut gives the error for a wait whose context has ended.
func (w *waiter) ranOut(ctx context.Context) error {
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case w.outage != nil:
		return lock.Interrupted(ctx, w.outage)
	case !w.heldSince.IsZero():
		return lock.Interrupted(ctx, lock.ErrPaused)
	case w.refusal == nil:
		return lock.Interrupted(ctx, lock.ErrNoAnswer)
	}
	w.refusal.Timeout = ctx.Err()
	return w.refusal
}

// wake has the waiter look again. The caller holds the engine's mutex.
func (w *waiter) wake(n lock.Notice) {
	select {
	case w.mailbox() <- n:
	default:
	}
}

// mailbox is made on first use, since most calls never wait. The caller holds the engine's mutex.
func (w *waiter) mailbox() chan lock.Notice {
	if w.notices == nil {
		w.notices = make(chan lock.Notice, 1)
	}
	return w.notices
}

func (w *waiter) stopTimers() {
	if w.cancel != nil {
		w.cancel()
	}
	if w.cancelAnswer != nil {
		w.cancelAnswer()
	}
	if w.timer != nil {
		w.timer.Stop()
	}
}
