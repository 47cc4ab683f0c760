package chaos

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
)

// setNXLease is the textbook lock, done with care: a unique token, a deadline
// counted from the request, and a release that compares first. The checker must
// catch it all the same.
type setNXLease struct {
	rdb         redis.UniversalClient
	name, token string
	ctx         context.Context
	cancel      context.CancelFunc
}

func trySetNX(ctx context.Context, rdb redis.UniversalClient, name, token string, ttl time.Duration) (lease, error) {
	deadline := time.Now().Add(ttl - ttl/10)
	switch taken, err := rdb.SetNX(ctx, name, token, ttl).Result(); {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", dibs.ErrUnavailable, err)
	case !taken:
		return nil, dibs.ErrBusy
	}
	l := &setNXLease{rdb: rdb, name: name, token: token}
	l.ctx, l.cancel = context.WithDeadline(context.Background(), deadline)
	return l, nil
}

func (l *setNXLease) Context() context.Context { return l.ctx }

func (l *setNXLease) Deadline() time.Time {
	deadline, _ := l.ctx.Deadline()
	return deadline
}

func (l *setNXLease) Holds() []dibs.Hold { return []dibs.Hold{{Name: l.name, Kind: dibs.KindLease}} }

func (l *setNXLease) Renew(context.Context) error { return errors.ErrUnsupported }

func (l *setNXLease) Release(ctx context.Context) error {
	l.cancel()
	const release = `return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0`
	switch deleted, err := l.rdb.Eval(context.WithoutCancel(ctx), release, []string{l.name}, l.token).Int(); {
	case err != nil:
		return fmt.Errorf("%w: %w", dibs.ErrUnavailable, err)
	case deleted == 0:
		return &dibs.LostError{Name: l.name}
	}
	return nil
}
