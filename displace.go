package dibs

import (
	"cmp"
	"context"

	"github.com/dibs/dibs/internal/store"
)

// TakeOver ends the hold with this fence and gives the owner a claim in its place,
// ahead of the queue, which keeps its order. The displaced holder is told who did
// it and the reason.
//
// It is [ErrLost] if that hold has gone, and [ErrBusy] if others share the lock.
// After [ErrUnavailable] it may have happened: [Client.Check] tells.
//
// The options are [TTL], [Tab], [OwnerName] and [Note].
func (c *Client) TakeOver(ctx context.Context, name, owner string, fence int64, reason string, opts ...Option) (Hold, error) {
	o := options{Request: c.claimRequest(owner)}
	o.TTL, o.Fence, o.Reason = defaultClaimTTL, fence, reason
	key, err := c.key(name)
	err = cmp.Or(err, checkOwner(owner), checkFence(fence), checkText("reason", reason, 1, maxText), o.read("TakeOver", useClaim, opts))
	if err != nil {
		return Hold{}, err
	}
	o.ID, _ = c.nextID()
	results, err := c.confirmed(ctx, func() []*store.Op { return []*store.Op{store.NewOp(store.TakeOver, o.Request, key)} })
	if err != nil {
		return Hold{}, err
	}
	if err := c.displaced(results[0], o.Owner); err != nil {
		return Hold{}, err
	}
	c.emit(Event{Type: EventGranted, Kind: KindClaim, Name: name, Owner: owner})
	return c.ownHold(results[0].Views[0]), nil
}

// Break ends the hold with this fence, and the next waiter gets the lock. The
// displaced holder is told who did it and the reason, which may be empty. It is
// [ErrLost] if that hold has gone.
//
// The options are [Owner] and [OwnerName].
func (c *Client) Break(ctx context.Context, name string, fence int64, reason string, opts ...Option) error {
	if err := checkFence(fence); err != nil {
		return err
	}
	_, err := c.breakHolds(ctx, "Break", name, fence, reason, opts)
	return err
}

// ForceBreak is [Client.Break] for whatever holds the lock, also a value that dibs
// did not write. It returns the holds that it ended, unless the first answer of
// Redis went missing. It succeeds on a free name. A key that is not a string is
// left alone, and is [ErrBusy].
func (c *Client) ForceBreak(ctx context.Context, name, reason string, opts ...Option) ([]Hold, error) {
	return c.breakHolds(ctx, "ForceBreak", name, 0, reason, opts)
}

func (c *Client) breakHolds(ctx context.Context, call, name string, fence int64, reason string, opts []Option) ([]Hold, error) {
	o := options{Request: store.Request{Owner: c.owner, Fence: fence, Reason: reason}}
	key, err := c.key(name)
	if err = cmp.Or(err, checkText("reason", reason, 0, maxText), o.read(call, useBreak, opts)); err != nil {
		return nil, err
	}
	o.ID, _ = c.nextID()
	results, err := c.run(ctx, store.NewOp(store.Break, o.Request, key))
	if err != nil {
		return nil, err
	}
	res := results[0]
	if res.Status == store.OK && len(res.Views[0].Holds) == 0 && !res.Doubt {
		return nil, nil
	}
	if err := c.displaced(res, o.Owner); err != nil {
		return nil, err
	}
	return c.lockOf(res.Views[0]).Holders, nil
}

// displaced reports a break or take-over, or gives the error that refused it.
func (c *Client) displaced(res store.Result, by string) error {
	switch res.Status {
	case store.Lost:
		return c.lostError(res)
	case store.Busy:
		return &BusyError{Locks: []Lock{c.lockOf(res.Views[0])}}
	}
	c.emit(Event{Type: EventDisplaced, Name: c.store.Name(res.Views[0].Key), Owner: by})
	return nil
}
