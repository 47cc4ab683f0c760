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
	ClaimLost      Excuse = "claim lost with the data, no keeper in reach"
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
	since := h.Asked
	if h.Renewed < at { // it has outlived whatever came before that
		since = max(since, h.Renewed)
	}
	for _, loss := range c.losses(h.Name, Span{since, at}) {
		switch {
		case loss.Kind == Expired:
			return ClockStepped
		case h.Claim:
			isTrusted := loss.Kind == Unreplicated && at < h.Trusted
			if loss.takes(max(h.From, h.Confirmed)) && !isTrusted && (!c.hasKeeper(h, Span{loss.From, at}) || c.partedInPause(loss)) {
				return ClaimLost
			}
		case loss.Kind == Wiped && c.outOfReach(h.Worker, own, h.From, Span{loss.To, at}), c.partedInPause(loss),
			// A later lease has a witness, or an acknowledgement that the replica gave once it had loaded.
			loss.Kind == Emptied && h.Asked < loss.Since+2*inFlight && c.outOfReach(h.Worker, own, h.From, Span{loss.From, at}):
			return LeaseLost
		}
	}
	return ""
}

// takes reports whether a claim or a job's success of that time may be among what was lost.
func (l *Loss) takes(written Instant) bool {
	return l.Kind != Unreplicated || written >= l.Since && !l.InStep
}

// hasKeeper reports whether a client was in reach throughout the span that knew the claim to last beyond it.
func (c *checker) hasKeeper(h *Hold, span Span) bool {
	return slices.ContainsFunc([]server{own, colleague}, func(s server) bool {
		return h.Kept[s] > span.To && !c.outOfReach(h.Worker, s, h.From, span)
	})
}

// partedInPause reports whether a partition took a primary that had lost its data out of the other workers' reach,
// before they had had its pause to put their holds back.
func (c *checker) partedInPause(l *Loss) bool {
	return l.Kind == Wiped && slices.ContainsFunc(c.Faults, func(f Fault) bool {
		return f.Kind == parted && f.meets(Span{l.To, l.To + aftermath})
	})
}

// resendTime is how soon after an ending a loss must come for that to be sent again.
const resendTime = 5*time.Second - unseenStall

// forgets reports whether the loss may undo an ending of that time, which its client has ceased to look after.
func (l *Loss) forgets(ended Instant) bool {
	return l.Kind == Wiped && l.From > ended+resendTime || l.Kind == Emptied && l.To > ended+resendTime
}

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
	doubt = doubt || mayHide && c.lagged(raid.Worker, raid.Span) // it is sent again until it has its witness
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

// hasLeft reports whether the worker's process ended in the span.
func (c *checker) hasLeft(worker int, span Span) bool {
	return slices.ContainsFunc(c.Faults, func(f Fault) bool {
		return (f.Kind == killClient || f.Kind == restartClient) && f.Worker == worker && f.meets(span)
	})
}

// outOfReach reports whether a client that the worker had at born was gone, or without Redis for
// a reason of its own, at some time in the span. A server's fault is no such reason.
func (c *checker) outOfReach(worker int, s server, born Instant, span Span) bool {
	return c.hasLeft(worker, Span{born, span.To}) || slices.ContainsFunc(c.Faults, func(f Fault) bool {
		strikes := f.Worker == worker && (s == own || f.Kind == pauseClient || f.Kind == stall || f.Kind == Stranded)
		return (strikes || f.Kind == stall && f.Worker == Everyone) && f.Outage && f.meets(span)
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

// stranded reports whether the worker may have been talking to a former primary, with no witness to say so.
func (c *checker) stranded(worker int, at Instant) bool {
	return c.met(worker, Span{at, at}, func(f Fault) bool { return f.Kind == Stranded })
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

func (f Fault) stepsClock() bool { return f.Loss != nil && f.Loss.Kind == Expired }
