package bench

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/dibs/dibs/internal/testing/testbed"
)

func BenchmarkReading(b *testing.B) {
	server := testbed.Start(b).Mature()
	locks, t := newDibs(b, server.Client()), newTable("", "")
	names := make([]string, 10_000)
	for i := range names {
		names[i] = fmt.Sprint("order/", i)
	}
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
