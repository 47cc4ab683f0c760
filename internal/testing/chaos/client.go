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
		switch p := w.prepare(r.draw(rng)); p.op {
		case OpClaim, OpClaimGroup, OpClaimAny:
			w.claim(ctx, p)
		case OpDetached:
			w.detach(ctx, p)
		case OpOnce:
			w.once(ctx, p)
		case OpElect:
			w.elect(ctx, p)
		case OpCancel:
			w.cancel(ctx, p)
		case OpTakeOver, OpBreak, OpForceBreak:
			w.raid(ctx, p)
		default:
			if l, call := w.acquire(ctx, p); call.Outcome == OK {
				w.useLease(ctx, l, call, p)()
			}
		}
	}
}

// prepare gives the plan its owner, and a name of its own if it needs one.
func (w *worker) prepare(p plan) plan {
	p.owner = w.unique("owner")
	if p.Quota > 0 {
		p.owner, p.byOwner = "hoarder", false
	}
	if p.fresh {
		p.names = []string{w.unique(p.names[0])}
	}
	return p
}

// through makes calls with one of the worker's clients.
func (w *worker) through(s server, do func(*dibs.Client)) {
	switch s {
	case own:
		do(w.locks)
	case colleague:
		do(w.colleague)
	case brief:
		locks := w.connect(own)
		do(locks)
		_ = locks.Close() // the checker does not count on its releases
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
	if c.Op.displaces() || c.Op.isGroup() || c.Op == OpCancel {
		w.journal.write(entry{Call: &c})
	}
	err := do(&c)
	c.To, c.Outcome = now(), outcomeOf(err)
	deadline, limited := ctx.Deadline() // a release keeps it with a timer of its own, which may fire first
	c.Impatient = ctx.Err() != nil && errors.Is(err, ctx.Err()) || limited && time.Until(deadline) <= 0 && errors.Is(err, context.DeadlineExceeded)
	c.Overdue, c.HeldBack = ctx.Err() != nil, errors.Is(err, dibs.ErrPaused)
	for cause, kind := range causes {
		if errors.Is(err, kind) {
			c.Cause = cause
		}
	}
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

const overQuota dibs.Cause = "quota"

var causes = map[dibs.Cause]error{
	dibs.CauseSuperseded: dibs.ErrSuperseded, dibs.CauseCancelled: dibs.ErrCancelled, dibs.CauseQueueFull: dibs.ErrQueueFull, overQuota: dibs.ErrQuota,
}

// options gives those that every call of the plan for a lock has.
func (p plan) options() []dibs.Option {
	opts := []dibs.Option{dibs.TTL(p.ttl)}
	with := func(wanted bool, option dibs.Option) {
		if wanted {
			opts = append(opts, option)
		}
	}
	with(p.limit == dibs.Unlimited, dibs.Shared())
	with(p.limit > 0, dibs.Limit(p.limit))
	with(p.Take > 0, dibs.Take(p.Take))
	with(p.Priority != 0, dibs.Priority(p.Priority))
	with(p.Supersedes, dibs.Supersede())
	with(p.MaxQueue > 0, dibs.MaxQueue(p.MaxQueue))
	with(p.Quota > 0, dibs.Quota(p.Quota))
	with(p.MinHold > 0, dibs.MinHold(p.MinHold))
	with(p.MaxHold > 0, dibs.MaxHold(p.MaxHold))
	return opts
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
	return w.call(ctx, Call{Op: p.op, Names: p.names, Terms: p.Terms, Owner: p.owner}, func(c *Call) error {
		opts := p.options()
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

// cancel removes the last waiter that it sees.
func (w *worker) cancel(ctx context.Context, p plan) {
	waiters := w.get(ctx, p.names).Waiters
	if len(waiters) == 0 {
		return
	}
	w.call(ctx, Call{Op: OpCancel, Names: p.names, Owner: waiters[len(waiters)-1].Owner}, func(c *Call) error {
		removed, err := w.locks.Cancel(ctx, p.names[0], c.Owner, "")
		c.Removed = len(removed) > 0
		return err
	})
}

// get gives the first of the locks, which is empty if it could not be read.
func (w *worker) get(ctx context.Context, names []string) (lock dibs.Lock) {
	w.call(ctx, Call{Op: OpGet, Names: names}, func(*Call) error {
		seen, err := w.locks.Get(ctx, names...)
		if err == nil {
			lock = seen[0]
		}
		return err
	})
	return lock
}
