package store

import (
	"slices"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
)

// Send implements [lock.Store].
func (s *Store) Send(calls ...*lock.Call) { s.send(false, calls) }

// SendHere implements [lock.Store].
func (s *Store) SendHere(calls ...*lock.Call) { s.send(true, calls) }

func (s *Store) send(here bool, calls []*lock.Call) {
	if s.ready.Load() {
		s.dispatch(here, calls)
		return
	}
	sent := time.Now()
	s.Connected(func(err error) {
		if err == nil {
			s.dispatch(false, calls)
			return
		}
		for _, c := range calls {
			c.Done(lock.Failed{Err: err, SentAt: sent.UnixMilli(), Unreached: true})
		}
	})
}

func (s *Store) dispatch(here bool, calls []*lock.Call) {
	keys, sent := s.keyspace(), make([]*link.Op, 0, len(calls))
	for _, c := range calls {
		switch {
		case len(keys) > 1 && spansPartitions(&c.Request):
			if !s.link.Go(func() { c.Done(s.acrossPartitions(c)) }) {
				c.Done(lock.Failed{Err: lock.ErrClosed})
			}
		case c.Verb == lock.Glance:
			s.glance(c)
		case len(c.Names) == 1:
			o := s.request(keys.Of(c.Names[0]), &c.Request, c.Names)
			o.Withdrawn, o.caller = &c.Withdrawn, c
			sent = append(sent, &o.Op)
		default:
			ops := s.split(c, &c.Request)
			s.Start(func() { c.Done(merge(&c.Request, ops)) }, ops...)
		}
	}
	if len(sent) > 0 {
		s.link.Send(here, sent...)
	}
}

// request is [Request] that dates what ends a hold, since that must not end a later one if it arrives late.
func (s *Store) request(p *script.Partition, r *lock.Request, names []string) *Op {
	if r.Verb == lock.Leave && r.Ask.Resumable && r.SentAt == 0 {
		dated := *r
		dated.SentAt = s.serverTime(p)
		return Request(p, &dated, names)
	}
	o := Request(p, r, names)
	if r.Verb == lock.Release || r.Verb == lock.Break {
		o.sentAt = s.serverTime(p)
	}
	return o
}

// split gives an operation for each partition that has some of the request's names. A reading
// need not be atomic, so it has one for each name, and other calls can run in between.
func (s *Store) split(c *lock.Call, r *lock.Request) (ops []*Op) {
	keys := s.keyspace()
	groups := make([][]string, len(keys))
	add := func(p *script.Partition, names []string) {
		o := s.request(p, r, names)
		o.Withdrawn, ops = &c.Withdrawn, append(ops, o)
	}
	for i, name := range r.Names {
		p := keys.Of(name)
		if r.Verb == lock.Get {
			add(p, r.Names[i:i+1])
		} else {
			groups[p.Number] = append(groups[p.Number], name)
		}
	}
	for number, names := range groups {
		if names != nil {
			add(keys[number], names)
		}
	}
	return ops
}

// merge gives the answer of a request that was split. It is the least favourable of theirs.
func merge(r *lock.Request, ops []*Op) lock.Answer {
	if len(ops) == 1 {
		return ops[0].answer(r)
	}
	var (
		failed  lock.Failed
		refused *lock.Refused
		other   lock.Answer
		granted lock.Granted
		views   []lock.View
		owned   int
	)
	for _, o := range ops {
		if o.Err == nil && (o.Answer.Status == "granted" || o.Answer.Status == "busy") {
			owned += int(o.Answer.Number)
		}
		switch a := o.answer(r).(type) {
		case lock.Failed:
			failed = lock.Failed{Err: a.Err, Wrote: true, Stale: max(a.Stale, failed.Stale)}
		case lock.Refused:
			views = append(views, a.Locks...)
			if refused == nil || a.Why != lock.Busy {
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
	switch {
	case failed.Err != nil:
		return failed
	case r.Verb == lock.Get:
		return lock.Seen{Locks: views}
	}
	place := make(map[string]int, len(r.Names))
	for i, name := range r.Names {
		place[name] = i
	}
	switch {
	case refused != nil:
		refused.Owned, refused.Partial = owned, granted.Holds != nil || other != nil
		if refused.Why == lock.Busy {
			slices.SortFunc(views, func(a, b lock.View) int { return place[a.Name] - place[b.Name] })
			refused.Locks = views
		}
		return *refused
	case other != nil:
		return other
	}
	ordered := lock.Granted{Holds: make([]lock.Hold, len(place)), Trust: make([]authority.Trust, len(place)), Inherited: granted.Inherited}
	for i, h := range granted.Holds {
		ordered.Holds[place[h.Name]], ordered.Trust[place[h.Name]] = h, granted.Trust[i]
	}
	return ordered
}
