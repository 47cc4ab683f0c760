package store

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/link"
)

const (
	// An idle client calls every idlePing. That sweeps the index, and keeps its knowledge of
	// the server and the server's knowledge of its fences up to date.
	idlePing = time.Second
	// While all is well, the witness is asked and hidden replicas are counted every calmCheck.
	calmCheck = 5 * time.Second
	// While a replica is behind, it is given auditWait to acknowledge, every auditEvery.
	auditEvery = time.Second
	auditWait  = 150 * time.Millisecond
	tidyEvery  = time.Minute
)

// chores is what a client does for a primary, off its callers' paths.
type chores struct {
	born                          time.Time
	ping, witness, audit, tidying chore
	slots                         string // the checksum of those that tidying last began with

	published time.Time // under the primary's mutex
	refusal   refusal   // of the witness, under witnessing
}

// chore runs in the background, one at a time, so that one that is stuck holds up no other.
type chore struct {
	busy  atomic.Bool
	began time.Time
}

func (c *chore) every(l *link.Link, period time.Duration, work func()) {
	if time.Since(c.began) >= period && !c.busy.Swap(true) {
		c.began = time.Now()
		l.Go(func() {
			defer c.busy.Store(false)
			work()
		})
	}
}

// Tick implements [link.Sender]. A chore that fails is tried again at its next turn.
func (p *primary) Tick() {
	p.mu.Lock()
	if p.record == nil {
		p.mu.Unlock()
		return
	}
	policy, lagging, quiet, backlog := p.policy(), p.lagging(), time.Since(p.heard), p.sweeps.backlog
	resting := policy.UsesWitness() && (lagging || !policy.Replicated(p.roster, p.online(), everyReplica))
	mayHide := p.node.Facts().MayHide || p.hidden > 0
	p.mu.Unlock()

	l, c, age := p.store.link, &p.chores, time.Since(p.chores.born)
	if quiet > idlePing || backlog {
		c.ping.every(l, 0, func() {
			if _, err := p.ping(&trip{}); err == nil {
				p.publishRoster()
			}
		})
	}
	switch trouble := p.node.NoWitness(); {
	case trouble != "" && p.node.Facts().HasInfo && policy.Replicas == authority.AllReplicas:
		p.store.warnOnce("no witness can be asked, so where there are replicas, grants need one to acknowledge", "because", trouble)
	case trouble != "" || p.node.Facts().Embedded:
	case resting:
		c.witness.every(l, 0, func() { _ = p.witness(choreWitness) })
	case age > calmCheck:
		c.witness.every(l, time.Second, func() { _ = p.witness(calmCheck) })
	}
	if lagging {
		c.audit.every(l, auditEvery, func() { _, _ = p.audit(auditWait) })
	} else if mayHide && age > calmCheck {
		c.audit.every(l, calmCheck, func() { _, _ = p.audit(auditWait) })
	}
	// A hold that came with its slot gets into the history only if it is indexed before it expires.
	if slots := p.node.Shard().Checksum; slots != c.slots && !c.tidying.busy.Load() {
		c.slots, c.tidying.began = slots, time.Time{}
	}
	if age > time.Second {
		c.tidying.every(l, tidyEvery, p.tidy)
	}
}

// audit writes, and sees how many replicas acknowledge that within the time.
func (p *primary) audit(within time.Duration) (*trip, error) {
	p.mu.Lock()
	t := &trip{news: news{Epoch: p.record.Epoch}, waitTime: within, freshen: true}
	if !p.noWait && !p.node.Facts().Embedded {
		if t.acks = p.online(); p.node.Facts().Replicas == nil {
			t.acks = everyReplica
		}
	}
	p.mu.Unlock()
	if _, err := p.ping(t); err != nil {
		return t, err
	}
	if t.acks == everyReplica {
		p.mu.Lock()
		p.hidden, p.counted = t.acked, time.Now()
		p.mu.Unlock()
	}
	p.publishRoster()
	return t, nil
}

// tidy drops old history, and has the index take in what it lacks.
func (p *primary) tidy() {
	ctx := context.Background()
	if _, err := p.store.link.Primaries(true); err != nil || p.rehome(ctx) != nil {
		return
	}
	_, _ = p.ask(ctx, "retain", fields{})
	if !p.store.SharesKeys() {
		_ = p.survey(ctx, false)
	}
}

const (
	sweepEvery = 50 * time.Millisecond
	// leastSweep entries are cleared at least. A call of the client's own clears idleSweep.
	leastSweep = 32
	idleSweep  = 256
)

// sweeps has the calls of a client clear more entries of the index than they add.
type sweeps struct {
	added   int
	last    time.Time
	backlog bool
}

func (s *sweeps) next(ops []*op) int {
	for _, o := range ops {
		if o.effect == grant {
			s.added += o.locks()
		}
	}
	if len(ops) > 0 && s.added < 2*leastSweep && !s.backlog && time.Since(s.last) < sweepEvery {
		return 0
	}
	// A hold on a cache has up to three entries: its own, and those of side keys.
	most := leastSweep + 4*s.added
	if s.added, s.last = 0, time.Now(); len(ops) == 0 {
		return idleSweep
	}
	return most
}
