package chaos

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// blow is one fault on a shard, while it is being made.
type blow struct {
	*run
	shard
	*Fault
	rng *rand.Rand
}

// serverFaults strike a primary, and leave all the servers running.
var serverFaults = map[string]struct {
	on     []Topology
	strike func(blow)
}{
	"flush-scripts":     {anywhere, flushScripts},
	"flush":             {anywhere, flush},
	"restart-empty":     {anywhere, restartEmpty},
	"flush-and-restart": {anywhere, flushAndRestart},
	"restart-old":       {anywhere, restartOld},
	"slow-load":         {anywhere, slowLoad},
	"pause-primary":     {anywhere, pausePrimary},
	"clock-step":        {[]Topology{Single, Cache, Address}, stepClock}, // sentinels would stop work for 30 s
	"crash-failover":    {replicated, crashFailover},
	"lagging-failover":  {replicated, laggingFailover},
	"manual-failover":   {[]Topology{Sentinel, Cluster, Balancer}, manualFailover},
	"return-as-primary": {[]Topology{Sentinel, Balancer}, returnAsPrimary},
	"address-switch":    {[]Topology{Address}, switchAddress},
	"partition-silent":  {replicated, func(b blow) { partition(b, testbed.Silent) }},
	"partition-reset":   {replicated, func(b blow) { partition(b, testbed.Reset) }},
	"isolate-primary":   {replicated, func(b blow) { isolate(b, pick(b.rng, []testbed.Rift{testbed.Silent, testbed.Reset})) }},
	"mute-primary":      {replicated, func(b blow) { isolate(b, testbed.Mute) }},
	"deafen-primary":    {replicated, func(b blow) { isolate(b, testbed.Deaf) }},
	"lose-host":         {replicated, loseHost},
	"reshard":           {[]Topology{Cluster}, reshard},
}

func flushScripts(b blow) {
	for range 5 {
		b.primary.Do("script", "flush")
		time.Sleep(between(b.rng, 0, 200*time.Millisecond))
	}
}

// wipe records that the primary loses data in do, whatever its replicas had.
func (b blow) wipe(do func()) {
	b.Loss = &Loss{Kind: Wiped, Span: Span{From: now()}, Covers: b.has}
	do()
	b.Loss.To = now()
}

func flush(b blow) { b.wipe(func() { b.primary.Do("flushall") }) }

func restartEmpty(b blow) {
	b.primary.DropSnapshot()
	b.restart()
}

// flushAndRestart loses the data a second time, while holds are coming back or soon after.
func flushAndRestart(b blow) {
	flush(b)
	b.note(Fault{Kind: firstBlow, Worker: Everyone, Span: b.Loss.Span, Loss: b.Loss})
	time.Sleep(between(b.rng, 0, 4*time.Second))
	restartEmpty(b)
}

func restartOld(b blow) {
	b.primary.Do("save")
	time.Sleep(between(b.rng, 100*time.Millisecond, 1500*time.Millisecond))
	b.restart()
}

func slowLoad(b blow) {
	b.primary.SaveSlow(between(b.rng, 2*time.Second, 7*time.Second))
	b.restart()
}

// restart brings a primary back before any failover, so its replicas lose the same data.
func (b blow) restart() {
	b.Outage = true
	b.wipe(func() {
		b.primary.Kill()
		if len(b.replicas) == 0 {
			time.Sleep(between(b.rng, 0, 1500*time.Millisecond))
		}
		b.primary.RestartUnder(nil)
	})
}

// stepClock sets the primary's clock back, and then forward to the right time.
// Only the second step excuses anything.
func stepClock(b blow) {
	b.primary.Host.Clock.Set(-pick(b.rng, []time.Duration{time.Second, 10 * time.Second, time.Hour}))
	time.Sleep(time.Second + awhile(b.rng))
	b.Loss = &Loss{Kind: Expired, Span: Span{From: now()}, Covers: b.has}
	b.primary.Host.Clock.Set(0)
	testbed.Eventually(b.t, "the server has the right time", func() bool {
		return time.Since(b.primary.Admin.Time(b.t.Context()).Val()) < 500*time.Millisecond
	})
	b.Loss.To = now()
}

// reshard moves the slots of three locks in use. Calls wait while a slot moves,
// so only a move that takes long counts as an outage.
func reshard(b blow) {
	for _, name := range []string{b.name, pick(b.rng, mixer(0).names), pick(b.rng, raider.names)} {
		b.servers.settle()
		from, began := b.servers.shardOf(name).primary, now()
		others := slices.DeleteFunc(b.servers.primaries(), func(s *testbed.Server) bool { return s == from })
		b.servers.cluster.MoveSlot(slotOf(name), pick(b.rng, others), nil)
		b.Moves = append(b.Moves, Move{slotOf(name), Span{began, now()}})
		b.Outage = b.Outage || now()-began > 500*time.Millisecond
	}
}
