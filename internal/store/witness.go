package store

import (
	"errors"
	"slices"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
)

const (
	// While grants rest on a witness, a chore replaces its answer at the age choreWitness, so
	// that calls seldom find one older than callWitness, and have to wait.
	choreWitness = authority.FreshWitness / 2
	callWitness  = authority.FreshWitness * 3 / 4
	// turnTime is the least that a client waits for another to ask the witness. It looks for the
	// answer after turnPoll and then ever less often, since a fleet's polls delay that answer.
	turnTime    = 250 * time.Millisecond
	turnPoll    = 40 * time.Millisecond
	longestPoll = 200 * time.Millisecond
)

// refusal is how the last wait for a witness ended.
type refusal struct {
	err error
	at  time.Time
}

// witness returns once a witness at most age old has named the server for the partition, or with nil
// for any. It takes another client's answer from the record if it can, so that a fleet does not ask in a storm.
func (p *primary) witness(age time.Duration, part *partition) error {
	called := time.Now()
	oldest := called.Add(-age)
	if !p.witnessed(part).Before(oldest) {
		return nil
	}
	p.witnessing <- struct{}{}
	defer func() { <-p.witnessing }()
	last := p.chores.refusal
	if last.err != nil && called.Before(last.at.Add(turnPoll)) {
		return last.err
	}
	err := p.askInTurn(oldest, part)
	p.chores.refusal = refusal{err, time.Now()}
	if err == nil {
		p.publishRoster()
	}
	return err
}

// witnessed gives when a witness last named the server in the partition's present epoch.
func (p *primary) witnessed(wanted *partition) (at time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, part := range p.partitions() {
		if part.session != nil && (wanted == nil || part == wanted) && part.session.Witnessed().After(at) {
			at = part.session.Witnessed()
		}
	}
	return at
}

// askInTurn asks when the server chooses this client. Those that it chooses may be unable to
// reach the witness, so a client also asks out of turn, once the last answer grants nothing.
func (p *primary) askInTurn(oldest time.Time, part *partition) error {
	for began, pause := time.Now(), turnPoll; p.witnessed(part).Before(oldest); pause = min(2*pause, longestPoll) {
		t := p.toAll(func(part *partition) script.News { return script.News{Epoch: part.record.Epoch, Volunteer: true} })
		if err := p.ping(t); err != nil {
			return err
		}
		chosen := slices.ContainsFunc(t.calls, func(c *call) bool { return c.err == nil && c.Chosen })
		at := p.witnessed(part)
		if !chosen && !at.Before(oldest) {
			break
		}
		patience := max(turnTime-time.Since(began), authority.FreshWitness-time.Since(at))
		if chosen || patience <= 0 {
			return p.askWitness(t)
		}
		if !p.store.link.Sleep(min(pause, patience)) {
			return lock.ErrClosed
		}
	}
	return nil
}

// askWitness asks about the server that has just answered the trip. While writes rest on the answer it asks for a
// strong one, unless that has just failed: waiting for it again would cost the leases their witness. So would
// waiting for the next hellos of sentinels.
func (p *primary) askWitness(t *trip) error {
	if p.isOnWitness() && p.sinceStrongFailed() > routineCheck && !p.node.HeedsHellos() {
		err := p.consult(t, true)
		if err == nil || errors.Is(err, link.ErrDeposed) {
			return err
		}
	}
	return p.consult(t, false)
}

// strongQuestion is one asking of a strong witness. Its err is set once done is closed.
type strongQuestion struct {
	began time.Time
	done  chan struct{}
	err   error
}

// strongWitness tries to get a strong witness from that time on, unless the session has one. That can take
// seconds, in which leases need the batch's lane for their renewals. So a slow question is left pending.
func (p *primary) strongWitness(oldest time.Time, session *authority.Session) (pending bool, err error) {
	isEnough := func() bool { return !session.StronglyWitnessed().Before(oldest) }
	if isEnough() || p.sinceStrongFailed() < choreWitness {
		return false, nil
	}
	p.mu.Lock()
	q := p.strongQuestion
	isNew := q == nil
	if isNew {
		q = &strongQuestion{began: time.Now(), done: make(chan struct{})}
		p.strongQuestion = q
	}
	p.mu.Unlock()
	ask := func() {
		t := p.toAll(func(*partition) script.News { return script.News{} })
		q.err = p.ping(t)
		if q.err == nil && !isEnough() {
			q.err = p.consult(t, true)
		}
		p.mu.Lock()
		p.strongQuestion = nil
		p.mu.Unlock()
		close(q.done)
	}
	if isNew && !p.store.link.Go(ask) {
		ask() // the link is closed, so this fails without I/O
	}
	patience := time.NewTimer(time.Until(q.began.Add(longestWait)))
	defer patience.Stop()
	select {
	case <-q.done:
		return false, q.err
	case <-patience.C:
		return true, nil
	}
}

func (p *primary) sinceStrongFailed() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Since(p.chores.strongFailed)
}

// consult asks the witness, and stores its answer in the records.
func (p *primary) consult(t *trip, strong bool) error {
	ask, asked := p.node.Witness, time.Now()
	if strong {
		ask = p.node.StrongWitness
	}
	if err := ask(t.server); err != nil {
		if strong {
			p.mu.Lock()
			if time.Since(p.chores.strongFailed) > authority.WitnessLife {
				p.chores.strongFailing = time.Now()
			}
			p.chores.strongFailed, p.chores.strongFailure = time.Now(), err
			p.mu.Unlock()
		}
		return err
	}
	report := &trip{}
	for _, c := range t.calls {
		if c.err != nil {
			continue
		}
		c.trust.Session.Named(asked)
		if strong {
			c.trust.Session.StronglyNamed(asked)
		}
		report.visit(c.part, script.News{Epoch: c.record.Epoch, Witnessed: c.Now, By: p.node.Appointer(), Strong: strong})
	}
	return p.ping(report)
}
