package chaos

import (
	"context"
	"time"

	"github.com/dibs/dibs"
)

func (w *worker) claim(ctx context.Context, p plan) {
	owner := w.unique("owner")
	holds, call := w.askClaim(ctx, p, owner)
	if call.Outcome != OK && p.retries {
		asked := call.From
		holds, call = w.askClaim(ctx, p, owner)
		call.From = asked // it may have been given what the first call created
	}
	if call.Outcome == OK {
		w.useClaim(ctx, holds, call, p)()
	}
}

func (w *worker) askClaim(ctx context.Context, p plan, owner string) (holds []dibs.Hold, call Call) {
	call = w.ask(ctx, p, p.op != OpClaimAny, func(ctx context.Context, opts ...dibs.Option) (err error) {
		holds = make([]dibs.Hold, 1)
		switch p.op {
		case OpClaimGroup:
			holds, err = w.locks.ClaimAll(ctx, p.names, owner, opts...)
		case OpClaimAny:
			holds[0], err = w.locks.ClaimAny(ctx, p.names, owner, opts...)
		default:
			holds[0], err = w.locks.Claim(ctx, p.names[0], owner, opts...)
		}
		return err
	})
	return holds, call
}

// expiry gives the time until which all the claims last. The servers run on this
// machine's clock, and count whole milliseconds.
func expiry(holds []dibs.Hold) Instant {
	first := holds[0].Expires
	for _, h := range holds {
		if h.Expires.Before(first) {
			first = h.Expires
		}
	}
	at := time.Now()
	return instant(at) + first.Sub(at) - 2*time.Millisecond
}

// useClaim is useLease for claims.
func (w *worker) useClaim(ctx context.Context, holds []dibs.Hold, call Call, p plan) (finish func()) {
	t := w.begin(call, holds, p.ttl, expiry(holds))
	return func() {
		for end, held := now()+p.hold, true; held && now() < end && sleep(ctx, min(p.ttl/3, end-now())); {
			held = t.keepClaim(holds, p)
		}
		t.write()
		if p.abandons {
			return
		}
		t.end()
		t.call(OpRelease, func() error { return w.locks.ReleaseAll(ctx, holds) })
	}
}

func (t *tenure) end() {
	at := now()
	t.update(func(h *Hold) { h.To = min(h.To, at) })
}

// keepClaim renews, checks or asks again, and reports whether the claims may still be held.
func (t *tenure) keepClaim(holds []dibs.Hold, p plan) bool {
	ctx, locks, mine, op := context.Background(), t.w.locks, holds[0], p.upkeep
	if len(holds) > 1 {
		op = OpRenew
	}
	latest := make([]dibs.Hold, 1)
	call := t.call(op, func() (err error) {
		switch op {
		case OpRenew:
			latest, err = locks.RenewAll(ctx, holds)
		case OpCheck:
			latest[0], err = locks.Check(ctx, mine.Name, mine.Owner, dibs.Fence(mine.Fence))
		default:
			latest[0], err = locks.Claim(ctx, mine.Name, mine.Owner, dibs.TTL(p.ttl))
		}
		return err
	})
	switch {
	case call.Outcome == Unavailable:
		return true
	case call.Outcome == OK && latest[0].Fence == mine.Fence:
		t.update(func(h *Hold) { h.Confirmed = call.From })
		if op != OpCheck { // a check may see a renewal that the replicas never got
			t.promise(max(expiry(latest), call.From+p.ttl-2*time.Millisecond))
		}
		return true
	case op == OpClaimAgain:
		t.heed(&dibs.LostError{Name: mine.Name})
	}
	t.end()
	if call.Outcome == OK {
		p.hold = 0
		t.w.useClaim(ctx, latest, call, p)()
	}
	return false
}

// raid breaks or takes over a hold that it has seen.
func (w *worker) raid(ctx context.Context, p plan) {
	name, seen := p.names[0], []dibs.Lock(nil)
	got := w.call(ctx, Call{Op: OpGet, Names: p.names}, func(*Call) (err error) {
		seen, err = w.locks.Get(ctx, name)
		return err
	})
	if got.Outcome != OK || len(seen[0].Holders) == 0 {
		return
	}
	call, fence := Call{Op: p.op, Names: p.names}, seen[0].Holders[0].Fence
	if p.op != OpForceBreak {
		call.Fences = []int64{fence}
	}
	// Not cancelled at the end of a run, which would leave its outcome in doubt.
	steady := context.WithoutCancel(ctx)
	var taken dibs.Hold
	call = w.call(steady, call, func(c *Call) (err error) {
		switch p.op {
		case OpTakeOver:
			taken, err = w.locks.TakeOver(steady, name, w.unique("owner"), fence, "raid", dibs.TTL(p.ttl))
		case OpBreak:
			err = w.locks.Break(steady, name, fence, "raid")
		default:
			var ended []dibs.Hold
			ended, err = w.locks.ForceBreak(steady, name, "raid")
			for _, h := range ended {
				c.Fences = append(c.Fences, h.Fence)
			}
		}
		return err
	})
	if p.op == OpTakeOver && call.Outcome == OK {
		w.useClaim(ctx, []dibs.Hold{taken}, call, p)()
	}
}
