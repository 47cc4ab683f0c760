package dibs_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// survives checks that a holder holds and a waiter waits through a failover.
func survives(t *testing.T, holder, rival *dibs.Client, failOver func()) {
	lease := got(holder.Acquire(bg, "job", dibs.TTL(time.Minute))).must(t)
	claim := got(holder.Claim(bg, "order/9", "ada")).must(t)
	waiter := enqueue(bg, t, rival, "job")
	failOver()

	testbed.Eventually(t, "the holder reaches the new primary", func() bool { return lease.Renew(bg) == nil })
	testbed.Eventually(t, "the rival does", func() bool {
		_, err := rival.TryAcquire(bg, "job")
		equal(t, "the rival is granted", err == nil, false)
		return errors.Is(err, dibs.ErrBusy)
	})
	got(rival.Check(bg, "order/9", "ada", dibs.Fence(claim.Fence))).must(t)
	awaitWaiting(t, rival, "job", 1)
	noError(t, lease.Release(bg))
	next := receive(t, waiter).must(t)
	equal(t, "the fence rose", next.Fence() > lease.Fence(), true)
	noError(t, errors.Join(next.Release(bg), holder.Release(bg, "order/9", "ada")))
	useEverything(t, rival)
}

func TestSentinelFailoverKeepsHoldersAndWaiters(t *testing.T) {
	t.Parallel()
	for _, fault := range []func(*testbed.Server){(*testbed.Server).Kill, (*testbed.Server).Freeze} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			d := testbed.StartSentinel(t, 2)
			survives(t, withDefaults(t, d.Client()), withDefaults(t, d.Client()), func() { fault(d.Servers[0]) })
		})
	}
}

func TestClusterFailoverKeepsHoldersAndWaiters(t *testing.T) {
	t.Parallel()
	c := testbed.StartCluster(t, 1)
	survives(t, withDefaults(t, c.Client()), withDefaults(t, c.Client()), c.PrimaryOf(testbed.SlotOf("job")).Kill)
}

func TestClusterTakesAnyNameAndReadsOnlyPrimaries(t *testing.T) {
	t.Parallel()
	c := testbed.StartCluster(t, 1)
	rdb := redis.NewClusterClient(&redis.ClusterOptions{Addrs: c.Addrs(), RouteRandomly: true})
	t.Cleanup(func() { _ = rdb.Close() })
	locks := connect(t, rdb)
	odd := []string{"a{b}c", "{}", "}x", "a*", "订单/9", "b", "{b}", "a*b", "ab", "{"}
	for _, name := range odd {
		got(locks.Claim(bg, name, name)).must(t)
		waiter := enqueue(bg, t, locks, name, dibs.Shared())
		noError(t, locks.Release(bg, name, name))
		receive(t, waiter).must(t)
	}
	equal(t, "all", fmt.Sprint(listed(t, locks, dibs.Filter{})), fmt.Sprint(slices.Sorted(slices.Values(odd))))
	equal(t, "by a star", fmt.Sprint(listed(t, locks, dibs.Filter{Prefix: "a*"})), "[a* a*b]")
	refused := got(connect(t, rdb, dibs.KeyPrefix("app:")).Claim(bg, "a", "ada"))
	refused.fails(t, dibs.ErrUnavailable, dibs.ErrMisconfigured)
	contains(t, refused.err.Error(), "use a namespace")
	for _, replica := range c.Servers[3:] {
		equal(t, "reads on a replica", replica.Info("cmdstat_evalsha")+replica.Info("cmdstat_eval")+replica.Info("cmdstat_scan"), "")
	}
	for _, node := range []*testbed.Server{c.Servers[0], c.Servers[3]} {
		got(connect(t, node.Client()).ClaimAll(bg, numbered("plain/", 10), "ada")).must(t)
	}
	got(connect(t, rdb).Claim(bg, "plain/0003", "bob")).fails(t, dibs.ErrBusy)
}

func TestClusterWorksUnderTheDocumentedACL(t *testing.T) {
	t.Parallel()
	c := testbed.StartCluster(t, 0)
	rule := []any{"acl", "setuser", "dibs", "on", ">pw"}
	for _, word := range minimalACL(t) {
		rule = append(rule, word)
	}
	for _, s := range c.Servers {
		s.Do(rule...)
	}
	rdb := redis.NewClusterClient(&redis.ClusterOptions{Addrs: c.Addrs(), Username: "dibs", Password: "pw"})
	t.Cleanup(func() { _ = rdb.Close() })
	useEverything(t, connect(t, rdb))
}

func TestReshardingUnderLoadLosesNoLockAndFailsNoWaiter(t *testing.T) {
	t.Parallel()
	c := testbed.StartCluster(t, 0)
	holder := connect(t, c.Client())
	held := got(holder.Acquire(bg, "{hot}held", dibs.Shared(), dibs.TTL(6*time.Second))).must(t)

	var inside, fence, grants atomic.Int64
	var wg sync.WaitGroup
	var stop atomic.Bool
	for range 6 {
		locks := connect(t, c.Client())
		wg.Go(func() {
			for !stop.Load() {
				err := locks.Do(bg, "{hot}job", func(_ context.Context, f int64) error {
					defer inside.Add(-1)
					if inside.Add(1) != 1 || fence.Swap(f) >= f {
						return errors.New("overlap, or a fence that did not rise")
					}
					grants.Add(1)
					time.Sleep(2 * time.Millisecond)
					return nil
				})
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	slot := testbed.SlotOf("{hot}")
	for i := range 7 {
		before := grants.Load()
		testbed.Eventually(t, "the lock passes on", func() bool { return grants.Load() > before+10 })
		c.MoveSlot(slot, c.Servers[i%3], func() { time.Sleep(30 * time.Millisecond) })
	}
	stop.Store(true)
	wg.Wait()
	noError(t, errors.Join(held.Renew(bg), held.Release(bg)))
	// A hand-off that ran out during a move leaves a note of that for some seconds.
	testbed.Eventually(t, "no lock leaves a key", func() bool { return len(lockKeys(c.Servers[0])) == 0 })
}

func TestClientWithoutLeasesFollowsAFailoverBehindOneAddress(t *testing.T) {
	t.Parallel()
	primary := testbed.Start(t)
	replica, address := primary.Replica(), testbed.StartProxy(t, primary.Addr)
	locks := connect(t, address.Client())
	hold := got(locks.Claim(bg, "before", "ada")).must(t)
	primary.Do("failover")
	testbed.Eventually(t, "the roles have changed", func() bool { return replica.Info("role") == "master" && primary.Info("role") == "slave" })
	address.MoveTo(replica.Addr)
	got(locks.Claim(bg, "after", "ada")).must(t)
	got(locks.Check(bg, "before", "ada", dibs.Fence(hold.Fence))).must(t)
}

func TestShardedServerBehindOneAddress(t *testing.T) {
	t.Parallel()
	for name, clusterCommand := range map[string]string{"a Cluster of one node": "cluster", "no Cluster commands": "hidden"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			args := []string{"--cluster-enabled", "yes"}
			if clusterCommand != "cluster" {
				args = append(args, "--rename-command", "cluster", clusterCommand)
			}
			server := testbed.Start(t, args...)
			slots := []any{clusterCommand, "addslots"}
			for slot := range 16384 {
				slots = append(slots, slot)
			}
			server.Do(slots...)
			testbed.Eventually(t, "it serves", func() bool { return server.Admin.Exists(bg, "a").Err() == nil })
			useEverything(t, connect(t, server.Client()))
			opened := got(dibs.Open(server.URL(), dibs.NoRestartPause())).must(t)
			defer func() { _ = opened.Close() }()
			got(opened.Claim(bg, "both", "ada")).must(t)
			got(connect(t, server.Client()).Claim(bg, "both", "bob")).fails(t, dibs.ErrBusy)
		})
	}
}

func TestSilentPrimaryHoldsUpOnlyItsOwnLocks(t *testing.T) {
	t.Parallel()
	c := testbed.StartCluster(t, 0)
	for _, s := range c.Servers {
		s.Do("config", "set", "cluster-node-timeout", 60000)
	}
	locks, a, b := connect(t, c.Client()), nameOn(c, c.Servers[0]), nameOn(c, c.Servers[1])
	silent, healthy := c.Servers[0], c.Servers[1]
	got(locks.Acquire(bg, a)).must(t)
	lease := got(locks.Acquire(bg, b)).must(t)
	states := watch(t, locks, a, b)
	receive(t, states)
	receive(t, states)

	silent.Freeze()
	time.Sleep(600 * time.Millisecond)
	healthy.Do("del", healthy.Keys("*:lock:" + b)[0])
	deleted := time.Now()
	wantError(t, awaitEnd(t, lease), dibs.ErrLost)
	equal(t, "holders", receive(t, states).must(t).Held, 0)
	between(t, "time to notice", time.Since(deleted), 0, 2*time.Second)
	silent.Thaw()
}

// nameOn gives a name whose lock is on that primary.
func nameOn(c *testbed.Cluster, primary *testbed.Server) string {
	names := numbered("name/", 100)
	return names[slices.IndexFunc(names, func(name string) bool { return c.PrimaryOf(testbed.SlotOf(name)) == primary })]
}

func TestStuckMoveOfAPartitionStopsOnlyItsOwnLocks(t *testing.T) {
	t.Parallel()
	c := testbed.StartCluster(t, 0)
	const stuck = 512 // the first partition's slot
	from, to, names := c.Servers[0], c.Servers[1], numbered("name/", 100)
	name := names[slices.IndexFunc(names, func(name string) bool {
		return testbed.SlotOf(name) != stuck && c.PrimaryOf(testbed.SlotOf(name)) == from
	})]
	lease := got(connect(t, c.Client()).Acquire(bg, name)).must(t)
	to.Do("cluster", "setslot", stuck, "importing", from.ID())
	from.Do("cluster", "setslot", stuck, "migrating", to.ID())
	noError(t, lease.Renew(bg))
	got(connect(t, c.Client()).TryAcquire(bg, name)).fails(t, dibs.ErrBusy)
	noError(t, lease.Release(bg))
}
