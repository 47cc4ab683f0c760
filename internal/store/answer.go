package store

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
)

// answer reads a finished operation of the request.
func (o *Op) answer(r *lock.Request) lock.Answer {
	if o.Err != nil {
		return lock.Failed{Err: o.Err, Wrote: o.MayHaveRun, SentAt: o.sentAt}
	}
	if o.Answer.Status == "" {
		return o.numericAnswer(r)
	}
	if o.call.unwitnessed != nil && o.misses() {
		return lock.Failed{Err: o.call.unwitnessed, SentAt: o.call.Now}
	}
	c, views, number := o.call, o.Views(), int(o.Answer.Number)
	switch o.Answer.Status {
	case "granted":
		var g lock.Granted
		for _, v := range views {
			h := v.Holds[0]
			g.Holds, g.Trust = append(g.Holds, h), append(g.Trust, c.trustFor(h.Left))
			isOwn := r.Ask.HasProcess() || h.Requests == r.Ask.ID
			g.Inherited = g.Inherited || isOwn && h.Since.UnixMilli() < c.record.Began && r.Stale == 0
		}
		return o.granted(g)
	case "busy":
		return lock.Refused{Locks: views, Owned: number}
	case "crowded":
		return lock.Refused{Why: lock.QueueFull, Locks: views}
	case "removed":
		removal, _ := script.ReadNote(o.Answer.Text)
		return lock.Refused{Why: lock.Removed, Locks: views, Removal: removal}
	case "cancelled":
		return o.ifConfirmed(lock.Cancelled{Waiters: views[0].Waiters, Next: o.Answer.Text})
	case "quota":
		return lock.Refused{Why: lock.OverQuota}
	case "queued":
		q := lock.Queued{Lock: views[0], Place: number, Until: script.Instant(c.Now).Add(lock.Liveness), Trust: c.trustFor(lock.Liveness)}
		q.Trust.Replicated, q.Arrival = c.alone, o.Answer.Text
		return q
	case "early":
		return o.heldBackAnswer()
	case "full":
		return lock.Failed{Err: lock.ErrFull, Wrote: o.MayHaveRun}
	case "done":
		return lock.Done{}
	case "kept":
		return o.kept(views[0])
	case "lost":
		if number == 1 && !r.Ask.HasProcess() { // whoever looks after the hold may yet put it back
			return o.heldBackAnswer()
		}
		displacement, _ := script.ReadNote(o.Answer.Text)
		return lock.Lost{Lock: views[0], Displacement: displacement, Reclaimable: number == 1, Resent: o.MayHaveRun, SentAt: o.sentAt}
	case "ended":
		if len(views) > 0 {
			return o.ended(views[0].Holds)
		}
		return o.ended(nil)
	case "seen":
		return lock.Seen{Locks: views}
	}
	return lock.Failed{Err: fmt.Errorf("unexpected answer %q", o.Answer.Status), Wrote: true}
}

func (o *Op) heldBackAnswer() lock.Answer {
	early := lock.HeldBack{For: script.Span(o.call.record.Opens - o.call.Now), SentAt: o.call.Now}
	if o.effect == grant {
		early.Arrival = o.Answer.Text
	}
	return early
}

// trustFor takes the expiry from what the server said is left.
func (c *call) trustFor(left time.Duration) authority.Trust {
	t := c.trust
	t.Expiry = t.Sent.Add(left)
	return t
}

// trust is that of a hold with so much left. A read has written nothing for the replicas to acknowledge.
func (o *Op) trust(left time.Duration) authority.Trust {
	t := o.call.trustFor(left)
	t.Replicated = t.Replicated || o.effect == plain && o.call.caughtUp
	return t
}

func (o *Op) kept(v lock.View) lock.Answer {
	if err := o.whyNot(); err != nil {
		return lock.Failed{Err: err, Wrote: true}
	}
	if o.heldBack > 0 {
		return lock.HeldBack{For: o.heldBack}
	}
	h := &v.Holds[0]
	trust := o.trust(h.Left)
	h.Trust = trust.Lasts(h.Left, time.Now())
	o.call.store.sawFence(h.Fence)
	return lock.Kept{Lock: v, Trust: trust}
}

// ended fails for a job's success that does not count yet. Any other ending has happened, and is sent
// again if it has not lasted.
func (o *Op) ended(holds []lock.Hold) lock.Answer {
	c := o.call
	counts := c.trust.Replicated || o.effect != plain && o.whyNot() == nil && o.heldBack == 0
	if o.effect == renewal && !counts {
		return lock.Failed{Err: cmp.Or(o.whyNot(), lock.ErrUnconfirmed), Wrote: true, SentAt: c.Now}
	}
	return lock.Ended{Holds: holds, At: script.Instant(c.Now), Resent: o.Answer.Status != "" && o.Answer.Number == 1, Durable: counts, Trust: c.trust}
}

// ifConfirmed gives the answer, unless it may be that of a former primary.
func (o *Op) ifConfirmed(answer lock.Answer) lock.Answer {
	if err := o.whyNot(); err != nil {
		return lock.Failed{Err: err, Wrote: true}
	}
	return answer
}

// whyNot says why the operation's success does not count.
func (o *Op) whyNot() error {
	switch {
	case o.effect == plain:
		return o.call.unwitnessed
	case o.unheard != nil:
		return o.unheard
	}
	return o.call.unconfirmed
}

// numericAnswer reads the numbers that stand for the commonest successes.
func (o *Op) numericAnswer(r *lock.Request) lock.Answer {
	c, n, now := o.call, o.Answer.Number, script.Instant(o.call.Now)
	if r.Ask.HasProcess() {
		c.store.sawFence(r.Fence) // it may have come by a notice
	}
	switch r.Verb {
	case lock.Release:
		if r.Ask.HasProcess() {
			return o.ended(nil)
		}
		return o.ended([]lock.Hold{{Name: o.names[0], Kind: r.Ask.Kind, Owner: r.Ask.Owner, Fence: n, Since: script.Instant(o.Answer.Second)}})
	case lock.Skip, lock.Forget:
		return o.ifConfirmed(lock.Recorded{Found: n == 1})
	case lock.Check, lock.Renew, lock.Reclaim, lock.Restore:
		left := lock.MaxTTL
		if n >= 0 {
			left = script.Span(n)
		}
		return lock.Kept{Trust: o.trust(left), Unconfirmed: o.whyNot()}
	}
	h := r.Ask.Hold(o.names[0], n, now)
	return o.granted(lock.Granted{Holds: []lock.Hold{h}, Trust: []authority.Trust{c.trustFor(cmp.Or(h.Left, lock.Liveness))}})
}

func (o *Op) granted(g lock.Granted) lock.Answer {
	var highest int64
	for i := range g.Holds {
		h := &g.Holds[i]
		highest, h.Trust = max(highest, h.Fence), h.Left
		if !g.Trust[i].Replicated {
			h.Trust = g.Trust[i].Lasts(h.Left, time.Now())
		}
	}
	o.call.store.sawFence(highest)
	switch {
	case o.whyNot() != nil:
		return lock.Failed{Err: o.whyNot(), Wrote: true, Stale: highest}
	case o.heldBack > 0:
		return lock.HeldBack{For: o.heldBack}
	}
	return g
}
