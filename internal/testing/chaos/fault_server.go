package chaos

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/testing/testbed"
)

var (
	anywhere   = []Topology{Single, Sentinel, Cluster}
	replicated = []Topology{Sentinel, Cluster}
)

// serverFaults strike one shard, and leave all its servers running. Only the two
// restarts lose data: a failover excuses nothing.
var serverFaults = map[string]struct {
	on     []Topology
	strike func(*run, shard, *Fault, *rand.Rand)
}{
	"flush-scripts":    {anywhere, flushScripts},
	"pause-primary":    {anywhere, pausePrimary},
	"restart-empty":    {anywhere, restartEmpty},
	"restart-old":      {anywhere, restartOld},
	"crash-failover":   {replicated, crashFailover},
	"lagging-failover": {replicated, laggingFailover},
	"manual-failover":  {replicated, manualFailover},
	"pause-replica":    {replicated, pauseReplica},
	"kill-replica":     {replicated, killReplica},
	"reshard":          {[]Topology{Cluster}, reshard},
}

func flushScripts(r *run, _ shard, _ *Fault, rng *rand.Rand) {
	for range 5 {
		for _, s := range r.servers.data {
			s.Do("script", "flush")
		}
		time.Sleep(between(rng, 0, 200*time.Millisecond))
	}
}

// pausePrimary may last long enough for a failover. The primary then wakes deposed.
func pausePrimary(r *run, sh shard, f *Fault, rng *rand.Rand) {
	f.Outage = true
	sh.primary.Freeze()
	time.Sleep(between(rng, 300*time.Millisecond, 4500*time.Millisecond))
	sh.primary.Thaw()
	r.leaveDeposed(sh.primary)
}

// leaveDeposed leaves a former primary open to writes, as the sentinels do, for
// longer than clients hold back after its replicas have gone.
func (r *run) leaveDeposed(old *testbed.Server) {
	if d := r.servers.sentinel; d != nil && d.Primary() != old {
		time.Sleep(4 * time.Second)
	}
}

func restartEmpty(r *run, sh shard, f *Fault, rng *rand.Rand) {
	sh.primary.DropSnapshot()
	r.restart(sh, f, rng)
}

func restartOld(r *run, sh shard, f *Fault, rng *rand.Rand) {
	sh.primary.Do("save")
	time.Sleep(between(rng, 100*time.Millisecond, 1500*time.Millisecond))
	r.restart(sh, f, rng)
}

// restart brings a primary back before any failover, so its replicas lose the same data.
func (r *run) restart(sh shard, f *Fault, rng *rand.Rand) {
	var down time.Duration
	if len(sh.replicas) == 0 {
		down = between(rng, 0, 1500*time.Millisecond)
	}
	// Uptime counts whole seconds, so a start late in one makes for the shortest pause.
	late := between(rng, 800*time.Millisecond, 950*time.Millisecond)
	time.Sleep(time.Until(time.Now().Add(down + time.Second - late).Truncate(time.Second).Add(late - down)))
	f.Outage, f.Loss = true, &Loss{Covers: r.servers.namesOn(sh.primary)}
	f.Loss.From = now()
	r.kill(sh.primary)
	time.Sleep(down)
	r.revive(sh.primary, nil)
	f.Loss.To = now()
}

// kill also has the proxies refuse connections, as the server's own port does.
func (r *run) kill(server *testbed.Server) {
	server.Kill()
	for _, s := range r.seats {
		s.network.To(server).Cut()
	}
}

// revive starts a server that was killed. A Cluster node knows its primary itself.
func (r *run) revive(server, primary *testbed.Server) {
	for _, s := range r.seats {
		s.network.To(server).Heal()
	}
	if r.servers.cluster != nil {
		primary = nil
	}
	server.RestartUnder(primary)
}

func crashFailover(r *run, sh shard, f *Fault, _ *rand.Rand) {
	f.Outage = true
	r.kill(sh.primary)
	r.revive(sh.primary, r.servers.awaitPromotion(sh))
}

// laggingFailover crashes a primary whose last writes no replica has.
func laggingFailover(r *run, sh shard, f *Fault, rng *rand.Rand) {
	lag := between(rng, 100*time.Millisecond, 700*time.Millisecond)
	r.loseWrites(sh, f, func() { time.Sleep(lag) })
}

// ballast ends the key whose value fills the sockets between a primary and its replicas.
const ballast = ":ballast"

// loseWrites fails over without what is written during unreplicated. The
// replicas stay online, and the writes queue up behind a value that their
// sockets cannot take.
func (r *run) loseWrites(sh shard, f *Fault, unreplicated func()) {
	f.Outage = true
	for _, s := range sh.replicas {
		s.Freeze()
	}
	sh.primary.Do("set", "{"+lockPrefix+sh.name+"}"+ballast, strings.Repeat("x", 24<<20), "px", 1000)
	unreplicated()
	r.kill(sh.primary)
	for _, s := range sh.replicas {
		s.Thaw()
	}
	r.revive(sh.primary, r.servers.awaitPromotion(sh))
}

// manualFailover asks until it has happened. Another sentinel may demote the
// replica again, and Cluster primaries that have just voted will not do so twice.
func manualFailover(r *run, sh shard, f *Fault, rng *rand.Rand) {
	f.Outage = true
	ctx, sentinels := context.Background(), r.servers.sentinel
	failover, asked := pick(rng, [][]any{{"cluster", "failover"}, {"cluster", "failover", "force"}}), -time.Hour
	testbed.Eventually(r.t, "the failover is done", func() bool {
		if sentinels != nil {
			primary := sentinels.Agreed()
			if primary == sh.primary {
				sentinels.Sentinels[0].Admin.Do(ctx, "sentinel", "failover", testbed.MasterName)
			}
			return primary != nil && primary != sh.primary
		}
		if now()-asked > 6*time.Second { // a node tries for 5 s
			asked = now()
			sh.replicas[0].Admin.Do(ctx, failover...)
		}
		return isPrimary(sh.replicas[0])
	})
	r.leaveDeposed(sh.primary)
}

func pauseReplica(_ *run, sh shard, f *Fault, rng *rand.Rand) {
	f.Outage = true
	replica := pick(rng, sh.replicas)
	replica.Freeze()
	time.Sleep(awhile(rng))
	replica.Thaw()
}

func killReplica(r *run, sh shard, f *Fault, rng *rand.Rand) {
	f.Outage = true
	replica := pick(rng, sh.replicas)
	r.kill(replica)
	time.Sleep(between(rng, 0, 4500*time.Millisecond))
	r.revive(replica, sh.primary)
}

// reshard moves the slots of three locks in use. Calls wait while a slot moves,
// so only a move that takes long counts as an outage.
func reshard(r *run, sh shard, f *Fault, rng *rand.Rand) {
	for _, name := range []string{sh.name, pick(rng, mixer(0).names), pick(rng, raider.names)} {
		from, began := r.servers.shardOf(name).primary, now()
		others := slices.DeleteFunc(r.servers.primaries(), func(s *testbed.Server) bool { return s == from })
		r.servers.cluster.MoveSlot(slotOf(name), pick(rng, others), nil)
		f.Outage = f.Outage || now()-began > 500*time.Millisecond
		r.servers.settle()
	}
}
