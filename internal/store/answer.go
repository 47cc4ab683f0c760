package store

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/lock"
)

// shownLock and shownHold are as view.lua gives them. A stored hold has the same fields.
type shownLock struct {
	Key            string
	Held, Waiting  int
	Holds, Waiters []shownHold
	// Own says that no other request has been told of the hold.
	Own bool
}

type shownHold struct {
	Kind                                         lock.Kind
	Owner, Display, Note, Host, Role, Job, Fence string
	Since, Waited, Limit                         float64
	Left, Exit                                   *float64
	Finished                                     bool
}

type note struct {
	At                  int64
	By, Display, Reason string
}

func (n *note) displacement() lock.Displacement {
	if n == nil {
		return lock.Displacement{}
	}
	return lock.Displacement{At: instant(n.At), By: n.By, Display: n.Display, Reason: n.Reason}
}

func instant(unixMilli int64) time.Time {
	if unixMilli <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(unixMilli)
}

// longestLeft keeps a foreign key's TTL within a time.Duration.
const longestLeft = float64(200 * 365 * 24 * time.Hour / time.Millisecond)

func span(ms float64) time.Duration { return time.Duration(min(ms, longestLeft)) * time.Millisecond }

func (h *shownHold) hold(name string, now int64) lock.Hold {
	hold := lock.Hold{
		Name: name, Kind: h.Kind, Owner: h.Owner, Display: h.Display, Note: h.Note, Host: h.Host, Role: h.Role, Job: h.Job,
		Since: instant(int64(h.Since)), Waited: span(h.Waited), Limit: int(h.Limit), Finished: h.Finished,
	}
	hold.Fence, _ = strconv.ParseInt(h.Fence, 10, 64) // other programs' holds have none
	if h.Left != nil && *h.Left >= 0 {
		hold.Left = span(*h.Left)
		hold.Expires = instant(now).Add(hold.Left)
	}
	if h.Exit != nil {
		hold.Exit = new(int(*h.Exit))
	}
	return hold
}

func (s *Store) views(o *op) []lock.View {
	views, prefix := make([]lock.View, len(o.reply.Locks)), s.keys().prefix
	for i, l := range o.reply.Locks {
		v := lock.View{Name: l.Key[len(prefix):], Held: l.Held, Waiting: l.Waiting}
		for _, h := range l.Holds {
			v.Holds = append(v.Holds, h.hold(v.Name, o.now))
		}
		for _, w := range l.Waiters {
			v.Waiters = append(v.Waiters, w.hold(v.Name, o.now))
		}
		views[i] = v
	}
	return views
}

// trustFor takes the expiry from what the server said is left.
func (r *tripResult) trustFor(left time.Duration) authority.Trust {
	t := r.trust
	t.Expiry = t.Sent.Add(left)
	return t
}

// answer reads a finished operation, whose first name is name.
func (s *Store) answer(r *lock.Request, o *op, name string) lock.Answer {
	if o.Err != nil {
		return lock.Failed{Err: o.Err, Wrote: o.Doubt}
	}
	if o.reply == nil {
		return s.shortAnswer(r, o, name)
	}
	views := s.views(o)
	switch o.reply.Status {
	case "granted":
		var g lock.Granted
		for i, v := range views {
			h := v.Holds[0]
			g.Holds, g.Trust = append(g.Holds, h), append(g.Trust, o.trustFor(h.Left))
			g.Inherited = g.Inherited || o.reply.Locks[i].Own && h.Since.UnixMilli() < o.record.Began && r.Stale == 0
		}
		return s.granted(g, o)
	case "busy":
		return lock.Refused{Locks: views, Owned: o.reply.Had}
	case "limit":
		return lock.Refused{Why: lock.OtherLimit, Locks: views}
	case "quota":
		return lock.Refused{Why: lock.OverQuota}
	case "queued":
		q := lock.Queued{Lock: views[0], Place: o.reply.Place, Until: instant(o.now).Add(lock.Liveness), Trust: o.trustFor(lock.Liveness)}
		q.Trust.Replicated = o.alone
		return q
	case "early":
		return lock.HeldBack{For: time.Duration(o.record.Opens-o.now) * time.Millisecond}
	case "full":
		return lock.Failed{Err: lock.ErrFull, Wrote: o.Doubt}
	case "done":
		return lock.Done{}
	case "kept":
		if err := o.whyNot(); err != nil {
			return lock.Failed{Err: err, Wrote: true}
		}
		s.sawFence(views[0].Holds[0].Fence)
		return lock.Kept{Lock: views[0]}
	case "lost":
		return lock.Lost{Lock: views[0], Displacement: o.reply.Note.displacement(), Reclaimable: o.reply.Missing, Resent: o.Doubt}
	case "ended":
		ended := lock.Ended{At: instant(o.now), Resent: o.reply.Resent}
		if len(views) > 0 {
			ended.Holds = views[0].Holds
		}
		return ended
	case "seen":
		return lock.Seen{Locks: views}
	}
	return lock.Failed{Err: fmt.Errorf("unexpected answer %q", o.reply.Status), Wrote: true}
}

// whyNot says why the operation's success does not count.
func (o *op) whyNot() error {
	if o.effect == plain {
		return o.doubted
	}
	return o.unconfirmed
}

// shortAnswer reads the numbers that stand for the commonest successes.
func (s *Store) shortAnswer(r *lock.Request, o *op, name string) lock.Answer {
	n, _ := o.raw.(int64)
	if r.Ask.HasProcess() {
		s.sawFence(r.Fence) // it may have come by a notice
	}
	switch r.Verb {
	case lock.Release:
		if o.effect != plain && o.unconfirmed != nil {
			return lock.Failed{Err: o.unconfirmed, Wrote: true}
		}
		ended := lock.Ended{At: instant(o.now)}
		if pair, ok := o.raw.([]any); ok && len(pair) == 2 {
			fence, _ := pair[0].(int64)
			since, _ := pair[1].(int64)
			ended.Holds = []lock.Hold{{Name: name, Kind: r.Ask.Kind, Owner: r.Ask.Owner, Fence: fence, Since: instant(since)}}
		}
		return ended
	case lock.Check, lock.Renew, lock.Reclaim:
		left := lock.MaxTTL
		if n >= 0 {
			left = span(float64(n))
		}
		return lock.Kept{Trust: o.trustFor(left), Unconfirmed: o.whyNot()}
	}
	h := r.Ask.Hold(name, n, instant(o.now))
	return s.granted(lock.Granted{Holds: []lock.Hold{h}, Trust: []authority.Trust{o.trustFor(cmp.Or(h.Left, lock.Liveness))}}, o)
}

func (s *Store) granted(g lock.Granted, o *op) lock.Answer {
	highest := highestFence(g)
	if s.sawFence(highest); o.unconfirmed != nil {
		return lock.Failed{Err: o.unconfirmed, Wrote: true, Stale: highest}
	}
	if o.heldBack > 0 {
		return lock.HeldBack{For: o.heldBack}
	}
	return g
}

func highestFence(g lock.Granted) (highest int64) {
	for _, h := range g.Holds {
		highest = max(highest, h.Fence)
	}
	return highest
}
