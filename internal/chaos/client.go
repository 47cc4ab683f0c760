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
	c.Impatient = ctx.Err() != nil && errors.Is(err, ctx.Err())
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
		if waits {
			opts = append(opts, dibs.Wait(dibs.Forever), dibs.OnWait(func(dibs.Lock, int) {
				if c.Queued == 0 {
					c.Queued = now()
				}
			}))
		}
		err := do(ctx, opts...)
		if errors.Is(err, context.DeadlineExceeded) && outcomeOf(err) == "" {
			// A deadline that has passed before the call is reported alone.
			return fmt.Errorf("%w: %w", context.Canceled, err)
		}
		return err
	})
}

// tenure is the record of one grant, kept up to date in the journal.
type tenure struct {
	w          *worker
	holds      []Hold
	increments []Increment
}

// begin records a grant, and reads the counters that it may write.
func (w *worker) begin(call Call, granted []dibs.Hold, ttl time.Duration, deadline Instant) *tenure {
	t := &tenure{w: w}
	for _, h := range granted {
		t.holds = append(t.holds, Hold{
			ID: w.journal.nextID(), Worker: w.Worker, Op: call.Op, Name: h.Name, Claim: h.Kind == dibs.KindClaim,
			Limit: h.Limit, Fence: h.Fence, TTL: ttl, Asked: call.From, Queued: call.Queued, Span: Span{From: call.To},
		})
	}
	t.promise(deadline)
	for _, h := range t.holds {
		if h.Limit == 0 && h.Op != OpFresh {
			var begun Increment
			must(w.resource.Call("Resource.Read", Increment{Name: h.Name, Fence: h.Fence}, &begun))
			t.increments = append(t.increments, begun)
		}
	}
	return t
}

func (t *tenure) update(change func(*Hold)) {
	for i := range t.holds {
		h := &t.holds[i]
		before := *h
		if change(h); *h != before {
			t.w.journal.write(entry{Hold: h})
		}
	}
}

// promise makes the holds live until the deadline, unless more is heard of them.
func (t *tenure) promise(deadline Instant) {
	t.update(func(h *Hold) { h.To, h.Deadline = deadline, deadline })
}

// write ends the increments, whether or not the holds have lasted. That is what a
// paused process does, and it leaves the counters to the fence.
func (t *tenure) write() {
	for _, inc := range t.increments {
		must(t.w.resource.Call("Resource.Write", inc, new(bool)))
	}
}

// heed records the loss that err reports, if any.
func (t *tenure) heed(err error) {
	if lost, ok := errors.AsType[*dibs.LostError](err); ok {
		at := now()
		t.update(func(h *Hold) {
			if h.Name == lost.Name && h.Lost == 0 {
				h.Lost = at
			}
		})
	}
}

// call makes a call about the holds.
func (t *tenure) call(op Op, do func() error) Call {
	c := Call{Op: op}
	for _, h := range t.holds {
		c.Names = append(c.Names, h.Name)
	}
	return t.w.call(context.Background(), c, func(*Call) error {
		err := do()
		t.heed(err)
		return err
	})
}
