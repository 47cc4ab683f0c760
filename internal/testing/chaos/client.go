package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/dibs/dibs"
)

// play takes turns in a role until ctx ends.
func (w *worker) play(ctx context.Context, r role, rng *rand.Rand) {
	for sleep(ctx, between(rng, 0, 2*w.Pace)) {
		switch p := r.draw(rng); p.op {
		case OpClaim, OpClaimGroup, OpClaimAny:
			w.claim(ctx, p)
		case OpDetached:
			w.detach(ctx, p)
		case OpOnce:
			w.once(ctx, p)
		case OpElect:
			w.elect(ctx, p)
		case OpTakeOver, OpBreak, OpForceBreak:
			w.raid(ctx, p)
		default:
			if l, call := w.acquire(ctx, p); call.Outcome == OK {
				w.useLease(ctx, l, call, p)()
			}
		}
	}
}

// unique gives a name or an owner that is used nowhere else in the run.
func (w *worker) unique(prefix string) string {
	return fmt.Sprintf("%s/%d/%d", prefix, w.Process, w.journal.nextID())
}

// call makes and records a call. A call that can change a lock without ever
// returning a hold is recorded first too, in case the process is killed.
func (w *worker) call(ctx context.Context, c Call, do func(*Call) error) Call {
	c.ID, c.Worker, c.From, c.Outcome = w.journal.nextID(), w.Worker, now(), Unknown
	if c.Op.displaces() || c.Op.isGroup() {
		w.journal.write(entry{Call: &c})
	}
	err := do(&c)
	c.To, c.Outcome = now(), outcomeOf(err)
	deadline, limited := ctx.Deadline() // a release keeps it with a timer of its own, which may fire first
	c.Impatient = ctx.Err() != nil && errors.Is(err, ctx.Err()) || limited && time.Until(deadline) <= 0 && errors.Is(err, context.DeadlineExceeded)
	c.Overdue, c.HeldBack = ctx.Err() != nil, errors.Is(err, dibs.ErrPaused)
	if c.Outcome != OK && c.Outcome != Busy {
		c.Err = err.Error()
	}
	w.journal.write(entry{Call: &c})
	return c
}

func outcomeOf(err error) Outcome {
	if err == nil {
		return OK
	}
	var matched []string
	for outcome, kind := range errorKinds {
		if errors.Is(err, kind) {
			matched = append(matched, string(outcome))
		}
	}
	return Outcome(strings.Join(matched, "+"))
}

var errorKinds = map[Outcome]error{
	Busy: dibs.ErrBusy, Lost: dibs.ErrLost, Invalid: dibs.ErrInvalid, Unavailable: dibs.ErrUnavailable, Cancelled: context.Canceled,
}

// patience gives the context of a wait.
func (p plan) patience(ctx context.Context) (context.Context, context.CancelFunc) {
	if !p.cancels {
		return context.WithTimeout(ctx, p.wait)
	}
	ctx, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(p.wait, cancel)
	return ctx, func() { timer.Stop(); cancel() }
}

// ask makes a call for a lock with the plan's TTL, and its patience if it waits.
func (w *worker) ask(ctx context.Context, p plan, waits bool, do func(context.Context, ...dibs.Option) error) Call {
	if waits {
		var cancel context.CancelFunc
		ctx, cancel = p.patience(ctx)
		defer cancel()
	}
	return w.call(ctx, Call{Op: p.op, Names: p.names}, func(c *Call) error {
		opts := []dibs.Option{dibs.TTL(p.ttl)}
		switch {
		case p.limit == dibs.Unlimited:
			opts = append(opts, dibs.Shared())
		case p.limit > 0:
			opts = append(opts, dibs.Limit(p.limit))
		}
		if waits {
			opts = append(opts, dibs.Wait(dibs.Forever), dibs.OnWait(func(dibs.Lock, int) {
				if c.Queued == 0 {
					c.Queued = now()
				}
			}))
		}
		err := do(ctx, opts...)
		if c.Queued == 0 {
			return expired(ctx, err)
		}
		return err
	})
}

// expired takes a deadline that is reported alone, as one that passes before the
// first request is, for a cancellation.
func expired(ctx context.Context, err error) error {
	if outcomeOf(err) == "" && ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return fmt.Errorf("%w: %w", context.Canceled, err)
	}
	return err
}
