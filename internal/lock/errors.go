package lock

import (
	"context"
	"errors"
	"fmt"
)

// The failures of a Store that callers act on. Any other means that Redis gave no answer.
var (
	ErrClosed = errors.New("the client is closed")
	// ErrMisconfigured is not cured by asking again.
	ErrMisconfigured = errors.New("misconfigured")
	ErrFull          = errors.New("out of memory (OOM): Redis has reached maxmemory, and takes no new lock until some is freed")
	// These two show that Redis is there, so a wait goes on.
	ErrMoving      = errors.New("the lock's slot is moving between Cluster nodes")
	ErrUnconfirmed = errors.New("not confirmed by the replicas")

	ErrNoAnswer = errors.New("no answer from Redis")
	ErrPaused   = errors.New("Redis grants nothing for a few seconds after a start, a flush, a failover or the loss of a replica, to rule out earlier holders") //nolint:staticcheck // it starts with a name
)

// Misconfigured makes an [ErrMisconfigured].
func Misconfigured(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrMisconfigured, fmt.Errorf(format, args...))
}

// Interrupted is the error of a call whose context ended while it lacked something of Redis.
func Interrupted(ctx context.Context, lack error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return fmt.Errorf("%w: %w", lack, ctx.Err())
}
