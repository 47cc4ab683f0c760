package chaos

import (
	"context"
	"time"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// deposes records that a replica may take the primary's place. The Loss lasts
// until the step ends, because the old primary may serve until it is demoted.
func (b blow) deposes() {
	b.servers.giveUpAfter(time.Second)
	b.Outage, b.Loss = true, &Loss{Kind: Unreplicated, Span: Span{From: now()}, InStep: true, Covers: b.has}
}

// linger leaves things as they are for less or more than a new primary's pause.
func (b blow) linger() { time.Sleep(between(b.rng, time.Second, 7*time.Second)) }

// pausePrimary may last long enough for a failover. The primary then wakes deposed.
func pausePrimary(b blow) {
	b.Outage = true
	if len(b.replicas) > 0 {
		b.deposes()
	}
	b.primary.Freeze()
	pause := between(b.rng, 300*time.Millisecond, 4500*time.Millisecond)
	time.Sleep(pause)
	if b.servers.address != nil && pause > 2*time.Second {
		b.servers.failOver(b.shard)
	}
	b.primary.Thaw()
	if len(b.replicas) > 0 && pause > 2*time.Second {
		b.linger()
	}
}

func crashFailover(b blow) {
	b.deposes()
	b.primary.Kill()
	b.primary.RestartUnder(b.servers.failOver(b.shard))
}

// returnAsPrimary brings the former primary back empty, and it takes a while to be told of its successor.
func returnAsPrimary(b blow) {
	b.deposes()
	b.primary.Kill()
	b.servers.failOver(b.shard)
	b.linger()
	b.primary.DropSnapshot()
	b.primary.RestartUnder(nil)
	b.linger()
}

// laggingFailover crashes a primary whose last writes no replica has.
func laggingFailover(b blow) {
	lag := between(b.rng, 100*time.Millisecond, 2500*time.Millisecond)
	b.loseWrites(func() { time.Sleep(lag) })
}

// loseWrites fails over without what is written during unreplicated, in which
// the replicas stay online.
func (b blow) loseWrites(unreplicated func()) {
	b.deposes()
	b.Loss.InStep = false
	for _, s := range b.replicas {
		s.Host.Link(b.primary).Stall()
	}
	unreplicated()
	b.primary.Kill()
	for _, s := range b.replicas {
		s.Host.Link(b.primary).Cut()
		s.Host.Link(b.primary).Heal()
	}
	b.primary.RestartUnder(b.servers.failOver(b.shard))
}

// manualFailover asks until it has happened. Another sentinel may demote the
// replica again, and Cluster primaries that have just voted will not do so twice.
func manualFailover(b blow) {
	b.deposes()
	ctx, sentinels := context.Background(), b.servers.sentinel
	failover, asked := pick(b.rng, [][]any{{"cluster", "failover"}, {"cluster", "failover", "force"}}), -time.Hour
	testbed.Eventually(b.t, "the failover is done", func() bool {
		if sentinels != nil {
			if sentinels.Agreed() == b.primary {
				sentinels.Sentinels[0].Admin.Do(ctx, "sentinel", "failover", testbed.MasterName)
			}
			elected := sentinels.Elected()
			return elected != nil && elected != b.primary
		}
		if now()-asked > 6*time.Second { // a node tries for 5 s
			asked = now()
			b.replicas[0].Admin.Do(ctx, failover...)
		}
		return isPrimary(b.replicas[0])
	})
	b.linger()
}

// switchAddress leaves the old primary open to writes, with its clients connected.
func switchAddress(b blow) {
	b.deposes()
	b.servers.failOver(b.shard)
	b.linger()
}

// partition cuts off the primary's host, which under Sentinel has a sentinel too,
// together with some of the workers.
func partition(b blow, rift testbed.Rift) {
	b.deposes()
	apart, began := []*testbed.Host{b.primary.Host}, now()
	workers := b.rng.Perm(len(b.seats))[:1+b.rng.IntN(len(b.seats)-1)]
	for _, worker := range workers {
		apart = append(apart, b.seats[worker].host)
	}
	b.servers.net.Partition(rift, apart...)
	if b.servers.address != nil {
		b.Loss.InStep = false
		time.Sleep(awhile(b.rng)) // until the provider notices
	}
	b.servers.failOver(b.shard)
	b.linger()
	b.servers.net.Heal()
	for _, worker := range workers {
		b.note(Fault{Kind: parted, Worker: worker, Span: Span{began, now()}, Outage: true})
	}
}

// isolate cuts the primary's host off from all other servers, while every client still reaches it.
func isolate(b blow, rift testbed.Rift) {
	b.deposes()
	b.Loss.InStep = b.servers.address == nil
	b.servers.net.Isolate(rift, b.primary.Host)
	if b.servers.address != nil {
		time.Sleep(awhile(b.rng))
	}
	b.servers.failOver(b.shard)
	b.linger()
	b.servers.net.Heal()
}

func loseHost(b blow) {
	b.deposes()
	b.primary.Host.Lose()
	promoted := b.servers.failOver(b.shard)
	b.linger()
	b.primary.Host.Return()
	b.primary.RestartUnder(promoted)
	for _, s := range b.servers.everyServer() {
		if s.Host == b.primary.Host && s != b.primary {
			s.Restart()
		}
	}
}
