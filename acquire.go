package dibs

import (
	"context"
	"errors"
	"time"

	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/tenure"
)

// Acquire waits its turn for the lock, and returns a lease that renews itself
// until it is released. ctx bounds the wait only. A wait that runs out is both
// [ErrBusy] and [context.DeadlineExceeded].
//
// If Redis cannot be reached at first, Acquire fails with [ErrUnavailable]. Once
// it has been reached, the wait rides out outages.
//
// The options are [TTL], [Wait], [OnWait], [Owner], [OwnerName], [Note], [Shared],
// [Limit], [Take], [Priority], [Supersede], [MaxQueue], [NoRenewal], [MaxHold], [MinHold],
// [Grace] and [Reentrant].
func (c *Client) Acquire(ctx context.Context, name string, opts ...Option) (*Lease, error) {
	return c.acquire(ctx, "Acquire", []string{name}, useLeaseWait|useNested, opts)
}

// TryAcquire is [Client.Acquire] without the wait: it fails with [ErrBusy] if
// the lock is held, or if anyone is queued for it.
func (c *Client) TryAcquire(ctx context.Context, name string, opts ...Option) (*Lease, error) {
	return c.acquire(ctx, "TryAcquire", []string{name}, useNested, opts)
}

// AcquireAll is [Client.Acquire] for one lease on all the names, or on none.
// With Wait(0) it is a try, whose refusal names every lock in the way. Waiting
// takes the names in byte order, so callers cannot deadlock. The lease is lost
// if any of its holds is.
func (c *Client) AcquireAll(ctx context.Context, names []string, opts ...Option) (*Lease, error) {
	return c.acquire(ctx, "AcquireAll", names, useLeaseWait|useNested, opts)
}

// AcquireAny takes the first of the names that is free, which [Lease.Name] then gives. It fails
// with [ErrNoneFree] if there is none. With [Wait] it queues for them all, in turn with everyone
// who wants any of them.
func (c *Client) AcquireAny(ctx context.Context, names []string, opts ...Option) (*Lease, error) {
	o, err := c.leaseOptions("AcquireAny", usePool|useClaimWait, opts)
	if err != nil {
		return nil, err
	}
	o.First = true
	return c.lease(ctx, names, o)
}

func (c *Client) acquire(ctx context.Context, call string, names []string, uses use, opts []Option) (*Lease, error) {
	o, err := c.leaseOptions(call, uses|usePool, opts)
	if err != nil {
		return nil, err
	}
	return c.lease(ctx, names, o)
}

func (c *Client) leaseOptions(call string, uses use, opts []Option) (*options, error) {
	o := asking(lock.Ask{Kind: lock.Lease, Owner: c.owner, Host: c.host, TTL: defaultLeaseTTL})
	if uses&useLeaseWait != 0 {
		o.Wait = Forever
	}
	return o, o.read(call, uses|useLease, opts)
}

func (c *Client) newLease(ctx context.Context, o *options) *Lease {
	l := &Lease{client: c, caller: ctx}
	if !o.Terms.Scoped {
		l.caller = context.WithoutCancel(ctx)
	}
	o.Terms.Parent, o.Terms.Observer = (*leaseScope)(l), (*leaseObserver)(l)
	return l
}

func (c *Client) lease(ctx context.Context, names []string, o *options) (*Lease, error) {
	l := c.newLease(ctx, o)
	want, err := c.want(names, o)
	if err != nil {
		return nil, err
	}
	outer, err := c.nested(ctx, want, o.reentrant)
	switch {
	case err != nil:
	case outer == nil:
		_, l.own, err = c.obtain(ctx, want)
	case outer.outer != nil:
		l.enter(outer)
	default: // they are a parent process's
		l.own, err = c.engine.Borrow(ctx, lock.Ask{Kind: lock.Lease}, &o.Terms, outer.holds)
		err = explain(err)
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

func (c *Client) want(names []string, o *options) (*tenure.Want, error) {
	names, err := c.distinct(names)
	o.Names = names
	if o.requestID != "" {
		o.ID, o.Resumable = o.digest("id", names), true
	}
	return &o.Want, err
}

func (c *Client) obtain(ctx context.Context, want *tenure.Want) ([]lock.Hold, *tenure.Lease, error) {
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	var began time.Time
	if len(c.cfg.observers) > 0 {
		began = time.Now()
	}
	holds, lease, err := c.engine.Acquire(ctx, want)
	if errors.Is(err, ErrDone) {
		return nil, nil, err
	}
	err = explain(err)
	c.report(ctx, want, began, holds, err)
	if err != nil {
		c.noteRefusal(ctx, &want.Ask, err)
	}
	return holds, lease, err
}
