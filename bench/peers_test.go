package bench

import (
	"flag"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/dibs/dibs/internal/testing/testbed"
)

var (
	rounds = flag.Int("rounds", 5, "rounds to take the median of")
	length = flag.Duration("length", 700*time.Millisecond, "length of a round")
	only   = flag.String("only", "", "measure only the contenders whose names match this")
)

// entry is a contender on a deployment.
type entry struct {
	contender
	addr    string
	servers []*testbed.Server // whose time and reads are counted
}

// score has an entry's medians.
type score struct {
	round
	redisTime float64 // µs of CPU for each grant and release
	ownTime   float64 // the same of this process
	trips     float64 // reads by Redis for each grant and release
	contender
}

func entries(addr string, server *testbed.Server, contenders ...contender) []entry {
	var all []entry
	for _, c := range contenders {
		if regexp.MustCompile(*only).MatchString(c.name) {
			all = append(all, entry{c, addr, []*testbed.Server{server}})
		}
	}
	return all
}

func total(servers []*testbed.Server, fields ...string) (sum float64) {
	for _, s := range servers {
		for _, field := range fields {
			sum += must(strconv.ParseFloat(s.Info(field), 64))
		}
	}
	return sum
}

// ownCPU is the CPU time that this process has used.
func ownCPU() time.Duration {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// cpu gives Redis's and the client's time.
func (s score) cpu() string { return fmt.Sprintf("%.1f + %.1f", s.redisTime, s.ownTime) }

const cpuColumn = "CPU, µs: Redis + client"

// race runs the entries in turn, round after round, so that they share whatever
// else the machine does.
func race(b *testing.B, w workload, field []entry) []score {
	clients, results := make([][]acquire, len(field)), make([][]score, len(field))
	for i, e := range field {
		clients[i] = w.connect(b, e.contender, e.addr)
		must(w.run(clients[i], *length/4))
	}
	for r := range *rounds {
		for turn := range field {
			i := (turn + r) % len(field)
			e := field[i]
			runtime.GC()
			cpu, reads := total(e.servers, "used_cpu_sys", "used_cpu_user"), total(e.servers, "total_reads_processed")
			own := ownCPU()
			result, err := w.run(clients[i], *length)
			own = ownCPU() - own
			if err != nil {
				b.Fatalf("%s: %v", e.name, err)
			}
			cpu, reads = total(e.servers, "used_cpu_sys", "used_cpu_user")-cpu, total(e.servers, "total_reads_processed")-reads
			grants := float64(result.grants)
			results[i] = append(results[i], score{result, 1e6 * cpu / grants, 1e6 * own.Seconds() / grants, reads / grants, e.contender})
		}
	}
	scores := make([]score, len(field))
	for i, all := range results {
		s := &scores[i]
		s.contender, s.rate, s.p99 = field[i].contender, median(all, rate), median(all, p99)
		s.fairness = median(all, func(s score) float64 { return s.fairness })
		s.redisTime, s.trips = median(all, func(s score) float64 { return s.redisTime }), median(all, func(s score) float64 { return s.trips })
		s.ownTime = median(all, func(s score) float64 { return s.ownTime })
		for _, one := range all {
			s.timeouts += one.timeouts
		}
	}
	return scores
}

func rate(s score) float64 { return s.rate }
func p99(s score) float64  { return s.p99 }

// peers gives a figure of each that is not dibs.
func peers(scores []score, value func(score) float64) []float64 {
	var values []float64
	for _, s := range scores {
		if !s.ours {
			values = append(values, value(s))
		}
	}
	if values == nil {
		return []float64{value(scores[0])}
	}
	return values
}

func parallelTable(scores []score) *table {
	t := newTable("", "Pairs a second", "× fastest peer", cpuColumn)
	for _, s := range scores {
		t.add(s.name, count(s.rate), times(s.rate/slices.Max(peers(scores, rate))), s.cpu())
	}
	return t
}

func singleTable(scores []score) *table {
	t := newTable("", "Pairs a second", "× bsm/redislock", "Round trips a pair", cpuColumn)
	base := scores[max(0, slices.IndexFunc(scores, func(s score) bool { return s.name == bsm.name }))]
	for _, s := range scores {
		t.add(s.name, count(s.rate), times(s.rate/base.rate), fmt.Sprintf("%.2f", s.trips), s.cpu())
	}
	return t
}

func contendedTable(scores []score) *table {
	t := newTable("", "Grants a second", "× best peer", "p99 wait, ms", "× best peer", "Jain's index", "Waits timed out", cpuColumn)
	for _, s := range scores {
		t.add(s.name, count(s.rate), times(s.rate/slices.Max(peers(scores, rate))), fmt.Sprintf("%.1f", s.p99),
			times(s.p99/slices.Min(peers(scores, p99))), fmt.Sprintf("%.3f", s.fairness), count(s.timeouts), s.cpu())
	}
	return t
}

func BenchmarkPeers(b *testing.B) {
	server := testbed.Start(b).Mature()
	publish(b, "machine", describeMachine(server))
	field := entries(server.Addr, server, contenders...)
	var panels []panel
	b.Run("parallel", func(b *testing.B) {
		primary := testbed.Start(b)
		primary.Replica()
		replicated := ours
		replicated.name = "dibs, a replica acknowledging"
		scores := race(b, parallel, slices.Insert(slices.Clone(field), min(1, len(field)), entry{replicated, primary.Mature().Addr, []*testbed.Server{primary}}))
		publish(b, "parallel", parallelTable(scores))
		panels = append(panels, panel{"256 goroutines, a name each: pairs a second", scores, rate})
	})
	b.Run("single", func(b *testing.B) {
		scores := race(b, single, field)
		publish(b, "single", singleTable(scores))
		panels = append(panels, panel{"One goroutine: pairs a second", scores, rate})
	})
	b.Run("contended", func(b *testing.B) {
		scores := race(b, contended, field)
		publish(b, "contended", contendedTable(scores))
		panels = append(panels, panel{"32 clients, one name: grants a second", scores, rate}, panel{"The same: p99 wait in ms (less is better)", scores, p99})
	})
	drawChart(b, panels)
}

func BenchmarkDistant(b *testing.B) {
	server := testbed.Start(b).Mature()
	proxy := testbed.StartProxy(b, server.Addr)
	proxy.DelayReplies(time.Millisecond)
	rdb, pings := proxy.Client(), make([]time.Duration, 201)
	for i := range pings {
		start := time.Now()
		must(rdb.Ping(bg).Result())
		pings[i] = time.Since(start)
	}
	field := entries(proxy.Addr, server, contenders...)
	many, one, crowd := race(b, parallel, field), race(b, single, field), race(b, contended, field)
	t := newTable(fmt.Sprintf("A `PING` takes %.2f ms", 1000*median(pings, time.Duration.Seconds)),
		"256 goroutines, pairs a second", "× fastest peer", cpuColumn, "One goroutine", "32 clients, grants a second", "p99 wait, ms", "Jain's index")
	for i, s := range crowd {
		t.add(s.name, count(many[i].rate), times(many[i].rate/slices.Max(peers(many, rate))), many[i].cpu(),
			count(one[i].rate), count(s.rate), fmt.Sprintf("%.1f", s.p99), fmt.Sprintf("%.3f", s.fairness))
	}
	publish(b, "distant", t)
}

func BenchmarkCapacity(b *testing.B) {
	server, cluster := testbed.Start(b).Mature(), testbed.StartCluster(b, 0)
	locks := newDibs(b, cluster.Client())
	together(200, func(i int) { must(0, must(locks.Acquire(bg, fmt.Sprint(i))).Release(bg)) }) // this sits out each partition's pause
	onCluster := func(tb testing.TB, _ string) acquire { return withDibs(newDibs(tb, cluster.Client())) }
	scores := race(b, parallel, []entry{
		{contender{"One server", true, ours.connect}, server.Addr, []*testbed.Server{server}},
		{contender{"Cluster of three", true, onCluster}, "", cluster.Servers},
	})
	t := newTable("", "Pairs a second, measured", "Redis CPU, µs a pair, measured", "× one server's", "Pairs a second for each primary, calculated")
	for _, s := range scores {
		t.add(s.name, count(s.rate), fmt.Sprintf("%.1f", s.redisTime), times(s.redisTime/scores[0].redisTime), count(1e6/s.redisTime))
	}
	publish(b, "capacity", t)
}
