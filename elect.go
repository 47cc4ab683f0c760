package dibs

import (
	"context"
	"errors"
	"time"
)

// campaignRest keeps a leader whose work returns at once from campaigning without a pause.
const campaignRest = 250 * time.Millisecond

// Elect runs lead whenever this process is the leader, and campaigns again when
// lead returns or the lock is lost. term is the fence, so it rises with each leader.
// The context of lead ends when the process must stop leading.
//
// Elect returns once ctx has ended or the client is closed, and lead has returned;
// the next in line then leads at once. It rides out outages, logs the errors of lead,
// and fails only with [ErrInvalid] or [ErrMisconfigured].
//
// The options are [TTL], [Owner], [OwnerName], [Note], [Grace], [MaxHold] and [MinHold].
// The note is a good place for the leader's address.
func (c *Client) Elect(ctx context.Context, name string, lead func(ctx context.Context, term int64) error, opts ...Option) error {
	for {
		o, err := c.leaseOptions("Elect", 0, opts)
		if err != nil {
			return err
		}
		o.Role, o.Wait = string(RoleLeader), Forever
		led, err := c.run(ctx, []string{name}, lead, o)
		switch {
		case !led && (errors.Is(err, ErrInvalid) || errors.Is(err, ErrMisconfigured)):
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case c.usable() != nil:
			return ErrClosed
		case err != nil && led:
			c.cfg.store.Logger.Warn("dibs: the leader has stopped, and campaigns again", "name", name, "error", err)
		}
		_ = c.engine.Sleep(ctx, campaignRest, ErrBusy) // the next round says why it was cut short
	}
}

// Leader gives the hold of whoever leads, with its term in Fence. ok is false if
// nobody does. [Client.Watch] follows it.
func (c *Client) Leader(ctx context.Context, name string) (leader Hold, ok bool, err error) {
	locks, err := c.Get(ctx, name)
	if err != nil || len(locks[0].Holders) == 0 || locks[0].Holders[0].Role != RoleLeader || locks[0].Holders[0].Finished {
		return Hold{}, false, err
	}
	return locks[0].Holders[0], true, nil
}
