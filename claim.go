package dibs

import (
	"cmp"
	"context"
	"crypto/rand"

	"github.com/dibs/dibs/internal/lock"
)

// Claim takes the lock for an owner, such as a user who opens a record. The
// claim lives in Redis alone: any process can renew, check or release it, and it
// lapses after its TTL.
//
// If the owner has it already, in the same tab, Claim returns the same hold and
// moves its expiry later. If anyone else has it, Claim fails with [ErrBusy].
//
// The options are [TTL], [Tab], [OwnerName], [Note], [Wait], [OnWait] and [Quota].
func (c *Client) Claim(ctx context.Context, name, owner string, opts ...Option) (Hold, error) {
	return first(c.claim(ctx, "Claim", []string{name}, owner, false, useClaim|useClaimWait, opts))
}

// ClaimAll is [Client.Claim] for all the names, or none. It returns a hold for
// each distinct name, in order. A refusal names every lock in the way. Waiting
// takes the names in byte order, so callers cannot deadlock; an owner who has
// one of them already is refused instead of waiting.
func (c *Client) ClaimAll(ctx context.Context, names []string, owner string, opts ...Option) ([]Hold, error) {
	return c.claim(ctx, "ClaimAll", names, owner, false, useClaim|useClaimWait, opts)
}

// ClaimAny is [Client.Claim] for the first of the names that is free. It prefers
// one that the owner has already, so asking twice gives the same hold. It never
// waits, and fails with [ErrNoneFree].
func (c *Client) ClaimAny(ctx context.Context, names []string, owner string, opts ...Option) (Hold, error) {
	return first(c.claim(ctx, "ClaimAny", names, owner, true, useClaim, opts))
}

// AcquireDetached takes a lease that has no process to renew it, as for a caller
// over HTTP. Unlike a claim it is new for each call, so it also excludes the same
// owner. Whoever has the secret keeps it with [Client.Renew] and frees it with
// [Client.Release], given the owner and [Secret]. It does not wait unless told to.
//
// The options are [TTL], [OwnerName], [Note], [Shared], [Limit], [Wait], [OnWait] and [Quota].
func (c *Client) AcquireDetached(ctx context.Context, name, owner string, opts ...Option) (hold Hold, secret string, err error) {
	o := asking(lock.Ask{Kind: lock.Lease, Owner: owner, Secret: rand.Text(), TTL: defaultLeaseTTL})
	if err := cmp.Or(checkOwner(owner), o.read("AcquireDetached", useDetached|usePool|useClaimWait, opts)); err != nil {
		return Hold{}, "", err
	}
	if hold, err = first(c.detached(ctx, []string{name}, false, o)); err != nil {
		return Hold{}, "", err
	}
	return hold, o.Secret, nil
}

func first(holds []Hold, err error) (Hold, error) {
	if err != nil || len(holds) == 0 {
		return Hold{}, err
	}
	return holds[0], nil
}

func (c *Client) claimAsk(owner string) lock.Ask {
	return lock.Ask{Kind: lock.Claim, Owner: owner, NumericOwner: c.cfg.numericOwners, TTL: defaultClaimTTL}
}

func (c *Client) claim(ctx context.Context, call string, names []string, owner string, firstFree bool, uses use, opts []Option) ([]Hold, error) {
	o := asking(c.claimAsk(owner))
	if err := cmp.Or(checkOwner(owner), o.read(call, uses, opts)); err != nil {
		return nil, err
	}
	return c.detached(ctx, names, firstFree, o)
}

// detached gets holds that live in Redis alone.
func (c *Client) detached(ctx context.Context, names []string, firstFree bool, o *options) ([]Hold, error) {
	want, err := c.want(names, firstFree, o)
	if err == nil {
		_, err = c.nested(ctx, want, false)
	}
	if err != nil {
		return nil, err
	}
	holds, _, err := c.obtain(ctx, want)
	return holdsOf(holds), err
}
