package dibs

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/dibs/dibs/internal/store"
)

// Lease is a running process's hold on a lock, or on several. It is safe for
// concurrent use. It has no goroutine of its own.
type Lease struct {
	client  *Client
	serial  uint64
	id      string
	keys    []store.Key
	holds   []Hold
	granted time.Time

	ttl, minHold   time.Duration
	maxHold, grace time.Duration
	reserve        time.Duration // the lease ends this long before its expiry
	fixed          bool

	ctx    leaseContext
	cancel context.CancelCauseFunc

	mu      sync.Mutex
	timer   *time.Timer
	expiry  time.Time // Redis keeps the holds at least until then
	renewAt time.Time
	trouble error // why the last renewal did not count
	cause   error // why the lease ended; nil while it lasts
	release *release
}

// leaseContext looks at the clock, because after a pause of the process the work
// may run before the timer does.
type leaseContext struct {
	context.Context
	lease *Lease
}

func (ctx *leaseContext) Err() error {
	_ = ctx.lease.ended()
	return ctx.Context.Err()
}

// extendDelay spares a short hold the extension of its hand-off.
const extendDelay = 5 * time.Millisecond

func newLease(a *acquisition) *Lease {
	l := &Lease{
		client: a.client, serial: a.serial, id: a.ID, keys: a.keys, holds: a.holds, granted: time.Now(),
		ttl: a.TTL, minHold: a.Keep, maxHold: a.maxHold, grace: a.grace, reserve: a.reserve(), fixed: a.fixed,
		expiry: a.sent.Add(a.TTL), renewAt: a.sent.Add(a.TTL / 3),
	}
	if len(l.holds) < len(l.keys) {
		l.keys = []store.Key{a.client.store.Key(l.holds[0].Name)}
	}
	if a.handed {
		l.expiry, l.renewAt = a.sent.Add(store.Liveness), l.granted.Add(extendDelay)
	}
	l.ctx.lease = l
	l.ctx.Context, l.cancel = context.WithCancelCause(a.leaseParent)
	return l
}

func (l *Lease) begin(displaced bool) {
	l.mu.Lock()
	l.schedule()
	l.mu.Unlock()
	l.client.startKeeper()
	if displaced {
		l.client.verify(l)
	}
}

// Context ends when the lease does: before Redis can give the lock to anyone
// else, unless the hold is broken or its data lost. [context.Cause] then gives a
// [LostError], [ErrMaxHold], [ErrClosed], or [context.Canceled] after a release.
// It has the values of the context that the lease was acquired with.
func (l *Lease) Context() context.Context { return &l.ctx }

// Name gives the lock's name, or the first of several.
func (l *Lease) Name() string { return l.holds[0].Name }

// Fence gives the number by which storage can refuse an earlier holder of the
// lock. For a lease on several names it is that of the first: see [Lease.Holds].
func (l *Lease) Fence() int64 { return l.holds[0].Fence }

// Holds gives the hold on each name as it was granted, in the order asked for.
func (l *Lease) Holds() []Hold { return slices.Clone(l.holds) }

// Deadline gives the time at which the lease ends unless it is renewed first:
// when the last confirmed request was sent, plus the TTL, less a margin and any
// [Grace]. It is never after the [MaxHold].
func (l *Lease) Deadline() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.deadline()
}

func (l *Lease) deadline() time.Time {
	deadline := l.expiry.Add(-l.reserve)
	if l.maxHold > 0 && deadline.Sub(l.granted) > l.maxHold {
		return l.granted.Add(l.maxHold)
	}
	return deadline
}

// ended gives the cause if the lease is over, and ends it if its time has come.
func (l *Lease) ended() error {
	l.mu.Lock()
	cause, deadline, trouble := l.cause, l.deadline(), l.trouble
	l.mu.Unlock()
	if cause != nil || time.Until(deadline) > 0 {
		return cause
	}
	if l.maxHold > 0 && deadline.Sub(l.granted) >= l.maxHold {
		return l.end(ErrMaxHold)
	}
	why := "reached the end of its TTL"
	if !l.fixed {
		why = "could not be renewed in time"
	}
	if trouble != nil {
		why += " (" + trouble.Error() + ")"
	}
	return l.end(&LostError{Name: l.Name(), why: why})
}

// end stops renewal and ends the context. It returns the cause that came first.
func (l *Lease) end(cause error) error {
	l.mu.Lock()
	if l.cause != nil {
		defer l.mu.Unlock()
		return l.cause
	}
	l.cause = cause
	l.cancel(cause)
	if l.timer != nil {
		l.timer.Stop()
	}
	if errors.Is(cause, ErrMaxHold) {
		l.timer = time.AfterFunc(l.grace, func() { l.startRelease(false) })
	}
	l.mu.Unlock()

	if errors.Is(cause, ErrLost) {
		l.forgetAtExpiry()
		l.emit(EventLost, cause)
	}
	return cause
}

// forgetAtExpiry leaves the lease for Close to release, while Redis may have it.
func (l *Lease) forgetAtExpiry() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timer != nil {
		l.timer.Stop()
	}
	l.timer = time.AfterFunc(time.Until(l.expiry), l.forget)
}

func (l *Lease) forget() {
	l.client.mu.Lock()
	defer l.client.mu.Unlock()
	delete(l.client.leases, l.serial)
}

func (l *Lease) emit(what EventType, err error) {
	if len(l.client.cfg.observers) == 0 {
		return
	}
	for _, h := range l.holds {
		l.client.emit(Event{Type: what, Kind: KindLease, Name: h.Name, Owner: h.Owner, Held: time.Since(l.granted), Err: err})
	}
}

// ops gives the operation for each of the lease's holds.
func (l *Lease) ops(verb store.Verb) []*store.Op {
	r := store.Request{Kind: store.Lease, ID: l.id, Limit: l.holds[0].Limit}
	var last time.Time // a group that waited has its first holds before it is granted
	for _, h := range l.holds {
		if h.Since.After(last) {
			last = h.Since
		}
	}
	ops := make([]*store.Op, len(l.keys))
	for i, key := range l.keys {
		if r.Fence = l.holds[i].Fence; verb == store.Release && l.minHold > 0 {
			r.Keep = l.minHold + last.Sub(l.holds[i].Since)
		}
		ops[i] = store.NewOp(verb, r, key)
	}
	return ops
}
