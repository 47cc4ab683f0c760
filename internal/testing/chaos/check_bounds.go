package chaos

import (
	"cmp"
	"slices"
	"time"
)

// checkBounds wants a lease to end at its MaxHold, and its lock to stay taken for its MinHold.
func (c *checker) checkBounds(holds []*Hold) {
	for i, h := range holds {
		if h.MaxHold > 0 && !c.outage(h.Worker, h.Span) {
			c.judge(Bounds, h.length() < h.MaxHold+unseenStall, h.Name, h.To, "%v outlasted its maximum", h)
		}
		if h.MinHold == 0 || i+1 == len(holds) {
			continue
		}
		next := holds[i+1]
		if next.Fence > h.Fence && len(c.losses(h.Name, Span{h.Asked, next.From})) == 0 {
			c.judge(Bounds, next.From > h.Since+h.MinHold-2*time.Millisecond, h.Name, next.From, "%v came within the minimum of %v", next, h)
		}
	}
}

// checkQuotas counts an owner's live holds at each grant. Those that meet a loss do not count, since
// a hold is put back whatever its owner has been granted by other primaries meanwhile.
func (c *checker) checkQuotas() {
	var rationed, live []*Hold
	for i := range c.Holds {
		h := &c.Holds[i]
		if h.Quota > 0 && h.isLive() {
			rationed = append(rationed, h)
		}
	}
	slices.SortFunc(rationed, func(a, b *Hold) int { return cmp.Compare(a.From, b.From) })
	for _, h := range rationed {
		live = append(slices.DeleteFunc(live, func(other *Hold) bool {
			return other.To <= h.From || len(c.losses(other.Name, Span{other.Asked, h.From})) > 0
		}), h)
		c.judge(Bounds, len(live) <= h.Quota, h.Name, h.From, "over the quota: %v", live)
	}
}
