package dibs

import (
	"context"
	"time"

	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/tenure"
)

// Lease is a running process's hold on a lock, or on several. It is safe for
// concurrent use. It has no goroutine of its own.
type Lease struct {
	client *Client
	// caller is the context that the lease's own derives from.
	caller context.Context
	// Either the engine follows the lease's holds, or it has entered another lease of this process with Reentrant.
	own     *tenure.Lease
	entered *entry
}

// Context ends when the lease does: before Redis can give the lock to anyone
// else, unless the hold is broken. [context.Cause] then gives a [LostError],
// [ErrMaxHold], [ErrClosed], or [context.Canceled] after a release. It has the
// values of the context that the lease was acquired with.
func (l *Lease) Context() context.Context {
	if l.entered != nil {
		return l.entered.ctx
	}
	return l.own.Context()
}

// Name gives the lock's name, or the first of several.
func (l *Lease) Name() string { return l.holds()[0].Name }

// Fence gives the number by which storage can refuse an earlier holder of the
// lock. For a lease on several names it is that of the first: see [Lease.Holds].
func (l *Lease) Fence() int64 { return l.holds()[0].Fence }

// Holds gives the hold on each name as it was granted, in the order asked for.
func (l *Lease) Holds() []Hold { return holdsOf(l.holds()) }

// Deadline gives the time at which the lease ends unless it is renewed first: when
// the last replicated request was sent, plus the TTL, less a margin and any [Grace].
// While a replica is behind, it stays 2 to 3 s ahead. It is never after
// the [MaxHold].
func (l *Lease) Deadline() time.Time {
	stop, _ := l.deadline()
	return stop
}

// Expiry gives the time by which the work must have stopped if the lease is not
// renewed, because another may get the lock soon after. It is the [Lease.Deadline]
// plus what there is of the [Grace].
func (l *Lease) Expiry() time.Time {
	_, end := l.deadline()
	return end
}

// Renew gives the lease a whole TTL from now. It is for a lease with [NoRenewal];
// others do it themselves. A lease that has ended stays so, and is [ErrLost].
func (l *Lease) Renew(ctx context.Context) error {
	if l.entered != nil {
		return l.entered.outer.Renew(ctx)
	}
	return explain(l.own.Renew(ctx))
}

// Release ends the lease's context and its renewal, and then frees the lock for
// the next waiter. It works with a context that is cancelled, and then returns within
// half a second. It may be called again.
//
// It returns [ErrLost] if the lease had been lost, and [ErrUnavailable] if Redis
// could not be told: the client then goes on trying, until it is closed.
func (l *Lease) Release(ctx context.Context) error {
	if l.entered != nil {
		return l.entered.leave()
	}
	return explain(l.own.Release(ctx, nil))
}

func (l *Lease) holds() []lock.Hold {
	if l.entered != nil {
		return l.entered.holds
	}
	return l.own.Holds()
}

func (l *Lease) deadline() (stop, end time.Time) {
	if l.entered != nil {
		return l.entered.outer.deadline()
	}
	return l.own.Deadline()
}

// cause gives why the lease has ended, if it has.
func (l *Lease) cause() error {
	if l.entered != nil {
		return l.entered.outer.cause()
	}
	return explain(l.own.Cause())
}
