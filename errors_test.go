package dibs_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func asUser(t *testing.T, addr, user, password string) *redis.Client {
	return testbed.Client(t, &redis.Options{Addr: addr, Username: user, Password: password})
}

func TestRedisDownIsUnavailableEvenForAWait(t *testing.T) {
	t.Parallel()
	locks := connect(t, testbed.Client(t, &redis.Options{Addr: testbed.FreeAddr(t)}))
	for _, call := range []func() (any, error){
		func() (any, error) { return locks.Acquire(bg, "job") },
		func() (any, error) { return locks.AcquireAll(bg, []string{"a", "b"}) },
		func() (any, error) { return locks.Claim(bg, "job", "ada") },
		func() (any, error) { return locks.Check(bg, "job", "ada") },
		func() (any, error) { return nil, locks.Release(bg, "job", "ada") },
		func() (any, error) { _, _, err := locks.Page(bg, dibs.Filter{}, ""); return nil, err },
	} {
		result := receive(t, later(call))
		result.fails(t, dibs.ErrUnavailable)
		equal(t, "misconfigured", errors.Is(result.err, dibs.ErrMisconfigured), false)
	}
}

func TestSilentServerIsUnavailable(t *testing.T) {
	server, locks := start(t)
	got(locks.Get(bg, "job")).must(t)
	server.Freeze()
	got(locks.Acquire(within(t, 200*time.Millisecond), "job")).fails(t, dibs.ErrUnavailable, context.DeadlineExceeded)
	result := receive(t, later(func() (*dibs.Lease, error) { return locks.Acquire(bg, "job") }))
	result.fails(t, dibs.ErrUnavailable)
	equal(t, "passes for the caller's deadline", errors.Is(result.err, context.DeadlineExceeded), false)
}

func TestWrongPasswordFailsAtOnce(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, "--requirepass", "right")
	for _, password := range []string{"hunter2", ""} {
		_, err := connect(t, asUser(t, server.Addr, "", password)).Acquire(within(t, 3*time.Second), "job")
		wantError(t, err, dibs.ErrUnavailable, dibs.ErrMisconfigured)
		equal(t, "shows the password", strings.Contains(err.Error(), "hunter2"), false)
	}
}

func TestEndedContextDoesNothing(t *testing.T) {
	server, locks := start(t)
	got(locks.Acquire(cancelled(), "job")).fails(t, context.Canceled)
	got(locks.Claim(within(t, -1), "job", "ada")).fails(t, context.DeadlineExceeded)
	got(locks.Get(cancelled(), "job")).fails(t, context.Canceled)
	equal(t, "keys", len(server.Keys("*")), 0)
}

func TestBadInputNamesTheFieldAndWritesNothing(t *testing.T) {
	server, locks := start(t)
	lease := func(name string, opts ...dibs.Option) error { return got(locks.Acquire(bg, name, opts...)).err }
	claim := func(owner string, opts ...dibs.Option) error { return got(locks.Claim(bg, "a", owner, opts...)).err }
	long := func(n int) string { return strings.Repeat("x", n) }
	for field, errs := range map[string][]error{
		"ttl": {
			lease("a", dibs.TTL(0)), lease("a", dibs.TTL(-1)), lease("a", dibs.TTL(500*time.Microsecond)), lease("a", dibs.TTL(1e18)),
			claim("ada", dibs.TTL(99*time.Millisecond)), got(locks.Renew(bg, "a", "ada", dibs.TTL(0))).err,
		},
		"name":  {lease(""), lease(long(513)), lease("a\nb"), lease("\xff"), lease("\u009b"), got(locks.Get(bg, "a", "")).err},
		"names": {got(locks.AcquireAll(bg, nil)).err, got(locks.ClaimAny(bg, numbered("a", 1001), "ada")).err},
		"owner": {claim(""), claim(long(257)), claim("a\x00"), lease("a", dibs.Owner("")), locks.Release(bg, "a", ""), got(locks.ReleaseOwner(bg, "")).err},
		"tab":   {claim("ada", dibs.Tab(long(257))), claim("ada", dibs.Tab("\t"))},
		"note":  {claim("ada", dibs.Note(long(1025))), lease("a", dibs.Note("\xff"))},
		"wait":  {lease("a", dibs.Wait(-1))},
		"limit": {lease("a", dibs.Limit(0)), lease("a", dibs.Limit(-1)), lease("a", dibs.Limit(2), dibs.Shared())},
		"grace": {lease("a", dibs.Grace(11*time.Second))},
		"fence": {locks.Break(bg, "a", 0, ""), locks.Release(bg, "a", "ada", dibs.Fence(-1)), got(locks.TakeOver(bg, "a", "ada", 1<<53, "why")).err},
		"option": {
			lease("a", dibs.Tab("t")), lease("a", dibs.Option{}), claim("ada", dibs.Shared()), claim("ada", dibs.Fence(1)),
			claim("ada", dibs.OnWait(func(dibs.Lock, int) {})),
			got(locks.TryAcquire(bg, "a", dibs.Wait(time.Second))).err, got(locks.Check(bg, "a", "ada", dibs.TTL(time.Second))).err,
		},
		"reason":       {got(locks.TakeOver(bg, "a", "ada", 1, "")).err, locks.Break(bg, "a", 1, long(1025))},
		"maximum hold": {lease("a", dibs.MaxHold(0))},
		"minimum hold": {lease("a", dibs.MinHold(-1)), lease("a", dibs.MinHold(time.Hour), dibs.MaxHold(time.Minute))},
	} {
		for _, err := range errs {
			wantError(t, err, dibs.ErrInvalid)
			equal(t, err.Error(), detail[*dibs.InvalidError](t, err).Field, field)
		}
	}
	_, _, err := locks.Page(bg, dibs.Filter{}, "nonsense")
	equal(t, "field", detail[*dibs.InvalidError](t, err).Field, "cursor")
	got(connect(t, server.Client(), dibs.KeyPrefix("")).Claim(bg, "dibs:sys:fence", "ada")).fails(t, dibs.ErrInvalid)
	equal(t, "keys", len(server.Keys("*")), 0)

	got(locks.Claim(bg, long(512), long(256), dibs.Tab(long(256)), dibs.Note(long(1024)), dibs.TTL(115*24*time.Hour))).must(t)
}

func TestNewRefusesWhatCannotBeSafe(t *testing.T) {
	t.Parallel()
	addr := testbed.FreeAddr(t)
	ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"a": addr}})
	defer func() { _ = ring.Close() }()
	_, err := dibs.New(ring)
	wantError(t, err, dibs.ErrInvalid)
	contains(t, err.Error(), "Ring")
	got(dibs.New(nil)).fails(t, dibs.ErrInvalid)
	rdb := testbed.Client(t, &redis.Options{Addr: addr})
	for _, opt := range []dibs.ClientOption{dibs.Namespace(""), dibs.Namespace("{a}"), dibs.KeyPrefix("dibs:sys:x"), dibs.Replicas(-1), dibs.Observe(nil), nil} {
		got(dibs.New(rdb, opt)).fails(t, dibs.ErrInvalid)
	}
}
