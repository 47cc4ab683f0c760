package model

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/dibs/dibs/internal/lock"
)

const (
	liveness   = int64(lock.Liveness / 1e6)
	mostHanded = 64
)

// Hold is one holder of a lock. Another program's has no Fence. Req lists the requests
// that may still undo it.
type Hold struct {
	Who
	Since   int64 `json:"since,omitempty"`
	Waited  int64 `json:"waited,omitempty"`
	Expires int64 `json:"-"`
	// finished is the rest of a minimum hold.
	finished bool
}

type lockState struct {
	key   string
	holds []*Hold
	queue []waiter
	// queueExpires is when the sweep takes the whole queue, which is before its waiters only if the clock has stepped back.
	queueExpires int64
}

type waiter struct {
	*Op
	arrived, until int64 // in µs, and in ms
}

func (r *run) load(key string) *lockState {
	l := r.locks[key]
	if l == nil {
		l = &lockState{key: key}
		r.locks[key] = l
	}
	for _, h := range l.holds {
		if h.Expires < r.Now {
			r.dropNote(l, h)
		}
	}
	l.holds = slices.DeleteFunc(l.holds, func(h *Hold) bool { return h.Expires < r.Now })
	l.queue = slices.DeleteFunc(l.queue, func(w waiter) bool { return w.until <= r.Now })
	return l
}

// dropNote is for a claim that has ended by itself. A note about an earlier one would be taken for one about it.
func (r *run) dropNote(l *lockState, h *Hold) {
	if h.Kind == "claim" && h.Fence != 0 {
		delete(r.side, noteKey(l, &h.Who))
	}
}

// limit is that of the holders, and 0 unless they share the lock.
func (l *lockState) limit() int {
	if len(l.holds) == 0 {
		return 0
	}
	return l.holds[0].Limit
}

func (l *lockState) admits(who *Who) bool {
	return len(l.holds) == 0 || who.Limit != 0 && who.Limit == l.limit() && (who.Limit == lock.Unlimited || len(l.holds) < who.Limit)
}

func (l *lockState) first(is func(*Hold) bool) *Hold {
	if i := slices.IndexFunc(l.holds, is); i >= 0 {
		return l.holds[i]
	}
	return nil
}

func (l *lockState) holdOf(who *Who) *Hold {
	return l.first(func(h *Hold) bool {
		if h.Kind == "lease" {
			return who.Kind == "lease" && h.UID == who.UID
		}
		return h.Kind == who.Kind && h.Owner == who.Owner && (h.Tab == who.Tab || h.Fence == 0 || who.AnyTab)
	})
}

func (l *lockState) withFence(fence int64) *Hold {
	return l.first(func(h *Hold) bool { return h.Fence == fence })
}

// soonest gives the holds that expire first.
func (l *lockState) soonest(most int) []*Hold {
	holds := slices.Clone(l.holds)
	slices.SortFunc(holds, func(a, b *Hold) int { return cmp.Or(cmp.Compare(a.Expires, b.Expires), cmp.Compare(a.UID, b.UID)) })
	return holds[:min(most, len(holds))]
}

func (r *run) nextFence() int64 {
	r.fence = max(r.fence+1, r.Record.Floor+1, r.nowMicro)
	return r.fence
}

// grant makes a new hold that lasts ms.
func (r *run) grant(l *lockState, who *Who, ms, waited int64) *Hold {
	h := &Hold{Who: *who, Since: r.Now, Waited: waited}
	h.Fence = r.nextFence()
	r.admit(l, h, ms)
	return h
}

// admit takes the place of an exclusive hold that has expired, unless that is the one which comes back.
func (r *run) admit(l *lockState, h *Hold, ms int64) {
	r.expire(func(g grant, old *Hold) bool { return g.key == l.key && old.Limit == 0 && old.Fence != h.Fence })
	l.holds = append(l.holds, h)
	r.extend(l, h, ms)
	r.changed(l.key, h)
}

// extend makes the hold last ms from now.
func (r *run) extend(l *lockState, h *Hold, ms int64) {
	if h.Expires, r.Wrote = r.Now+ms, true; h.Fence != 0 {
		r.index[grant{l.key, h.Fence}] = h
	}
}

func (r *run) left(h *Hold) int64 { return h.Expires - r.Now }

func (r *run) remove(l *lockState, h *Hold) {
	l.holds, r.Wrote = slices.DeleteFunc(l.holds, func(other *Hold) bool { return other == h }), true
	delete(r.index, grant{l.key, h.Fence})
	r.changed(l.key, nil)
}

func (l *lockState) place(ticket string) int {
	return slices.IndexFunc(l.queue, func(w waiter) bool { return w.Ticket == ticket }) + 1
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
		if r.paused || len(l.queue) == 0 || !l.admits(&l.queue[0].Who) {
			return
		}
		w := l.queue[0]
		if r.dequeue(l, w.Ticket); l.holdOf(&w.Who) != nil {
			continue // a late request of one who has since reclaimed its hold
		}
		news := "" // one whose job is done, or whose quota is full, is to ask again
		if r.success(l, &w.Who) == 0 && (w.Who.Quota == 0 || r.count(w.Who.Owner) < w.Who.Quota) {
			h := r.grant(l, &w.Who, w.until-r.Now, max(r.Now-w.arrived/1000, 0))
			news = fmt.Sprintf(" %d %d %d %d", h.Fence, r.Now, w.until, h.Waited)
		}
		if w.Ticket != own {
			r.notify(&w.Who, news)
		}
	}
}

// notify tells the client behind a request, whose id is CLIENT-SERIAL.
func (r *run) notify(who *Who, news string) {
	if id := requestID.FindStringSubmatch(cmp.Or(who.Req, string(who.UID))); id != nil {
		r.Notices = append(r.Notices, Notice{r.Channel + id[1], id[2] + news})
	}
}

var requestID = regexp.MustCompile(`([[:alnum:]]+)-(\d+)$`)
