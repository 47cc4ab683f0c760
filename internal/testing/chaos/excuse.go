package chaos

import (
	"slices"
	"time"
)

// Excuse is a reason why a live hold may overlap a rival's. There are no others.
type Excuse string

// The excuses.
const (
	Displaced      Excuse = "displaced"
	MaybeDisplaced Excuse = "displaced by a call in doubt"
	ClaimLost      Excuse = "claim lost with the data"
	LeaseLost      Excuse = "lease lost with the data, holder out of reach"
)

// aftermath is how long an outage may still be felt: go-redis dials a server
// that was down once a second, and an attempt may take two.
const aftermath = 2 * time.Second

// excuse says why the hold may have been gone at this time, without its holder knowing.
func (c *checker) excuse(h *Hold, at Instant) Excuse {
	if excuse := c.displaced(h, at); excuse != "" {
		return excuse
	}
	switch loss := c.lossOf(h, at); {
	case loss == nil:
		return ""
	case h.Claim:
		return ClaimLost
	case c.outOfReach(h, Span{loss.To, at}):
		return LeaseLost
	}
	return ""
}

// displaced looks for a break or take-over of this very hold that had begun by then.
func (c *checker) displaced(h *Hold, by Instant) (excuse Excuse) {
	for _, raid := range c.raids[h.Name] {
		if raid.From > by {
			continue
		}
		named := slices.Contains(raid.Fences, h.Fence)
		if named && raid.Outcome == OK {
			return Displaced
		}
		if named || raid.Op == OpForceBreak {
			if until, doubt := c.inDoubt(raid); doubt && (named || h.Asked < until && raid.From < h.To) {
				excuse = MaybeDisplaced
			}
		}
	}
	return excuse
}

// inDoubt reports whether a break or take-over may have ended holds that its
// answer does not name, and until when.
func (c *checker) inDoubt(raid *Call) (until Instant, doubt bool) {
	until, doubt = raid.To, raid.Outcome == Unavailable || raid.Outcome == Unknown
	// Resent, a take-over may find its own claim gone, and a forced break names nothing.
	mayHide := raid.Op == OpTakeOver && raid.Outcome == Lost || raid.Op == OpForceBreak && len(raid.Fences) == 0
	for _, f := range c.Faults {
		if f.strikes(raid.Worker) && f.meets(raid.Span) {
			doubt = doubt || mayHide || f.Loss != nil && f.Loss.meets(raid.Span)
			if raid.Outcome != OK && f.Outage { // an attempt may still be on its way
				until = max(until, f.To)
			}
		}
	}
	return until, doubt
}

// lossOf gives the last loss of data, by that time, that may have taken the hold.
func (c *checker) lossOf(h *Hold, by Instant) (last *Loss) {
	for _, f := range c.Faults {
		if l := f.Loss; l != nil && h.Asked < l.To && l.From < by && l.Covers(h.Name) && (last == nil || l.To > last.To) {
			last = l
		}
	}
	return last
}

// outOfReach reports whether the holder was dead, or without Redis for a reason
// of its own, at some time in the span. A server's fault is no such reason.
func (c *checker) outOfReach(h *Hold, span Span) bool {
	return slices.ContainsFunc(c.Faults, func(f Fault) bool {
		if f.Kind == killClient {
			return f.Worker == h.Worker && f.meets(Span{h.From, span.To})
		}
		return (f.Worker == h.Worker || f.Kind == stall && f.Worker == Everyone) && f.Outage && f.meets(span)
	})
}

// outages gives the times at which the worker may have been without Redis.
func (c *checker) outages(worker int) (spans []Span) {
	for _, f := range c.Faults {
		if f.Outage && f.strikes(worker) {
			spans = append(spans, Span{f.From, f.To + aftermath})
		}
	}
	return spans
}

func (c *checker) outage(worker int, span Span) bool {
	return slices.ContainsFunc(c.outages(worker), span.meets)
}

func (f Fault) strikes(worker int) bool { return f.Worker == Everyone || f.Worker == worker }
