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
	ClockStepped   Excuse = "the clock stepped forward"
)

// aftermath is how long an outage may still be felt: go-redis dials a server
// that was down once a second, and an attempt may take two.
const aftermath = 2 * time.Second

// excuse says why the hold may have been gone at this time, without its holder knowing.
func (c *checker) excuse(h *Hold, at Instant) Excuse {
	if excuse := c.displaced(h, at); excuse != "" {
		return excuse
	}
	for _, loss := range c.losses(h.Name, Span{h.Asked, at}) {
		switch {
		case loss.Kind == Expired:
			return ClockStepped
		case h.Claim && loss.takes(max(h.From, h.Confirmed)):
			return ClaimLost
		case loss.Kind == Wiped && c.outOfReach(h, Span{loss.To, at}),
			// A later lease has a witness, or an acknowledgement that the replica gave once it had loaded.
			loss.Kind == Emptied && h.Asked < loss.Since+2*inFlight && c.outOfReach(h, Span{loss.From, at}):
			return LeaseLost
		}
	}
	return ""
}

// takes reports whether a write of that time may be among what was lost.
func (l *Loss) takes(written Instant) bool { return l.Kind != Unreplicated || written >= l.Since }

// losses gives those that met the name within the span.
func (c *checker) losses(name string, span Span) (losses []*Loss) {
	for _, f := range c.Faults {
		if l := f.Loss; l != nil && l.meets(span) && l.Covers(name) {
			losses = append(losses, l)
		}
	}
	return losses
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
			// A hold's life ends as its last call begins, but a later break can overtake that call.
			if until, doubt := c.inDoubt(raid); doubt && (named || h.Asked < until) {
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
			// A late copy runs again if the receipt of the first has been lost.
			if raid.Op == OpForceBreak && f.comesLate() && len(c.losses(raid.Names[0], Span{raid.From, f.To})) > 0 {
				until, doubt = max(until, f.To), true
			}
		}
	}
	return until, doubt
}

// releaseRefused reports whether the hold may have gone by the copy of a release that was
// refused. Its client takes the refusal as proof that nothing ran.
func (c *checker) releaseRefused(h *Hold) bool {
	return slices.ContainsFunc(c.Faults, func(f Fault) bool {
		return f.Kind == RefusedCopy && f.Worker == h.Worker && h.To <= f.From && f.From < h.Lost
	})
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

// times gives when the worker may have felt a fault of the sort that is picked.
func (c *checker) times(worker int, pick func(Fault) bool) (spans []Span) {
	for _, f := range c.Faults {
		if f.strikes(worker) && pick(f) {
			spans = append(spans, Span{f.From, f.To + aftermath})
		}
	}
	return spans
}

// met reports whether such a fault, or its aftermath, struck the worker in the span.
func (c *checker) met(worker int, span Span, pick func(Fault) bool) bool {
	return slices.ContainsFunc(c.times(worker, pick), span.meets)
}

// outage reports whether the worker may have been without Redis in the span.
func (c *checker) outage(worker int, span Span) bool {
	return c.met(worker, span, func(f Fault) bool { return f.Outage })
}

// lagged reports whether a replica was in trouble in the span.
func (c *checker) lagged(worker int, span Span) bool {
	return c.met(worker, span, func(f Fault) bool { return f.Lag })
}

// upset is outage, or a loss of data.
func (c *checker) upset(worker int, span Span) bool {
	return c.met(worker, span, func(f Fault) bool { return f.Outage || f.Loss != nil })
}

func (f Fault) strikes(worker int) bool { return f.Worker == Everyone || f.Worker == worker }

// comesLate reports whether a request may arrive after its call has returned.
func (f Fault) comesLate() bool {
	return f.Kind == "deliver-late" || f.Kind == "duplicate" || f.Kind == "duplicate-late"
}
