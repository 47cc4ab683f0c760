package chaos

import (
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs"
)

// checkListings wants a listing to have every hold that was live throughout it,
// and none that had been released.
func (c *checker) checkListings() {
	var lasting []*Hold
	owned := map[string][]*Hold{}
	for i := range c.Holds {
		h := &c.Holds[i]
		if h.length() > 10*time.Millisecond {
			lasting = append(lasting, h)
		}
		if h.Claim {
			owned[h.Owner] = append(owned[h.Owner], h)
		}
	}
	for _, l := range c.Listings {
		if c.met(l.Worker, l.Span, func(f Fault) bool { return f.Loss != nil }) {
			continue // holders are still reclaiming, or it read a deposed primary
		}
		candidates := lasting
		if l.Owner != "" {
			candidates = owned[l.Owner]
		}
		for _, h := range candidates {
			if h.From < l.From && l.To < h.To && l.picks(h) && c.excuse(h, l.To) == "" {
				c.judge(Index, slices.Contains(l.Holds, h.grant()), h.Name, l.From, "a listing of %q, by owner %q, lacks %v", l.Prefix, l.Owner, h)
			}
		}
		for _, listed := range l.Holds {
			if h := c.granted[listed]; h != nil {
				c.judge(Index, l.picks(h), h.Name, l.From, "a listing of %q, by owner %q, has %v", l.Prefix, l.Owner, h)
				c.judge(Freed, c.mayStay(h, l.Span), h.Name, l.From, "%v is listed, though client %d let go of it at %v", h, h.Releaser, h.LetGo)
			}
		}
	}
}

// arrivalTime is how long a release may take once Redis is in reach.
const arrivalTime = 2 * time.Second

// mayStay reports whether Redis may still have the hold when it is seen.
func (c *checker) mayStay(h *Hold, seen Span) bool {
	if h.LetGo == 0 || h.MinHold > 0 && seen.From < max(h.From, h.LetGo)+h.MinHold {
		return true
	}
	if h.Overlooked && c.upset(h.Worker, Span{h.To, h.LetGo}) { // it listed a former primary's holds, or too soon in a pause
		return true
	}
	losses := c.losses(h.Name, Span{h.Asked, seen.To})
	if h.Released != 0 && h.Released < seen.From && len(losses) == 0 {
		return false
	}
	return seen.From < h.LetGo+arrivalTime || c.upset(h.Worker, Span{seen.From - time.Second, seen.To}) ||
		h.Releaser == brief || c.seemsRenewed(h, seen) || c.hasLeft(h.Worker, Span{h.LetGo, seen.To}) ||
		slices.ContainsFunc(losses, func(l *Loss) bool {
			return l.forgets(h.LetGo) || l.Unseen && (!h.Claim || c.stranded(h.Worker, h.LetGo))
		})
}

// clockError is how far a client's idea of the server's clock may be behind.
const clockError = 5 * time.Millisecond

// seemsRenewed reports whether the copy of a release may have spared the claim as a later one: a renewal was
// overtaken by the release or came just before it, or the releaser's idea of the server's clock was from before a step.
func (c *checker) seemsRenewed(h *Hold, seen Span) bool {
	return h.Claim && (h.Unanswered || h.Released == 0 && h.LetGo-h.Confirmed < clockError || c.met(h.Worker, Span{h.Asked, h.LetGo}, Fault.comesLate) ||
		c.met(h.Worker, Span{h.LetGo, seen.To}, Fault.stepsClock))
}

// checkWatch wants Watch to show every hold, however short, while Redis is in reach.
func (c *checker) checkWatch() {
	if c.Complete == 0 {
		return
	}
	shown := map[Grant]bool{}
	for _, grant := range c.Shown {
		shown[grant] = true
	}
	for _, name := range watchedNames {
		for _, h := range c.holdsOf[name] {
			span := Span{h.Asked - aftermath, h.From + followTime}
			isBlind := slices.ContainsFunc(c.Faults, func(f Fault) bool {
				return (f.Worker == Everyone && (f.Outage || f.Loss != nil || f.Moves != nil) || f.Kind == stall) && f.meets(span)
			})
			if !isBlind {
				c.judge(Watched, shown[h.grant()], name, h.From, "Watch left out %v", h)
			}
		}
	}
}

func (l Listing) picks(h *Hold) bool {
	return strings.HasPrefix(h.Name, l.Prefix) && (l.Owner == "" || l.Owner == h.Owner)
}

// checkRecords compares the history that Redis kept with what the workers did, as
// Follow yielded it and as History did at the end. A record that no worker knows of
// is of a hold that was undone, or that a late request made.
func (c *checker) checkRecords() {
	if c.Complete == 0 {
		return
	}
	type reading struct {
		Grant
		followed bool
	}
	first, unsure := map[reading]Record{}, map[reading]bool{}
	for _, r := range c.Records {
		h := c.granted[r.Grant]
		if h == nil {
			continue
		}
		key := reading{r.Grant, r.Followed}
		if c.cameBack(h, r) {
			unsure[key] = true
			continue
		}
		// After a loss a hold can end twice, or in another way than its holder saw. While
		// the clock is set back, its times are off, and the server may pause again.
		span := Span{h.Asked, r.Read}
		intact := len(c.losses(h.Name, span)) == 0 && !slices.ContainsFunc(c.Faults, func(f Fault) bool {
			return f.stepsClock() && f.Loss.Covers(h.Name) && f.meets(span)
		})
		if earlier, again := first[key]; again {
			c.judge(Remembered, !intact && earlier.Cursor != r.Cursor, h.Name, r.Read, "%v is there twice: %+v and %+v", h, earlier, r)
		}
		first[key] = r
		c.judge(Remembered, r.Owner == h.Owner && (!intact || c.mayEnd(h, r)), h.Name, r.Read, "%v, released at %v, is recorded as %+v", h, h.Released, r)
	}
	for i := range c.Holds {
		h := &c.Holds[i]
		if !c.isMemorable(h) || c.expiredInMove(h) {
			continue
		}
		if len(c.losses(h.Name, Span{h.Asked, c.followedBy(h)})) == 0 {
			_, ok := first[reading{h.grant(), true}]
			c.judge(Remembered, ok || unsure[reading{h.grant(), true}], h.Name, h.To, "Follow left out %v, released at %v", h, h.Released)
		}
		if h.Asked > c.Complete && !slices.ContainsFunc(c.Faults, func(f Fault) bool { return f.Loss != nil && f.Loss.To > h.Asked }) {
			_, ok := first[reading{h.grant(), false}]
			c.judge(Remembered, ok || unsure[reading{h.grant(), false}], h.Name, h.To, "History left out %v, released at %v", h, h.Released)
		}
	}
}

// isMemorable reports whether the history must have the hold.
func (c *checker) isMemorable(h *Hold) bool {
	// The length of a detached lease goes by the server's clock.
	metStep := h.Claim && c.met(h.Worker, Span{h.From, max(h.To, h.Released)}, Fault.stepsClock)
	isLong := h.length() > 1100*time.Millisecond && c.excuse(h, h.To) == "" && !metStep
	return h.Op.isClaim() || h.Op == OpOnce || h.Op == OpElect || isLong || c.displaced(h, h.Deadline) == Displaced
}

// mayHaveExpired counts a release that came too late, since a release by owner succeeds all the same.
func (h *Hold) mayHaveExpired() bool { return h.Released == 0 || h.Released > h.Deadline }

// moves gives those of the hold's slot that meet the span.
func (c *checker) moves(h *Hold, span Span) (moves []Move) {
	for _, f := range c.Faults {
		for _, m := range f.Moves {
			if m.meets(span) && m.Slot == slotOf(h.Name) {
				moves = append(moves, m)
			}
		}
	}
	return moves
}

// expiredInMove reports whether the hold may have expired before the primary that
// got its slot had found it. Neither primary can then tell how it ended.
func (c *checker) expiredInMove(h *Hold) bool {
	return h.mayHaveExpired() && len(c.moves(h, Span{max(h.Asked, h.Deadline-followTime), h.Deadline + h.TTL})) > 0
}

// cameBack reports whether the hold's slot left and may have returned, so shortly before the hold
// was due, or so soon, that its first primary had yet to notice. That one takes it for expired.
func (c *checker) cameBack(h *Hold, r Record) bool {
	moves := c.moves(h, Span{h.Asked, r.Read})
	for i := 1; i < len(moves) && r.Ending == dibs.OutcomeExpired; i++ {
		if moves[i].From < moves[i-1].To+followTime || r.Ended < moves[i].To+followTime {
			return true
		}
	}
	return false
}

// followedBy gives the time by which the auditor has had the record of the hold.
func (c *checker) followedBy(h *Hold) Instant {
	by := h.Released + followTime
	if h.mayHaveExpired() { // a renewal or a release may have been on its way
		by = max(by, max(h.From, h.Deadline)+h.TTL+2*followTime)
	}
	for _, outage := range c.times(Everyone, func(f Fault) bool { return f.Outage }) {
		if outage.meets(Span{h.To, by}) {
			by = max(by, outage.To+followTime)
		}
	}
	return by
}

// mayEnd reports whether the hold can have ended as the record says.
func (c *checker) mayEnd(h *Hold, r Record) bool {
	displaced := c.displaced(h, r.Read)
	switch r.Ending {
	case dibs.OutcomeBroken, dibs.OutcomeTakenOver:
		return displaced != "" && r.Reason == raidReason
	case dibs.OutcomeExpired: // the script reads the time before it sets a TTL
		return displaced != Displaced && r.Ended >= h.Deadline-unseenStall
	case dibs.OutcomeReleased:
		return displaced != Displaced && !h.Abandoned
	}
	return false
}
