package chaos

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// mostWorkers spaces the numbers of processes, so that each worker's are its own.
const mostWorkers = 16

// run is one deployment with its workers, from their start to the history.
type run struct {
	t        testing.TB
	dir      string
	servers  *deployment
	resource *Resource
	address  string // the resource's
	seats    []*seat
	steady   *testbed.Host // of all colleagues
	calls    []Call        // its own waits for progress

	mu        sync.Mutex
	processes []*process
	faults    []Fault
}

func newRun(t testing.TB, servers *deployment) *run {
	t.Helper()
	r := &run{t: t, dir: t.ArtifactDir(), servers: servers, steady: servers.net.Host()}
	r.resource, r.address = startResource(t)
	// The proxies run in this process, so its stalls cut everyone off.
	go watchStalls(t.Context(), func(s Span) { r.note(Fault{Kind: stall, Worker: Everyone, Span: s, Outage: true}) })
	t.Cleanup(r.keepServerLogs)
	return r
}

// join starts a worker on a host of its own. One that Opens has no
// Dialer, and so must be on the network's Home.
func (r *run) join(sp spec) *seat {
	r.t.Helper()
	host := r.servers.net.Home
	if !sp.Opens {
		host = r.servers.net.Host()
	}
	sp.Worker, sp.Process, sp.Resource = len(r.seats), len(r.seats), r.address
	sp.Topology, sp.Addrs, sp.Source = r.servers.topology, r.servers.addrs, host.Source
	sp.URL, sp.Steady = r.servers.url, r.steady.Source
	s := &seat{run: r, spec: sp, host: host}
	s.start()
	r.t.Cleanup(s.kill)
	r.seats = append(r.seats, s)
	return s
}

func (r *run) record(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *run) note(f Fault) { r.record(func() { r.faults = append(r.faults, f) }) }

// orderAll has all the workers do the same at once, and reports whether all could.
func (r *run) orderAll(do string) bool {
	var orders sync.WaitGroup
	ok := true
	for _, s := range r.seats {
		orders.Go(func() {
			outcome := s.order(do, "")
			r.record(func() { ok = ok && outcome == OK })
		})
	}
	orders.Wait()
	return ok
}

// history closes the workers, and gathers what they and the resource saw.
func (r *run) history() *History {
	r.t.Helper()
	for _, s := range r.seats {
		s.close()
	}
	h := &History{Calls: r.calls, Increments: r.resource.history(), Keys: r.servers.keys(context.Background())}
	r.record(func() { h.Faults = append(h.Faults, r.faults...) })
	for _, p := range r.processes {
		if err := h.readJournal(p.journal, p.worker, p.over); err != nil {
			r.t.Fatal(err)
		}
	}
	return h
}

func (r *run) keepServerLogs() {
	for _, s := range r.servers.everyServer() {
		if log, err := os.ReadFile(filepath.Join(s.Dir, "redis.log")); err == nil {
			_ = os.WriteFile(filepath.Join(r.dir, "redis-"+s.Port()+".log"), log, 0o600)
		}
	}
}

// recover reports whether every worker is granted locks again, a leader has
// served a term, and a job has run.
func (r *run) recover() bool {
	ok := r.orderAll(doRecover)
	for _, name := range []string{candidate.names[0], jobber.names[0]} {
		call, before := Call{Worker: Everyone, Op: OpRecover, Names: []string{name}, Span: Span{From: now()}, Outcome: OK}, r.resource.written(name)
		for r.resource.written(name) == before && now()-call.From < recoveryTime(name) {
			time.Sleep(10 * time.Millisecond)
		}
		call.To = now()
		r.calls = append(r.calls, call)
		ok = ok && call.length() < recoveryTime(name)
	}
	return ok
}

// rest follows each step, so that queues form again.
const rest = time.Second

// Round is a run of the random workload under a schedule of faults.
type Round struct {
	Topology Topology
	Seed     uint64
	Workers  int
	Teams    int           // see cast
	Pace     time.Duration // a client's mean rest between turns
	Calm     time.Duration // before the first fault
	Schedule []Step
}

// Play runs the round.
func (round Round) Play(t testing.TB) *History {
	t.Helper()
	r := newRun(t, deploy(t, round.Topology))
	for i := range round.Workers {
		r.join(spec{Lock: Defaults, Seed: round.Seed, Teams: round.Teams, Pace: round.Pace, Opens: i == 0})
	}
	auditor := r.join(spec{Lock: Defaults, Seed: round.Seed})
	r.seats = r.seats[:round.Workers] // no fault picks it
	auditor.order(doAudit, "")
	r.orderAll(doRecover) // a new server holds grants back
	r.orderAll(doPlay)
	time.Sleep(round.Calm)
	for _, step := range round.Schedule {
		if !r.take(step) {
			break // the checker says who did not recover
		}
		time.Sleep(rest)
	}
	r.orderAll(doFinish)
	auditor.order(doConclude, "")
	auditor.close()
	return r.history()
}
