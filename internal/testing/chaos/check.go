package chaos

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Rule is something that every history must obey.
type Rule string

// The rules.
const (
	Exclusion   Rule = "exclusion"
	Expiry      Rule = "expiry"
	Fences      Rule = "fences"
	NoLostWrite Rule = "no lost update"
	Order       Rule = "first come"
	Slots       Rule = "slots"
	Priority    Rule = "priority"
	Removal     Rule = "removal"
	NoDeadlock  Rule = "no deadlock"
	Bounds      Rule = "bounds"
	Freed       Rule = "freed"
	Watched     Rule = "watched"
	HandOff     Rule = "hand-off"
	Recovery    Rule = "recovery"
	Told        Rule = "told"
	NoFalseLoss Rule = "no false loss"
	Errors      Rule = "errors"
	Once        Rule = "once"
	Index       Rule = "index"
	Remembered  Rule = "history"
	Leftovers   Rule = "leftovers"
)

// Violation is a breach of a rule.
type Violation struct {
	Rule   Rule
	Name   string
	At     Instant
	Detail string
}

func (v Violation) String() string {
	return fmt.Sprintf("%s: %q at %v: %s", v.Rule, v.Name, v.At, v.Detail)
}

type checker struct {
	*History
	*Report
	holdsOf map[string][]*Hold // by From
	granted map[Grant]*Hold
	raids   map[string][]*Call
	groups  map[string][]*Call
	// removers are the calls that cancel or supersede.
	removers map[string][]*Call
}

// Check applies every rule to the history.
func Check(h *History) *Report {
	c := &checker{History: h, Report: newReport(), granted: map[Grant]*Hold{}}
	c.index()
	for _, name := range slices.Sorted(maps.Keys(c.holdsOf)) {
		holds := c.holdsOf[name]
		c.checkExclusion(holds)
		c.checkFences(holds)
		c.checkOrder(holds)
		c.checkPriority(holds)
		c.checkRemovals(holds)
		c.checkBounds(holds)
		c.checkLosses(holds)
		c.checkExpiry(holds)
	}
	c.checkCalls()
	c.checkJobs()
	c.checkQuotas()
	c.checkListings()
	c.checkWatch()
	c.checkRecords()
	c.checkCounters()
	c.checkLeftovers()
	slices.SortStableFunc(c.Violations, func(a, b Violation) int { return cmp.Compare(a.At, b.At) })
	return c.Report
}

func (c *checker) index() {
	c.holdsOf, c.raids, c.groups = map[string][]*Hold{}, map[string][]*Call{}, map[string][]*Call{}
	c.removers = map[string][]*Call{}
	for i := range c.Holds {
		h := &c.Holds[i]
		c.holdsOf[h.Name], c.granted[h.grant()] = append(c.holdsOf[h.Name], h), h
	}
	for _, holds := range c.holdsOf {
		slices.SortFunc(holds, func(a, b *Hold) int { return cmp.Compare(a.From, b.From) })
	}
	for i := range c.Calls {
		call := &c.Calls[i]
		for _, name := range call.Names {
			switch {
			case call.Op.displaces():
				c.raids[name] = append(c.raids[name], call)
			case call.Op.isGroup():
				c.groups[name] = append(c.groups[name], call)
			case call.Op == OpCancel || call.Supersedes:
				c.removers[name] = append(c.removers[name], call)
			}
		}
		if call.Outcome == OK {
			c.Succeeded[call.Op]++
		}
	}
	for _, f := range c.Faults {
		if !slices.Contains([]string{stall, parted, firstBlow, Demoted, Stranded, RefusedCopy}, f.Kind) {
			c.Made[f.Kind]++
		}
	}
	c.Operations, c.Grants = len(c.Calls), len(c.Holds)
}

// judge records one case of a rule, and a violation unless it holds.
func (c *checker) judge(rule Rule, holds bool, name string, at Instant, format string, args ...any) {
	c.Judged[rule]++
	if !holds {
		c.Violations = append(c.Violations, Violation{rule, name, at, fmt.Sprintf(format, args...)})
	}
}

func (h *Hold) String() string {
	return fmt.Sprintf("{worker %d %s, limit %d, fence %d, asked %v, live %v to %v, deadline %v, kept %v, trusted %v, priority %d, take %d}",
		h.Worker, h.Op, h.Limit, h.Fence, h.Asked, h.From, h.To, h.Deadline, h.Kept, h.Trusted, h.Priority, h.Take)
}
