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
		return lock.Failed{Err: o.Err, Wrote: o.Doubt}
	}
	if o.Answer.Status == "" {
		return o.numericAnswer(r)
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
	case "limit":
		return lock.Refused{Why: lock.OtherLimit, Locks: views}
	case "quota":
		return lock.Refused{Why: lock.OverQuota}
	case "queued":
		q := lock.Queued{Lock: views[0], Place: number, Until: script.Instant(c.Now).Add(lock.Liveness), Trust: c.trustFor(lock.Liveness)}
		q.Trust.Replicated = c.alone
		return q
	case "early":
		return lock.HeldBack{For: script.Span(c.record.Opens - c.Now)}
	case "full":
		return lock.Failed{Err: lock.ErrFull, Wrote: o.Doubt}
	case "done":
		return lock.Done{}
	case "kept":
		if err := o.whyNot(); err != nil {
			return lock.Failed{Err: err, Wrote: true}
		}
		c.store.sawFence(views[0].Holds[0].Fence)
		return lock.Kept{Lock: views[0]}
	case "lost":
		displacement, _ := script.ReadNote(o.Answer.Text)
		return lock.Lost{Lock: views[0], Displacement: displacement, Reclaimable: number == 1, Resent: o.Doubt}
	case "ended":
		ended := lock.Ended{At: script.Instant(c.Now), Resent: number == 1}
		if len(views) > 0 {
			ended.Holds = views[0].Holds
		}
		return ended
	case "seen":
		return lock.Seen{Locks: views}
	}
	return lock.Failed{Err: fmt.Errorf("unexpected answer %q", o.Answer.Status), Wrote: true}
}

// trustFor takes the expiry from what the server said is left.
func (c *call) trustFor(left time.Duration) authority.Trust {
	t := c.trust
	t.Expiry = t.Sent.Add(left)
	return t
}

// whyNot says why the operation's success does not count.
func (o *Op) whyNot() error {
	if o.effect == plain {
		return o.call.unwitnessed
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
		if o.effect != plain && c.unconfirmed != nil {
			return lock.Failed{Err: c.unconfirmed, Wrote: true}
		}
		ended := lock.Ended{At: now}
		if !r.Ask.HasProcess() {
			ended.Holds = []lock.Hold{{Name: o.names[0], Kind: r.Ask.Kind, Owner: r.Ask.Owner, Fence: n, Since: script.Instant(o.Answer.Second)}}
		}
		return ended
	case lock.Check, lock.Renew, lock.Reclaim:
		left := lock.MaxTTL
		if n >= 0 {
			left = script.Span(n)
		}
		return lock.Kept{Trust: c.trustFor(left), Unconfirmed: o.whyNot()}
	}
	h := r.Ask.Hold(o.names[0], n, now)
	return o.granted(lock.Granted{Holds: []lock.Hold{h}, Trust: []authority.Trust{c.trustFor(cmp.Or(h.Left, lock.Liveness))}})
}

func (o *Op) granted(g lock.Granted) lock.Answer {
	var highest int64
	for _, h := range g.Holds {
		highest = max(highest, h.Fence)
	}
	o.call.store.sawFence(highest)
	switch {
	case o.call.unconfirmed != nil:
		return lock.Failed{Err: o.call.unconfirmed, Wrote: true, Stale: highest}
	case o.heldBack > 0:
		return lock.HeldBack{For: o.heldBack}
	}
	return g
}
