package bench

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func BenchmarkFleet(b *testing.B) {
	const clients, watched = 1000, 10 * time.Second
	primary := testbed.Start(b)
	replica, servers := primary.Replica(), []*testbed.Server{primary.Mature()}
	leases := make([]*dibs.Lease, clients)
	for i := range leases {
		locks := must(dibs.Open("redis://"+primary.Addr, dibs.Logger(slog.New(slog.DiscardHandler))))
		b.Cleanup(func() { _ = locks.Close() })
		leases[i] = must(locks.Acquire(bg, fmt.Sprint("job/", i), dibs.TTL(6*time.Second)))
	}
	t := newTable("For "+watched.String(), "Leases lost", "New connections in all", "Redis CPU")
	row := func(what string, begin func()) {
		dialled, cpu := total(servers, "total_connections_received"), total(servers, "used_cpu_sys", "used_cpu_user")
		begin()
		time.Sleep(watched)
		dialled, cpu = total(servers, "total_connections_received")-dialled, total(servers, "used_cpu_sys", "used_cpu_user")-cpu
		t.add(what, count(float64(countLost(leases))), count(dialled), fmt.Sprintf("%.0f%% of a core", 100*cpu/watched.Seconds()))
	}
	time.Sleep(3 * time.Second) // for the clients' first chores
	row("All is well", func() {})
	row("The replica freezes", replica.Freeze)
	row("It stays frozen", func() {})
	replica.Thaw()
	for _, lease := range leases {
		_ = lease.Release(bg) // a loss has been counted
	}
	publish(b, "fleet", t)
}
