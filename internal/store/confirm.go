package store

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
)

// confirm decides whether the trip's answers count, and asks the witness if it must.
func (p *primary) confirm(t *trip) error {
	p.publishRoster()
	var onWitness []*call
	for _, c := range t.calls {
		if c.err != nil || len(c.ops) == 0 {
			continue
		}
		c.err = p.confirmCall(t, c)
		if c.err == nil && c.wrote && c.unconfirmed == nil && !c.trust.Replicated {
			c.err, onWitness = p.holdBackUnattended(c), append(onWitness, c)
		}
	}
	return p.holdBackAfterLapses(onWitness)
}

// confirmCall fails if the call's answers may be those of a former primary, and are worth asking for again.
func (p *primary) confirmCall(t *trip, c *call) error {
	if c.wrote && slices.ContainsFunc(c.ops, func(o *Op) bool { return o.effect == grant }) {
		c.unconfirmed = p.store.evicts(p.node.Facts()) // as this very trip may have found
		if c.unconfirmed != nil {
			return nil
		}
	}
	if c.alone {
		return nil
	}
	p.mu.Lock()
	policy, online, need, noWait := p.policy(), p.online(), t.need, p.noWait
	p.mu.Unlock()
	// A replica that has gone may have been promoted, and then reads and releases belong there too.
	// So may one that is silent or not yet known, and a hold that is missing here may be there.
	gone := policy.UsesWitness() && (need > online || !c.caughtUp && slices.ContainsFunc(c.ops, (*Op).misses))
	if !gone && (c.trust.Replicated || !c.wrote) {
		return nil
	}
	var err error
	if policy.UsesWitness() {
		err = p.witness(callWitness, c.part)
	}
	if errors.Is(err, link.ErrDeposed) || errors.Is(err, lock.ErrMoving) {
		return err
	}
	if policy.Counts(c.trust.Replicated, time.Since(c.trust.Session.Witnessed())) {
		return nil
	}
	const wayOut = "or do without replicas with --replicas 0 (dibs.Replicas(0) in Go), at the risk that a failover loses holds"
	reason := fmt.Errorf("%w: %d of %d acknowledged in time", lock.ErrUnconfirmed, t.acked, need)
	switch {
	case policy.UsesWitness() && err == nil:
		return errResend // the witness was for a later epoch, or took too long
	case errors.Is(err, errBroken):
		return err // as if the trip's own reply had been lost, so that it is sent again
	case policy.UsesWitness():
		c.unconfirmed = fmt.Errorf("%w, and no witness names this server as the primary: %s", reason, err.Error())
		c.unwitnessed = c.unconfirmed
	case noWait:
		c.unconfirmed = lock.Misconfigured("replicas must acknowledge, but the WAIT command is not allowed: allow it, %s", wayOut)
	case policy.Replicas == authority.AllReplicas:
		p.node.Drop() // the address may have moved, which only a new connection can show
		c.unconfirmed = fmt.Errorf("%w, and no witness can be asked (%s), %s", reason, p.node.NoWitness(), wayOut)
	default:
		c.unconfirmed = reason
	}
	return nil
}

// holdBackUnattended is for a call whose writes rest on a witness. It holds back those that no process may be
// there to put back, until they have the witness that [authority.Policy.UnattendedFrom] asks for.
func (p *primary) holdBackUnattended(c *call) error {
	if !slices.ContainsFunc(c.ops, func(o *Op) bool { return o.unattended && o.succeeded() }) {
		return nil
	}
	p.mu.Lock()
	from := p.policy().UnattendedFrom(p.dropped(c))
	p.mu.Unlock()
	isDue, pending := time.Since(from) > 0, false
	if isDue {
		var err error
		pending, err = p.strongWitness(time.Now().Add(-min(callWitness, time.Since(from))), c.trust.Session)
		if errors.Is(err, link.ErrDeposed) {
			return err
		}
	}
	heard := c.trust.Session.StronglyWitnessed()
	if !heard.Before(from) && time.Since(heard) <= authority.FreshWitness {
		return nil
	}
	p.mu.Lock()
	isLaterEpoch := c.part.session != c.trust.Session
	// One failure may be a sentinel's slow moment.
	keepsFailing := p.chores.strongFailed.Sub(p.chores.strongFailing) >= authority.FreshWitness
	failure := p.chores.strongFailure
	p.mu.Unlock()
	if isLaterEpoch { // the witness was for that
		return errResend
	}
	isCutOff := keepsFailing && isDue && !pending && time.Since(heard) > authority.WitnessLife
	for _, o := range c.ops {
		switch {
		case !o.unattended || !o.succeeded():
		case isCutOff && o.effect != ending:
			o.unheard = fmt.Errorf("%w: %s", errUnheard, failure.Error())
		default:
			o.heldBack = max(time.Until(from), lock.RetryPause)
		}
	}
	return nil
}

var errUnheard = fmt.Errorf("%w, and those who appoint primaries have not heard from this server lately, so it may be about to be replaced",
	lock.ErrUnconfirmed)
