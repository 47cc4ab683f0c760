package bench

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// longestStop gives the longest time without a grant around a fault.
func longestStop(b *testing.B, rdb redis.UniversalClient, fault func()) time.Duration {
	locks := newDibs(b, rdb)
	grant := func() bool {
		return locks.Do(bg, "job", func(context.Context, int64) error { return nil }, dibs.Wait(0), dibs.TTL(time.Second)) == nil
	}
	testbed.Eventually(b, "locks are granted", grant)
	time.Sleep(3 * time.Second) // so that the replicas are known to have run beside their primary
	var struck atomic.Bool
	result := make(chan time.Duration)
	go func() {
		var longest time.Duration
		for last, calm := time.Now(), 0; calm < 300; time.Sleep(10 * time.Millisecond) {
			if grant() {
				if longest, last = max(longest, time.Since(last)), time.Now(); struck.Load() {
					calm++
				}
			}
		}
		result <- longest
	}()
	fault()
	struck.Store(true)
	return <-result
}

func BenchmarkFailover(b *testing.B) {
	t := newTable("Fault", "Longest time without a grant")
	row := func(what string, rdb redis.UniversalClient, fault func()) {
		t.add(what, fmt.Sprintf("%.1f s", longestStop(b, rdb, fault).Seconds()))
	}
	primary := testbed.Start(b)
	replica, address := primary.Replica(), testbed.StartProxy(b, primary.Addr)
	row("The only replica freezes", address.Client(), replica.Freeze)
	replica.Thaw()
	row("The replica is promoted, and the address moves to it", address.Client(), func() {
		replica.Do("replicaof", "no", "one")
		address.MoveTo(replica.Addr)
	})
	alone := testbed.Start(b)
	row("One server restarts empty", alone.Client(), alone.Restart)
	sentinel := testbed.StartSentinel(b, 2)
	row("Sentinel: the primary is killed (`down-after-milliseconds` 1000)", sentinel.Client(), sentinel.Servers[0].Kill)
	cluster := testbed.StartCluster(b, 1)
	row("Cluster: the primary is killed (`cluster-node-timeout` 2000)", cluster.Client(), cluster.PrimaryOf(testbed.SlotOf("job")).Kill)
	publish(b, "failover", t)
}

func BenchmarkReclaim(b *testing.B) {
	const n, ownKeys = 100_000, 3 // the record, the fence counter and the index
	server := testbed.Start(b).Mature()
	locks := newDibs(b, server.Client())
	leases := holdMany(locks, n)
	server.Do("flushall")
	flushed := time.Now()
	testbed.Eventually(b, "all are back, or the pause is over", func() bool {
		return server.Admin.DBSize(bg).Val() >= n+ownKeys || time.Since(flushed) > 6*time.Second
	})
	took := time.Since(flushed)
	time.Sleep(6 * time.Second)
	t := newTable("Leases", "All back after `FLUSHALL` in", "Lost")
	t.add(count(n), fmt.Sprintf("%.1f s", took.Seconds()), count(float64(countLost(leases))))
	publish(b, "reclaim", t)
}
