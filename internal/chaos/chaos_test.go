package chaos

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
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
	Single:   {"restart-empty", "restart-old", "pause-primary", killClient, "pause-client", "swallow", "deliver-late"},
	Sentinel: {"lagging-failover", "manual-failover", "kill-replica", "restart-client", "cut", "drop-replies"},
	Cluster:  {"crash-failover", "reshard", "pause-replica", "flush-scripts", "duplicate", "delay", "deafen"},
}

// The long run has this many rounds on each topology, and must reach the other two figures.
var longRounds = map[Topology]int{Single: 7, Sentinel: 5, Cluster: 5}

const longOperations, longFaults = 1_000_000, 200

func rounds(topology Topology, seed uint64) (all []Round) {
	round, kinds, count := Round{Workers: 3, Pace: 10 * time.Millisecond, Calm: 2 * time.Second}, shortKinds[topology], 1
	if *long {
		round = Round{Workers: 4, Pace: 4 * time.Millisecond, Calm: 8 * time.Second}
		kinds, count = Kinds(topology), longRounds[topology]
	}
	if *faults != "" {
		kinds = slices.DeleteFunc(strings.Split(*faults, ","), func(step string) bool {
			return slices.ContainsFunc(strings.Split(step, "+"), func(kind string) bool { return !slices.Contains(Kinds(topology), kind) })
		})
	}
	for rng := rand.New(rand.NewPCG(seed, uint64(slices.Index(anywhere, topology)))); len(all) < count; {
		round.Topology, round.Seed = topology, rng.Uint64()
		round.Schedule = NewSchedule(round.Seed, kinds, *long)
		all = append(all, round)
	}
	return all
}

func TestPromisesHoldUnderFaults(t *testing.T) {
	t.Parallel()
	seed := cmp.Or(*chosenSeed, 1)
	if *long {
		seed = cmp.Or(*chosenSeed, rand.Uint64N(1_000_000)+1)
	}
	t.Logf("-chaos.seed %d", seed)
	var mu sync.Mutex
	total, played, planned := newReport(), 0, 0
	for _, topology := range anywhere {
		all := rounds(topology, seed)
		planned += len(all)
		t.Run(string(topology), func(t *testing.T) {
			t.Parallel()
			for i, round := range all {
				t.Run(fmt.Sprint(i+1), func(t *testing.T) {
					report := play(t, round)
					mu.Lock()
					defer mu.Unlock()
					total.Add(report)
					played++
				})
			}
		})
	}
	t.Cleanup(func() {
		t.Log(total)
		if *long && played == planned && (total.Operations < longOperations || total.FaultsMade() < longFaults) {
			t.Errorf("the long run needs %d operations and %d faults", longOperations, longFaults)
		}
	})
}

func play(t *testing.T, round Round) *Report {
	t.Log("schedule:", round.Schedule)
	history := round.Play(t)
	report := Check(history)
	t.Log(report)
	for _, missing := range report.Missing() {
		t.Errorf("the run proves too little: it lacks %s", missing)
	}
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
