package chaos

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	long       = flag.Bool("chaos.long", false, "make the long run, with every fault on every topology")
	chosenSeed = flag.Uint64("chaos.seed", 0, "the seed: by default 1 for the short run, and a random one for the long run")
	faults     = flag.String("chaos.faults", "", "the kinds of fault to make in place of the usual ones, separated by commas")
)

// shortKinds shares out the faults, so that the short run has each of them once.
var shortKinds = map[Topology][]string{
	Single:   {"restart-old", "pause-primary", killClient, "clock-step", "deliver-late", "duplicate-late"},
	Cache:    {"restart-empty", "slow-load", "pause-client", "swallow", "duplicate", "flush-and-restart+withhold"},
	Address:  {"address-switch", "loading-replica", "pause-replica+flush", "restart-client", "cut", "flush-scripts", "deafen-primary"},
	Sentinel: {"lagging-failover", "partition-silent", "kill-replica+drop-replies", "isolate-primary"},
	Balancer: {"manual-failover", "return-as-primary", "mute-primary"},
	Cluster:  {"lag-replica+crash-failover", "reshard+delay", "partition-reset", "lose-host", "cut-replica+deafen"},
}

// The long run plays rounds on each topology until it has these figures in all.
const (
	longOperations, longFaults = 1_000_000, 300
	mostRounds                 = 20
)

// roundOf gives a topology's nth round, which no other round bears on.
func roundOf(topology Topology, seed uint64, n int) Round {
	round, kinds := Round{Workers: 3, Teams: 1, Pace: 25 * time.Millisecond, Calm: 3 * time.Second}, shortKinds[topology]
	if *long {
		round, kinds = Round{Workers: 4, Teams: mostTeams, Pace: 25 * time.Millisecond, Calm: 10 * time.Second}, Kinds(topology)
	}
	if *faults != "" {
		kinds = slices.DeleteFunc(strings.Split(*faults, ","), func(step string) bool {
			return slices.ContainsFunc(strings.Split(step, "+"), func(kind string) bool { return !slices.Contains(Kinds(topology), kind) })
		})
	}
	round.Topology = topology
	round.Seed = rand.NewPCG(seed, uint64((n-1)*len(anywhere)+slices.Index(anywhere, topology))).Uint64()
	round.Schedule = NewSchedule(round.Seed, topology, kinds, *long)
	return round
}

// tally adds up the rounds of all topologies.
type tally struct {
	mu      sync.Mutex
	total   *Report
	partial bool // -run has left out a round
}

func (ta *tally) add(report *Report) {
	ta.mu.Lock()
	defer ta.mu.Unlock()
	if report == nil {
		ta.partial = true
	} else {
		ta.total.Add(report)
	}
}

func (ta *tally) isLongEnough() bool {
	ta.mu.Lock()
	defer ta.mu.Unlock()
	return ta.total.Operations >= longOperations && ta.total.FaultsMade() >= longFaults
}

func TestPromisesHoldUnderFaults(t *testing.T) {
	t.Parallel()
	seed := cmp.Or(*chosenSeed, 1)
	if *long {
		seed = cmp.Or(*chosenSeed, rand.Uint64N(1_000_000)+1)
	}
	t.Logf("-chaos.seed %d", seed)
	all := &tally{total: newReport()}
	t.Cleanup(func() {
		t.Log(all.total)
		for _, missing := range all.total.Missing() {
			t.Errorf("the run proves too little: it lacks %s", missing)
		}
		if *long && !all.partial && !all.isLongEnough() {
			t.Errorf("the long run needs %d operations and %d faults", longOperations, longFaults)
		}
	})
	// A long round fills a core. More of them would delay every answer, and the rules about time would judge the machine.
	cores := make(chan struct{}, runtime.NumCPU())
	next := func(t *testing.T, topology Topology, n int) bool {
		if *long {
			cores <- struct{}{}
			defer func() { <-cores }()
		}
		if n > 1 && (!*long || all.isLongEnough()) {
			return false
		}
		var report *Report
		t.Run(fmt.Sprintf("%02d", n), func(t *testing.T) { report = play(t, roundOf(topology, seed, n)) })
		all.add(report)
		return true
	}
	for _, topology := range anywhere {
		t.Run(string(topology), func(t *testing.T) {
			t.Parallel()
			for n := 1; n <= mostRounds; n++ {
				if !next(t, topology, n) {
					break
				}
			}
		})
	}
}

func play(t *testing.T, round Round) *Report {
	t.Log("schedule:", round.Schedule)
	history := round.Play(t)
	report := Check(history)
	t.Log(report)
	shown := map[Rule]int{}
	for _, v := range report.Violations {
		if shown[v.Rule]++; shown[v.Rule] <= 3 {
			t.Errorf("%v\n%s", v, faultsBefore(history, v.At))
		}
	}
	if len(report.Violations) > 0 {
		t.Logf("violations: %s", counts(shown))
	}
	return report
}

// faultsBefore lists the faults that could bear on a moment, in times from it.
func faultsBefore(h *History, at Instant) string {
	var lines []string
	for _, f := range h.Faults {
		if f.meets(Span{at - 2*longestTTL, at}) {
			lines = append(lines, fmt.Sprintf("\t%s of worker %d, from %v to %v", f.Kind, f.Worker, f.From-at, f.To-at))
		}
	}
	return strings.Join(lines, "\n")
}
