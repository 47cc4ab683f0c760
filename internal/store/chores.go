package store

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
)

const (
	// An idle client calls every idlePing. That sweeps the index, and keeps its knowledge of
	// the server and the server's knowledge of its fences up to date. Of several partitions, each
	// is called every idleVisit at least.
	idlePing  = time.Second
	idleVisit = 4 * time.Second
	// A pause counts only time in which the server answers, so it is called often enough to show that.
	pausedVisit = 600 * time.Millisecond
	// While all is well, the witness is asked and hidden replicas are counted every routineCheck.
	routineCheck = 5 * time.Second
	// While a replica is behind, it is given auditWait to acknowledge, every auditEvery.
	auditEvery = time.Second
	auditWait  = 150 * time.Millisecond
)

// chores is what a client does for a primary, off its callers' paths.
type chores struct {
	born                 time.Time
	ping, witness, audit chore

	// These four are under the primary's mutex. strongFailed is when a strong witness last failed, with
	// strongFailure, and strongFailing when that run of failures began.
	published, strongFailed, strongFailing time.Time
	strongFailure                          error
	refusal                                refusal // of the witness, under witnessing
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
	if p.lastAnswered.IsZero() || len(p.owned()) == 0 {
		p.mu.Unlock()
		p.meetSuccessor()
		return
	}
	policy, lagging, idle := p.policy(), p.lagging(), p.idleTrip()
	mayHide := p.node.Facts().MayHide || p.hidden > 0
	p.mu.Unlock()

	l, c, age := p.store.link, &p.chores, time.Since(p.chores.born)
	if len(idle.calls) > 0 {
		c.ping.every(l, 0, func() {
			if p.ping(idle) == nil {
				p.publishRoster()
			}
		})
	}
	trouble := p.node.NoWitness()
	switch {
	case trouble != "" && p.node.Facts().HasInfo && policy.Replicas == authority.AllReplicas:
		p.store.WarnOnce("no witness can be asked, so where there are replicas, grants need one to acknowledge", "because", trouble)
	case trouble != "" || p.node.Facts().Embedded:
	case p.isOnWitness():
		c.witness.every(l, 0, func() { _ = p.witness(choreWitness, nil) })
	case age > routineCheck:
		c.witness.every(l, time.Second, func() { _ = p.witness(routineCheck, nil) })
	}
	if lagging {
		c.audit.every(l, auditEvery, func() { _, _ = p.audit(auditWait) })
	} else if mayHide && age > routineCheck {
		c.audit.every(l, routineCheck, func() { _, _ = p.audit(auditWait) })
	}
}

// meetSuccessor makes the first round trip to a primary that has taken over a partition which the client has used.
// A client that is idle would otherwise never find the new epoch, and so never send its latest endings again.
func (p *primary) meetSuccessor() {
	t := &trip{}
	for _, part := range p.owned() {
		if p.store.joined[part.Number].Load() {
			t.visit(part, script.News{})
		}
	}
	if len(t.calls) > 0 {
		p.chores.ping.every(p.store.link, 0, func() { _ = p.ping(t) })
	}
}

// isOnWitness reports whether writes rest on a witness just now.
func (p *primary) isOnWitness() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	policy := p.policy()
	return policy.UsesWitness() && (p.lagging() || !policy.Replicated(p.roster(), p.online(), everyReplica))
}

// idleTrip goes to the partitions that are due for a call. It needs p.mu.
func (p *primary) idleTrip() *trip {
	t, owned := &trip{}, p.owned()
	longestUntried := slices.MinFunc(owned, func(a, b *partition) int { return a.tried.Compare(b.tried) })
	for _, part := range owned {
		due := part.sweeps.backlog || part.outdated || time.Since(part.tried) > idleVisit || part.paused && time.Since(part.tried) > pausedVisit
		if due || part == longestUntried && time.Since(p.lastAnswered) > idlePing {
			t.visit(part, script.News{})
		}
	}
	return t
}

// audit writes, and sees how many replicas acknowledge that within the time.
func (p *primary) audit(within time.Duration) (acked int, err error) {
	t := p.toAll(func(part *partition) script.News { return script.News{Epoch: part.record.Epoch} })
	t.waitTime, t.freshen = within, true
	if p.canWait() {
		t.acks = cmp.Or(len(p.node.Facts().Replicas), everyReplica)
	}
	if err := p.ping(t); err != nil {
		return 0, err
	}
	if t.acks == everyReplica {
		p.mu.Lock()
		p.hidden, p.counted = t.acked, time.Now()
		p.mu.Unlock()
	}
	p.publishRoster()
	return t.acked, nil
}

const sweepEvery = 250 * time.Millisecond

// sweeps has a client's calls to a partition sweep it faster than they fill it.
type sweeps struct {
	// added counts the grants since the last step, less the releases.
	added   int
	last    time.Time
	backlog bool
}

// due reports whether a call with these operations is to make a step of the sweep.
func (s *sweeps) due(ops []*Op, now time.Time) bool {
	due := len(ops) == 0 || s.backlog || s.added > script.SweepStep || now.Sub(s.last) > sweepEvery
	if due {
		s.added, s.last = 0, now
	}
	for _, o := range ops {
		if o.effect == grant {
			s.added += len(o.names)
		} else if o.script.Verb == string(lock.Release) {
			s.added--
		}
	}
	return due
}
