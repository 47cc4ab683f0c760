package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/script"
)

const (
	// countTime is how long replicas that INFO hides get to show themselves.
	countTime    = 50 * time.Millisecond
	everyReplica = 1000
	mostMarks    = 64
)

// replication is what a client knows of a primary's replicas. Its methods need the primary's mutex,
// unless they say otherwise.
type replication struct {
	// behind says that a WAIT has come up short, so callers no longer sit one out.
	behind      bool
	behindSince time.Time
	// hidden replicas are those that only WAIT shows.
	hidden  int
	counted time.Time
	noWait  bool
	marks   []mark
}

// mark is how far the replication stream had come at one moment.
type mark struct {
	at     time.Time
	offset int64
}

func (p *primary) online() int { return cmp.Or(len(p.node.Facts().Replicas), p.hidden) }

// roster is that of the whole server: it has every replica that any of its partitions knows of.
func (p *primary) roster() (all authority.Roster) {
	all.Proven = true
	for _, part := range p.owned() {
		if part.record != nil {
			all = all.Union(part.roster)
		}
	}
	return all
}

// need gives the number of replicas that must acknowledge a write.
func (p *primary) need() int { return p.policy().Need(p.roster(), p.online()) }

// judgeReplication finds whether the replicas have the trip's writes, and those before them.
func (p *primary) judgeReplication(t *trip, wrote bool, late lateAck) {
	policy, roster, online := p.policy(), p.roster(), p.online()
	// A Cluster's layout may have given the trip's partitions to another server meanwhile, which is just when their rosters matter.
	for _, c := range t.calls {
		roster = roster.Union(c.part.roster)
	}
	need := policy.Need(roster, online)
	t.need = need
	replicated := func(part *partition, acked int) bool {
		roster.Proven = part.roster.Proven // each epoch needs its own proof
		return policy.Replicated(roster, online, acked)
	}
	for _, c := range t.calls {
		c.trust.OnWitness, c.trust.Replicated = policy.UsesWitness(), replicated(c.part, t.acked)
		c.alone = c.trust.Replicated && need == 0
		c.caughtUp = c.alone || replicated(c.part, online) && !p.lagging()
	}
	// A WAIT says nothing about earlier writes unless a script before it wrote.
	caughtUp := false
	for _, part := range p.owned() {
		if part.session == nil || part.server != t.server {
			continue
		}
		if (wrote || need == 0) && replicated(part, t.acked) {
			part.session.Replicated(t.sent)
			caughtUp = true
		} else if !late.at.IsZero() && replicated(part, late.acked) {
			part.session.Replicated(late.at)
		}
	}
	if caughtUp || t.acks > 0 && t.acked < need {
		p.setBehind(!caughtUp, t.acked, need)
	}
}

func (p *primary) setBehind(behind bool, acked, need int) {
	if p.behind == behind {
		return
	}
	p.behind, p.behindSince = behind, time.Now()
	log := p.store.cfg.Logger.With("redis", p.node.Addr(), "acknowledging", acked, "replicas", need)
	switch {
	case !behind:
		log.Info("dibs: the replicas acknowledge again")
	case p.policy().UsesWitness():
		log.Warn("dibs: a replica is behind or gone, so grants rest on a witness, and leases ride out only 2 s of outage")
	default:
		log.Warn("dibs: a replica is behind or gone, so nothing is granted or renewed")
	}
}

// dropped gives when a replica last stopped acknowledging. The roster knows that of one which is silent or
// gone. While all still seem live, only this client's own WAIT has shown it.
func (p *primary) dropped(c *call) time.Time {
	if c.part.roster.Live >= p.need() && p.behind {
		return p.behindSince
	}
	return c.trust.Answered.Add(-script.Span(c.Now - p.roster().Dropped))
}

func (p *primary) lagging() bool {
	online := p.online()
	return p.behind || p.need() > online || p.noWait && online > 0 ||
		slices.ContainsFunc(p.node.Facts().Replicas, func(r link.Replica) bool { return r.Silent })
}

type lateAck struct {
	at    time.Time
	acked int
}

// lateAcks finds the latest moment whose writes all the connected replicas have, by the
// offsets that INFO gives. So a replica that is too slow for any WAIT still counts.
func (p *primary) lateAcks() (late lateAck) {
	facts := p.node.Facts()
	if facts.Replicas == nil {
		return late
	}
	n := len(p.marks)
	if n == 0 || n < mostMarks && facts.At.After(p.marks[n-1].at) {
		p.marks = append(p.marks, mark{facts.At, facts.Offset})
	}
	for len(p.marks) > 0 && allHave(facts.Replicas, p.marks[0].offset) {
		late, p.marks = lateAck{p.marks[0].at, len(facts.Replicas)}, p.marks[1:]
	}
	return late
}

func allHave(replicas []link.Replica, offset int64) bool {
	return !slices.ContainsFunc(replicas, func(r link.Replica) bool { return r.Offset < max(offset, 1) })
}

// canWait takes the mutex itself.
func (p *primary) canWait() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.noWait && !p.node.Facts().Embedded
}

// worthWaitingFor gives the number of replicas that a write waits for. With a witness to fall back
// on, it does not wait for those that are known to be behind. It takes the mutex itself.
func (p *primary) worthWaitingFor() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	need := p.need()
	if need == 0 || p.noWait || p.policy().UsesWitness() && p.lagging() {
		return 0
	}
	return need
}

// countHidden counts by WAIT before the first write to a server that may have replicas which
// INFO does not list. It takes the mutex itself.
func (p *primary) countHidden(conn *link.Conn) error {
	p.mu.Lock()
	due := p.counted.IsZero() && p.node.Facts().MayHide && !p.noWait
	p.mu.Unlock()
	if !due {
		return nil
	}
	wait := link.Command("wait", everyReplica, countTime.Milliseconds())
	if err := conn.Exec(0, wait); err != nil {
		return p.store.link.Classify(err)
	}
	present, err := p.acknowledged(wait)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hidden, p.counted = max(p.hidden, present), time.Now()
	return err
}
