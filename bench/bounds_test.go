package bench

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// together makes n calls at once, and gives the seconds until all are over.
func together(n int, call func(i int)) float64 {
	var wg sync.WaitGroup
	began := time.Now()
	for i := range n {
		wg.Go(func() { call(i) })
	}
	wg.Wait()
	return time.Since(began).Seconds()
}

func BenchmarkOnce(b *testing.B) {
	locks := newDibs(b, testbed.Start(b).Mature().Client())
	nothing := func(context.Context, int64) error { return nil }
	t := newTable("Callers on one name", "`Once`, a key each", "`Do`")
	for _, n := range []int{1000, 5000} {
		once := together(n, func(i int) { must(locks.Once(bg, "once", fmt.Sprint(n, "/", i), nothing)) })
		plain := together(n, func(int) { must(0, locks.Do(bg, "plain", nothing)) })
		t.add(count(float64(n)), fmt.Sprintf("%.2f s", once), fmt.Sprintf("%.2f s", plain))
	}
	publish(b, "once", t)
}

// longestCall gives the longest that one command kept Redis busy during the work.
func longestCall(server *testbed.Server, work func()) string {
	server.Do("slowlog", "reset")
	work()
	var longest time.Duration
	for _, entry := range must(server.Admin.SlowLogGet(bg, -1).Result()) {
		longest = max(longest, entry.Duration)
	}
	return fmt.Sprintf("%.1f ms", 1000*longest.Seconds())
}

func BenchmarkBounds(b *testing.B) {
	const many, watched = 10_000, 10 * time.Second
	server := testbed.Start(b, "--slowlog-log-slower-than", "200", "--slowlog-max-len", "100000").Mature()
	locks, servers, t := newDibs(b, server.Client()), []*testbed.Server{server}, newTable("", "")
	eachOwner(many, func(owner string, names []string) { must(locks.ClaimAll(bg, names, owner, dibs.TTL(time.Hour))) })
	time.Sleep(3 * time.Second) // until they are in the index
	cpu := total(servers, "used_cpu_sys", "used_cpu_user")
	time.Sleep(watched)
	t.add("Looking after 10,000 claims", fmt.Sprintf("%.1f%% of Redis's core", 100*(total(servers, "used_cpu_sys", "used_cpu_user")-cpu)/watched.Seconds()))
	t.add("Longest call in listing them", longestCall(server, func() {
		for _, err := range locks.List(bg, dibs.Filter{}) {
			must(0, err)
		}
	}))
	t.add("Longest call while 10,000 readers enter one lock, and it is read and broken", longestCall(server, func() {
		together(many, func(int) {
			must(locks.AcquireHandle(bg, []string{"pool"}, "reader", dibs.Shared(), dibs.TTL(time.Hour)))
		})
		must(locks.Get(bg, "pool"))
		must(locks.ForceBreak(bg, "pool", "over"))
	}))
	publish(b, "bounds", t)
}
