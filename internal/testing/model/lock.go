package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
	// expired has those that nothing has cleared away yet.
	expired []*Hold
	queue   []waiter
	// queueExpires is when the sweep takes the whole queue, which is before its waiters only if the clock has stepped back.
	queueExpires int64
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
			l.expired = append(l.expired, h)
		}
	}
	l.holds = slices.DeleteFunc(l.holds, func(h *Hold) bool { return h.Expires < r.Now })
	l.queue = slices.DeleteFunc(l.queue, func(w waiter) bool { return w.until <= r.Now })
	if r.isShared(l) && len(l.holds) == 0 { // a pool's marker has gone with its TTL
		l.expired = slices.DeleteFunc(l.expired, func(h *Hold) bool { return h.Limit != 0 })
	}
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

func (r *run) isShared(l *lockState) bool { return !strings.HasPrefix(l.key, r.Prefix) }

func (r *run) admits(l *lockState, who *Who) bool {
	switch {
	case len(l.holds) == 0:
		return true
	case who.Limit == 0 || who.Limit != l.limit():
		return false
	case who.Limit == lock.Unlimited:
		return true
	case r.paused: // which grants nothing, and so need not be exact
		return len(l.holds)+max(who.Take, 1) <= who.Limit
	}
	l.expired = nil
	taken := max(who.Take, 1)
	for _, h := range l.holds {
		taken += max(h.Take, 1)
	}
	return taken <= who.Limit
}

// freeSlots gives the lowest that the request needs.
func (l *lockState) freeSlots(who *Who) string {
	var taken, free []string
	for _, h := range l.holds {
		taken = append(taken, strings.Split(h.Slots, ",")...)
	}
	for slot := 0; who.Limit <= lock.MaxSlots && slot < who.Limit && len(free) < max(who.Take, 1); slot++ {
		if !slices.Contains(taken, fmt.Sprint(slot)) {
			free = append(free, fmt.Sprint(slot))
		}
	}
	return strings.Join(free, ",")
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
	h.Fence, h.Slots = r.nextFence(), l.freeSlots(who)
	r.admit(l, h, ms)
	return h
}

// admit takes the place of an exclusive hold that has expired, unless that is the one which comes back.
func (r *run) admit(l *lockState, h *Hold, ms int64) {
	r.expire(func(g grant, old *Hold) bool { return g.key == l.key && old.Limit == 0 && old.Fence != h.Fence })
	l.expired = slices.DeleteFunc(l.expired, func(old *Hold) bool { return len(l.holds) == 0 || old.Fence == h.Fence })
	l.holds = append(l.holds, h)
	r.extend(l, h, ms)
	r.changed(l.key, h)
}

// extend makes the hold last ms from now.
func (r *run) extend(l *lockState, h *Hold, ms int64) {
	h.Expires, r.Wrote = r.Now+ms, true
	if h.Fence != 0 {
		r.index[grant{l.key, h.Fence}] = h
	}
}

func (r *run) left(h *Hold) int64 { return h.Expires - r.Now }

func (r *run) remove(l *lockState, h *Hold) {
	l.holds, r.Wrote = slices.DeleteFunc(l.holds, func(other *Hold) bool { return other == h }), true
	delete(r.index, grant{l.key, h.Fence})
	l.expired = slices.DeleteFunc(l.expired, func(old *Hold) bool { return old == h || len(l.holds) == 0 && h.Expires >= r.Now })
	r.changed(l.key, nil)
}
