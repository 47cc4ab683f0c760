package watch

import (
	"slices"
	"time"

	"github.com/dibs/dibs/internal/catalog"
	"github.com/dibs/dibs/internal/lock"
)

const (
	// mostGrants of one name are shown between two readings.
	mostGrants = 256
)

// watched is one name that someone watches.
type watched struct {
	name  string
	state lock.View
	// expiry is when its first hold runs out, on this clock.
	expiry time.Time
	// wanted is the first round whose reading is new enough, or 0 if none is needed.
	wanted int
	// grants have been logged and not yet shown.
	grants   []catalog.Grant
	watchers map[*watcher]*subscription
}

// subscription is what one watcher knows of one name. Until it is current, it waits for a reading
// that began after the round in which it joined.
type subscription struct {
	current bool
	joined  int
	shown   bool // it has been told of the name
}

// named reports whether someone has asked for this very name.
func (n *watched) named() bool {
	for w := range n.watchers {
		if w.prefix == nil {
			return true
		}
	}
	return false
}

// update passes on a reading made at the server's time at, after the grants before it.
func (h *Hub) update(n *watched, now lock.View, at time.Time, round int) {
	if n.wanted <= round {
		n.wanted = 0
	}
	for len(n.grants) > 0 {
		g := n.grants[0].Hold()
		if g.Since.After(at) {
			break
		}
		n.grants = n.grants[1:]
		if !has(now, g) && !has(n.state, g) {
			n.show(during(g, now), false, round)
		}
	}
	n.show(now, sameState(n.state, now), round)
	n.expiry = (time.Time{})
	if len(now.Holds) > 0 && !now.Holds[0].Expires.IsZero() {
		n.expiry = time.Now().Add(now.Holds[0].Left)
	}
	for w, t := range n.watchers {
		if w.prefix != nil && t.current && !now.HeldBy("") && now.Waiting == 0 && n.wanted == 0 {
			h.detach(w, n)
		}
	}
}

func (n *watched) show(state lock.View, same bool, round int) {
	n.state = state
	for w, t := range n.watchers {
		joining := !t.current && t.joined < round
		if !joining && (same || !t.current) {
			continue
		}
		// A watcher of a prefix hears of a free name only if it has heard of its hold.
		if held := state.HeldBy(""); w.prefix == nil || held || t.shown {
			w.tell(news{view: &state})
			t.shown = held
		}
		t.current = true
	}
}

// during gives the lock as it was under a hold that came and went between readings.
func during(g lock.Hold, now lock.View) lock.View {
	then := lock.View{Name: now.Name, Holds: []lock.Hold{g}}
	for _, h := range now.Holds {
		if g.Limit != 0 && h.Fence != 0 && h.Fence < g.Fence {
			then.Holds = append(then.Holds, h)
		}
	}
	then.Held = len(then.Holds)
	return then
}

func sameHold(a, b lock.Hold) bool {
	return a.Fence == b.Fence && a.Kind == b.Kind && a.Owner == b.Owner && a.Since.Equal(b.Since)
}

func has(v lock.View, h lock.Hold) bool {
	return slices.ContainsFunc(v.Holds, func(other lock.Hold) bool { return sameHold(other, h) })
}

// sameState ignores the order of holders, which renewals change.
func sameState(a, b lock.View) bool {
	return a.Held == b.Held && a.Waiting == b.Waiting && slices.EqualFunc(a.Waiters, b.Waiters, sameHold) &&
		!slices.ContainsFunc(b.Holds, func(h lock.Hold) bool {
			return !slices.ContainsFunc(a.Holds, func(old lock.Hold) bool {
				return sameHold(old, h) && old.Finished == h.Finished && old.Abandoned == h.Abandoned
			})
		})
}
