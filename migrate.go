package dibs

import (
	"cmp"
	"context"

	"github.com/dibs/dibs/internal/migrate"
)

// Migrate brings what releases with storage format 1 have stored into format 2, as `dibs migrate`
// does, and returns how many held locks it has moved. Only a Cluster or a sharded server needs it:
// there, every other call fails with [ErrMisconfigured] until it has been run.
//
// It refuses while a client of such a release is at work, and afterwards those clients fail. If it is
// interrupted, nothing is lost, and it can be run again. On a client with a [KeyPrefix], it also moves
// the locks under that prefix, which clients without the option then find under the same names.
func (c *Client) Migrate(ctx context.Context) (moved int, err error) {
	if err := cmp.Or(ctx.Err(), c.usable()); err != nil {
		return 0, err
	}
	moved, err = migrate.Run(ctx, c.store)
	return moved, explain(err)
}
