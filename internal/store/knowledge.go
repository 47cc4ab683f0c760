package store

import (
	"cmp"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/script"
)

const mostEpochs = 16

func (p *primary) skipsPause() bool { return p.store.cfg.NoPause || p.node.Facts().Embedded }

func (p *primary) policy() authority.Policy {
	return authority.Policy{Replicas: p.store.cfg.Replicas, NoWitness: p.node.NoWitness() != "", NoPause: p.skipsPause()}
}

// learn takes in the records that a trip has brought, and what the trip shows of the replicas, of
// which at least that many are present.
func (p *primary) learn(t *trip, present int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hidden = max(p.hidden, present)
	if p.node.Facts().Replicas != nil {
		p.hidden = 0
	}
	wrote, answered := false, false
	for _, c := range t.calls {
		if c.err == nil {
			c.err = p.learnRecord(t, c)
		}
		answered = answered || c.err == nil
		wrote = wrote || c.err == nil && (c.wrote || c.header.News != script.News{})
	}
	if !answered {
		return
	}
	p.lastAnswered = t.sent
	late := p.lateAcks()
	for _, c := range t.calls {
		if c.err == nil && c.record == c.part.record && !t.sent.Before(c.part.lastAnswered) {
			c.part.roster = c.part.roster.After(p.sight(c, max(t.acked, late.acked)))
		}
	}
	p.judgeReplication(t, wrote, late)
}

func (p *primary) learnRecord(t *trip, c *call) (err error) {
	part := c.part
	part.noScript, part.outdated, part.sweeps.backlog = false, false, c.Backlog
	r := part.record
	if r == nil || r.Text != c.Record {
		r, err = part.ReadRecord(c.Record)
		if err != nil {
			return classify(p.store.link, err)
		}
	}
	if part.record == nil || r.Epoch != part.record.Epoch || t.server != part.server {
		if t.sent.Before(part.joined) {
			return errResend // which of the two epochs is the later cannot be told
		}
		p.join(t, part, r)
	}
	if c.Full && c.Swept {
		p.outdateOthers(t) // they may have expired holds too
	}
	part.session.Intact(t.sent)
	if witnessed := r.Witnesses[p.node.Appointer()]; witnessed > 0 {
		part.session.Named(t.sent.Add(-script.Span(c.Now - witnessed + 1)))
	}
	if heard := r.Witnesses[p.node.Appointer()+"+"]; heard > 0 {
		part.session.StronglyNamed(t.sent.Add(-script.Span(c.Now - heard + 1)))
	}
	if !t.sent.Before(part.lastAnswered) {
		part.record, part.lastAnswered, part.paused = r, t.sent, c.Now < r.Opens && !p.skipsPause()
		p.store.readClock(part.Partition, c.Now, t.sent, t.answered)
		if r.RosterText != "" { // after a flush, this client's own is the best there is
			part.roster = r.Roster
		}
	}
	c.record, c.trust = r, authority.Trust{Sent: t.sent, Answered: t.answered, Session: part.session}
	return nil
}

// join starts a session with an epoch.
func (p *primary) join(t *trip, part *partition, r *script.Record) {
	part.record, part.server, part.session, part.joined = r, t.server, &authority.Session{}, t.answered
	part.lastAnswered, p.marks, p.behind = time.Time{}, nil, false
	if len(part.epochs) >= mostEpochs || part.epochs == nil {
		part.epochs = map[string]string{}
	}
	part.epochs[t.server], part.facts = r.Epoch, nil
	if p.store.joined[part.Number].Swap(true) {
		p.store.cfg.Listener.NewEpoch()
		p.outdateOthers(t) // a flush takes them all, and their pauses should run together
	}
	if !p.node.Facts().HasInfo {
		p.store.WarnOnce("INFO is not allowed, so an old snapshot and an eviction policy that takes locks go unnoticed, and no witness can be asked: "+
			"where there are replicas, grants need one to acknowledge. Add +info to the user's ACL", "redis", p.node.Addr())
	}
}

// outdateOthers has the next round trip reach the partitions that this one has not.
func (p *primary) outdateOthers(t *trip) {
	for _, part := range p.owned() {
		if part.lastAnswered.Before(t.sent) {
			part.outdated, part.tried = true, time.Time{}
		}
	}
	for _, c := range t.calls {
		c.part.outdated = c.part.outdated && c.err != nil
	}
}

func (p *primary) sight(c *call, acked int) authority.Sight {
	facts, r := p.node.Facts(), c.record
	s := authority.Sight{
		Epoch: r.Epoch, Server: facts.ID, Term: facts.Term, Before: r.Before, Began: r.Began, Now: c.Now,
		// All clients share the roster, so where there are sentinels, only they may change it.
		Witnessed: cmp.Or(r.Witnesses[link.BySentinels], r.Witnesses[p.node.Appointer()]),
		Started:   c.Now - (facts.Uptime + time.Since(facts.At)).Milliseconds(), Online: p.online(), Acked: acked,
	}
	s.Live = s.Online
	for _, replica := range facts.Replicas {
		s.Listed = append(s.Listed, replica.Addr)
		if replica.Silent {
			s.Live--
			s.SilentSince = max(s.SilentSince, c.Now-1000*max(replica.Lag-1, 0))
		}
	}
	return s
}
