package store

import (
	"cmp"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
)

// holdBackAfterLapses is for calls whose grants rest on a witness. It holds back those that
// follow an expired hold too closely. They stay in Redis while their callers ask again.
func (p *primary) holdBackAfterLapses(calls []*call) error {
	var grants, questions []*Op
	t := &trip{}
	for _, c := range calls {
		for _, o := range c.ops {
			locks := o.grantedLocks()
			if locks != nil && c.err == nil {
				question := Script(o.Partition, script.Lapsed(locks))
				grants, questions = append(grants, o), append(questions, question)
				t.add(c.part, question, len(c.ops))
			}
		}
	}
	if grants == nil {
		return nil
	}
	if err := p.ping(t); err != nil {
		return err
	}
	for i, question := range questions {
		o, asked := grants[i], question.call
		err := cmp.Or(asked.err, question.Err)
		if err == nil && asked.trust.Session != o.call.trust.Session {
			err = errResend
		}
		if err != nil {
			o.Err, o.MayHaveRun = err, true
			continue
		}
		expiry := question.Answer.Number
		lapsed := asked.trust.Answered.Add(-script.Span(asked.Now - expiry))
		if expiry > 0 && !p.policy().CountsAfterLapse(lapsed, o.call.trust.Session.Witnessed()) {
			o.heldBack = max(o.heldBack, time.Until(lapsed.Add(authority.WitnessLag)), lock.RetryPause)
		}
	}
	return nil
}

// grantedLocks gives the locks that the operation has just been granted.
func (o *Op) grantedLocks() (locks []script.Lock) {
	switch {
	case o.effect != grant || o.Err != nil:
	case o.Answer.Status == "":
		locks = append(locks, o.Partition.Lock(o.names[0]))
	case o.Answer.Status == "granted":
		for _, v := range o.Views() {
			locks = append(locks, o.Partition.Lock(v.Name))
		}
	}
	return locks
}
