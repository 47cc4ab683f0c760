package dibs

import (
	"cmp"
	"context"

	"github.com/dibs/dibs/internal/lock"
)

// useQueue is every call that can take a place in a queue, or pass one.
const useQueue = useLease | useDetached | useClaimWait

// Priority puts the call ahead of the waiters with a lower one, but never ahead of a holder. Equal
// ones keep their order. It is from -1000 to 1000, and the default is 0.
func Priority(n int) Option {
	return Option{"Priority", useQueue, func(o *options) error {
		o.Priority = n
		if n < -lock.MaxPriority || n > lock.MaxPriority {
			return invalid("priority", "must be from -%d to %d, got %d", lock.MaxPriority, lock.MaxPriority, n)
		}
		return nil
	}}
}

// Supersede has the call replace the earlier waiters that gave Supersede too, and have no higher
// [Priority]. They fail with [ErrSuperseded]. It never ends a hold.
func Supersede() Option {
	return Option{"Supersede", useQueue, func(o *options) error {
		o.Supersede = "all"
		return nil
	}}
}

// MaxQueue has the call fail with [ErrQueueFull] rather than wait, if n are waiting already.
func MaxQueue(n int) Option {
	return Option{"MaxQueue", useQueue, func(o *options) error {
		o.Cap = &n
		if n < 0 {
			return invalid("max queue", "must be 0 or more, got %d", n)
		}
		return nil
	}}
}

// Take has a lease take k of its [Limit], in one step and in its turn. The default is 1.
func Take(k int) Option {
	return Option{"Take", usePool, func(o *options) error {
		o.Take = k
		if k < 1 {
			return invalid("take", "must be 1 or more, got %d", k)
		}
		return nil
	}}
}

// FirstFree has [Client.DoAll] or [Client.AcquireHandle] take the first of its names that is free,
// as [Client.AcquireAny] does, and not all of them.
func FirstFree() Option {
	return Option{"FirstFree", useNames, func(o *options) error {
		o.First = true
		return nil
	}}
}

// Cancel removes the owner's waiters from the lock's queue, and returns them. Each fails with
// [ErrCancelled], and is told who did it and the reason, which may be empty. It ends no hold.
//
// The options are [Owner] and [OwnerName], which say who cancels.
func (c *Client) Cancel(ctx context.Context, name, owner, reason string, opts ...Option) (cancelled []Waiter, err error) {
	o := asking(lock.Ask{Owner: c.owner, ID: c.engine.NextID()})
	err = cmp.Or(c.checkName(name), checkOwner(owner), checkText("reason", reason, 0, lock.MaxText), o.read("Cancel", useBreak, opts))
	request := lock.Request{Verb: lock.Cancel, Names: []string{name}, Ask: &o.Ask, Target: owner, Reason: reason}
	for err == nil {
		var answers []lock.Answer
		answers, err = c.engine.Exchange(ctx, request)
		if err != nil {
			return cancelled, explain(err)
		}
		step, _ := answers[0].(lock.Cancelled)
		cancelled, request.After = append(cancelled, waitersOf(step.Waiters)...), step.Next
		if step.Next == "" {
			break
		}
	}
	return cancelled, err
}
