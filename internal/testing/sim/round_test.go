package sim_test

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/chaos"
	"github.com/dibs/dibs/internal/testing/sim"
)

const (
	workers = 3
	pace    = 350 * time.Millisecond
	// calm comes before the first fault. The rules of the queue are judged mostly then.
	calm = 5 * time.Second
	// rest follows each step, so that queues form again and the auditor sees what is left.
	rest = 4 * time.Second
)

// round is the fault suite's workload on one world, under a series of faults.
type round struct {
	*sim.World
	*chaos.Stage
	seats []*seat
	// leaving are the processes that were killed, which have still to stop.
	leaving sync.WaitGroup
}

// seat is a worker: its host, that of its colleague, and its present process.
type seat struct {
	number       int
	host, steady *sim.Host
	dead         *atomic.Bool
	*chaos.Actor
}

func (r *round) newSeat(number int) *seat {
	return r.enter(&seat{number: number, host: r.Host(), steady: r.Host()})
}

func (r *round) enter(s *seat) *seat {
	dead := new(atomic.Bool)
	s.dead = dead
	s.Actor = r.Enter(s.number, func(steady bool) *dibs.Client {
		host := s.host
		if steady {
			host = s.steady
		}
		locks, err := dibs.Open(r.URL(), dibs.Logger(slog.New(slog.DiscardHandler)), dibs.Dialer(func(ctx context.Context, network, addr string) (net.Conn, error) {
			if dead.Load() {
				return nil, net.ErrClosed
			}
			return host.Dial(ctx, network, addr)
		}))
		if err != nil {
			panic(err)
		}
		return locks
	})
	return s
}

// play must run in a bubble, which fails if any goroutine outlives the clients.
func play(cfg sim.Config, steps []step, audited bool) *chaos.History {
	time.Sleep(time.Hour - chaos.Now()) // a bubble's clock starts before that of histories
	r := &round{World: sim.New(cfg), Stage: &chaos.Stage{Seed: cfg.Seed, Pace: pace}}
	defer r.Close()
	for i := range workers {
		r.seats = append(r.seats, r.newSeat(i))
	}
	auditor := r.newSeat(workers)
	if audited {
		auditor.Audit()
	} else {
		auditor.Glance()
	}
	r.recover()
	r.all(func(s *seat) { s.Play() })
	time.Sleep(calm)
	for _, st := range steps {
		if !r.take(st) {
			break // the checker says who did not recover
		}
		time.Sleep(rest)
	}
	r.all(func(s *seat) { s.Finish() })
	if audited {
		auditor.Conclude()
	}
	auditor.Leave()
	r.all(func(s *seat) { s.Leave() })
	r.leaving.Wait()
	time.Sleep(time.Minute) // for go-redis to give up its dials
	return r.History()
}

func (r *round) all(do func(*seat)) {
	var each sync.WaitGroup
	for _, s := range r.seats {
		each.Go(func() { do(s) })
	}
	each.Wait()
}

func (r *round) recover() bool {
	var failed atomic.Bool
	r.all(func(s *seat) {
		if !s.Recover() {
			failed.Store(true)
		}
	})
	return !failed.Load()
}

// step is faults at the same time: on a replica, on its primary and on clients.
type step struct {
	replica string
	primary []string // one after the other
	clients []string // each on another worker
	seed    uint64
}

// dice draws a fault's victims and lengths.
type dice struct{ *rand.Rand }

func (d dice) between(least, most time.Duration) time.Duration {
	return least + time.Duration(d.Int64N(int64(most-least)+1))
}

func (d dice) wait(least, most time.Duration) { time.Sleep(d.between(least, most)) }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// take makes the step's faults and undoes them. It reports whether the workers then made
// progress again, and a fault on a server lasts until that.
func (r *round) take(st step) bool {
	var beside sync.WaitGroup
	d := dice{rand.New(rand.NewPCG(st.seed, 0))}
	b := blow{round: r, dice: d, shard: pick(d, r.Shards...), began: chaos.Now(), clientsSteady: st.clients == nil}
	faults := []*chaos.Fault{{
		Kind: st.replica, Worker: chaos.Everyone, Span: chaos.Span{From: b.began}, Lag: true, SlowWitness: r.Topology == sim.Balancer, Outage: r.NoInfo,
	}}
	if st.replica != "" {
		b.troubled = pick(d, b.shard.Replicas()...)
		b.emptied = st.replica == "kill-replica"
		length := d.between(time.Second, pick(d, 6*time.Second, 15*time.Second))
		end := replicaFaults[st.replica](&b, b.troubled, length)
		beside.Go(func() {
			time.Sleep(length)
			end()
		})
		d.wait(0, length)
	}
	for i, number := range d.Perm(workers)[:len(st.clients)] {
		own := dice{rand.New(rand.NewPCG(d.Uint64(), 0))}
		beside.Go(func() { r.strikeClient(st.clients[i], r.seats[number], own) })
	}
	var stranded chaos.Span
	var wiped, grantsAlone bool
	for i, kind := range st.primary {
		next := b
		if i > 0 {
			b.shard.Demote()
			between := d.between(0, pick(d, time.Second, 6*time.Second))
			time.Sleep(between)
			next.justJoined = between < time.Second
		}
		next.primary, next.Fault = b.shard.Primary(), chaos.Fault{Kind: kind, Worker: chaos.Everyone, Span: chaos.Span{From: chaos.Now()}}
		primaryFaults[kind].strike(&next)
		faults = append(faults, &next.Fault)
		if next.stranded {
			stranded.From, grantsAlone = cmp.Or(stranded.From, next.From), grantsAlone || wiped
		}
		wiped = wiped || next.Loss != nil && next.Loss.Kind == chaos.Wiped
	}
	beside.Wait()
	b.shard.Demote()
	stranded.To = chaos.Now()
	// A former primary that had lost its data may know of no replica. With no witness it grants until it is demoted, which loses all that.
	if grantsAlone {
		b.wipe(func() {})
		b.Loss.Unseen = true
		r.Note(chaos.Fault{Kind: chaos.Demoted, Worker: chaos.Everyone, Span: b.Loss.Span, Loss: b.Loss})
	}
	for _, s := range r.seats {
		if stranded.From != 0 {
			r.Note(chaos.Fault{Kind: chaos.Stranded, Worker: s.number, Span: stranded, Outage: true})
		}
	}
	if st.primary != nil && r.Replicas > 0 {
		time.Sleep(2 * time.Second) // until all observers agree
	}
	recovered := r.recover()
	for _, f := range faults {
		if f.To = chaos.Now(); f.Kind != "" {
			r.Note(*f)
		}
	}
	return recovered
}
