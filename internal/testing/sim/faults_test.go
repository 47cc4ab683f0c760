package sim_test

import (
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/testing/chaos"
	"github.com/dibs/dibs/internal/testing/sim"
)

// blow is a step on one shard. Its Fault is the one on the primary.
type blow struct {
	*round
	dice
	chaos.Fault
	shard   *sim.Shard
	primary *sim.Server
	began   chaos.Instant
	// troubled is the replica that has a fault at the same time, which may have emptied it.
	troubled      *sim.Server
	emptied       bool
	clientsSteady bool
	// behind says that the primary may have claims that no replica has.
	behind bool
	// justJoined says that a former primary may have become a replica too lately for any client to have seen it.
	justJoined bool
	// stranded says that all workers are cut off from the new primary until the step ends.
	stranded bool
}

// set gives a field a value, and returns what gives it its zero value again.
func set[T any](r *round, field *T, value T) (undo func()) {
	r.Change(func() { *field = value })
	return func() { r.Change(func() { *field = *new(T) }) }
}

// replicaFaults begin on a replica, and return what ends them. None excuses anything.
var replicaFaults = map[string]func(b *blow, s *sim.Server, length time.Duration) (end func()){
	"pause-replica":   func(b *blow, s *sim.Server, _ time.Duration) func() { return set(b.round, &s.Frozen, true) },
	"cut-replica":     func(b *blow, s *sim.Server, _ time.Duration) func() { return set(b.round, &s.Link, sim.Reset) },
	"silence-replica": func(b *blow, s *sim.Server, _ time.Duration) func() { return set(b.round, &s.Link, sim.Silent) },
	"lag-replica": func(b *blow, s *sim.Server, _ time.Duration) func() {
		return set(b.round, &s.Lag, b.between(20*time.Millisecond, 1500*time.Millisecond))
	},
	"kill-replica": func(_ *blow, s *sim.Server, _ time.Duration) func() {
		s.Kill()
		return func() { s.Start(0) }
	},
	"loading-replica": func(b *blow, s *sim.Server, length time.Duration) func() {
		defer set(b.round, &s.LoadTime, length)()
		set(b.round, &s.Link, sim.Reset)()
		return func() {}
	},
}

var primaryFaults = map[string]struct {
	failsOver bool
	strike    func(*blow)
}{
	"flush":             {false, func(b *blow) { b.wipe(b.primary.Flush) }},
	"flush-and-freeze":  {false, flushAndFreeze},
	"restart-empty":     {false, func(b *blow) { b.restart(0) }},
	"restart-old":       {false, restartOld},
	"clock-step":        {false, stepClock},
	"pause-primary":     {true, pausePrimary},
	"crash-failover":    {true, crash},
	"lagging-failover":  {true, laggingCrash},
	"switch":            {true, switchOver},
	"return-as-primary": {true, returnAsPrimary},
	"isolate-primary": {true, func(b *blow) {
		isolate(b, pick(b.dice, sim.Silent, sim.Reset), &b.primary.Host.Out, &b.primary.Host.In)
	}},
	"mute-primary":     {true, func(b *blow) { isolate(b, sim.Silent, &b.primary.Host.Out) }},
	"deafen-primary":   {true, func(b *blow) { isolate(b, sim.Silent, &b.primary.Host.In) }},
	"lose-host":        {true, loseHost},
	"partition-silent": {true, func(b *blow) { partition(b, sim.Silent) }},
	"partition-reset":  {true, func(b *blow) { partition(b, sim.Reset) }},
}

func (b *blow) lose(kind chaos.LossKind) {
	b.Loss = &chaos.Loss{Kind: kind, Span: chaos.Span{From: chaos.Now()}, Since: b.began - 10*time.Millisecond, Covers: b.shard.Has}
}

func (b *blow) wipe(do func()) {
	b.lose(chaos.Wiped)
	do()
	b.Loss.To = chaos.Now()
}

// flushAndFreeze stops the primary for longer than its pause, when only some holders have come back.
func flushAndFreeze(b *blow) {
	b.Outage = true
	b.wipe(b.primary.Flush)
	b.wait(0, 200*time.Millisecond)
	defer set(b.round, &b.primary.Frozen, true)()
	b.wait(3*time.Second, 7*time.Second)
}

// restart brings the primary back before any failover, so its replicas lose the same data.
func (b *blow) restart(loadTime time.Duration) {
	b.Outage = true
	b.wipe(func() {
		b.primary.Kill()
		b.wait(0, 1500*time.Millisecond)
		b.primary.Start(loadTime)
		time.Sleep(loadTime)
	})
}

func restartOld(b *blow) {
	b.primary.Save()
	b.wait(100*time.Millisecond, 3*time.Second)
	b.restart(pick(b.dice, 0, b.between(0, 7*time.Second)))
}

// stepClock sets the clock back, and then right. Only the second step excuses anything.
func stepClock(b *blow) {
	right := set(b.round, &b.primary.Skew, -pick(b.dice, time.Second, 10*time.Second, time.Hour))
	b.wait(time.Second, 4*time.Second)
	b.lose(chaos.Expired)
	right()
	b.Loss.To = chaos.Now()
}

// failOver promotes a replica, and by choice the one that is in trouble. What the former
// primary grants is lost only for as long as a witness can still name it.
func (b *blow) failOver(after time.Duration) {
	b.Outage = true
	b.lose(chaos.Unreplicated)
	b.Loss.InStep, b.Loss.Unseen = b.troubled == nil && !b.behind && !b.justJoined, b.NoInfo
	time.Sleep(after)
	heir := pick(b.dice, append(b.shard.Replicas(), b.troubled, b.troubled)...)
	if heir == nil || heir == b.primary {
		heir = b.shard.Replicas()[0]
	}
	for !b.shard.Promote(heir) {
		time.Sleep(100 * time.Millisecond)
	}
	if b.emptied && heir == b.troubled {
		b.Loss.Kind = chaos.Emptied
	}
	b.Loss.To = chaos.Now() + authority.WitnessLag + authority.FreshWitness
	// Without a witness, a client cannot leave a former primary that still runs.
	b.stranded = b.NoInfo && b.Kind != "crash-failover" && b.Kind != "lagging-failover"
}

// notice is how long it takes to find that a primary has failed.
func (b *blow) notice() time.Duration { return b.between(0, 4*time.Second) }

// linger leaves things as they are, for less or more than a new primary's pause.
func (b *blow) linger() { b.wait(time.Second, 12*time.Second) }

func pausePrimary(b *blow) {
	thaw := set(b.round, &b.primary.Frozen, true)
	b.failOver(b.notice())
	b.wait(0, 4*time.Second)
	thaw()
	b.linger()
}

func crash(b *blow) {
	b.primary.Kill()
	b.failOver(b.notice())
	b.wait(0, 2*time.Second)
	b.primary.Start(0)
}

// returnAsPrimary brings the former primary back empty, and it takes a while to be told of its successor.
func returnAsPrimary(b *blow) {
	b.primary.Kill()
	b.failOver(b.notice())
	b.wait(2*time.Second, 8*time.Second)
	b.primary.StartAsPrimary()
	b.linger()
}

// isolate cuts the primary's host off from the other servers, in one direction or both. Clients still reach it.
func isolate(b *blow, rift sim.Way, directions ...*sim.Way) {
	for _, direction := range directions {
		defer set(b.round, direction, rift)()
	}
	b.behind = b.Topology == sim.Address // whose name server vouches for it until it notices
	b.failOver(b.notice() * 2)
	b.linger()
}

// laggingCrash loses the last writes, which no replica has.
func laggingCrash(b *blow) {
	for _, s := range b.shard.Replicas() {
		defer set(b.round, &s.Host.Line, sim.Silent)()
	}
	b.behind = true
	b.wait(100*time.Millisecond, 2500*time.Millisecond)
	b.primary.Kill()
	for _, s := range b.shard.Replicas() {
		set(b.round, &s.Host.Line, sim.Reset)()
	}
	crash(b)
}

// switchOver leaves the former primary open to writes, with its clients connected. They
// must find the new one by themselves.
func switchOver(b *blow) {
	b.failOver(0)
	if b.linger(); b.clientsSteady && !b.stranded {
		b.recover()
	}
}

func loseHost(b *blow) {
	back := set(b.round, &b.primary.Host.Line, sim.Silent)
	b.primary.Kill()
	b.failOver(b.notice())
	b.linger()
	b.primary.Start(0)
	back()
}

// partition cuts off the primary's host, which may have a sentinel too, with some workers.
func partition(b *blow, rift sim.Way) {
	defer set(b.round, &b.Rift, rift)()
	cutOff := chaos.Fault{Kind: "parted", Span: chaos.Span{From: chaos.Now()}, Outage: true}
	for _, number := range b.Perm(workers)[:1+b.IntN(workers-1)] {
		rejoin := set(b.round, &b.seats[number].host.Apart, true)
		defer func() {
			rejoin()
			cutOff.Worker, cutOff.To = number, chaos.Now()
			b.Note(cutOff)
		}()
	}
	defer set(b.round, &b.primary.Host.Apart, true)()
	b.behind = b.Topology == sim.Address
	b.failOver(b.notice())
	b.linger()
}

// clientFaults strike a worker or its network, and undo that before they return.
var clientFaults = map[string]struct {
	outage bool
	strike func(*round, *seat, dice)
}{
	"kill-client": {true, func(r *round, s *seat, d dice) {
		s.Die()
		s.dead.Store(true)
		set(r, &s.host.Line, sim.Reset)()
		set(r, &s.steady.Line, sim.Reset)()
		r.leaving.Go(s.Leave)
		r.comeBack(s, d)
	}},
	"restart-client": {false, func(r *round, s *seat, d dice) {
		s.Leave()
		r.comeBack(s, d)
	}},
	"cut":      {true, func(r *round, s *seat, d dice) { awhile(d, set(r, &s.host.Line, sim.Reset)) }},
	"swallow":  {true, func(r *round, s *seat, d dice) { awhile(d, set(r, &s.host.Line, sim.Silent)) }},
	"withhold": {true, func(r *round, s *seat, d dice) { awhile(d, set(r, &s.host.In, sim.Silent)) }},
	"deafen":   {false, func(r *round, s *seat, d dice) { awhile(d, set(r, &s.host.Deaf, true)) }},
	"delay": {false, func(r *round, s *seat, d dice) {
		awhile(d, set(r, &s.host.Delay, d.between(2*time.Millisecond, 30*time.Millisecond)))
	}},
	"deliver-late": {true, mishaps(sim.Late, 20)},
	"duplicate":    {false, mishaps(sim.Twice, 1)},
	"drop-replies": {false, mishaps(sim.NoReply, 10)},
}

// awhile may be more or less than a TTL, and than the time for which a waiter may be silent.
func awhile(d dice, undo func()) {
	d.wait(500*time.Millisecond, pick(d, 3500*time.Millisecond, 12*time.Second))
	undo()
}

func mishaps(mishap sim.Mishap, odds int) func(*round, *seat, dice) {
	return func(r *round, s *seat, d dice) {
		set(r, &s.host.Odds, odds)
		set(r, &s.host.OnRefused, func() {
			r.Note(chaos.Fault{Kind: chaos.RefusedCopy, Worker: s.number, Span: chaos.Span{From: chaos.Now(), To: chaos.Now()}})
		})
		end := set(r, &s.host.Mishap, mishap)
		d.wait(time.Second, 4*time.Second)
		if end(); mishap != sim.NoReply {
			time.Sleep(sim.LatestArrival)
		}
	}
}

func (r *round) comeBack(s *seat, d dice) {
	d.wait(0, time.Second)
	r.enter(s).Play()
}

func (r *round) strikeClient(kind string, victim *seat, d dice) {
	d.wait(0, pick(d, 0, 3*time.Second))
	fault, from := clientFaults[kind], chaos.Now()
	fault.strike(r, victim, d)
	r.Note(chaos.Fault{Kind: kind, Worker: victim.number, Span: chaos.Span{From: from, To: chaos.Now()}, Outage: fault.outage})
}
