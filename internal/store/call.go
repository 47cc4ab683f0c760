package store

import (
	"slices"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
)

// mostRead names go in one operation, so that others' calls can run in between.
const mostRead = 128

// Send implements [lock.Store].
func (s *Store) Send(calls ...*lock.Call) { s.send(false, calls) }

// SendHere implements [lock.Store].
func (s *Store) SendHere(calls ...*lock.Call) { s.send(true, calls) }

func (s *Store) send(here bool, calls []*lock.Call) {
	if shape := s.link.Shape(); shape == link.Single || shape == link.Cluster {
		s.dispatch(here, calls)
		return
	}
	s.connected(func(err error) {
		if err == nil {
			s.dispatch(false, calls)
			return
		}
		for _, c := range calls {
			c.Done(lock.Failed{Err: err})
		}
	})
}

func (s *Store) dispatch(here bool, calls []*lock.Call) {
	sent := make([]*link.Op, 0, len(calls))
	for _, c := range calls {
		switch cluster := s.link.Shape() == link.Cluster; {
		case cluster && (c.Verb == lock.Any && len(c.Names) > 1 || c.Ask != nil && c.Ask.Quota > 0 && c.Verb != lock.Leave):
			if !s.link.Go(func() { c.Done(s.acrossPrimaries(c)) }) {
				c.Done(lock.Failed{Err: lock.ErrClosed})
			}
		case len(c.Names) == 1:
			o := requestOp(&c.Request, s.keys().key(c.Names[0]))
			o.Withdrawn, o.done = &c.Withdrawn, func(o *op) { c.Done(s.answer(&c.Request, o, c.Names[0])) }
			sent = append(sent, &o.Op)
		default:
			ops := s.split(c, &c.Request)
			s.start(func() { c.Done(s.merge(&c.Request, ops)) }, ops...)
		}
	}
	if len(sent) > 0 {
		s.link.Send(here, sent...)
	}
}

// split gives the fewest operations that cover the request's names: in a Cluster, one for
// each slot.
func (s *Store) split(c *lock.Call, r *lock.Request) (ops []*op) {
	var groups [][]key
	open := map[int]int{}
	for _, name := range r.Names {
		k, slot := s.keys().key(name), 0
		if s.link.Shape() == link.Cluster {
			slot = k.slot
		}
		i, ok := open[slot]
		if !ok || r.Verb == lock.Get && len(groups[i]) == mostRead {
			i, groups = len(groups), append(groups, nil)
			open[slot] = i
		}
		groups[i] = append(groups[i], k)
	}
	for _, group := range groups {
		o := requestOp(r, group...)
		o.Withdrawn, ops = &c.Withdrawn, append(ops, o)
	}
	return ops
}

// merge gives the answer of a request that was split. It is the least favourable of theirs.
func (s *Store) merge(r *lock.Request, ops []*op) lock.Answer {
	prefix := len(s.keys().prefix)
	if len(ops) == 1 {
		return s.answer(r, ops[0], ops[0].key(0)[prefix:])
	}
	var (
		failed  lock.Failed
		refused *lock.Refused
		other   lock.Answer
		granted lock.Granted
		views   []lock.View
		had     int
	)
	for _, o := range ops {
		if o.Err == nil && o.reply != nil {
			had += o.reply.Had
		}
		switch a := s.answer(r, o, o.key(0)[prefix:]).(type) {
		case lock.Failed:
			failed = lock.Failed{Err: a.Err, Wrote: true, Stale: max(a.Stale, failed.Stale)}
		case lock.Refused:
			if views = append(views, a.Locks...); refused == nil || a.Why != lock.Busy {
				refused = &a
			}
		case lock.Granted:
			granted.Holds, granted.Trust = append(granted.Holds, a.Holds...), append(granted.Trust, a.Trust...)
			granted.Inherited = granted.Inherited || a.Inherited
		case lock.Seen:
			views = append(views, a.Locks...)
		default:
			other = a
		}
	}
	place := make(map[string]int, len(r.Names))
	for i, name := range r.Names {
		place[name] = i
	}
	slices.SortFunc(views, func(a, b lock.View) int { return place[a.Name] - place[b.Name] })
	switch {
	case failed.Err != nil:
		return failed
	case refused != nil:
		if refused.Owned, refused.Partial = had, granted.Holds != nil || other != nil; refused.Why == lock.Busy {
			refused.Locks = views
		}
		return *refused
	case other != nil:
		return other
	case r.Verb == lock.Get:
		return lock.Seen{Locks: views}
	}
	ordered := lock.Granted{Holds: make([]lock.Hold, len(place)), Trust: make([]authority.Trust, len(place)), Inherited: granted.Inherited}
	for i, h := range granted.Holds {
		ordered.Holds[place[h.Name]], ordered.Trust[place[h.Name]] = h, granted.Trust[i]
	}
	return ordered
}
