package dibs

import (
	"cmp"
	"context"

	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/tenure"
)

// TakeOver ends the hold with this fence and gives the owner a claim in its place,
// ahead of the queue, which keeps its order. The displaced holder is told who did
// it and the reason.
//
// It is [ErrLost] if that hold has gone, and [ErrBusy] if others share the lock.
// After [ErrUnavailable] it may have happened: [Client.Check] tells.
//
// The options are [TTL], [Tab], [OwnerName], [Note], [Quota] and [AsRelease].
func (c *Client) TakeOver(ctx context.Context, name, owner string, fence int64, reason string, opts ...Option) (Hold, error) {
	o := asking(c.claimAsk(owner))
	err := cmp.Or(c.checkName(name), checkOwner(owner), checkFence(fence), checkText("reason", reason, 1, lock.MaxText),
		o.read("TakeOver", useClaim|useDisplace, opts))
	if err != nil {
		return Hold{}, err
	}
	answer, err := c.displace(ctx, lock.Request{Verb: lock.TakeOver, Names: []string{name}, Fence: fence, Reason: reason}, o)
	kept, ok := answer.(lock.Kept)
	if !ok {
		return Hold{}, err
	}
	hold := ownHold(kept)
	c.emit(Event{Type: EventGranted, Kind: KindClaim, Name: name, Owner: owner, Fence: hold.Fence, Context: ctx})
	return hold, nil
}

// Break ends the hold with this fence, and the next waiter gets the lock. The
// displaced holder is told who did it and the reason, which may be empty. It is
// [ErrLost] if that hold has gone.
//
// The options are [Owner], [OwnerName] and [AsRelease].
func (c *Client) Break(ctx context.Context, name string, fence int64, reason string, opts ...Option) error {
	if err := checkFence(fence); err != nil {
		return err
	}
	_, err := c.breakHolds(ctx, "Break", name, fence, reason, opts)
	return err
}

// ForceBreak is [Client.Break] for whatever holds the lock, also a value that dibs
// did not write. It returns up to 256 of the holds that it ended, unless the first answer of
// Redis went missing. It succeeds on a free name. A key that is not a string is
// left alone, and is [ErrBusy].
func (c *Client) ForceBreak(ctx context.Context, name, reason string, opts ...Option) ([]Hold, error) {
	return c.breakHolds(ctx, "ForceBreak", name, 0, reason, opts)
}

func (c *Client) breakHolds(ctx context.Context, call, name string, fence int64, reason string, opts []Option) ([]Hold, error) {
	o := asking(lock.Ask{Owner: c.owner})
	if err := cmp.Or(c.checkName(name), checkText("reason", reason, 0, lock.MaxText), o.read(call, useBreak|useDisplace, opts)); err != nil {
		return nil, err
	}
	answer, err := c.displace(ctx, lock.Request{Verb: lock.Break, Names: []string{name}, Fence: fence, Reason: reason}, o)
	ended, _ := answer.(lock.Ended)
	return holdsOf(ended.Holds), err
}

// displace sends a break or take-over, and gives its answer if it succeeded.
func (c *Client) displace(ctx context.Context, r lock.Request, o *options) (lock.Answer, error) {
	o.ID = c.engine.NextID()
	r.Ask, r.Routine = &o.Ask, o.asRelease
	answers, err := c.engine.Exchange(ctx, r)
	if err != nil {
		return nil, explain(err)
	}
	switch a := answers[0].(type) {
	case lock.Lost:
		return nil, lostError(&tenure.Loss{Lost: a})
	case lock.Refused:
		return nil, refusalError(&tenure.Refusal{Refused: a, Ask: &lock.Ask{}})
	case lock.Ended:
		if a.Holds == nil && !a.Resent {
			return a, nil // it was free
		}
	}
	if !o.asRelease {
		c.emit(Event{Type: EventDisplaced, Name: r.Names[0], Owner: o.Owner, Fence: r.Fence, Context: ctx})
	}
	return answers[0], nil
}
