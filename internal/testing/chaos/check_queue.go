package chaos

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/dibs/dibs"
)

const (
	// handOffTime is the promised 1.5 s, and what a stall too short to be seen can add.
	handOffTime = 2 * time.Second
	// strayTime is the most that a hold lasts which a fault left with no holder.
	strayTime = longestTTL
	// longestWait is that of any call that can be removed from a queue.
	longestWait = 15 * time.Second
)

// queuesForOne is false for a group, which may give up its place and start over.
func (op Op) queuesForOne() bool {
	return op == OpWait || op == OpFixed || op == OpClaim || op == OpDetached
}

// checkOrder wants nobody who asked after a waiter had its place to be served first,
// unless with a higher priority.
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
			if later.Op != OpTakeOver && later.Priority <= waiter.Priority {
				c.judge(Order, later.Fence > waiter.Fence, later.Name, later.From, "%v passed %v, queued at %v", later, waiter, waiter.Queued)
			}
		}
	}
}

// checkPriority wants nobody with a lower priority to be served while a waiter has its place.
func (c *checker) checkPriority(holds []*Hold) {
	for i, waiter := range holds {
		if waiter.Queued == 0 || !waiter.Op.queuesForOne() {
			continue
		}
		first := sort.Search(i, func(j int) bool { return holds[j].From > waiter.Queued })
		for _, other := range holds[first:min(i+2, len(holds))] {
			if other.Priority < waiter.Priority && other.Since > waiter.Queued && c.keptPlace(waiter) {
				c.judge(Priority, other.Fence > waiter.Fence, other.Name, other.From, "%v passed %v, queued at %v", other, waiter, waiter.Queued)
			}
		}
	}
}

// checkRemovals wants no grant for a waiter that has been cancelled or superseded.
func (c *checker) checkRemovals(holds []*Hold) {
	name := holds[0].Name
	for _, remover := range c.removers[name] {
		if remover.Removed {
			c.Judged[Removal]++
		}
		first := sort.Search(len(holds), func(i int) bool { return holds[i].From > remover.From })
		for _, h := range holds[first:] {
			if h.From > remover.From+longestWait {
				break
			}
			if c.removes(remover, h) {
				c.judge(Removal, false, name, h.From, "%v was granted, though the %s of worker %d at %v had removed it", h, remover.Op, remover.Worker, remover.From)
			}
		}
		if remover.Cause == dibs.CauseSuperseded {
			c.Judged[Removal]++
		}
	}
}

// removes reports whether the call took the hold's request out of the queue. Lost data can take the note of that.
func (c *checker) removes(call *Call, h *Hold) bool {
	if call.Op == OpCancel {
		return call.Removed && call.Owner == h.Owner && h.Since > call.From && len(c.losses(h.Name, Span{call.From, h.From})) == 0
	}
	wasWaiting := h.Queued != 0 && h.Queued < call.From && call.Queued != 0 && h.Since > call.Queued
	return wasWaiting && h.Supersedes && h.Priority <= call.Priority && c.keptPlace(h)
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
	taken, judged := c.troubles(call)
	if !judged || !call.Op.queuesForOne() {
		return
	}
	name := call.Names[0]
	for _, group := range c.groups[name] {
		taken = append(taken, group.Span) // it keeps one name while it waits for the next
	}
	free := longestGap(Span{call.Queued, call.To}, append(taken, c.heldSpans(name)...))
	c.judge(HandOff, free.length() < handOffTime, name, free.From, "free for %v while worker %d waited", free.length(), call.Worker)
}

// checkNoDeadlock wants a call for several names to wait only while somebody works under one of
// them, or under a name that other such calls link them to.
func (c *checker) checkNoDeadlock(call *Call) {
	taken, judged := c.troubles(call)
	if !judged || !call.Op.isGroup() {
		return
	}
	wait, linked := Span{call.Queued, call.To}, slices.Clone(call.Names)
	for i := 0; i < len(linked); i++ {
		taken = append(taken, c.heldSpans(linked[i])...)
		for _, group := range c.groups[linked[i]] {
			for _, name := range group.Names {
				if group.meets(wait) && !slices.Contains(linked, name) {
					linked = append(linked, name)
				}
			}
		}
	}
	idle := longestGap(wait, taken)
	c.judge(NoDeadlock, idle.length() < handOffTime, call.Names[0], idle.From, "none of %q was in use for %v while worker %d waited", linked, idle.length(), call.Worker)
}

// troubles gives the times in which a fault may have kept a lock from the waiter, and reports whether
// they leave enough of its wait to judge.
func (c *checker) troubles(call *Call) (spans []Span, judged bool) {
	wait := Span{call.Queued, call.To}
	if call.Queued == 0 || wait.length() < handOffTime {
		return nil, false
	}
	for _, f := range c.Faults {
		spans = append(spans, Span{f.From, f.To + strayTime})
	}
	return spans, longestGap(wait, spans).length() >= handOffTime
}

func (c *checker) heldSpans(name string) (spans []Span) {
	for _, h := range c.holdsOf[name] {
		spans = append(spans, Span{h.From, max(h.To, h.From+h.MinHold)})
	}
	return spans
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
