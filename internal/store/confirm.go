package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
)

const (
	// pingTime bounds a call that the client makes on its own account.
	pingTime = time.Second
	// countTime is how long replicas that INFO hides get to show themselves.
	countTime    = 50 * time.Millisecond
	everyReplica = 1000
)

// confirm decides whether the trip's answers count, and asks the witness if it must. It
// fails if they are those of a former primary.
func (p *primary) confirm(t *trip) error {
	p.publishRoster()
	if t.wrote && slices.ContainsFunc(t.ops, func(o *op) bool { return o.effect == grant }) {
		if t.unconfirmed = p.store.evicts(p.node.Facts()); t.unconfirmed != nil { // as this very trip has found
			return nil
		}
	}
	p.mu.Lock()
	policy, online, noWait := p.policy(), p.online(), p.noWait
	need := policy.Need(p.roster, online)
	p.mu.Unlock()
	// A replica that has gone may have been promoted, and then reads and releases belong there too.
	gone := policy.UsesWitness() && need > online
	if !gone && (t.trust.Replicated || !t.wrote) {
		return nil
	}
	var err error
	if policy.UsesWitness() {
		if err = p.witness(callWitness); errors.Is(err, link.ErrDeposed) {
			return err
		}
	}
	if policy.Counts(t.trust.Replicated, time.Since(t.trust.Session.Witnessed())) {
		if t.trust.Replicated {
			return nil
		}
		return p.holdBackAfterLapses(t, policy)
	}
	const wayOut = "or do without replicas with --replicas 0 (dibs.Replicas(0) in Go), at the risk that a failover loses holds"
	switch reason := fmt.Errorf("%w: %d of %d acknowledged in time", lock.ErrUnconfirmed, t.acked, need); {
	case policy.UsesWitness() && err == nil:
		return errResend // the witness was for a later epoch, or took too long
	case errors.Is(err, errBroken):
		return err // as if the trip's own reply had been lost, so that it is sent again
	case policy.UsesWitness():
		t.unconfirmed = fmt.Errorf("%w, and no witness names this server as the primary: %s", reason, err.Error())
		t.doubted = t.unconfirmed
	case noWait:
		t.unconfirmed = lock.Misconfigured("replicas must acknowledge, but the WAIT command is not allowed: allow it, %s", wayOut)
	case policy.Replicas == authority.AllReplicas:
		p.node.Drop() // the address may have moved, which only a new connection can show
		t.unconfirmed = fmt.Errorf("%w, and no witness can be asked (%s), %s", reason, p.node.NoWitness(), wayOut)
	default:
		t.unconfirmed = reason
	}
	return nil
}

// errBroken marks a ping whose connection ended at once, which says nothing of the next.
var errBroken = errors.New("the connection broke")

// ping makes a round trip without operations.
func (p *primary) ping(t *trip) (*trip, error) {
	t.timeout = pingTime + t.waitTime
	broke := func(err error) bool { return !link.IsAnswer(err) && time.Since(t.trust.Sent) < pingTime/2 }
	err := p.travel(t)
	if err != nil && (link.IsAnswer(err) || errors.Is(err, errResend) || broke(err)) { // the answer may be NOSCRIPT
		err = p.travel(t)
	}
	if err == nil {
		return t, nil
	}
	p.store.link.Reload()
	if broke(err) {
		err = fmt.Errorf("%w: %w", errBroken, err)
	}
	return t, err
}

// publishRoster stores what this client knows of the replicas, if the record lacks it.
func (p *primary) publishRoster() {
	p.mu.Lock()
	// A user who may only read would try for ever.
	if p.roster.Equal(p.record.roster) || time.Since(p.chores.published) < link.TickEvery {
		p.mu.Unlock()
		return
	}
	text, _ := json.Marshal(p.roster) // plain values always encode
	n := news{Epoch: p.roster.Epoch, Roster: string(text), Was: p.record.Roster}
	p.chores.published = time.Now()
	p.mu.Unlock()
	if t, err := p.ping(&trip{news: n}); err == nil && t.record.Roster != n.Was {
		p.mu.Lock()
		p.chores.published = time.Time{}
		p.mu.Unlock()
	}
}

func (p *primary) canWait() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.noWait && !p.node.Facts().Embedded
}

// worthWaitingFor gives the number of replicas that a write waits for. With a witness to
// fall back on, it does not wait for those that are known to be behind.
func (p *primary) worthWaitingFor() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	policy := p.policy()
	if p.noWait || policy.UsesWitness() && p.lagging() {
		return 0
	}
	return policy.Need(p.roster, p.online())
}

// lagging needs p.mu.
func (p *primary) lagging() bool {
	online := p.online()
	return p.behind || p.policy().Need(p.roster, online) > online || p.noWait && online > 0 ||
		slices.ContainsFunc(p.node.Facts().Replicas, func(r link.Replica) bool { return r.Silent })
}

// countHidden counts by WAIT before the first write to a server that may have replicas
// which INFO does not list.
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
