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

// detach takes a lease that, like a claim, lives in Redis alone.
func (w *worker) detach(ctx context.Context, p plan) {
	var hold dibs.Hold
	call := w.ask(ctx, p, true, func(ctx context.Context, opts ...dibs.Option) (err error) {
		hold, p.secret, err = w.locks.AcquireDetached(ctx, p.names[0], w.unique("owner"), opts...)
		return err
	})
	if call.Outcome == OK {
		w.useClaim(ctx, []dibs.Hold{hold}, call, p)()
	}
}

// expiry gives the time until which all the claims last. Servers count whole milliseconds.
func expiry(holds []dibs.Hold) Instant {
	first := holds[0].Expires
	for _, h := range holds {
		if h.Expires.Before(first) {
			first = h.Expires
		}
	}
	return onServer(first) - 2*time.Millisecond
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
			t.update(func(h *Hold) { h.Abandoned = true })
			return
		}
		mine := holds[0]
		if p.byOwner && p.secret == "" {
			w.list(ctx, dibs.Filter{Owner: mine.Owner})
		}
		t.end()
		switch {
		case p.secret != "":
			t.release(OpRelease, func() error { return w.locks.Release(ctx, mine.Name, mine.Owner, dibs.Secret(p.secret)) })
		case p.byOwner:
			t.release(OpReleaseOwner, func() error {
				_, err := w.locks.ReleaseOwner(ctx, mine.Owner)
				return err
			})
		default:
			t.release(OpRelease, func() error { return w.locks.ReleaseAll(ctx, holds) })
		}
	}
}

func (t *tenure) end() {
	at := now()
	t.update(func(h *Hold) { h.To = min(h.To, at) })
}

// keepClaim renews, checks or asks again, and reports whether the claims may still be held.
func (t *tenure) keepClaim(holds []dibs.Hold, p plan) bool {
	ctx, locks, mine, op := context.Background(), t.w.locks, holds[0], p.upkeep
	if len(holds) > 1 || p.secret != "" {
		op = OpRenew
	}
	latest := make([]dibs.Hold, 1)
	call := t.call(op, func() (err error) {
		switch {
		case p.secret != "":
			latest[0], err = locks.Renew(ctx, mine.Name, mine.Owner, dibs.Secret(p.secret))
		case op == OpRenew:
			latest, err = locks.RenewAll(ctx, holds)
		case op == OpCheck:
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
		t.compareExpiry(latest, t.holds[0].Deadline)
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

const raidReason = "raid"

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
			taken, err = w.locks.TakeOver(steady, name, w.unique("owner"), fence, raidReason, dibs.TTL(p.ttl))
		case OpBreak:
			err = w.locks.Break(steady, name, fence, raidReason)
		default:
			var ended []dibs.Hold
			ended, err = w.locks.ForceBreak(steady, name, raidReason)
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
