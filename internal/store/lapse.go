package store

import (
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/lock"
)

// holdBackAfterLapses is for a trip whose grants rest on a witness. It holds back those that
// follow an expired lease too closely. They stay in Redis while their callers ask again.
func (p *primary) holdBackAfterLapses(t *trip, policy authority.Policy) error {
	var grants, questions []*op
	for _, o := range t.ops {
		if keys := p.store.grantedKeys(o); keys != nil {
			grants, questions = append(grants, o), append(questions, newOp("lapsed", "{}", "", keys...))
		}
	}
	if grants == nil {
		return nil
	}
	asked, err := p.ping(&trip{ops: questions})
	if err != nil {
		return err
	}
	if asked.trust.Session != t.trust.Session {
		return errResend
	}
	for i, q := range questions {
		if q.Err != nil {
			grants[i].Err, grants[i].Doubt = q.Err, true
			continue
		}
		expiry, _ := q.raw.(int64)
		lapsed := asked.trust.Answered.Add(-span(float64(q.now - expiry)))
		if expiry > 0 && !policy.CountsAfterLapse(lapsed, t.trust.Session.Witnessed()) {
			grants[i].heldBack = max(time.Until(lapsed.Add(authority.WitnessLag)), lock.RetryPause)
		}
	}
	return nil
}

// grantedKeys gives the locks that the operation has just been granted.
func (s *Store) grantedKeys(o *op) (keys []key) {
	space := s.keys()
	switch {
	case o.effect != grant || o.Err != nil:
	case o.reply == nil:
		keys = append(keys, space.key(o.key(0)[len(space.prefix):]))
	case o.reply.Status == "granted":
		for _, l := range o.reply.Locks {
			keys = append(keys, space.key(l.Key[len(space.prefix):]))
		}
	}
	return keys
}
