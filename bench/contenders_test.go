package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

const (
	ttl = 30 * time.Second
	// patience is the deadline of every wait.
	patience = 2 * time.Second
)

var bg = context.Background()

// acquire waits for a lock, and gives the way to release it.
type acquire func(name string) (release func() error, err error)

// A contender connects one client, which ends with the benchmark.
type contender struct {
	name    string
	ours    bool
	connect func(tb testing.TB, addr string) acquire
}

var (
	ours = leases("dibs")
	bsm  = bsmEvery("bsm/redislock, 1 ms", time.Millisecond)

	contenders = []contender{
		ours, {"rueidislock", false, connectRueidis}, bsm,
		{"redsync, 1 ms", false, connectRedsync}, {"bare SET NX, 1 ms", false, connectBare},
	}
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// goRedis has a connection for each goroutine of any workload, which is the best
// setting for the peers. dibs has its own.
func goRedis(tb testing.TB, addr string) *redis.Client {
	return testbed.Client(tb, &redis.Options{Addr: addr, PoolSize: goroutines})
}

func newDibs(tb testing.TB, rdb redis.UniversalClient) *dibs.Client {
	locks := must(dibs.New(rdb))
	tb.Cleanup(func() { _ = locks.Close() })
	return locks
}

func leases(name string, opts ...dibs.Option) contender {
	return contender{name, true, func(tb testing.TB, addr string) acquire { return withDibs(newDibs(tb, goRedis(tb, addr)), opts...) }}
}

func withDibs(locks *dibs.Client, opts ...dibs.Option) acquire {
	return withDeadline(func(ctx context.Context, name string) (func() error, error) {
		lease, err := locks.Acquire(ctx, name, opts...)
		return func() error { return lease.Release(bg) }, err
	})
}

func withDeadline(wait func(ctx context.Context, name string) (func() error, error)) acquire {
	return func(name string) (func() error, error) {
		ctx, cancel := context.WithTimeout(bg, patience)
		release, err := wait(ctx, name)
		if err != nil {
			defer cancel()
			return nil, errors.Join(err, ctx.Err())
		}
		return func() error {
			defer cancel() // not sooner: rueidislock holds only as long as the context
			return release()
		}, nil
	}
}

func bsmEvery(name string, retry time.Duration) contender {
	return contender{name, false, func(tb testing.TB, addr string) acquire {
		client := redislock.New(goRedis(tb, addr))
		opt := &redislock.Options{RetryStrategy: redislock.LinearBackoff(retry)}
		return withDeadline(func(ctx context.Context, name string) (func() error, error) {
			lock, err := client.Obtain(ctx, name, ttl, opt)
			return func() error { return lock.Release(bg) }, err
		})
	}}
}

func connectRedsync(tb testing.TB, addr string) acquire {
	client := redsync.New(goredis.NewPool(goRedis(tb, addr)))
	return withDeadline(func(ctx context.Context, name string) (func() error, error) {
		mutex := client.NewMutex(name, redsync.WithExpiry(ttl), redsync.WithTries(math.MaxInt), redsync.WithRetryDelay(time.Millisecond))
		return func() error {
			_, err := mutex.UnlockContext(bg)
			return err
		}, mutex.LockContext(ctx)
	})
}

func connectRueidis(tb testing.TB, addr string) acquire {
	locker := must(rueidislock.NewLocker(rueidislock.LockerOption{
		ClientOption: rueidis.ClientOption{InitAddress: []string{addr}},
		KeyMajority:  1, NoLoopTracking: true, KeyValidity: ttl,
		// By default it gives a request 20 ms, and then strands the key for its TTL.
		TryNextAfter: time.Second,
	}))
	tb.Cleanup(locker.Close)
	return withDeadline(func(ctx context.Context, name string) (func() error, error) {
		_, release, err := locker.WithContext(ctx, name)
		return func() error { release(); return nil }, err
	})
}

var deleteIfMine = redis.NewScript(`if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end return 0`)

func connectBare(tb testing.TB, addr string) acquire {
	rdb := goRedis(tb, addr)
	return withDeadline(func(ctx context.Context, name string) (func() error, error) {
		token := rand.Text()
		for {
			if taken, err := rdb.SetNX(ctx, name, token, ttl).Result(); taken || err != nil {
				return func() error { return deleteIfMine.Run(bg, rdb, []string{name}, token).Err() }, err
			}
			time.Sleep(time.Millisecond)
		}
	})
}
