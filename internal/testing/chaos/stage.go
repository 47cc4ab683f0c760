package chaos

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/dibs/dibs"
)

// Stage runs workers within this process, for a simulation that makes its own faults.
type Stage struct {
	Seed uint64
	Pace time.Duration // a client's mean rest between turns

	mu        sync.Mutex
	history   History
	resource  *Resource
	processes int
}

// Now gives the time as histories have it.
func Now() Instant { return now() }

// Actor is one process of a worker on a Stage.
type Actor struct {
	w     *worker
	stage *Stage
	// These two are under the stage's mutex.
	places map[int]int
	dead   bool
}

// Enter starts a process of the worker, which owns the clients that it opens. A steady one
// must be on a network that no fault of a client strikes.
func (s *Stage) Enter(number int, open func(steady bool) *dibs.Client) *Actor {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.processes++
	if s.resource == nil {
		s.resource = &Resource{values: map[string]int{}, fences: map[string]int64{}}
	}
	a := &Actor{stage: s, places: map[int]int{}}
	a.w = &worker{
		spec:    spec{Worker: number, Process: s.processes, Lock: Defaults, Seed: s.Seed, Teams: 1, Pace: s.Pace},
		journal: &journal{write: a.write}, resource: directly{a}, locks: open(false),
		connect: func(like server) *dibs.Client { return open(like == colleague) },
	}
	a.w.getReady()
	return a
}

// Note records a fault.
func (s *Stage) Note(f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.history.Faults = append(s.history.Faults, f)
}

// History is for when all actors have left.
func (s *Stage) History() *History {
	s.history.Increments = s.resource.history()
	return &s.history
}

func (a *Actor) write(e entry) {
	a.stage.mu.Lock()
	defer a.stage.mu.Unlock()
	if e.Call != nil && e.Call.Job != nil {
		call := *e.Call
		call.Job, e.Call = new(*call.Job), &call
	}
	if !a.dead {
		a.stage.history.take(e, a.w.Worker, a.places)
	}
}

// directly calls the Resource in place of an RPC client.
type directly struct{ *Actor }

func (d directly) Call(_ string, args, reply any) error {
	d.stage.mu.Lock()
	defer d.stage.mu.Unlock()
	inc, _ := args.(Increment)
	switch reply := reply.(type) {
	case *Increment:
		if !d.dead {
			return d.stage.resource.Read(inc, reply)
		}
	case *bool:
		if !d.dead {
			return d.stage.resource.Write(inc, reply)
		}
	}
	return nil
}

// Play starts the clients. At a slow pace their calls would seldom share a round trip, so
// every few seconds a crowd of sprinters starts together.
func (a *Actor) Play() {
	const crowd = 20
	w, ctx := a.w, a.w.turn
	w.obey(order{Do: doPlay})
	w.clients.Go(func() {
		for rng := rand.New(rand.NewPCG(w.Seed, uint64(w.Process))); sleep(ctx, between(rng, 0, 6*time.Second)); {
			var all sync.WaitGroup
			for range crowd {
				p := w.prepare(sprinter.draw(rng))
				all.Go(func() {
					if l, call := w.acquire(ctx, p); call.Outcome == OK {
						w.useLease(ctx, l, call, p)()
					}
				})
			}
			all.Wait()
		}
	})
}

// Audit lists holds and follows the history, until Conclude.
func (a *Actor) Audit() { a.w.obey(order{Do: doAudit}) }

// Glance only lists holds, once a second.
func (a *Actor) Glance() {
	w, ctx := a.w, a.w.turn
	w.clients.Go(func() {
		for sleep(ctx, time.Second) {
			w.list(ctx, dibs.Filter{})
		}
	})
}

// Conclude reads the history once nothing is held.
func (a *Actor) Conclude() { a.w.obey(order{Do: doConclude}) }

// Recover reports whether every primary grants locks in good time.
func (a *Actor) Recover() bool { return a.w.obey(order{Do: doRecover}) == OK }

// Finish stops the clients, and takes each shared name once.
func (a *Actor) Finish() { a.w.obey(order{Do: doFinish}) }

// Die ends the actor's record, as a kill would. It must be cut off from Redis for good.
func (a *Actor) Die() {
	a.stage.mu.Lock()
	defer a.stage.mu.Unlock()
	a.dead = true
	for i := range a.stage.history.Calls {
		if call := &a.stage.history.Calls[i]; call.Worker == a.w.Worker && call.To == 0 {
			call.To = now()
		}
	}
}

// Leave closes the clients, with their leases still held.
func (a *Actor) Leave() { a.w.leave() }
