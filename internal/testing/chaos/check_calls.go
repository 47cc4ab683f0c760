package chaos

import (
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs"
)

// recoveryTime is how long after healing a name may be out of reach. One that
// others use may have a stray hold of the longest TTL, with a queue behind it.
func recoveryTime(name string) time.Duration {
	if isShared(name) {
		return 15*time.Second + longestTTL
	}
	return 15 * time.Second
}

func (c *checker) checkCalls() {
	for i := range c.Calls {
		call := &c.Calls[i]
		if call.Op == OpRecover {
			c.judge(Recovery, call.Outcome == OK && call.length() < recoveryTime(call.Names[0]), call.Names[0], call.From,
				"worker %d had no lock for %v after healing: %s %s", call.Worker, call.length(), call.Outcome, call.Err)
			continue
		}
		if call.Outcome != OK && call.Outcome != Unknown {
			c.judge(Errors, c.mayFail(call), call.Names[0], call.To,
				"the %s of worker %d, begun at %v, ended as %q: %s", call.Op, call.Worker, call.From, call.Outcome, call.Err)
		}
		c.checkHandOff(call)
		c.checkNoDeadlock(call)
	}
}

// mayFail reports whether the call's error is of one kind, and one that it had cause for.
func (c *checker) mayFail(call *Call) bool {
	aboutAHold := slices.Contains([]Op{OpRenew, OpCheck, OpRelease, OpBreak}, call.Op)
	if call.Cause != "" {
		return c.mayBeTurnedAway(call)
	}
	switch call.Outcome {
	case Busy:
		if call.Op.queuesForOne() || call.Op == OpGroup || call.Op == OpAnyWait || call.Op == OpOnce {
			return call.Impatient // a wait ends when its caller says
		}
		return slices.Contains([]Op{OpTry, OpAny, OpClaimAny, OpClaimGroup, OpClaimAgain, OpTakeOver}, call.Op)
	case Lost:
		return aboutAHold || call.Op == OpTakeOver || call.Job != nil && call.Job.Began != 0
	case Cancelled:
		return call.Impatient
	case Unavailable:
		if call.Queued != 0 && call.Op.queuesForOne() {
			// A waiter rides out outages, and without one its wait ends as busy, unless its grant
			// rests on a witness and is held back for a later one, or its replies are lost.
			onWitness := c.lagged(call.Worker, call.Span)
			unanswered := c.met(call.Worker, call.Span, func(f Fault) bool { return f.Kind == dropReplies || f.SlowWitness })
			return call.Impatient && (c.upset(call.Worker, call.Span) ||
				onWitness && call.HeldBack || unanswered && strings.Contains(call.Err, "no answer"))
		}
		if call.Job != nil && call.Job.Succeeded != 0 && call.Overdue && c.lagged(call.Worker, call.Span) {
			return true // its success had yet to get the stronger witness
		}
		return call.Impatient || c.outage(call.Worker, call.Span)
	}
	return false
}

func (c *checker) mayBeTurnedAway(call *Call) bool {
	switch call.Cause {
	case dibs.CauseSuperseded:
		return call.Supersedes
	case dibs.CauseCancelled:
		return slices.ContainsFunc(c.removers[call.Names[0]], func(r *Call) bool { return r.Op == OpCancel && r.Owner == call.Owner })
	case dibs.CauseQueueFull:
		return call.MaxQueue > 0 && call.Queued == 0 // one who rejoins is never refused
	}
	return call.Quota > 0 || call.Op == OpClaimAgain
}
