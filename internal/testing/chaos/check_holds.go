package chaos

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"
	"time"

	"github.com/dibs/dibs"
)

// tellingTime is four of the probes with which a client checks its leases.
const tellingTime = 2 * time.Second

// isLive is false for a hold that was over before its holder heard of it.
func (h *Hold) isLive() bool { return h.To > h.From }

// admissible is the admission rule.
func admissible(holds []*Hold) bool {
	if len(holds) < 2 {
		return true
	}
	limit := holds[0].Limit
	alike := !slices.ContainsFunc(holds, func(h *Hold) bool { return h.Limit != limit })
	taken := 0
	for _, h := range holds {
		taken += h.weight()
	}
	return alike && (limit == dibs.Unlimited || taken <= limit)
}

func (h *Hold) weight() int { return max(h.Take, 1) }

// checkSlots wants a hold of a limit to have as many slots as it took, and none that a live hold has.
func (c *checker) checkSlots(h *Hold, live []*Hold) {
	if h.Limit <= 0 {
		return
	}
	isShared := slices.ContainsFunc(live, func(other *Hold) bool {
		return other != h && other.Slots&h.Slots != 0 && c.excuse(other, h.From) == "" && c.excuse(h, h.From) == ""
	})
	ok := !isShared && bits.OnesCount64(h.Slots) == h.weight() && bits.Len64(h.Slots) <= h.Limit
	c.judge(Slots, ok, h.Name, h.From, "%v has the slots %b, among %v", h, h.Slots, live)
}

// checkExclusion looks at the holds that are live at each grant.
func (c *checker) checkExclusion(holds []*Hold) {
	var live []*Hold
	for _, h := range holds {
		if !h.isLive() {
			continue
		}
		live = append(slices.DeleteFunc(live, func(other *Hold) bool { return other.To <= h.From }), h)
		rightful, used := live, Excuse("")
		// The surest excuse comes first, and the overlap counts under the last one needed.
		for _, excuse := range []Excuse{Displaced, ClaimLost, LeaseLost, ClockStepped, MaybeDisplaced} {
			if admissible(rightful) {
				break
			}
			rightful, used = slices.DeleteFunc(slices.Clone(rightful), func(other *Hold) bool { return c.excuse(other, h.From) == excuse }), excuse
		}
		ok := admissible(rightful)
		c.judge(Exclusion, ok, h.Name, h.From, "live together: %v", rightful)
		if ok {
			c.checkSlots(h, live)
		}
		if ok && used != "" {
			c.Excused[used]++
		} else if ok && len(live) > 1 {
			c.Together[h.Limit]++
		}
	}
}

// checkFences compares each hold with those that are known to be earlier: granted
// before it was asked for, or granted first and unable to stand beside it.
func (c *checker) checkFences(holds []*Hold) {
	highest := make([]*Hold, len(holds)) // of holds[:i+1]
	var highestExclusive *Hold
	seen := map[int64]bool{}
	for i, h := range holds {
		var earlier *Hold
		if n := sort.Search(i, func(j int) bool { return holds[j].From >= h.Asked }); n > 0 {
			earlier = highest[n-1]
		}
		rival := highestExclusive
		if h.Limit == 0 && i > 0 {
			rival = highest[i-1]
		}
		// A hold that is already gone may reach its holder after its successor's grant.
		// Old data may bring back what a failed call had undone, and its owner's next call is given that.
		cameBack := h.Repeats && len(c.losses(h.Name, Span{h.Since, h.From})) > 0
		if rival != nil && rival.Fence >= h.Fence && h.isLive() && c.excuse(h, h.From) == "" && !cameBack {
			earlier = rival
		}
		ok := h.Fence > 0 && h.Fence < 1<<53 && !seen[h.Fence] && (earlier == nil || earlier.Fence < h.Fence)
		c.judge(Fences, ok, h.Name, h.From, "%v is out of range, used twice, or not above %v", h, earlier)

		seen[h.Fence], highest[i] = true, h
		if i > 0 {
			highest[i] = higher(h, highest[i-1])
		}
		if h.Limit == 0 {
			highestExclusive = higher(h, cmp.Or(highestExclusive, h))
		}
	}
}

func higher(a, b *Hold) *Hold {
	if a.Fence > b.Fence {
		return a
	}
	return b
}

// checkLosses wants a holder to hear of a loss if, and only if, there was one.
func (c *checker) checkLosses(holds []*Hold) {
	for _, h := range holds {
		if h.Lost != 0 && h.Lost < h.Deadline {
			c.judge(NoFalseLoss, c.excuse(h, h.Lost) != "" || c.releaseRefused(h) || h.Claim && c.stranded(h.Worker, h.Lost), h.Name, h.Lost, "%v was reported lost before its deadline, and nobody took it", h)
		}
		if h.Lost != 0 && h.Lost >= h.Deadline && h.To >= h.Deadline && !h.Claim && h.Op != OpFixed {
			// One that its MaxHold has ended hears from its release of a loss just before.
			c.judge(NoFalseLoss, c.mayLapse(h) || h.MaxHold > 0 && c.excuse(h, h.Lost) != "", h.Name, h.Lost, "%v lapsed, though it could have been renewed", h)
		}
		for _, raid := range c.raids[h.Name] {
			// A break is not replicated before it returns, so a failover may undo it.
			if raid.Outcome == OK && slices.Contains(raid.Fences, h.Fence) && !c.upset(h.Worker, Span{min(raid.From, h.From), max(raid.To, h.To)}) {
				told := h.Confirmed < raid.To && (h.Claim || h.To < max(raid.To, h.From)+tellingTime)
				c.judge(Told, told, h.Name, raid.To, "%v went on after a %s", h, raid.Op)
			}
		}
	}
}

// witnessTime is how long a lease lasts on a witness, and the least TTL that
// a replica's trouble must not end.
const witnessTime = 3 * time.Second

func (c *checker) mayLapse(h *Hold) bool {
	if h.TTL >= witnessTime && !c.outage(h.Worker, Span{h.Deadline - h.TTL, h.Deadline}) {
		return false
	}
	// A renewal is due for the last two thirds of a TTL, less the margin.
	troubles := c.times(h.Worker, func(f Fault) bool { return f.Outage || f.Lag || f.Kind == dropReplies })
	return longestGap(Span{max(h.From, h.Deadline-h.TTL/2), h.Deadline}, troubles).length() < time.Second
}

// checkExpiry wants Redis to keep a hold for as long as its holder believes. A new
// primary may have an earlier expiry, until the holder has written to it.
func (c *checker) checkExpiry(holds []*Hold) {
	for _, h := range holds {
		if h.Looked != 0 {
			kept := h.Short == 0 || len(c.losses(h.Name, Span{h.Asked, h.Short})) > 0
			c.judge(Expiry, kept, h.Name, h.Short, "Redis would have let %v go before its deadline", h)
		}
	}
}
