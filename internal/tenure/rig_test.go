package tenure_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
	"github.com/dibs/dibs/internal/tenure"
	"github.com/dibs/dibs/internal/testing/sim"
)

const (
	ttl = 30 * time.Second
	// moment is longer than a few round trips, and shorter than any timer of the product's.
	moment = 3 * time.Millisecond
)

// rig is a simulated server, which answers from the reference model, in virtual time.
type rig struct {
	*testing.T
	*sim.World
	server *sim.Server
	// ada and bob are two processes.
	ada, bob *process
}

// simulate runs the test once the server has sat out its first pause. The bubble fails the
// test if a goroutine is left.
func simulate(t *testing.T, replicas int, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, World: sim.New(sim.Config{Topology: sim.Address, Replicas: replicas})}
		t.Cleanup(r.Close)
		r.server, r.ada, r.bob = r.Shards[0].Primary(), r.process(), r.process()
		for _, p := range []*process{r.ada, r.bob} {
			r.ok(p.hold(want("first")).Release(t.Context(), nil))
		}
		time.Sleep(time.Second)
		r.ada.sent, r.bob.sent = nil, nil
		test(r)
	})
}

// process is an engine, and the store under it, which notes what is sent.
type process struct {
	*tenure.Engine
	lock.Store
	rig   *rig
	host  *sim.Host
	close func() error

	mu   sync.Mutex
	sent []lock.Request
	// alter, if set, comes between the store and each answer.
	alter func(r lock.Request, a lock.Answer, deliver func(lock.Answer))
	ends  []bool // of leases: whether each was lost
}

func (r *rig) process() *process {
	p := &process{rig: r, host: r.Host()}
	source, err := link.FromURL(r.URL(), nil)
	r.ok(err)
	source.RouteAll(p.host.Dial)
	p.Engine = tenure.New(func(listener lock.Listener) lock.Store {
		p.Store = store.New(source, store.Config{
			Namespace: "dibs", KeyPrefix: script.DefaultPrefix("dibs"), Replicas: authority.AllReplicas,
			Logger: slog.New(slog.DiscardHandler), Listener: listener,
		})
		return tap{p.Store, p}
	}, func(err error) error { return err })
	p.close = sync.OnceValue(p.Engine.Close)
	r.Cleanup(func() { _ = p.close() })
	return p
}

type tap struct {
	lock.Store
	p *process
}

func (t tap) SendHere(calls ...*lock.Call) { t.Send(calls...) }

func (t tap) Send(calls ...*lock.Call) {
	t.p.mu.Lock()
	for _, c := range calls {
		t.p.sent = append(t.p.sent, c.Request)
		if alter, deliver := t.p.alter, c.Done; alter != nil {
			c.Done = func(a lock.Answer) { alter(c.Request, a, deliver) }
		}
	}
	t.p.mu.Unlock()
	t.Store.Send(calls...)
}

// alterFirst has change deal with the answers to the first n requests of a verb.
func (p *process) alterFirst(n int, verb lock.Verb, change func(a lock.Answer, deliver func(lock.Answer))) {
	turns := make(chan struct{}, n)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.alter = func(r lock.Request, a lock.Answer, deliver func(lock.Answer)) {
		if r.Verb == verb {
			select {
			case turns <- struct{}{}:
				change(a, deliver)
				return
			default:
			}
		}
		deliver(a)
	}
}

func delayed(d time.Duration) func(lock.Answer, func(lock.Answer)) {
	return func(a lock.Answer, deliver func(lock.Answer)) { time.AfterFunc(d, func() { deliver(a) }) }
}

func (p *process) requests(verb lock.Verb) []lock.Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.sent), func(r lock.Request) bool { return r.Verb != verb })
}

func (p *process) LeaseEnded(_ *tenure.Lease, lost bool, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ends = append(p.ends, lost)
}

func (p *process) setLine(way sim.Way) { p.rig.Change(func() { p.host.Line = way }) }
func (p *process) deafen()             { p.rig.Change(func() { p.host.Deaf = true }) }

// want is a try for a lease, until changed.
func want(names ...string) *tenure.Want {
	return &tenure.Want{Names: names, Ask: lock.Ask{Kind: lock.Lease, Owner: "owner", TTL: ttl}}
}

func with(w *tenure.Want, change func(*tenure.Want)) *tenure.Want {
	change(w)
	return w
}

func waiting(w *tenure.Want) *tenure.Want {
	w.Wait = lock.Forever
	return w
}

// attempt is a call of Acquire. Its other fields are set once done is closed.
type attempt struct {
	done  chan struct{}
	lease *tenure.Lease
	holds []lock.Hold
	err   error
	at    time.Time
}

// start returns when the call has had time to reach the server.
func (p *process) start(ctx context.Context, w *tenure.Want) *attempt {
	a := &attempt{done: make(chan struct{})}
	w.Terms.Parent, w.Terms.Observer = context.Background(), p
	go func() {
		defer close(a.done)
		a.holds, a.lease, a.err = p.Acquire(ctx, w)
		a.at = time.Now()
	}()
	time.Sleep(moment)
	return a
}

func (p *process) ask(w *tenure.Want) *attempt { return p.start(context.Background(), w) }

func (p *process) hold(w *tenure.Want) *tenure.Lease {
	p.rig.Helper()
	return p.rig.granted(p.ask(w))
}

func (r *rig) outcome(a *attempt) error {
	r.Helper()
	select {
	case <-a.done:
	case <-time.After(10 * time.Minute):
		r.Fatal("the call has not returned")
	}
	return a.err
}

func (r *rig) granted(a *attempt) *tenure.Lease {
	r.Helper()
	r.ok(r.outcome(a))
	return a.lease
}

func (r *rig) stillWaits(a *attempt) {
	r.Helper()
	select {
	case <-a.done:
		r.Fatalf("the call has returned, with the error %v", a.err)
	default:
	}
}

// run sends a request as a third party.
func (r *rig) run(request lock.Request) lock.Answer {
	answers, _ := lock.Run(r.Context(), r.process().Store, request)
	return answers[0]
}

func (r *rig) view(name string) lock.View {
	r.Helper()
	seen, ok := r.run(lock.Request{Verb: lock.Get, Names: []string{name}}).(lock.Seen)
	r.that(ok, "the lock cannot be read")
	return seen.Locks[0]
}

// end waits until the lease ends, and gives how long that took.
func (r *rig) end(l *tenure.Lease) time.Duration {
	r.Helper()
	began := time.Now()
	select {
	case <-l.Context().Done():
	case <-time.After(10 * time.Minute):
		r.Fatal("the lease has not ended")
	}
	return time.Since(began)
}

func (r *rig) ok(err error) {
	r.Helper()
	r.that(err == nil, "%v", err)
}

func (r *rig) is(err, target error) {
	r.Helper()
	r.that(errors.Is(err, target), "got the error %v, want %v", err, target)
}

func (r *rig) that(holds bool, format string, args ...any) {
	r.Helper()
	if !holds {
		r.Fatalf(format, args...)
	}
}

func (r *rig) between(what string, d, least, most time.Duration) {
	r.Helper()
	r.that(least <= d && d <= most, "%s: %v, want %v to %v", what, d, least, most)
}

func as[E error](r *rig, err error) E {
	r.Helper()
	typed, ok := errors.AsType[E](err)
	r.that(ok, "got the error %v, want a %T", err, typed)
	return typed
}
