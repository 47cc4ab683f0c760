package chaos

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// Step is up to three faults at the same time: on a replica, on its primary and on a client.
type Step struct {
	Replica, Server, Client string
	// Seed fixes their victims and lengths.
	Seed uint64
}

func (s Step) String() string {
	return strings.Join(strings.Fields(s.Replica+" "+s.Server+" "+s.Client), "+")
}

// NewSchedule gives a step for each of the kinds, such as "flush" or "flush+cut", in an
// order that the seed fixes. With mixed, a fault on a primary has one on a replica
// beside it half of the time, and one on any server has one on a client as often.
func NewSchedule(seed uint64, topology Topology, kinds []string, mixed bool) []Step {
	rng := rand.New(rand.NewPCG(seed, 0))
	steps := make([]Step, len(kinds))
	for i, k := range rng.Perm(len(kinds)) {
		step := Step{Seed: rng.Uint64()}
		for kind := range strings.SplitSeq(kinds[k], "+") {
			switch {
			case clientFaults[kind] != nil:
				step.Client = kind
			case replicaFaults[kind] != nil:
				step.Replica = kind
			default:
				step.Server = kind
			}
		}
		if mixed && step.Server != "" && slices.Contains(replicated, topology) && rng.IntN(2) == 0 {
			step.Replica = cmp.Or(step.Replica, pick(rng, slices.Sorted(maps.Keys(replicaFaults))))
		}
		if mixed && step.Replica+step.Server != "" && rng.IntN(2) == 0 {
			step.Client = cmp.Or(step.Client, pick(rng, slices.Sorted(maps.Keys(clientFaults))))
		}
		steps[i] = step
	}
	return steps
}

// Kinds lists the faults that a topology can have.
func Kinds(topology Topology) []string {
	kinds := slices.Collect(maps.Keys(clientFaults))
	if slices.Contains(replicated, topology) {
		kinds = slices.AppendSeq(kinds, maps.Keys(replicaFaults))
	}
	for kind, fault := range serverFaults {
		if slices.Contains(fault.on, topology) {
			kinds = append(kinds, kind)
		}
	}
	slices.Sort(kinds)
	return kinds
}

// take makes the step's faults and undoes them. It reports whether the workers
// then made progress again, and a fault on a server lasts until that.
func (r *run) take(step Step) bool {
	r.t.Helper()
	var beside sync.WaitGroup
	defer beside.Wait()
	rng, began := rand.New(rand.NewPCG(step.Seed, 0)), now()
	sh := r.servers.shardOf(pick(rng, tenant.names))
	onReplica := Fault{Kind: step.Replica, Worker: Everyone, Span: Span{From: began}, Lag: true, SlowWitness: r.servers.topology == Balancer}
	onPrimary := Fault{Kind: step.Server, Worker: Everyone, Span: Span{From: began}}
	var emptied *testbed.Server
	if step.Replica != "" {
		replica, length := pick(rng, sh.replicas), between(rng, time.Second, 8*time.Second)
		if step.Replica == killReplica || step.Replica == loadReplica {
			emptied = replica
		}
		end := replicaFaults[step.Replica](blow{r, sh, &onReplica, rng}, replica, length)
		beside.Go(func() {
			time.Sleep(length)
			end()
		})
		time.Sleep(between(rng, 0, length/2))
	}
	if step.Client != "" {
		beside.Go(func() { r.strikeClient(step.Client, rand.New(rand.NewPCG(step.Seed, 1))) })
	}
	if step.Server != "" {
		onPrimary.From = now()
		serverFaults[step.Server].strike(blow{r, sh, &onPrimary, rng})
		r.servers.holdSteady()
	}
	beside.Wait()
	r.servers.settle()
	if loss := onPrimary.Loss; loss != nil && loss.Kind == Unreplicated {
		loss.To, loss.Since = now(), began-inFlight
		loss.InStep = loss.InStep && step.Replica == ""
		if emptied != nil && isPrimary(emptied) {
			loss.Kind = Emptied
		}
	}
	recovered := r.recover()
	for _, f := range []Fault{onReplica, onPrimary} {
		f.To = now()
		if f.Kind != "" {
			r.note(f)
		}
	}
	return recovered
}

// inFlight is how long a write may be on its way to a healthy replica.
const inFlight = 500 * time.Millisecond

func (r *run) strikeClient(kind string, rng *rand.Rand) {
	victim := pick(rng, r.seats)
	f := Fault{Kind: kind, Worker: victim.spec.Worker, Span: Span{From: now()}}
	clientFaults[kind](victim, &f, rng)
	f.To = now()
	r.note(f)
}
