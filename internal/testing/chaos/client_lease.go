package chaos

import (
	"context"
	"fmt"
	"time"

	"github.com/dibs/dibs"
)

// lease is what a worker needs of a [dibs.Lease], so that another lock can stand in.
type lease interface {
	Context() context.Context
	Deadline() time.Time
	Holds() []dibs.Hold
	Renew(context.Context) error
	Release(context.Context) error
}

func (w *worker) acquire(ctx context.Context, p plan) (l lease, call Call) {
	waits := p.op == OpWait || p.op == OpFixed || p.op.isGroup()
	call = w.ask(ctx, p, waits, func(ctx context.Context, opts ...dibs.Option) (err error) {
		opts = append(opts, dibs.Owner(p.owner))
		switch {
		case w.Lock == SetNX:
			l, err = trySetNX(ctx, w.rdb, p.names[0], w.unique("token"), p.ttl)
		case p.op == OpWait:
			l, err = w.locks.Acquire(ctx, p.names[0], opts...)
		case p.op == OpFixed:
			l, err = w.locks.Acquire(ctx, p.names[0], append(opts, dibs.NoRenewal())...)
		case p.op == OpGroup:
			l, err = w.locks.AcquireAll(ctx, p.names, opts...)
		case p.op == OpAny || p.op == OpAnyWait:
			l, err = w.locks.AcquireAny(ctx, p.names, opts...)
		default:
			l, err = w.locks.TryAcquire(ctx, p.names[0], opts...)
		}
		return err
	})
	return l, call
}

// useLease begins the work under a lease. The function that it returns goes on
// until the plan's time is up, the lease ends or ctx does, and then releases.
func (w *worker) useLease(ctx context.Context, l lease, call Call, p plan) (finish func()) {
	t := w.begin(call, l.Holds(), p.ttl, instant(l.Deadline()))
	return func() {
		if p.reenters {
			t.reenter(l, p)
		}
		t.keepLease(ctx, l, p)
		if !w.closing.Load() {
			t.letGo(own)
			t.release(OpRelease, func() error { return l.Release(context.WithoutCancel(ctx)) })
		}
	}
}

// reenter enters the lease and leaves it again. If that freed it, the lease would be lost or have a rival.
func (t *tenure) reenter(outer lease, p plan) {
	t.call(OpReenter, func() error {
		inner, err := t.w.locks.TryAcquire(outer.Context(), p.names[0], append(p.options(), dibs.Reentrant())...)
		if err == nil {
			err = inner.Release(context.Background())
		}
		switch {
		case outer.Context().Err() != nil:
			return nil // there may have been nothing left to enter
		case err == nil && inner.Fence() != t.holds[0].Fence:
			return fmt.Errorf("it got the fence %d", inner.Fence())
		}
		return err
	})
}

func (t *tenure) keepLease(ctx context.Context, l lease, p plan) {
	const look = 50 * time.Millisecond
	var seenLive Instant
	isLive := func() bool {
		at := now()
		if l.Context().Err() != nil {
			return false
		}
		seenLive = at
		t.promise(instant(l.Deadline()))
		return true
	}
	if p.op == OpFixed && p.upkeep == OpRenew {
		t.call(OpRenew, func() error { return l.Renew(context.Background()) })
	}
	for end, looks := now()+p.hold, 1; isLive() && ctx.Err() == nil && now() < end; looks++ {
		if sleep(l.Context(), min(look, end-now())) && looks%8 == 0 {
			t.readExpiry(l)
		}
	}
	wasLive := isLive()
	if wasLive {
		t.write()
	}
	// A context that outlasts its Deadline keeps the lease live.
	ended, deadline := now(), instant(l.Deadline())
	t.update(func(h *Hold) { h.To, h.Deadline = max(seenLive, min(ended, deadline)), deadline })
	t.heed(context.Cause(l.Context()))
	if !wasLive {
		t.write()
	}
}

// readExpiry compares what Redis has stored with what the lease believes.
func (t *tenure) readExpiry(l lease) {
	if t.w.Lock == SetNX {
		return
	}
	ctx, names, deadline := l.Context(), t.names(), instant(l.Deadline())
	var locks []dibs.Lock
	t.w.call(ctx, Call{Op: OpGet, Names: names}, func(*Call) (err error) {
		locks, err = t.w.locks.Get(ctx, names...)
		return err
	})
	for _, lock := range locks {
		t.compareExpiry(lock.Holders, deadline)
	}
}
