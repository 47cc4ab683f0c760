package model

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
)

const (
	removalTTL = 120_000
	placeTTL   = 60_000
)

type waiter struct {
	*Op
	// order is that of arrival within its priority: in µs for priority 0, and otherwise in ms.
	order, until int64
	// rank is what it supersedes by.
	rank int64
}

func (w *waiter) arrived() int64 {
	if w.Who.Priority == 0 {
		return w.order / 1000
	}
	return w.order
}

func (l *lockState) place(ticket string) int {
	return slices.IndexFunc(l.queue, func(w waiter) bool { return w.Ticket == ticket }) + 1
}

func (l *lockState) isFirst(who *Who) bool {
	return len(l.queue) == 0 || l.queue[0].Who.Priority < who.Priority
}

// enqueue puts the waiter behind those of its priority, unless it has an order from before.
func (r *run) enqueue(l *lockState, w waiter) waiter {
	if w.order == 0 {
		w.order = r.nowMicro
		if w.Who.Priority != 0 {
			w.order = r.Now
		}
		for _, other := range l.queue {
			if other.Who.Priority == w.Who.Priority {
				w.order = max(w.order, other.order+1)
			}
		}
	}
	w.until, l.queueExpires, r.Wrote = r.Now+liveness, r.Now+liveness, true
	l.queue = append(l.queue, w)
	slices.SortFunc(l.queue, func(a, b waiter) int {
		return cmp.Or(cmp.Compare(b.Who.Priority, a.Who.Priority), cmp.Compare(a.order, b.order), cmp.Compare(a.Ticket, b.Ticket))
	})
	r.changed(l.key, nil)
	return w
}

func (r *run) dequeue(l *lockState, ticket string) {
	if place := l.place(ticket); place > 0 {
		l.queue, r.Wrote = slices.Delete(l.queue, place-1, place), true
		r.changed(l.key, nil)
	}
}

// handOff gives the lock to those at the front that it admits, each until the end of its
// place. The caller's own ticket gets no notice.
func (r *run) handOff(l *lockState, own string) {
	for range mostHanded {
		isOthersTurn := r.isShared(l) && len(l.holds) == 0 && r.Now%2000 < 300
		if r.paused || len(l.queue) == 0 || isOthersTurn || !r.admits(l, &l.queue[0].Who) {
			return
		}
		w := l.queue[0]
		r.dequeue(l, w.Ticket)
		if l.holdOf(&w.Who) != nil {
			continue // a late request of one who has since reclaimed its hold
		}
		news := "" // one whose job is done, or whose quota is full, is to ask again
		if r.success(l, &w.Who) == 0 && (w.Who.Quota == 0 || r.count(w.Who.Owner) < w.Who.Quota) {
			h := r.grant(l, &w.Who, w.until-r.Now, max(r.Now-w.arrived(), 0))
			news = fmt.Sprintf(" %d %d %d %d", h.Fence, r.Now, w.until, h.Waited)
		}
		if w.Ticket != own {
			r.tellWaiter(l, &w.Who, news)
		}
	}
}

func removalKey(l *lockState, who *Who) sideKey {
	return sideKey{"removal", l.key, cmp.Or(who.Req, string(who.UID))}
}

func placeKey(l *lockState, who *Who) sideKey { return sideKey{"place", l.key, who.Req} }

// removeWaiter takes a waiter out for good.
func (r *run) removeWaiter(l *lockState, op *Op, cause string, by *Who, reason string) {
	r.dequeue(l, op.Ticket)
	r.leaveBehind(removalKey(l, &op.Who), Note{Cause: cause, At: r.Now, By: by.Owner, Display: by.Display, Reason: reason}, removalTTL)
	r.tellWaiter(l, &op.Who, "")
}

// rivals gives the waiters that this one replaces, and the first that replaces it.
func (l *lockState) rivals(me *waiter) (replaced []waiter, successor *waiter) {
	group := slices.DeleteFunc(slices.Clone(l.queue), func(w waiter) bool {
		return me.Who.Supersede == "" || w.Who.Supersede != me.Who.Supersede || w.Ticket == me.Ticket
	})
	slices.SortFunc(group, func(a, b waiter) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.Ticket, b.Ticket)) })
	for _, w := range group {
		if w.rank < me.rank && w.Who.Priority <= me.Who.Priority {
			replaced = append(replaced, w)
		}
		if w.rank > me.rank && w.Who.Priority >= me.Who.Priority && successor == nil {
			successor = &w
		}
	}
	return replaced, successor
}

func (r *run) cancel(op *Op, l *lockState) Reply {
	var cancelled []Shown
	for _, w := range slices.Clone(l.queue) {
		if w.Who.Owner == op.More.Target {
			r.removeWaiter(l, w.Op, "cancelled", &op.Who, op.More.Reason)
			cancelled = append(cancelled, Shown{w.Ticket, w.arrived()})
		}
	}
	r.handOff(l, "")
	return Reply{Status: "cancelled", Locks: []View{{Key: l.key, Held: len(l.holds), Waiting: len(l.queue), Waiters: cancelled}}}
}

func (r *run) tellWaiter(l *lockState, who *Who, news string) {
	r.notify(cmp.Or(r.side[placeKey(l, who)].address, who.Req, string(who.UID)), news)
}

// notify tells the client behind an id that ends in CLIENT-SERIAL.
func (r *run) notify(address, news string) {
	if id := requestID.FindStringSubmatch(address); id != nil {
		r.Notices = append(r.Notices, Notice{r.Channel + id[1], id[2] + news})
	}
}

var requestID = regexp.MustCompile(`([[:alnum:]]+)-(\d+)$`)
