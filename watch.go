package dibs

import (
	"context"
	"iter"

	"github.com/dibs/dibs/internal/lock"
)

// Watch yields the state of each of up to 1,000 locks, and again within a second
// of each change of its holders or its queue. A renewal is not a change. It runs
// until the loop is left or ctx ends.
//
// Every hold that dibs grants is shown, however short, up to 256 in 0.4 s; one that
// is over by then has no expiry. Another program's lock is shown if it lasts half a second.
//
// An outage yields one [ErrUnavailable]. If the loop goes on, the state of each
// lock is yielded again once Redis is back. After [ErrInvalid] or [ErrClosed]
// nothing follows.
//
// All the watchers of a client share one reading of each name.
func (c *Client) Watch(ctx context.Context, names ...string) iter.Seq2[Lock, error] {
	return func(yield func(Lock, error) bool) {
		names, err := c.distinct(names)
		if err != nil {
			yield(Lock{}, err)
			return
		}
		c.watches.Names(ctx, names, func(v lock.View, err error) bool { return yield(lockOf(v), explain(err)) })
	}
}

// WatchPrefix is [Client.Watch] for all the names that start with prefix. It yields
// each lock that is held, and then each change. A lock that comes free is yielded
// once, without holders. Under a [KeyPrefix], another program's lock is found within
// about 10 s.
//
// A Lock without a name says that the watcher is up to date. The first comes after
// the locks that were held at the start, and then one follows about every 0.4 s
// while Redis answers.
func (c *Client) WatchPrefix(ctx context.Context, prefix string) iter.Seq2[Lock, error] {
	return func(yield func(Lock, error) bool) {
		if err := checkLabel("prefix", prefix, 0, lock.MaxName); err != nil {
			yield(Lock{}, err)
			return
		}
		c.watches.Prefix(ctx, prefix, func(v lock.View, err error) bool { return yield(lockOf(v), explain(err)) })
	}
}
