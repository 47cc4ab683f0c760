package bench

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// The plainest lock that knows its owner: it can be taken again, and only its owner frees it.
var (
	takeAsOwner = redis.NewScript(`local value = redis.call('GET', KEYS[1])
if value and cjson.decode(value).uid ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], value or cjson.encode({uid = ARGV[1], localTime = tonumber(ARGV[2])}), 'PX', ARGV[3])
return 1`)
	freeAsOwner = redis.NewScript(`local value = redis.call('GET', KEYS[1])
if value and cjson.decode(value).uid ~= ARGV[1] then return 0 end
redis.call('DEL', KEYS[1])
return 1`)
)

func ownerOf(name string) string { return "user of " + name }

var ownerLock = contender{"owner lock of two scripts", false, func(tb testing.TB, addr string) acquire {
	rdb := goRedis(tb, addr)
	return withDeadline(func(ctx context.Context, name string) (func() error, error) {
		taken, err := takeAsOwner.Run(ctx, rdb, []string{name}, ownerOf(name), time.Now().Unix(), ttl.Milliseconds()).Bool()
		if err == nil && !taken {
			err = errors.New("busy")
		}
		return func() error { return freeAsOwner.Run(bg, rdb, []string{name}, ownerOf(name)).Err() }, err
	})
}}

func claims(title string, byFence bool) contender {
	return contender{title, true, func(tb testing.TB, addr string) acquire {
		locks := newDibs(tb, goRedis(tb, addr))
		return withDeadline(func(ctx context.Context, name string) (func() error, error) {
			hold, err := locks.Claim(ctx, name, ownerOf(name))
			return func() error {
				if byFence {
					return locks.Release(bg, name, hold.Owner, dibs.Fence(hold.Fence))
				}
				return locks.Release(bg, name, hold.Owner)
			}, err
		})
	}}
}

func BenchmarkClaims(b *testing.B) {
	server := testbed.Start(b).Mature()
	field := entries(server.Addr, server, claims("dibs", true), claims("dibs, released without the fence", false), ownerLock)
	b.Run("parallel", func(b *testing.B) { publish(b, "claims", parallelTable(race(b, parallel, field))) })
	b.Run("single", func(b *testing.B) { publish(b, "claim", parallelTable(race(b, single, field))) })
}

// renewals takes each name once, and from then on renews it.
var renewals = contender{"A lease's renewal", true, func(tb testing.TB, addr string) acquire {
	locks := newDibs(tb, goRedis(tb, addr))
	var held sync.Map
	return withDeadline(func(ctx context.Context, name string) (func() error, error) {
		lease, ok := held.Load(name)
		if !ok {
			lease = must(locks.Acquire(ctx, name, dibs.NoRenewal()))
			held.Store(name, lease)
		}
		return func() error { return nil }, lease.(*dibs.Lease).Renew(ctx)
	})
}}

func BenchmarkModes(b *testing.B) {
	server := testbed.Start(b).Mature()
	t := newTable("256 goroutines, a name each", "A second", cpuColumn, "Redis CPU, × an exclusive lease's")
	scores := race(b, parallel, entries(server.Addr, server, leases("An exclusive lease and its release"),
		leases("A shared lease and its release", dibs.Shared()), leases("A limited lease and its release", dibs.Limit(3)), renewals))
	for _, s := range scores {
		t.add(s.name, count(s.rate), s.cpu(), times(s.redisTime/scores[0].redisTime))
	}
	publish(b, "modes", t)
}
