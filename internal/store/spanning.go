package store

import (
	"context"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
)

// spansPartitions reports whether the answer in one partition depends on the others.
func spansPartitions(r *lock.Request) bool {
	return r.Verb == lock.Any && len(r.Names) > 1 || r.Ask != nil && r.Ask.Quota > 0 && effectOf(r) == grant
}

// exchange sends a request on behalf of a call, and waits for its answer.
func (s *Store) exchange(c *lock.Call, r lock.Request) lock.Answer {
	if r.Verb == lock.Any && len(r.Names) > 1 {
		return s.firstFree(c, r)
	}
	ops, done := s.split(c, &r), make(chan struct{})
	s.Start(func() { close(done) }, ops...)
	<-done
	return merge(&r, ops)
}

// acrossPartitions keeps a quota without a step that sees all the partitions. It counts the owner's
// holds, asks, and counts again after a new grant. Of two grants that race, at least one sees the
// other in its second count, and is given back. A claim is new until it is renewed, since
// the request that made it may have lost its caller before the second count.
func (s *Store) acrossPartitions(c *lock.Call) lock.Answer {
	r := c.Request
	quota, wanted := r.Ask.Quota, len(r.Names)
	if quota == 0 {
		return s.exchange(c, r)
	}
	if r.Verb == lock.Any {
		wanted = 1
	}
	before, err := s.countOwned(r.Ask)
	if err != nil {
		return lock.Failed{Err: err}
	}
	if before+wanted > quota {
		r.HeldElsewhere = quota // the script still gives what the owner has already
	}
	answer := s.exchange(c, r)
	granted, ok := answer.(lock.Granted)
	if !ok || !slices.ContainsFunc(granted.Holds, func(h lock.Hold) bool { return slices.Contains(strings.Fields(h.Requests), r.Ask.ID) }) {
		return answer
	}
	switch after, err := s.countOwned(r.Ask); {
	case err != nil:
		return lock.Failed{Err: err, Wrote: true}
	case after > quota:
		return lock.Refused{Why: lock.OverQuota, Partial: true}
	}
	return answer
}

func (s *Store) countOwned(ask *lock.Ask) (count int, err error) {
	var ops []*Op
	for _, p := range s.keyspace() {
		ops = append(ops, Script(p, script.Count(ask.Owner)))
	}
	if err := s.Run(context.Background(), ops...); err != nil {
		return 0, err
	}
	for _, o := range ops {
		count += int(o.Answer.Number)
	}
	return count, nil
}

// firstFree looks at all the names, and then tries those that may be had, one by one. The
// caller's own come first.
func (s *Store) firstFree(c *lock.Call, r lock.Request) lock.Answer {
	check := lock.Request{Verb: lock.Check, Ask: r.Ask}
	ops := make([]*Op, len(r.Names))
	for i, name := range r.Names {
		ops[i] = Request(s.keyspace().Of(name), &check, r.Names[i:i+1])
	}
	if err := s.Run(context.Background(), ops...); err != nil {
		return lock.Failed{Err: err}
	}
	views := make([]lock.View, len(r.Names))
	var own, free []int
	for i, o := range ops {
		lost, ok := o.answer(&check).(lock.Lost)
		views[i] = lost.Lock
		if !ok {
			own = append(own, i)
		} else if len(lost.Lock.Holds) == 0 || r.Ask.Limit != 0 && lost.Lock.Holds[0].Limit != 0 {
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
