package chaos

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
)

// Step is one fault, or one on a server and one on a client at the same time.
type Step struct {
	Server, Client string
	// Seed fixes their victims and lengths.
	Seed uint64
}

func (s Step) String() string {
	if s.Server != "" && s.Client != "" {
		return fmt.Sprintf("%s+%s", s.Server, s.Client)
	}
	return s.Server + s.Client
}

// NewSchedule gives the kinds of fault in an order that the seed fixes. With
// paired, each fault on a server has one on a client beside it half of the time.
// A kind such as "restart-old+cut" always has.
func NewSchedule(seed uint64, kinds []string, paired bool) []Step {
	rng, clientKinds := rand.New(rand.NewPCG(seed, 0)), slices.Sorted(maps.Keys(clientFaults))
	steps := make([]Step, len(kinds))
	for i, k := range rng.Perm(len(kinds)) {
		server, client, _ := strings.Cut(kinds[k], "+")
		if clientFaults[server] != nil {
			server, client = "", server
		} else if paired && rng.IntN(2) == 0 {
			client = cmp.Or(client, pick(rng, clientKinds))
		}
		steps[i] = Step{server, client, rng.Uint64()}
	}
	return steps
}

// Kinds lists the faults that a topology can have.
func Kinds(topology Topology) []string {
	kinds := slices.Collect(maps.Keys(clientFaults))
	for kind, fault := range serverFaults {
		if slices.Contains(fault.on, topology) {
			kinds = append(kinds, kind)
		}
	}
	slices.Sort(kinds)
	return kinds
}

// take makes the step's faults and undoes them. It reports whether every worker
// was then granted locks again, and a fault on a server lasts until that.
func (r *run) take(step Step) bool {
	r.t.Helper()
	var server, client Fault
	var beside sync.WaitGroup
	defer beside.Wait()
	if step.Client != "" {
		rng := rand.New(rand.NewPCG(step.Seed, 1))
		victim := pick(rng, r.seats)
		beside.Go(func() {
			client = Fault{Kind: step.Client, Worker: victim.spec.Worker, Span: Span{From: now()}}
			clientFaults[step.Client](victim, &client, rng)
			client.To = now()
			r.note(client)
		})
	}
	if step.Server != "" {
		rng := rand.New(rand.NewPCG(step.Seed, 2))
		server = Fault{Kind: step.Server, Worker: Everyone, Span: Span{From: now()}}
		serverFaults[step.Server].strike(r, r.servers.shardOf(pick(rng, tenant.names)), &server, rng)
	}
	beside.Wait()
	r.servers.settle()
	recovered := r.orderAll(doRecover)
	if step.Server != "" {
		server.To = now()
		r.note(server)
	}
	return recovered
}
