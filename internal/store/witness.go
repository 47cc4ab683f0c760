package store

import (
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/lock"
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

// witness returns once a witness at most age old has named the server. It takes another
// client's answer from the record if it can, so that a fleet does not ask in a storm.
func (p *primary) witness(age time.Duration) error {
	called := time.Now()
	oldest := called.Add(-age)
	if at, _ := p.witnessed(); !at.Before(oldest) {
		return nil
	}
	p.witnessing <- struct{}{}
	defer func() { <-p.witnessing }()
	if last := p.chores.refusal; last.err != nil && called.Before(last.at.Add(turnPoll)) {
		return last.err
	}
	err := p.askInTurn(oldest)
	p.chores.refusal = refusal{err, time.Now()}
	if err == nil {
		p.publishRoster()
	}
	return err
}

// witnessed gives when a witness last named the server, in its present epoch.
func (p *primary) witnessed() (at time.Time, epoch string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.session.Witnessed(), p.record.Epoch
}

// askInTurn asks when the server chooses this client. Those that it chooses may be unable to
// reach the witness, so a client also asks out of turn, once the last answer grants nothing.
func (p *primary) askInTurn(oldest time.Time) error {
	for began, pause := time.Now(), turnPoll; ; pause = min(2*pause, longestPoll) {
		at, epoch := p.witnessed()
		if !at.Before(oldest) {
			return nil
		}
		t, err := p.ping(&trip{news: news{Epoch: epoch, Volunteer: true}})
		if at, _ = p.witnessed(); !at.Before(oldest) && !t.chosen || err != nil {
			return err
		}
		patience := max(turnTime-time.Since(began), authority.FreshWitness-time.Since(at))
		if t.chosen || patience <= 0 {
			return p.askWitness(t)
		}
		if !p.store.link.Sleep(min(pause, patience)) {
			return lock.ErrClosed
		}
	}
}

// askWitness asks about the server that has just answered the trip, and stores the answer there.
func (p *primary) askWitness(t *trip) error {
	asked := time.Now()
	if err := p.node.Witness(t.server); err != nil {
		return err
	}
	t.trust.Session.Named(asked)
	_, err := p.ping(&trip{news: news{Epoch: t.record.Epoch, Witnessed: t.now, By: p.node.Appointer()}})
	return err
}
