package dibs

import (
	"context"

	"github.com/dibs/dibs/internal/store"
)

// Claim takes the lock for an owner, such as a user who opens a record. The
// claim lives in Redis alone: any process can renew, check or release it, and it
// lapses after its TTL.
//
// If the owner has it already, in the same tab, Claim returns the same hold and
// moves its expiry later. If anyone else has it, Claim fails with [ErrBusy].
//
// The options are [TTL], [Tab], [OwnerName], [Note], [Wait] and [OnWait].
func (c *Client) Claim(ctx context.Context, name, owner string, opts ...Option) (Hold, error) {
	return first(c.claim(ctx, "Claim", []string{name}, owner, (*acquisition).takeAll, useClaim|useClaimWait, opts))
}

// ClaimAll is [Client.Claim] for all the names, or none. It returns a hold for
// each distinct name, in order. A refusal names every lock in the way. Waiting
// takes the names in byte order, so callers cannot deadlock; an owner who has
// one of them already is refused instead of waiting.
func (c *Client) ClaimAll(ctx context.Context, names []string, owner string, opts ...Option) ([]Hold, error) {
	return c.claim(ctx, "ClaimAll", names, owner, (*acquisition).takeAll, useClaim|useClaimWait, opts)
}

// ClaimAny is [Client.Claim] for the first of the names that is free. It prefers
// one that the owner has already, so asking twice gives the same hold. It never
// waits, and fails with [ErrNoneFree].
func (c *Client) ClaimAny(ctx context.Context, names []string, owner string, opts ...Option) (Hold, error) {
	return first(c.claim(ctx, "ClaimAny", names, owner, (*acquisition).takeAny, useClaim, opts))
}

func first(holds []Hold, err error) (Hold, error) {
	if err != nil || len(holds) == 0 {
		return Hold{}, err
	}
	return holds[0], nil
}

func (c *Client) claimRequest(owner string) store.Request {
	return store.Request{Kind: store.Claim, Owner: owner, NumericOwner: c.cfg.numericOwners}
}

func (c *Client) claim(ctx context.Context, call string, names []string, owner string, take strategy, uses use, opts []Option) ([]Hold, error) {
	if err := checkOwner(owner); err != nil {
		return nil, err
	}
	a := &acquisition{exchange: exchange{client: c}}
	a.Request = c.claimRequest(owner)
	a.TTL = defaultClaimTTL
	if err := a.read(call, uses, opts); err != nil {
		return nil, err
	}
	if err := a.acquire(ctx, names, take); err != nil {
		return nil, err
	}
	return a.holds, nil
}
