package store

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/link"
)

// record is what the script keeps of a server. Times are its own, in Unix ms.
type record struct {
	Epoch                string
	Before, Began, Opens int64
	// Witnesses has when each kind was last asked, and named this server.
	Witnesses map[string]int64
	Roster    string

	text   string
	roster authority.Roster
}

// knowledge is what a client has learnt of a primary.
type knowledge struct {
	record *record
	calm   calm
	// roster is the record's, with what this client has seen since.
	roster authority.Roster
	heard  time.Time // when the record was last asked for with success

	// session began at joined, on the process server.
	session *authority.Session
	joined  time.Time
	server  string
	// epochs has the last epoch of each process that has served this client.
	epochs map[string]string

	// behind says that a WAIT has come up short, so callers no longer sit one out.
	behind bool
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

const (
	mostMarks  = 64
	mostEpochs = 16
)

func (p *primary) skipsPause() bool { return p.store.cfg.NoPause || p.node.Facts().Embedded }

// policy and online need p.mu.
func (p *primary) policy() authority.Policy {
	cfg := &p.store.cfg
	return authority.Policy{Replicas: cfg.Replicas, NoWitness: p.node.NoWitness() != "", NoPause: p.skipsPause()}
}

func (p *primary) online() int { return cmp.Or(len(p.node.Facts().Replicas), p.hidden) }

// learn takes in the record that a trip has brought, and what the trip shows of the replicas.
func (p *primary) learn(t *trip, present int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.noScript, p.sweeps.backlog = false, t.backlog
	if t.contended {
		p.sweeps.last = time.Time{} // the hold before may have expired, and should come first in the history
	}
	if t.calm.from > 0 { // the script says nothing of a record that it did not read
		p.calm = t.calm
	}
	r, text, sent := p.record, t.calm.record, t.trust.Sent
	if r == nil || r.text != text {
		r = &record{text: text}
		if err := json.Unmarshal([]byte(text), r); err != nil {
			return scriptError("the server's record is unreadable: " + err.Error())
		}
		_ = json.Unmarshal([]byte(r.Roster), &r.roster) // a new record has none
	}
	if p.record == nil || r.Epoch != p.record.Epoch || t.server != p.server {
		if sent.Before(p.joined) {
			return errResend // which of the two epochs is the later cannot be told
		}
		p.join(r, t)
	}
	p.session.Intact(sent)
	if witnessed := r.Witnesses[p.node.Appointer()]; witnessed > 0 {
		p.session.Named(sent.Add(-time.Duration(t.now-witnessed+1) * time.Millisecond))
	}
	if p.hidden = max(p.hidden, present); p.node.Facts().Replicas != nil {
		p.hidden = 0
	}

	policy, late := p.policy(), p.lateAcks()
	if !sent.Before(p.heard) || r.Epoch != p.record.Epoch {
		p.record, p.heard = r, sent
		if r.Roster != "" { // after a flush, this client's own is the best there is
			p.roster = r.roster
		}
		p.roster = p.roster.After(p.sight(t, r, max(t.acked, late.acked)))
	}
	online := p.online()
	need := policy.Need(p.roster, online)
	t.record, t.trust.Session, t.trust.OnWitness = r, p.session, policy.UsesWitness()
	t.trust.Replicated = policy.Replicated(p.roster, online, t.acked)
	t.alone = t.trust.Replicated && need == 0
	// A WAIT says nothing about earlier writes unless the script before it wrote.
	if wrote := t.wrote || t.news != (news{}); t.trust.Replicated && (wrote || need == 0) {
		p.session.Replicated(sent)
		p.setBehind(false, t.acked, need)
	} else if t.acks > 0 && t.acked < need {
		p.setBehind(true, t.acked, need)
	}
	if policy.Replicated(p.roster, online, late.acked) {
		p.session.Replicated(late.at)
	}
	return nil
}

// join starts a session with an epoch.
func (p *primary) join(r *record, t *trip) {
	p.record, p.server, p.session, p.joined = r, t.server, &authority.Session{}, t.trust.Answered
	p.heard, p.marks, p.behind = time.Time{}, nil, false
	if len(p.epochs) >= mostEpochs || p.epochs == nil {
		p.epochs = map[string]string{}
	}
	p.epochs[t.server] = r.Epoch
	if p.store.sessions.Add(1) > 1 {
		p.store.cfg.Listener.NewEpoch()
	}
	if !p.node.Facts().HasInfo {
		p.store.warnOnce("INFO is not allowed, so an old snapshot and an eviction policy that takes locks go unnoticed, and no witness can be asked: "+
			"where there are replicas, grants need one to acknowledge. Add +info to the user's ACL", "redis", p.node.Addr())
	}
}

func (p *primary) sight(t *trip, r *record, acked int) authority.Sight {
	facts := p.node.Facts()
	s := authority.Sight{
		Epoch: r.Epoch, Server: facts.ID, Term: facts.Term, Before: r.Before, Began: r.Began, Now: t.now,
		// All clients share the roster, so where there are sentinels, only they may change it.
		Witnessed: cmp.Or(r.Witnesses[link.BySentinels], r.Witnesses[p.node.Appointer()]),
		Started:   t.now - (facts.Uptime + time.Since(facts.At)).Milliseconds(), Online: p.online(), Acked: acked,
	}
	for _, replica := range facts.Replicas {
		s.Listed = append(s.Listed, replica.Addr)
	}
	return s
}

func (p *primary) setBehind(behind bool, acked, need int) {
	if p.behind == behind {
		return
	}
	log := p.store.cfg.Logger.With("redis", p.node.Addr(), "acknowledging", acked, "replicas", need)
	switch p.behind = behind; {
	case !behind:
		log.Info("dibs: the replicas acknowledge again")
	case p.policy().UsesWitness():
		log.Warn("dibs: a replica is behind or gone, so grants rest on a witness, and leases ride out only 2 s of outage")
	default:
		log.Warn("dibs: a replica is behind or gone, so nothing is granted or renewed")
	}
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
	if n := len(p.marks); n == 0 || n < mostMarks && facts.At.After(p.marks[n-1].at) {
		p.marks = append(p.marks, mark{facts.At, facts.Offset})
	}
	for len(p.marks) > 0 && allHave(facts.Replicas, p.marks[0].offset) {
		late, p.marks = lateAck{p.marks[0].at, len(facts.Replicas)}, p.marks[1:]
	}
	return late
}

func allHave(replicas []link.Replica, offset int64) bool {
	for _, r := range replicas {
		if r.Offset < max(offset, 1) {
			return false
		}
	}
	return true
}
