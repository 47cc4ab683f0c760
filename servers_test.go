package dibs_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// withDefaults gives a client that makes the pause after a restart.
func withDefaults(t *testing.T, rdb redis.UniversalClient) *dibs.Client {
	locks := got(dibs.New(rdb, dibs.Logger(slog.New(slog.DiscardHandler)))).must(t)
	t.Cleanup(func() { _ = locks.Close() })
	return locks
}

func logTo(b *testbed.Transcript) dibs.ClientOption {
	return dibs.Logger(slog.New(slog.NewTextHandler(b, nil)))
}

func TestNewServerHoldsBackEveryKindOfGrant(t *testing.T) {
	t.Parallel()
	born := time.Now()
	locks := withDefaults(t, testbed.Start(t).Client())
	for _, call := range []<-chan outcome[any]{
		later(func() (any, error) { return locks.TryAcquire(bg, "a") }),
		later(func() (any, error) { return locks.Acquire(bg, "b", dibs.Wait(time.Minute)) }),
		later(func() (any, error) { return locks.Claim(bg, "c", "ada") }),
		later(func() (any, error) { return locks.ClaimAny(bg, []string{"d", "e"}, "ada") }),
	} {
		result := receive(t, call)
		result.must(t)
		between(t, "age of the server", result.at.Sub(born), 2*time.Second, time.Minute)
	}
}

func TestLeasesComeBackAfterARestartBeforeRivalsAreGranted(t *testing.T) {
	t.Parallel()
	for _, data := range []string{"none", "old"} {
		t.Run(data, func(t *testing.T) {
			t.Parallel()
			server := testbed.Start(t)
			holder, rival := withDefaults(t, server.Client()), withDefaults(t, server.Client())
			got(holder.Claim(bg, "job/0001", "ada")).must(t)
			if data == "old" {
				server.Do("save")
			}
			noError(t, holder.Release(bg, "job/0001", "ada"))
			var leases []*dibs.Lease
			for _, name := range numbered("job/", 600) { // more than one probe looks at
				leases = append(leases, got(holder.Acquire(bg, name, dibs.TTL(time.Hour))).must(t))
			}
			last := leases[len(leases)-1]
			waiter := enqueue(bg, t, rival, last.Name())
			server.Restart()

			got(rival.Acquire(bg, "once the pause is over")).must(t)
			for i, l := range got(rival.Get(bg, numbered("job/", 600)...)).must(t) {
				noError(t, context.Cause(leases[i].Context()))
				equal(t, "fence", l.Holders[0].Fence, leases[i].Fence())
			}
			noError(t, last.Release(bg))
			equal(t, "the fence rose", receive(t, waiter).must(t).Fence() > last.Fence(), true)
		})
	}
}

func TestJobThatEndsJustAfterAFlushIsRecorded(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	locks := withDefaults(t, server.Client())
	got(locks.Once(bg, "job", "key", func(context.Context, int64) error { server.Do("flushall"); return nil })).must(t)
	equal(t, "ran again", got(locks.Once(bg, "job", "key", nothing)).must(t), false)
}

func TestLeaseSurvivesARestartThatKeptItsData(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, "--appendonly", "yes", "--appendfsync", "always")
	locks := withDefaults(t, server.Client())
	lease := got(locks.Acquire(bg, "job", dibs.TTL(6*time.Second))).must(t)
	deadline := lease.Deadline()
	server.Restart()
	testbed.Eventually(t, "the lease is renewed", func() bool { return lease.Deadline().After(deadline) })
	got(locks.TryAcquire(bg, "job")).fails(t, dibs.ErrBusy)
	noError(t, lease.Release(bg))
}

func TestServerThatMayEvictIsRefused(t *testing.T) {
	server, locks := start(t)
	server.Do("config", "set", "maxmemory-policy", "allkeys-lru")
	lease, idle := got(locks.Acquire(bg, "without a limit")).must(t), connect(t, server.Client())
	got(idle.Claim(bg, "a", "ada")).must(t)
	server.Do("config", "set", "maxmemory", "1gb")
	testbed.Eventually(t, "a running client notices", func() bool { return got(locks.Claim(bg, "a", "ada")).err != nil })
	time.Sleep(500 * time.Millisecond)
	got(idle.Claim(bg, "b", "ada")).fails(t, dibs.ErrUnavailable, dibs.ErrMisconfigured)
	equal(t, "holders", state(t, locks, "b").Held, 0)

	_, err := connect(t, server.Client()).Acquire(bg, "job")
	wantError(t, err, dibs.ErrUnavailable, dibs.ErrMisconfigured)
	contains(t, err.Error(), "allkeys-lru", "noeviction", "AllowEviction", "--allow-eviction")
	equal(t, "holders", state(t, locks, "job").Held, 0)
	noError(t, lease.Renew(bg))
	noError(t, lease.Release(bg))
	got(connect(t, server.Client(), dibs.AllowEviction()).Acquire(bg, "accepted")).must(t)

	server.Do("config", "set", "maxmemory-policy", "volatile-lru")
	got(locks.Acquire(bg, "job")).must(t)
	got(connect(t, server.Client(), dibs.KeyPrefix("php_")).Acquire(bg, "job")).fails(t, dibs.ErrUnavailable, dibs.ErrMisconfigured)
}

func TestCacheBesideTheLocksEvictsNoHold(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"volatile-lru", "volatile-ttl", "hidden"} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			server := testbed.Start(t, "--maxmemory", "8mb", "--maxmemory-policy", strings.Replace(setting, "hidden", "volatile-ttl", 1))
			proxy, locks := behindProxy(t, server)
			if setting == "hidden" {
				proxy.EditInfo(func(info string) string { return strings.ReplaceAll(info, "maxmemory", "unlisted") })
			}
			useEverything(t, locks)
			hold := got(locks.Claim(bg, "order/9", "ada")).must(t)
			got(locks.Acquire(bg, "pool", dibs.Limit(1))).must(t)
			got(locks.Once(bg, "job", "key", nothing)).must(t)
			enqueue(bg, t, locks, "order/9")
			for _, key := range numbered("cache:", 300) {
				server.Do("set", key, strings.Repeat("x", 50_000), "ex", 86400*365)
			}
			equal(t, "some were evicted", server.Info("evicted_keys") != "0", true)
			equal(t, "waiters", len(got(locks.Check(bg, "order/9", "ada", dibs.Fence(hold.Fence))).must(t).Waiters), 1)
			got(locks.TryAcquire(bg, "pool", dibs.Limit(1))).fails(t, dibs.ErrBusy)
			equal(t, "ran again", got(locks.Once(bg, "job", "key", nothing)).must(t), false)

			got(locks.Claim(bg, "brief", "ada", dibs.TTL(200*time.Millisecond))).must(t)
			_, _, err := locks.AcquireDetached(bg, "brief pool", "ada", dibs.Shared(), dibs.TTL(200*time.Millisecond))
			noError(t, err)
			testbed.Eventually(t, "the sweep has removed what expired", func() bool { return len(server.Keys("*brief*")) == 0 })
			_, summary := history(t, locks, dibs.Query{Name: "brief"})
			equal(t, "history", summary, "brief ada expired")
		})
	}
}

func TestFullServerReleasesAndRenews(t *testing.T) {
	server, _ := start(t)
	proxy, locks := behindProxy(t, server)
	lease := got(locks.Acquire(bg, "job")).must(t)
	reader := got(locks.Acquire(bg, "doc", dibs.Shared())).must(t)
	hold := got(locks.Claim(bg, "order/9", "ada")).must(t)
	waiter := enqueue(bg, t, locks, "order/9")
	server.Do("setrange", "ballast", 20<<20, "x")
	server.Do("config", "set", "maxmemory", "10mb")

	proxy.Delay(20 * time.Millisecond) // so that they share batches
	refused := []<-chan outcome[any]{
		later(func() (any, error) { return locks.Acquire(bg, "new") }),
		later(func() (any, error) { return locks.Claim(bg, "new", "ada") }),
	}
	for _, call := range []<-chan outcome[any]{
		later(func() (any, error) { return nil, errors.Join(lease.Renew(bg), lease.Release(bg)) }),
		later(func() (any, error) { return nil, errors.Join(reader.Renew(bg), reader.Release(bg)) }),
		later(func() (any, error) { return locks.Renew(bg, hold.Name, "ada") }),
	} {
		receive(t, call).must(t)
	}
	for _, call := range refused {
		result := receive(t, call)
		result.fails(t, dibs.ErrUnavailable)
		contains(t, result.err.Error(), "maxmemory")
	}
	noError(t, locks.Release(bg, hold.Name, "ada"))
	noError(t, receive(t, waiter).must(t).Release(bg))
	equal(t, "held", len(listed(t, locks, dibs.Filter{})), 0)
}

// minimalACL is the rule that docs/operations.md gives.
func minimalACL(t *testing.T) []string {
	_, rest, _ := strings.Cut(readFile(t, "docs/operations.md"), "ACL SETUSER dibs on >PASSWORD ")
	rule, _, _ := strings.Cut(rest, "```")
	return strings.Fields(rule)
}

func TestEverythingWorksUnderANarrowACL(t *testing.T) {
	t.Parallel()
	for name, less := range map[string][]string{"as documented": nil, "no channels": {"resetchannels"}, "no INFO": {"-info"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testbed.Start(t)
			server.Replica()
			rule := []any{"acl", "setuser", "dibs", "on", ">pw"}
			for _, word := range append(minimalACL(t), less...) {
				rule = append(rule, word)
			}
			server.Do(rule...)
			var log testbed.Transcript
			locks := got(dibs.New(asUser(t, server.Addr, "dibs", "pw"), logTo(&log))).must(t)
			useEverything(t, locks)
			noError(t, locks.Close())
			if less == nil {
				equal(t, "log", log.String(), "")
				for _, denial := range got(server.Admin.ACLLog(bg, 100).Result()).must(t) {
					if !strings.HasPrefix(denial.Object, "client") { // go-redis introduces itself, and does without
						t.Errorf("denied: %+v", denial)
					}
				}
			} else {
				equal(t, "warnings in "+log.String(), strings.Count(log.String(), "\n"), 1)
			}
			equal(t, "waited for the replica", server.Info("cmdstat_wait") != "", true)
		})
	}
}

// useEverything makes each kind of call once.
func useEverything(t *testing.T, locks *dibs.Client) {
	states := watch(t, locks, "order/9")
	equal(t, "watched at first", receive(t, states).must(t).Held, 0)
	hold := got(locks.ClaimAny(bg, []string{"order/9", "order/10"}, "ada")).must(t)
	equal(t, "watched", owners(receive(t, states).must(t)), "ada")
	got(locks.Renew(bg, hold.Name, "ada")).must(t)
	readers := []<-chan outcome[*dibs.Lease]{enqueue(bg, t, locks, hold.Name, dibs.Shared()), enqueue(bg, t, locks, hold.Name, dibs.Shared())}
	got(locks.TakeOver(bg, hold.Name, "boss", hold.Fence, "why")).must(t)
	equal(t, "taken by", detail[*dibs.LostError](t, got(locks.Check(bg, hold.Name, "ada")).err).TakenBy, "boss")
	equal(t, "freed", len(got(locks.ReleaseOwner(bg, "boss")).must(t)), 1)

	one, two := receive(t, readers[0]).must(t), receive(t, readers[1]).must(t)
	noError(t, locks.Break(bg, hold.Name, one.Fence(), ""))
	wantError(t, awaitEnd(t, one), dibs.ErrLost)
	noError(t, errors.Join(two.Renew(bg), two.Release(bg)))

	group := got(locks.AcquireAll(bg, []string{"a", "b", "c"}, dibs.Limit(2))).must(t)
	equal(t, "listed", fmt.Sprint(listed(t, locks, dibs.Filter{})), "[a b c]")
	noError(t, group.Release(bg))
	noError(t, locks.Do(bg, "job", nothing))
	got(locks.Once(bg, "job", rand.Text(), nothing)).must(t)
	_, summary := history(t, locks, dibs.Query{Owner: "boss"})
	contains(t, summary, "order/9 boss released")
}

func TestClaimThatOldDataBringsBackIsNeverConfirmed(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	locks, holder := withDefaults(t, server.Client()), withDefaults(t, server.Client())
	got(locks.Claim(bg, "x", "ada")).must(t)
	server.Do("save")
	got(locks.ForceBreak(bg, "x", "")).must(t)
	lease := got(holder.Acquire(bg, "x")).must(t)
	server.Restart()
	got(locks.Check(bg, "x", "ada")).fails(t, dibs.ErrLost)
	got(locks.Claim(bg, "x", "ada")).fails(t, dibs.ErrBusy)
	noError(t, lease.Context().Err())
}
