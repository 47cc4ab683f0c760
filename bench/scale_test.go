package bench

import (
	"fmt"
	"log/slog"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/store"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func heapInUse() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func holdMany(locks *dibs.Client, n int) []*dibs.Lease {
	leases := make([]*dibs.Lease, n)
	var wg sync.WaitGroup
	for g := range goroutines {
		wg.Go(func() {
			for i := g; i < n; i += goroutines {
				leases[i] = must(locks.Acquire(bg, fmt.Sprint("order/", i)))
			}
		})
	}
	wg.Wait()
	return leases
}

func countLost(leases []*dibs.Lease) (lost int) {
	for _, lease := range leases {
		if lease.Context().Err() != nil {
			lost++
		}
	}
	return lost
}

func BenchmarkHeld(b *testing.B) {
	const n = 100_000
	server := testbed.Start(b).Mature()
	servers := []*testbed.Server{server}
	locks := newDibs(b, server.Client())
	heap, memory, before := heapInUse(), total(servers, "used_memory"), runtime.NumGoroutine()
	leases := holdMany(locks, n)
	cpu := total(servers, "used_cpu_sys", "used_cpu_user")
	// The half interval puts the reading between two waves of renewals.
	const held = ttl + ttl/6
	time.Sleep(held)
	cpu = total(servers, "used_cpu_sys", "used_cpu_user") - cpu
	heap, memory = heapInUse()-heap, total(servers, "used_memory")-memory
	t := newTable("Lost", "Still in Redis", "Goroutines in all", "Go heap, B each", "Redis memory, B each", "Redis CPU")
	t.add(count(float64(countLost(leases))), count(float64(len(server.Keys("dibs:lock:*")))), count(float64(runtime.NumGoroutine()-before)),
		count(heap/n), count(memory/n), fmt.Sprintf("%.0f%% of a core", 100*cpu/held.Seconds()))
	publish(b, "held", t)
}

// queues drives the state machine directly, so that heartbeats are sent only
// when they are the thing being timed.
type queues struct {
	b      *testing.B
	server *testbed.Server
	store  *store.Store
	serial uint64
}

func (q *queues) requests(n, limit int) []*lock.Ask {
	all := make([]*lock.Ask, n)
	for i := range all {
		q.serial++
		all[i] = &lock.Ask{Kind: lock.Lease, ID: q.store.ID(q.serial), Owner: "host:1234", Host: "host", TTL: ttl, Limit: limit}
	}
	return all
}

// deaf is a listener for a store whose notices nobody needs.
type deaf struct{}

func (deaf) Notice(lock.Notice) {}
func (deaf) Gap()               {}
func (deaf) NewEpoch()          {}

// send gives the µs that Redis spent in the script, for each request.
func (q *queues) send(verb lock.Verb, name string, want lock.Answer, together bool, asks []*lock.Ask) float64 {
	q.server.Do("config", "resetstat")
	requests, size := make([]lock.Request, len(asks)), 1
	for i, ask := range asks {
		requests[i] = lock.Request{Verb: verb, Ask: ask, Names: []string{name}}
	}
	if together {
		size = len(requests)
	}
	for some := range slices.Chunk(requests, size) {
		answers, _ := lock.Run(bg, q.store, some...)
		for _, answer := range answers {
			if reflect.TypeOf(answer) != reflect.TypeOf(want) {
				q.b.Fatalf("%s gave %#v", verb, answer)
			}
		}
	}
	var calls, micros float64
	must(fmt.Sscanf(q.server.Info("cmdstat_evalsha"), "calls=%f,usec=%f", &calls, &micros))
	return micros / float64(len(requests))
}

// measure gives the µs of a hand-off among n waiters, of one among n holders, of
// admitting one of n waiting readers, and of a heartbeat.
func (q *queues) measure(n int) (costs [4]float64) {
	const handOffs, admitted = 50, 64
	q.server.Do("flushall")
	line := q.requests(n+1, 0)
	q.send(lock.Wait, "line", lock.Granted{}, false, line[:1])
	for _, r := range line[1 : handOffs+1] { // these have to stand in order
		q.send(lock.Wait, "line", lock.Queued{}, false, []*lock.Ask{r})
	}
	q.send(lock.Wait, "line", lock.Queued{}, true, line[handOffs+1:])
	costs[3] = q.send(lock.Wait, "line", lock.Queued{}, true, line[1:])
	costs[0] = q.send(lock.Release, "line", lock.Ended{}, false, line[:handOffs])

	holders := q.requests(n, n)
	q.send(lock.Try, "pool", lock.Granted{}, true, holders)
	q.send(lock.Wait, "pool", lock.Queued{}, true, q.requests(handOffs, n))
	costs[1] = q.send(lock.Release, "pool", lock.Ended{}, false, holders[:handOffs])

	writer := q.requests(1, 0)
	q.send(lock.Try, "document", lock.Granted{}, false, writer)
	q.send(lock.Wait, "document", lock.Queued{}, true, q.requests(n, lock.Unlimited))
	costs[2] = q.send(lock.Release, "document", lock.Ended{}, false, writer) / admitted
	return costs
}

func BenchmarkQueues(b *testing.B) {
	server := testbed.Start(b).Mature()
	q := &queues{b: b, server: server, store: store.New(must(link.FromClient(server.Client())), store.Config{
		Namespace: "dibs", KeyPrefix: "dibs:lock:", NoPause: true, Logger: slog.Default(), Listener: deaf{},
	})}
	b.Cleanup(q.store.Close)
	sizes, results := []int{100, 1000, 10_000}, map[int][][4]float64{}
	q.send(lock.Try, "loads the script", lock.Granted{}, false, append(q.requests(1, lock.Unlimited), q.requests(1, lock.Unlimited)...))
	for range *rounds {
		for _, n := range sizes {
			results[n] = append(results[n], q.measure(n))
		}
	}
	t := newTable("Redis time, µs", "N = 100", "N = 1,000", "N = 10,000", "Most ÷ least")
	for i, what := range []string{"A hand-off, with N waiting", "A hand-off, with N holding together", "Admitting each of N waiting readers", "A heartbeat, with N waiting"} {
		row, least, most := []string{what}, 1e9, 0.0
		for _, n := range sizes {
			cost := median(results[n], func(costs [4]float64) float64 { return costs[i] })
			row, least, most = append(row, fmt.Sprintf("%.0f", cost)), min(least, cost), max(most, cost)
		}
		t.add(append(row, times(most/least))...)
	}
	publish(b, "queues", t)
}
