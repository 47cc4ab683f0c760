package dibs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dibs/dibs/internal/catalog"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/tenure"
)

// Renew moves the expiry of the owner's claim to a TTL from now, unless it is
// later already. It never takes a lock: a claim that has gone is [ErrLost].
// The hold that it returns lists who is waiting.
//
// The options are [TTL], [Tab], [AnyTab], [Fence] and [Secret].
func (c *Client) Renew(ctx context.Context, name, owner string, opts ...Option) (Hold, error) {
	return first(ownHolds(c.keep(ctx, "Renew", lock.Renew, []Hold{{Name: name, Owner: owner}}, useRenew|useFence, opts)))
}

// RenewAll is [Client.Renew] for several claims in one round trip. Of each it
// reads Name, Owner, and Fence unless that is 0. It returns those that were
// renewed, and a [LostError] for each that was not, joined.
func (c *Client) RenewAll(ctx context.Context, claims []Hold, opts ...Option) ([]Hold, error) {
	return ownHolds(c.keep(ctx, "RenewAll", lock.Renew, claims, useRenew, opts))
}

// Check returns the owner's claim, with who is waiting, or [ErrLost] if the owner
// does not hold it. It renews nothing.
//
// The options are [Tab], [AnyTab], [Fence] and [Secret].
func (c *Client) Check(ctx context.Context, name, owner string, opts ...Option) (Hold, error) {
	return first(ownHolds(c.keep(ctx, "Check", lock.Check, []Hold{{Name: name, Owner: owner}}, useFence, opts)))
}

func (c *Client) keep(ctx context.Context, call string, verb lock.Verb, claims []Hold, uses use, opts []Option) ([]lock.Kept, error) {
	requests, err := c.ownerRequests(call, verb, claims, uses, opts)
	if err != nil {
		return nil, err
	}
	answers, err := c.engine.Exchange(ctx, requests...)
	if err != nil {
		return nil, explain(err)
	}
	var holds []lock.Kept
	var losses []error
	for i, answer := range answers {
		switch a := answer.(type) {
		case lock.Kept:
			holds = append(holds, a)
		case lock.Lost:
			losses = append(losses, c.ownerLost(ctx, &requests[i], a))
		}
	}
	return holds, join(losses)
}

// Release frees the owner's claim for the next waiter. It succeeds on a free name
// unless a [Fence] is given, and is [ErrLost] if anyone else holds it. It works
// with a context that is cancelled, and then returns within half a second. After [ErrUnavailable]
// a client that has ever reached Redis goes on trying.
//
// The options are [Tab], [AnyTab], [Fence], [Secret] and [Exit].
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
// returns those that it freed, also with an error. It leaves leases alone, and
// works with a cancelled context.
func (c *Client) ReleaseOwner(ctx context.Context, owner string) ([]Hold, error) {
	return c.ReleaseOwnerUnder(ctx, owner, "")
}

// ReleaseOwnerUnder is [Client.ReleaseOwner] for the names that start with prefix.
func (c *Client) ReleaseOwnerUnder(ctx context.Context, owner, prefix string) (freed []Hold, err error) {
	if err := cmp.Or(checkOwner(owner), checkLabel("prefix", prefix, 0, lock.MaxName), c.usable()); err != nil {
		return nil, err
	}
	// It has to find the claims before it can leave their releases to the client, so it goes on if ctx has ended.
	deadline, limited := ctx.Deadline()
	ctx = context.WithoutCancel(ctx)
	if limited && time.Until(deadline) > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	// What the index has comes first, since the rest may take a walk through the database.
	if !c.catalog.SharesKeys() {
		freed, err = c.releaseListed(ctx, catalog.Listing{Prefix: prefix, Owner: owner, IndexedOnly: true})
	}
	if err != nil {
		return freed, err
	}
	rest, err := c.releaseListed(ctx, catalog.Listing{Prefix: prefix, Owner: owner})
	return append(freed, rest...), err
}

func (c *Client) releaseListed(ctx context.Context, listing catalog.Listing) (freed []Hold, err error) {
	var claims []Hold
	for l, err := range c.list(ctx, listing) {
		if err != nil {
			return nil, err
		}
		if c.checkName(l.Name) == nil && l.Holders[0].Kind == KindClaim {
			claims = append(claims, l.Holders[0])
		}
	}
	for some := range slices.Chunk(claims, lock.MaxNames) {
		holds, err := c.release(ctx, "ReleaseOwner", some, 0, []Option{AnyTab()})
		freed = append(freed, holds...)
		if err != nil && !errors.Is(err, ErrLost) {
			return freed, err
		}
	}
	return freed, nil
}

// release gives those of the claims that it has freed.
func (c *Client) release(ctx context.Context, call string, claims []Hold, uses use, opts []Option) (freed []Hold, err error) {
	requests, err := c.ownerRequests(call, lock.Release, claims, uses|useRelease, opts)
	if err != nil {
		return nil, err
	}
	answers, err := c.engine.Release(ctx, requests...)
	var losses []error
	for i, answer := range answers {
		switch a := answer.(type) {
		case lock.Failed:
			err = a.Err
		case lock.Lost:
			// A named hold that is gone after an unanswered try, and that nobody took, went by that try.
			if named := requests[i].Fence != 0 || requests[i].Ask.Secret != ""; named && a.Resent && a.At.IsZero() {
				freed = append(freed, claims[i])
			} else {
				losses = append(losses, c.ownerLost(ctx, &requests[i], a))
			}
		case lock.Ended:
			for _, h := range a.Holds {
				freed = append(freed, claims[i])
				e := Event{Type: EventReleased, Kind: Kind(h.Kind), Name: h.Name, Owner: h.Owner, Fence: h.Fence, Context: ctx}
				if !h.Since.IsZero() {
					e.Held = max(a.At.Sub(h.Since), time.Microsecond)
				}
				c.emit(e)
			}
		}
	}
	return freed, cmp.Or(explain(err), join(losses))
}

func (c *Client) ownerLost(ctx context.Context, r *lock.Request, answer lock.Lost) error {
	lost := lostError(&tenure.Loss{Lost: answer})
	if r.Verb != lock.Check {
		c.emit(Event{Type: EventLost, Kind: Kind(r.Ask.Kind), Name: lost.Name, Owner: r.Ask.Owner, Fence: r.Fence, Context: ctx, Err: lost})
	}
	return lost
}

// join keeps a single error as it is.
func join(errs []error) error {
	if len(errs) == 1 {
		return errs[0]
	}
	return errors.Join(errs...)
}

// ownerRequests checks a call about holds that exist, and gives a request for each.
func (c *Client) ownerRequests(call string, verb lock.Verb, claims []Hold, uses use, opts []Option) ([]lock.Request, error) {
	o := asking(lock.Ask{Kind: lock.Claim})
	if err := o.read(call, uses|useHeld, opts); err != nil {
		return nil, err
	}
	if o.Secret != "" {
		o.Kind = lock.Lease
	} else if o.exit != nil {
		return nil, invalid("exit status", "is for the lease of a job, and not for a claim")
	}
	if len(claims) == 0 || len(claims) > lock.MaxNames {
		return nil, invalid("claims", "must be from 1 to %d, got %d", lock.MaxNames, len(claims))
	}
	requests := make([]lock.Request, len(claims))
	for i, claim := range claims {
		ask := o.Ask
		ask.Owner, ask.ID = claim.Owner, c.engine.NextID()
		requests[i] = lock.Request{Verb: verb, Names: []string{claim.Name}, Ask: &ask, Fence: cmp.Or(o.fence, claim.Fence), AnyTab: o.anyTab, Exit: o.exit}
		err := cmp.Or(c.checkName(claim.Name), checkOwner(claim.Owner))
		if err == nil && requests[i].Fence != 0 {
			err = checkFence(requests[i].Fence)
		}
		if err != nil {
			return nil, err
		}
	}
	return requests, nil
}
