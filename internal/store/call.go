package store

import (
	"context"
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
		return s.answer(r, ops[0], ops[0].args[4][prefix:])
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
		switch a := s.answer(r, o, o.args[4][prefix:]).(type) {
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
		if refused.Had, refused.Partial = had, granted.Holds != nil || other != nil; refused.Why == lock.Busy {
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

// exchange sends a request on behalf of a call, and waits for its answer.
func (s *Store) exchange(c *lock.Call, r lock.Request) lock.Answer {
	ops, done := s.split(c, &r), make(chan struct{})
	s.start(func() { close(done) }, ops...)
	<-done
	return s.merge(&r, ops)
}

// acrossPrimaries answers what no one primary of a Cluster can.
func (s *Store) acrossPrimaries(c *lock.Call) lock.Answer {
	r := c.Request
	if r.Ask.Quota > 0 {
		count, err := s.countOwned(r.Ask)
		if err != nil {
			return lock.Failed{Err: err}
		}
		wanted := len(r.Names)
		if r.Verb == lock.Any {
			wanted = 1
		}
		if count+wanted > r.Ask.Quota {
			ask := *r.Ask
			ask.Quota, r.Ask = -1, &ask // the script still gives what the owner has already
		}
	}
	if r.Verb == lock.Any {
		return s.firstFree(c, r)
	}
	return s.exchange(c, r)
}

func (s *Store) countOwned(ask *lock.Ask) (count int, err error) {
	primaries, _ := s.knownPrimaries(false)
	ops := make([]*op, len(primaries))
	for i, p := range primaries {
		ops[i] = p.op("count", fields{"prefix": ownerEntries(ask.Owner), "most": ask.Quota})
	}
	if err := s.run(context.Background(), ops...); err != nil {
		return 0, err
	}
	for _, o := range ops {
		n, _ := o.raw.(int64)
		count += int(n)
	}
	return count, nil
}

// firstFree looks at all the names, and then tries those that may be had, one by one. The
// caller's own come first.
func (s *Store) firstFree(c *lock.Call, r lock.Request) lock.Answer {
	check := lock.Request{Verb: lock.Check, Ask: r.Ask}
	ops := make([]*op, len(r.Names))
	for i, name := range r.Names {
		ops[i] = requestOp(&check, s.keys().key(name))
	}
	if err := s.run(context.Background(), ops...); err != nil {
		return lock.Failed{Err: err}
	}
	views := make([]lock.View, len(r.Names))
	var own, free []int
	for i, o := range ops {
		lost, ok := s.answer(&check, o, r.Names[i]).(lock.Lost)
		switch views[i] = lost.Lock; {
		case !ok:
			own = append(own, i)
		case len(lost.Lock.Holds) == 0 || r.Ask.Limit != 0 && lost.Lock.Holds[0].Limit != 0:
			free = append(free, i)
		}
	}
	for _, i := range append(own, free...) {
		try := r
		try.Verb, try.Names = lock.Try, r.Names[i:i+1]
		answer := s.exchange(c, try)
		refused, ok := answer.(lock.Refused)
		if !ok || refused.Why != lock.Busy {
			return answer
		}
		views[i] = refused.Locks[0]
	}
	return lock.Refused{Locks: views}
}
