package store

import (
	"context"

	"github.com/dibs/dibs/internal/lock"
)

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
