package dibs

import (
	"context"
	"errors"

	"github.com/dibs/dibs/internal/store"
)

// Do waits for the lock, runs work under a lease, and releases it, also if work
// panics. It takes the options of [Client.Acquire].
//
// The context of work ends when ctx does, or when the lease does. The lock is
// held until work returns. Do returns the error of work, joined with the cause
// if the lease ended before work did. A release that cannot reach Redis is only
// logged: the work is done, and the lock lapses.
func (c *Client) Do(ctx context.Context, name string, work func(ctx context.Context, fence int64) error, opts ...Option) (err error) {
	if work == nil {
		return invalid("work", "is nil")
	}
	lease, err := c.lease(ctx, ctx, "Do", []string{name}, (*acquisition).takeAll, true, opts)
	if err != nil {
		return err
	}
	defer func() {
		cause := lease.ended()
		switch released := lease.Release(ctx); {
		case errors.Is(released, ErrLost):
			cause = released
		case released != nil && cause == nil:
			c.cfg.store.Logger.Warn("dibs: the lease was not released, and lapses", "name", name, "error", released)
		}
		if cause != nil && !errors.Is(err, cause) {
			err = errors.Join(cause, err)
		}
	}()
	return work(lease.Context(), lease.Fence())
}

// Acquire waits its turn for the lock, and returns a lease that renews itself
// until it is released. ctx bounds the wait only. A wait that runs out is both
// [ErrBusy] and [context.DeadlineExceeded].
//
// If Redis cannot be reached at first, Acquire fails with [ErrUnavailable]. Once
// it has been reached, the wait rides out outages.
//
// The options are [TTL], [Wait], [OnWait], [Owner], [OwnerName], [Note], [Shared],
// [Limit], [NoRenewal], [MaxHold], [MinHold] and [Grace].
func (c *Client) Acquire(ctx context.Context, name string, opts ...Option) (*Lease, error) {
	return c.lease(ctx, context.WithoutCancel(ctx), "Acquire", []string{name}, (*acquisition).takeAll, true, opts)
}

// TryAcquire is [Client.Acquire] without the wait: it fails with [ErrBusy] if
// the lock is held, or if anyone is queued for it.
func (c *Client) TryAcquire(ctx context.Context, name string, opts ...Option) (*Lease, error) {
	return c.lease(ctx, context.WithoutCancel(ctx), "TryAcquire", []string{name}, (*acquisition).takeAll, false, opts)
}

// AcquireAll is [Client.Acquire] for one lease on all the names, or on none.
// With Wait(0) it is a try, whose refusal names every lock in the way. Waiting
// takes the names in byte order, so callers cannot deadlock. The lease is lost
// if any of its holds is.
func (c *Client) AcquireAll(ctx context.Context, names []string, opts ...Option) (*Lease, error) {
	return c.lease(ctx, context.WithoutCancel(ctx), "AcquireAll", names, (*acquisition).takeAll, true, opts)
}

// AcquireAny is [Client.TryAcquire] for the first of the names that is free,
// which [Lease.Name] then gives. It fails with [ErrNoneFree] if there is none.
func (c *Client) AcquireAny(ctx context.Context, names []string, opts ...Option) (*Lease, error) {
	return c.lease(ctx, context.WithoutCancel(ctx), "AcquireAny", names, (*acquisition).takeAny, false, opts)
}

func (c *Client) lease(ctx, parent context.Context, call string, names []string, take strategy, waits bool, opts []Option) (*Lease, error) {
	a := &acquisition{exchange: exchange{client: c}, leaseParent: parent}
	a.Request = store.Request{Kind: store.Lease, Owner: c.owner, Host: c.host, TTL: defaultLeaseTTL}
	uses := useLease
	if waits {
		a.wait, uses = Forever, useLease|useLeaseWait
	}
	if err := a.read(call, uses, opts); err != nil {
		return nil, err
	}
	err := a.acquire(ctx, names, take)
	return a.lease, err
}
