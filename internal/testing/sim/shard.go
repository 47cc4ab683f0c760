package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/script"
)

// Shard is a primary and its replicas.
type Shard struct {
	Servers []*Server

	world       *World
	first, last int // slots
	// primary is the one last appointed. Others may still take themselves for it.
	primary    *Server
	promotions int
}

func (w *World) newShard(n, of int) *Shard {
	sh := &Shard{world: w, first: n * link.Slots / of, last: (n+1)*link.Slots/of - 1}
	for i := range 1 + w.Replicas {
		s := &Server{Host: w.serverHost(), ip: fmt.Sprint("192.0.2.", 10*n+i+1), world: w, shard: sh, name: fmt.Sprintf("server%d%d.invalid", n, i)}
		sh.Servers, w.listeners[s.name+":6379"] = append(sh.Servers, s), s
		sh.primary = sh.Servers[0]
		s.start(0)
	}
	return sh
}

var partitions = script.Partitioned("dibs")

// Has reports whether the lock with this name is the shard's.
func (sh *Shard) Has(name string) bool {
	slot := partitions.Of(name).Slot
	return sh.first <= slot && slot <= sh.last
}

// Primary gives the server that was last appointed.
func (sh *Shard) Primary() *Server {
	sh.world.mu.Lock()
	defer sh.world.mu.Unlock()
	return sh.primary
}

// Replicas gives the others.
func (sh *Shard) Replicas() []*Server {
	primary := sh.Primary()
	return slices.DeleteFunc(slices.Clone(sh.Servers), func(s *Server) bool { return s == primary })
}

// Promote makes a replica the primary with the data that it has, unless it is down, frozen
// or loading. The other replicas follow it, but the former primary goes on as it was. Each
// observer that can reach it hears of it within [authority.WitnessLag].
func (sh *Shard) Promote(s *Server) (done bool) {
	w := sh.world
	w.Change(func() {
		done = s.id != "" && !s.Frozen && !s.loading()
		if !done {
			return
		}
		sh.primary, s.hasScript = s, false
		sh.promotions++
		s.replication = replication{offset: s.offset, promotedAt: s.offset + 1, hadReplicas: true}
		for _, r := range sh.Servers {
			if r.primary != nil {
				r.follow(s)
			}
		}
		for _, o := range w.observers {
			o.hears = time.Now().Add(w.between(0, w.witnessLag()-tendEvery))
		}
	})
	return done
}

// witnessLag is shorter behind a balancer, where the hellos of sentinels announce a promotion.
func (w *World) witnessLag() time.Duration {
	if w.Topology == Balancer {
		return 1500 * time.Millisecond
	}
	return authority.WitnessLag
}

// Demote has every former primary follow the present one.
func (sh *Shard) Demote() {
	sh.world.Change(func() {
		for _, s := range sh.Servers {
			if s != sh.primary && s.primary == nil {
				s.follow(sh.primary)
			}
		}
	})
}

func (s *Server) follow(primary *Server) { s.primary, s.source, s.pending = primary, "", nil }
