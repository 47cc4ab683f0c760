package dibs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dibs/dibs/internal/store"
)

// Renew moves the expiry of the owner's claim to a TTL from now, unless it is
// later already. It never takes a lock: a claim that has gone is [ErrLost].
// The hold that it returns lists who is waiting.
//
// The options are [TTL], [Tab] and [Fence].
func (c *Client) Renew(ctx context.Context, name, owner string, opts ...Option) (Hold, error) {
	return first(c.renew(ctx, "Renew", []Hold{{Name: name, Owner: owner}}, useFence, opts))
}

// RenewAll is [Client.Renew] for several claims in one round trip. Of each it
// reads Name, Owner, and Fence unless that is 0. It returns those that were
// renewed, and a [LostError] for each that was not, joined.
func (c *Client) RenewAll(ctx context.Context, claims []Hold, opts ...Option) ([]Hold, error) {
	return c.renew(ctx, "RenewAll", claims, 0, opts)
}

func (c *Client) renew(ctx context.Context, call string, claims []Hold, uses use, opts []Option) ([]Hold, error) {
	build, err := c.claimOps(call, store.Renew, claims, uses|useRenew, opts)
	if err != nil {
		return nil, err
	}
	results, err := c.confirmed(ctx, build)
	if err != nil {
		return nil, err
	}
	var holds []Hold
	var losses []error
	for i, res := range results {
		if res.Status == store.OK {
			holds = append(holds, c.ownHold(res.Views[0]))
		} else {
			losses = append(losses, c.claimLost(claims[i], res))
		}
	}
	return holds, join(losses)
}

// Check returns the owner's claim, with who is waiting, or [ErrLost] if the owner
// does not hold it. It renews nothing.
//
// The options are [Tab] and [Fence].
func (c *Client) Check(ctx context.Context, name, owner string, opts ...Option) (Hold, error) {
	build, err := c.claimOps("Check", store.Check, []Hold{{Name: name, Owner: owner}}, useFence, opts)
	if err != nil {
		return Hold{}, err
	}
	results, err := c.run(ctx, build()...)
	if err != nil {
		return Hold{}, err
	}
	if results[0].Status != store.OK {
		return Hold{}, c.lostError(results[0])
	}
	return c.ownHold(results[0].Views[0]), nil
}

// Release frees the owner's claim for the next waiter. It succeeds on a free name
// unless a [Fence] is given, and is [ErrLost] if anyone else holds it. It works
// with a context that is cancelled.
//
// The options are [Tab] and [Fence].
func (c *Client) Release(ctx context.Context, name, owner string, opts ...Option) error {
	_, err := c.release(ctx, "Release", []Hold{{Name: name, Owner: owner}}, useFence, opts)
	return err
}

// ReleaseAll is [Client.Release] for several claims in one round trip, which it
// reads as [Client.RenewAll] does. It frees all that it can.
func (c *Client) ReleaseAll(ctx context.Context, claims []Hold, opts ...Option) error {
	_, err := c.release(ctx, "ReleaseAll", claims, 0, opts)
	return err
}

// ReleaseOwner frees every claim of the owner, in every tab, as at a log-out. It
// returns those that it freed, also with an error. It walks all keys, as
// [Client.List] does, leaves leases alone, and works with a cancelled context.
func (c *Client) ReleaseOwner(ctx context.Context, owner string) ([]Hold, error) {
	if err := checkOwner(owner); err != nil {
		return nil, err
	}
	deadline, limited := releaseDeadline(ctx)
	if ctx = context.WithoutCancel(ctx); limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	var claims, freed []Hold
	for lock, err := range c.List(ctx, Filter{Owner: owner}) {
		if err != nil {
			return nil, err
		}
		if _, err := c.key(lock.Name); err == nil && lock.Holders[0].Kind == KindClaim {
			claims = append(claims, lock.Holders[0])
		}
	}
	anyTab := Option{uses: useHeld, apply: func(o *options) error { o.AnyTab = true; return nil }}
	for some := range slices.Chunk(claims, maxNames) {
		holds, err := c.release(ctx, "ReleaseOwner", some, 0, []Option{anyTab})
		if freed = append(freed, holds...); err != nil && !errors.Is(err, ErrLost) {
			return freed, err
		}
	}
	return freed, nil
}

func (c *Client) release(ctx context.Context, call string, claims []Hold, uses use, opts []Option) (freed []Hold, err error) {
	build, err := c.claimOps(call, store.Release, claims, uses, opts)
	if err != nil {
		return nil, err
	}
	if !c.addTask() {
		return nil, ErrClosed
	}
	ops, done := build(), make(chan struct{})
	c.store.Start(func() { close(done); c.tasks.Done() }, ops...)
	if err := awaitRelease(ctx, done); err != nil {
		return nil, err
	}
	results, err := c.results(ops)
	var losses []error
	for i, res := range results {
		switch {
		case res.Status == store.Lost:
			losses = append(losses, c.claimLost(claims[i], res))
		case len(res.Views) > 0 && len(res.Views[0].Holds) > 0:
			hold := c.ownHold(res.Views[0])
			freed = append(freed, hold)
			e := Event{Type: EventReleased, Kind: KindClaim, Name: hold.Name, Owner: hold.Owner}
			if !hold.Since.IsZero() {
				e.Held = max(time.UnixMilli(res.Now).Sub(hold.Since), time.Microsecond)
			}
			c.emit(e)
		}
	}
	return freed, cmp.Or(err, join(losses))
}

func (c *Client) claimLost(claim Hold, res store.Result) error {
	lost := c.lostError(res)
	c.emit(Event{Type: EventLost, Kind: KindClaim, Name: claim.Name, Owner: claim.Owner, Err: lost})
	return lost
}

// join keeps a single error as it is.
func join(errs []error) error {
	if len(errs) == 1 {
		return errs[0]
	}
	return errors.Join(errs...)
}

// claimOps checks a call about existing claims, and gives a way to build its
// operations, as often as they are sent.
func (c *Client) claimOps(call string, verb store.Verb, claims []Hold, uses use, opts []Option) (func() []*store.Op, error) {
	var o options
	if err := o.read(call, uses|useHeld, opts); err != nil {
		return nil, err
	}
	if len(claims) == 0 || len(claims) > maxNames {
		return nil, invalid("claims", "must be from 1 to %d, got %d", maxNames, len(claims))
	}
	keys, requests := make([]store.Key, len(claims)), make([]store.Request, len(claims))
	for i, claim := range claims {
		r := c.claimRequest(claim.Owner)
		r.Tab, r.AnyTab, r.TTL, r.Fence = o.Tab, o.AnyTab, o.TTL, cmp.Or(o.Fence, claim.Fence)
		r.ID, _ = c.nextID()
		key, err := c.key(claim.Name)
		if err = cmp.Or(err, checkOwner(claim.Owner)); err == nil && r.Fence != 0 {
			err = checkFence(r.Fence)
		}
		if err != nil {
			return nil, err
		}
		keys[i], requests[i] = key, r
	}
	return func() []*store.Op {
		ops := make([]*store.Op, len(keys))
		for i, key := range keys {
			ops[i] = store.NewOp(verb, requests[i], key)
		}
		return ops
	}, nil
}
