package sim_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/dibs/dibs/internal/testing/chaos"
	"github.com/dibs/dibs/internal/testing/sim"
)

var (
	firstSeed  = flag.Uint64("sim.seed", 1, "the seed of the first round; each round has the next")
	operations = flag.Int("sim.operations", 0, "play rounds until there have been this many operations")
	faults     = flag.Int("sim.faults", 0, "play rounds until there have been this many faults")
	length     = flag.Int("sim.steps", 2, "the steps in a round")
	only       = flag.String("sim.only", "", "the kinds of fault to make, separated by commas, in place of others on a replica, a primary or a client")
	failFast   = flag.Bool("sim.failfast", false, "stop after the first round that fails")
	traced     = flag.Bool("sim.trace", false, "show, with a violation, the last operations on its lock")
)

// deployments take turns, by the seed.
var deployments = []struct {
	name string
	sim.Config
}{
	{"address", sim.Config{Topology: sim.Address, Replicas: 1}},
	{"sentinel", sim.Config{Topology: sim.Sentinel, Replicas: 2}},
	{"cluster", sim.Config{Topology: sim.Cluster, Replicas: 1}},
	{"alone", sim.Config{Topology: sim.Address}},
	{"cache", sim.Config{Topology: sim.Address, Replicas: 2, Cache: true}},
	{"hidden", sim.Config{Topology: sim.Address, Replicas: 1, HideReplicas: true}},
	{"balancer", sim.Config{Topology: sim.Balancer, Replicas: 1}},
	{"no-witness", sim.Config{Topology: sim.Address, Replicas: 1, NoInfo: true}},
}

// kindsOf lists a table's faults, or those that -sim.only names if it names any of them.
func kindsOf[F any](table map[string]F) []string {
	all := slices.Sorted(maps.Keys(table))
	if named := slices.DeleteFunc(strings.Split(*only, ","), func(kind string) bool { return !slices.Contains(all, kind) }); len(named) > 0 {
		return named
	}
	return all
}

// schedule draws the steps of a round. One worker is always spared the faults of clients.
func schedule(cfg sim.Config) []step {
	d := dice{rand.New(rand.NewPCG(cfg.Seed, 1))}
	steps := make([]step, *length)
	for i := range steps {
		st := step{seed: d.Uint64()}
		for range pick(d, 1, 1, 2) {
			kind := pick(d, kindsOf(primaryFaults)...)
			// Without INFO an old snapshot goes unnoticed, as dibs warns.
			if (cfg.Replicas > 0 || !primaryFaults[kind].failsOver) && (kind != "restart-old" || !cfg.NoInfo) {
				st.primary = append(st.primary, kind)
			}
		}
		// A step back stretches holds, and one that is put back keeps that time, which may be an hour.
		if slices.Contains(st.primary, "clock-step") {
			st.primary = []string{"clock-step"}
		}
		if cfg.Replicas > 0 && d.IntN(3) > 0 {
			if st.replica = pick(d, kindsOf(replicaFaults)...); d.IntN(4) == 0 {
				st.primary = nil
			}
		}
		for range pick(d, 0, 1, 2, 2) {
			st.clients = append(st.clients, pick(d, kindsOf(clientFaults)...))
		}
		steps[i] = st
	}
	return steps
}

func TestPromisesHoldInSimulation(t *testing.T) {
	logging.Disable()
	total, simulated := chaos.Check(&chaos.History{}), time.Duration(0)
	// An interrupted run still says what it has found.
	interrupt, stop := signal.NotifyContext(t.Context(), os.Interrupt)
	defer stop()
	skipped := 0
	enough := func() bool { return total.Operations >= *operations && total.FaultsMade() >= *faults }
	for n := uint64(0); n < uint64(len(deployments)) || !enough(); n++ {
		if interrupt.Err() != nil {
			t.Error("interrupted")
			break
		}
		seed := *firstSeed + n
		deployment := deployments[seed%uint64(len(deployments))]
		cfg, played := deployment.Config, false
		cfg.Seed = seed
		ok := t.Run(fmt.Sprint(seed, "-", deployment.name), func(t *testing.T) {
			var h *chaos.History
			var log trace
			if *traced {
				cfg.Trace = log.add
			}
			synctest.Test(t, func(*testing.T) { h = play(cfg, schedule(cfg), seed%3 == 0) })
			played, simulated = true, simulated+h.Calls[len(h.Calls)-1].To-h.Calls[0].From
			total.Add(judge(t, cfg, h, log))
		})
		if skipped++; played {
			skipped = 0
		}
		if !ok && *failFast || skipped > len(deployments) { // -run matches no round
			break
		}
		// go-redis pools timers, and one from this bubble must not reach the next.
		runtime.GC()
		runtime.GC()
	}
	// -v would also list each round.
	fmt.Printf("from seed %d, in %v of virtual time: %v\n", *firstSeed, simulated.Round(time.Minute), total)
}

func judge(t *testing.T, cfg sim.Config, h *chaos.History, log trace) *chaos.Report {
	report := chaos.Check(h)
	patience := time.Second
	if cfg.Topology == sim.Balancer {
		patience += 2 * time.Second // for the next hellos
	}
	checkGrantsGoOn(h, report, patience)
	shown := map[chaos.Rule]int{}
	for _, v := range report.Violations {
		if shown[v.Rule]++; shown[v.Rule] == 1 {
			t.Errorf("%v\n%s%s", v, surroundings(h, v.At), log.before(h, v))
		}
	}
	return report
}

const grantsGoOn chaos.Rule = "grants go on"

// checkGrantsGoOn wants a replica's trouble alone to hold up no lease for long.
// Only virtual time is exact enough for that.
func checkGrantsGoOn(h *chaos.History, report *chaos.Report, patience time.Duration) {
	ttlOf := map[string]time.Duration{}
	for _, hold := range h.Holds {
		ttlOf[hold.Name] = hold.TTL
	}
	for _, call := range h.Calls {
		if call.Op != chaos.OpFresh || call.Outcome == chaos.Cancelled {
			continue
		}
		troubled, otherwise := false, false
		for _, f := range h.Faults {
			to := f.To
			if f.Outage { // go-redis dials a server that was down only once a second
				to += time.Second
			}
			if f.From <= call.To && call.From <= to {
				troubled, otherwise = troubled || f.Lag, otherwise || !f.Lag || f.Outage
			}
		}
		if !troubled || otherwise {
			continue
		}
		limit := patience
		if ttlOf[call.Names[0]] < patience { // its grant can expire before the witness answers, and the next then waits for a later one
			limit += patience
		}
		report.Judged[grantsGoOn]++
		if call.Outcome != chaos.OK || call.To-call.From > limit {
			detail := fmt.Sprintf("a try ended as %q after %v %s", call.Outcome, call.To-call.From, call.Err)
			report.Violations = append(report.Violations, chaos.Violation{Rule: grantsGoOn, Name: call.Names[0], At: call.To, Detail: detail})
		}
	}
}
