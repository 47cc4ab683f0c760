package dibs

import (
	"cmp"
	"context"

	"github.com/dibs/dibs/internal/lock"
)

// Claim takes the lock for an owner, such as a user who opens a record. The
// claim lives in Redis alone: any process can renew, check or release it, and it
// lapses after its TTL.
//
// If the owner has it already, in the same tab, Claim returns the same hold and
// moves its expiry later. If anyone else has it, Claim fails with [ErrBusy].
//
// The options are [TTL], [Tab], [OwnerName], [Note], [Wait], [OnWait], [Priority], [Supersede],
// [MaxQueue], [Quota] and [RequestID].
func (c *Client) Claim(ctx context.Context, name, owner string, opts ...Option) (Hold, error) {
	return first(c.claim(ctx, "Claim", []string{name}, owner, false, opts))
}

// ClaimAll is [Client.Claim] for all the names, or none. It returns a hold for
// each distinct name, in order. A refusal names every lock in the way. Waiting
// takes the names in byte order, so callers cannot deadlock; an owner who has
// one of them already is refused instead of waiting.
func (c *Client) ClaimAll(ctx context.Context, names []string, owner string, opts ...Option) ([]Hold, error) {
	return c.claim(ctx, "ClaimAll", names, owner, false, opts)
}

// ClaimAny is [Client.Claim] for the first of the names that is free. It prefers
// one that the owner has already, so asking twice gives the same hold. It fails with
// [ErrNoneFree], or with [Wait] queues for them all.
func (c *Client) ClaimAny(ctx context.Context, names []string, owner string, opts ...Option) (Hold, error) {
	return first(c.claim(ctx, "ClaimAny", names, owner, true, opts))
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

func (c *Client) claim(ctx context.Context, call string, names []string, owner string, firstFree bool, opts []Option) ([]Hold, error) {
	o := asking(c.claimAsk(owner))
	if err := cmp.Or(checkOwner(owner), o.read(call, useClaim|useClaimWait, opts)); err != nil {
		return nil, err
	}
	o.First = firstFree
	return c.detached(ctx, names, o)
}

// detached gets holds that live in Redis alone.
func (c *Client) detached(ctx context.Context, names []string, o *options) ([]Hold, error) {
	want, err := c.want(names, o)
	if err == nil {
		_, err = c.nested(ctx, want, false)
	}
	if err != nil {
		return nil, err
	}
	holds, _, err := c.obtain(ctx, want)
	return holdsOf(holds), err
}
