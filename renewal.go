package dibs

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/dibs/dibs/internal/store"
)

// Renew gives the lease a whole TTL from now. It is for a lease with [NoRenewal];
// others do it themselves. A lease that has ended stays so, and is [ErrLost].
func (l *Lease) Renew(ctx context.Context) error {
	if l.ended() == nil {
		results, err := l.client.confirmed(ctx, func() []*store.Op { return l.ops(store.Renew) })
		if err != nil && l.ended() == nil {
			return err
		}
		l.renewed(results, err)
	}
	cause := l.ended()
	if cause == nil || errors.Is(cause, ErrLost) {
		return cause
	}
	return &LostError{Name: l.Name(), why: "has been released"}
}

// schedule sets the timer for whatever is due next. The caller holds l.mu.
func (l *Lease) schedule() {
	if l.cause != nil {
		return
	}
	next := l.deadline()
	if !l.fixed && l.renewAt.Before(next) {
		next = l.renewAt
	}
	if l.timer == nil {
		l.timer = time.AfterFunc(time.Until(next), l.tick)
	} else {
		l.timer.Reset(time.Until(next))
	}
}

func (l *Lease) tick() {
	if l.ended() != nil {
		return
	}
	l.mu.Lock()
	due := !l.fixed && time.Until(l.renewAt) <= 0
	if due {
		// If this one is stuck on its connection, the next goes by another.
		l.renewAt = time.Now().Add(max(time.Until(l.expiry.Add(-l.reserve))/3, retryPause))
	}
	l.schedule()
	l.mu.Unlock()
	if !due {
		return
	}
	ops := l.ops(store.Renew)
	l.client.store.Start(func() {
		results, err := l.client.results(ops)
		again, unconfirmed := heldBack(results...)
		if again {
			unconfirmed = errors.New(needSettled)
		}
		l.renewed(results, cmp.Or(err, unconfirmed))
	}, ops...)
}

// renewed takes in a renewal. err says why it does not count.
func (l *Lease) renewed(results []store.Result, err error) {
	// An answer after the deadline must not revive a lease that no one has looked at.
	if l.heedLoss(results) || l.ended() != nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.trouble = err; err != nil {
		l.renewAt = time.Now().Add(min(l.ttl/10, 2*retryPause))
	} else {
		sent := firstSent(results)
		l.renewAt = sent.Add(l.ttl / 3)
		if expiry := sent.Add(l.ttl); expiry.After(l.expiry) { // answers may come out of order
			l.expiry = expiry
		}
	}
	l.schedule()
}

// heedLoss ends the lease if Redis says that one of its holds is gone.
func (l *Lease) heedLoss(results []store.Result) bool {
	for _, res := range results {
		if res.Status != store.Lost {
			continue
		}
		lost := l.client.lostError(res)
		if errors.Is(l.end(lost), lost) && lost.At.IsZero() {
			// Nobody took it, so Redis may have lost more than this.
			signal(l.client.keeper.alarm)
		}
		if len(l.keys) == 1 {
			l.forget()
		}
		return true
	}
	return false
}

// verified takes in a check of one hold, which was to last until promised.
func (l *Lease) verified(res store.Result, promised time.Time) {
	if l.heedLoss([]store.Result{res}) || res.Status != store.OK {
		return // no answer is the deadline's business
	}
	// A server that came back with old data has an earlier expiry than it confirmed.
	h := res.Views[0].Holds[0]
	if !h.Expires.IsZero() && time.Until(promised)-h.Left > l.reserve-l.grace {
		l.shorten(res.Sent.Add(h.Left))
	}
}

func (l *Lease) shorten(expiry time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if expiry.Before(l.expiry) {
		l.expiry, l.renewAt = expiry, time.Now()
		l.schedule()
		signal(l.client.keeper.alarm)
	}
}
