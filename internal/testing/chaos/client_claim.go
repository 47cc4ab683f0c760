package chaos

import (
	"context"
	"slices"
	"time"

	"github.com/dibs/dibs"
)

func (w *worker) claim(ctx context.Context, p plan) {
	holds, call := w.askClaim(ctx, p)
	if call.Outcome != OK && p.retries {
		asked := call.From
		holds, call = w.askClaim(ctx, p)
		call.From, call.Repeats = asked, true // it may have been given what the first call created
	}
	if call.Outcome == OK {
		w.useClaim(ctx, holds, call, p)()
	}
}

func (w *worker) askClaim(ctx context.Context, p plan) (holds []dibs.Hold, call Call) {
	holds = make([]dibs.Hold, 1)
	w.through(p.granter, func(locks *dibs.Client) {
		call = w.ask(ctx, p, p.op != OpClaimAny, func(ctx context.Context, opts ...dibs.Option) (err error) {
			switch p.op {
			case OpClaimGroup:
				holds, err = locks.ClaimAll(ctx, p.names, p.owner, opts...)
			case OpClaimAny:
				holds[0], err = locks.ClaimAny(ctx, p.names, p.owner, opts...)
			default:
				holds[0], err = locks.Claim(ctx, p.names[0], p.owner, opts...)
			}
			return err
		})
	})
	return holds, call
}

// detach takes a lease that, like a claim, lives in Redis alone.
func (w *worker) detach(ctx context.Context, p plan) {
	var hold dibs.Hold
	var call Call
	w.through(p.granter, func(locks *dibs.Client) {
		call = w.ask(ctx, p, true, func(ctx context.Context, opts ...dibs.Option) (err error) {
			hold, p.secret, err = locks.AcquireDetached(ctx, p.names[0], p.owner, opts...)
			return err
		})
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
	t.extended(holds, call, p.granter)
	return func() {
		for end, held := now()+p.hold, true; held && now() < end && sleep(ctx, min(p.ttl/3, 3*time.Second, end-now())); {
			w.through(p.keeper, func(locks *dibs.Client) { held = t.keepClaim(locks, holds, p) })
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
		w.through(p.releaser, func(locks *dibs.Client) { t.releaseClaim(locks, holds, p) })
	}
}

func (t *tenure) releaseClaim(locks *dibs.Client, holds []dibs.Hold, p plan) {
	ctx, mine := context.Background(), holds[0]
	if p.byOwner && p.secret == "" {
		t.release(OpReleaseOwner, func() error {
			freed, err := locks.ReleaseOwner(ctx, mine.Owner)
			t.update(func(h *Hold) {
				h.Overlooked = !slices.ContainsFunc(freed, func(f dibs.Hold) bool { return f.Fence == h.Fence })
			})
			if err == nil { // or it may not have found what to release
				t.letGo(p.releaser)
			}
			return err
		})
		return
	}
	t.letGo(p.releaser)
	t.release(OpRelease, func() error {
		if p.secret != "" {
			return locks.Release(ctx, mine.Name, mine.Owner, dibs.Secret(p.secret), dibs.Fence(mine.Fence))
		}
		return locks.ReleaseAll(ctx, holds)
	})
}

// extended records a grant or a renewal of claims, which its client then looks after.
func (t *tenure) extended(holds []dibs.Hold, call Call, by server) {
	until := expiry(holds)
	trusted := until
	for _, h := range holds {
		trusted = min(trusted, call.To+h.Trust-unseenStall)
	}
	t.update(func(h *Hold) { h.Renewed, h.Trusted, h.Kept[by] = call.From, max(h.Trusted, trusted), until })
}

func (t *tenure) end() {
	at := now()
	t.update(func(h *Hold) { h.To = min(h.To, at) })
}

// keepClaim renews, checks or asks again, and reports whether the claims may still be held.
func (t *tenure) keepClaim(locks *dibs.Client, holds []dibs.Hold, p plan) bool {
	ctx, mine, op := context.Background(), holds[0], p.upkeep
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
			latest[0], err = locks.Claim(ctx, mine.Name, mine.Owner, p.options()...)
		}
		return err
	})
	switch {
	case call.Outcome == Unavailable:
		t.update(func(h *Hold) { h.Unanswered = h.Unanswered || op != OpCheck })
		return true
	case call.Outcome == OK && latest[0].Fence == mine.Fence:
		t.update(func(h *Hold) { h.Confirmed = call.From })
		if op != OpCheck { // a check may see a renewal that the replicas never got
			t.promise(max(expiry(latest), call.From+p.ttl-2*time.Millisecond))
			t.extended(latest, call, p.keeper)
		}
		t.compareExpiry(latest, t.holds[0].Deadline)
		return true
	case op == OpClaimAgain && call.Outcome != OK: // in a pause, the claim may yet be put back
		p.upkeep = OpCheck
		return t.keepClaim(locks, holds, p)
	case op == OpClaimAgain:
		t.heed(&dibs.LostError{Name: mine.Name})
	}
	t.end()
	if call.Outcome == OK {
		p.hold, p.granter = 0, p.keeper
		t.w.useClaim(ctx, latest, call, p)()
	}
	return false
}

const raidReason = "raid"

// raid breaks or takes over a hold that it has seen.
func (w *worker) raid(ctx context.Context, p plan) {
	name, holders := p.names[0], w.get(ctx, p.names).Holders
	if len(holders) == 0 {
		return
	}
	call, fence := Call{Op: p.op, Names: p.names}, holders[0].Fence
	if p.op != OpForceBreak {
		call.Fences = []int64{fence}
	}
	// Not cancelled at the end of a run, which would leave its outcome in doubt.
	steady := context.WithoutCancel(ctx)
	var taken dibs.Hold
	call = w.call(steady, call, func(c *Call) (err error) {
		switch p.op {
		case OpTakeOver:
			taken, err = w.locks.TakeOver(steady, name, p.owner, fence, raidReason, dibs.TTL(p.ttl))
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
