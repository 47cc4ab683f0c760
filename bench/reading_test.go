package bench

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func BenchmarkReading(b *testing.B) {
	server := testbed.Start(b).Mature()
	locks, t := newDibs(b, server.Client()), newTable("", "")
	names := make([]string, 10_000)
	for i := range names {
		names[i] = fmt.Sprint("order/", i)
	}
	must(locks.ClaimAll(bg, names[:100], "ada", dibs.TTL(time.Hour)))
	list := func() string {
		times := make([]time.Duration, 21)
		for i := range times {
			began := time.Now()
			if page, _, err := locks.Page(bg, dibs.Filter{}, ""); err != nil || len(page) != 100 {
				b.Fatal(len(page), err)
			}
			times[i] = time.Since(began)
		}
		return fmt.Sprintf("%.1f ms", 1000*median(times, time.Duration.Seconds))
	}
	t.add("Listing 100 locks", list())
	for part := range 10 {
		server.Do("eval", "for i = 1, 100000 do redis.call('set', ARGV[1] .. ':' .. i, i) end", 0, part)
	}
	t.add("The same beside a million other keys", list())

	server.Do("flushall")
	ctx, stop := context.WithCancel(bg)
	var watchers sync.WaitGroup
	for some := range slices.Chunk(names, 1000) {
		watchers.Go(func() {
			for _, err := range locks.Watch(ctx, some...) {
				must(0, err)
			}
		})
	}
	const watched = 10 * time.Second
	time.Sleep(3 * time.Second)
	servers := []*testbed.Server{server}
	cpu := total(servers, "used_cpu_sys", "used_cpu_user")
	time.Sleep(watched)
	t.add("Watching 10,000 idle names", fmt.Sprintf("%.1f%% of Redis's core", 100*(total(servers, "used_cpu_sys", "used_cpu_user")-cpu)/watched.Seconds()))
	stop()
	watchers.Wait()
	publish(b, "reading", t)
}
