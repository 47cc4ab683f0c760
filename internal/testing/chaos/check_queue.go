package chaos

import (
	"cmp"
	"slices"
	"time"
)

const (
	// handOffTime is the promised 1.5 s, and what a stall too short to be seen can add.
	handOffTime = 2 * time.Second
	// strayTime is the most that a hold lasts which a fault left with no holder.
	strayTime = longestTTL
)

// queuesForOne is false for a group, which may give up its place and start over.
func (op Op) queuesForOne() bool {
	return op == OpWait || op == OpFixed || op == OpClaim || op == OpDetached
}

// checkOrder wants nobody who asked after a waiter had its place to be served first.
func (c *checker) checkOrder(holds []*Hold) {
	byAsking := slices.SortedFunc(slices.Values(holds), func(a, b *Hold) int { return cmp.Compare(a.Asked, b.Asked) })
	for _, waiter := range holds {
		if waiter.Queued == 0 || !waiter.Op.queuesForOne() || !c.keptPlace(waiter) {
			continue
		}
		first, _ := slices.BinarySearchFunc(byAsking, waiter.Queued, func(h *Hold, at Instant) int { return cmp.Compare(h.Asked, at) })
		for _, later := range byAsking[first:] {
			if later.Asked > waiter.From {
				break
			}
			if later.Op != OpTakeOver {
				c.judge(Order, later.Fence > waiter.Fence, later.Name, later.From, "%v passed %v, queued at %d", later, waiter, waiter.Queued)
			}
		}
	}
}

// keptPlace is false if the waiter may have been silent, or its hand-off may have been
// broken or have expired before slow replicas let it count.
func (c *checker) keptPlace(waiter *Hold) bool {
	wait := Span{waiter.Asked, waiter.From}
	if waiter.TTL < witnessTime && c.lagged(waiter.Worker, wait) {
		return false
	}
	return !c.upset(waiter.Worker, wait) && !slices.ContainsFunc(c.raids[waiter.Name], func(raid *Call) bool {
		until, _ := c.inDoubt(raid)
		return raid.Outcome != Busy && wait.meets(Span{raid.From, until})
	})
}

// checkHandOff wants no lock to stay free for long while someone waits for it.
func (c *checker) checkHandOff(call *Call) {
	wait := Span{call.Queued, call.To}
	if call.Queued == 0 || !call.Op.queuesForOne() || wait.length() < handOffTime {
		return
	}
	name := call.Names[0]
	var taken []Span
	for _, f := range c.Faults {
		taken = append(taken, Span{f.From, f.To + strayTime})
	}
	if longestGap(wait, taken).length() < handOffTime {
		return
	}
	for _, h := range c.holdsOf[name] {
		taken = append(taken, h.Span)
	}
	for _, group := range c.groups[name] {
		taken = append(taken, group.Span) // it keeps one name while it waits for the next
	}
	free := longestGap(wait, taken)
	c.judge(HandOff, free.length() < handOffTime, name, free.From, "free for %v while worker %d waited", free.length(), call.Worker)
}

// longestGap gives the longest part of whole that none of the spans touches.
func longestGap(whole Span, spans []Span) (longest Span) {
	spans = slices.DeleteFunc(slices.Clone(spans), func(s Span) bool { return !s.meets(whole) })
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.From, b.From) })
	from := whole.From
	for _, s := range append(spans, Span{whole.To, whole.To}) {
		if gap := (Span{from, s.From}); gap.length() > longest.length() {
			longest = gap
		}
		from = max(from, s.To)
	}
	return longest
}
