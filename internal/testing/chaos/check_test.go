package chaos

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/dibs/dibs"
)

// Times in these histories are in milliseconds.
func span(from, to int) Span { return Span{ms(from), ms(to)} }

func ms(n int) Instant { return time.Duration(n) * time.Millisecond }

// held gives a lease on "a" whose worker has the number of its fence.
func held(fence, from, to int, changes ...func(*Hold)) Hold {
	h := Hold{
		Worker: fence, Op: OpWait, Name: "a", Fence: int64(fence), TTL: 30 * time.Second,
		Asked: ms(from - 1), Since: ms(from), Span: span(from, to), Deadline: ms(to + 1000),
	}
	for _, change := range changes {
		change(&h)
	}
	return h
}

// limit gives each hold the slot of its fence, as far as the limit has that many.
func limit(n int) func(*Hold) {
	return func(h *Hold) { h.Limit, h.Slots = n, 1<<min(h.Fence-1, int64(max(n-1, 0))) }
}

func lostAt(at int) func(*Hold) { return func(h *Hold) { h.Lost = ms(at) } }
func asked(at int) func(*Hold)  { return func(h *Hold) { h.Asked = ms(at) } }
func queued(at int) func(*Hold) { return func(h *Hold) { h.Asked, h.Queued = ms(at-1), ms(at) } }
func by(op Op) func(*Hold)      { return func(h *Hold) { h.Op = op } }
func claimed(h *Hold)           { h.Op, h.Claim = OpClaim, true }
func released(h *Hold)          { h.LetGo, h.Released = h.To, h.To }
func lapsed(h *Hold)            { h.Deadline, h.Lost = h.To, h.To }

var shared = limit(dibs.Unlimited)

func called(op Op, outcome Outcome, from, to int, fences ...int64) []Call {
	return []Call{{Worker: 9, Op: op, Names: []string{"a"}, Span: span(from, to), Outcome: outcome, Fences: fences}}
}

func waited(outcome Outcome, from, to int, impatient bool) []Call {
	calls := called(OpWait, outcome, from, to)
	calls[0].Queued, calls[0].Impatient = ms(from+1), impatient
	return calls
}

func cut(worker, from, to int) Fault {
	return Fault{Kind: "cut", Worker: worker, Span: span(from, to), Outage: true}
}

func wipe(name string, from, to int) Fault {
	f := cut(Everyone, from, to+3000)
	f.Loss = &Loss{Span: span(from, to), Covers: func(other string) bool { return other == name }}
	return f
}

// failover loses what was written from its start on.
func failover(from, to int) Fault {
	f := wipe("a", from, to)
	f.Loss.Kind, f.Loss.Since = Unreplicated, ms(from)
	return f
}

func losing(kind LossKind, f Fault) Fault {
	f.Loss.Kind = kind
	return f
}

// ran gives a call of Once whose work began and succeeded then, or never for 0.
func ran(began, succeeded int) Call {
	call := called(OpOnce, OK, began, max(began, succeeded)+1)[0]
	call.Job = &Job{Key: "k", Began: ms(began), Succeeded: ms(succeeded)}
	return call
}

// recorded gives a history with a record of the hold for each reading.
func recorded(h Hold, ending dibs.Outcome, followed ...bool) History {
	history := History{Holds: []Hold{h}, Complete: 1}
	for _, f := range followed {
		history.Records = append(history.Records, Record{Grant: h.grant(), Ending: ending, Reason: raidReason, Ended: h.To, Read: h.To, Followed: f})
	}
	return history
}

func increments(reads ...int) (all []Increment) {
	for i, read := range reads {
		all = append(all, Increment{Name: "a", Span: span(10*i, 10*i+5), Read: read, Accepted: true})
	}
	return all
}

var (
	overlap      = []Hold{held(1, 100, 900), held(2, 500, 600)}
	claimOverlap = []Hold{held(1, 100, 900, claimed), held(2, 500, 600)}
	slowReplica  = Fault{Kind: "lag-replica", Worker: Everyone, Span: span(0, 40000), Lag: true}
	killed       = Fault{Kind: killClient, Worker: 1, Span: span(150, 160)}
	passed       = []Hold{held(1, 300, 400, asked(200)), held(2, 500, 600, queued(100))}
	passedBrief  = []Hold{passed[0], held(2, 500, 600, queued(100), func(h *Hold) { h.TTL = time.Second })}
)

func TestEachRuleCatchesWhatBreaksIt(t *testing.T) {
	for name, test := range map[string]struct {
		rule Rule
		History
	}{
		"two exclusive holds":             {Exclusion, History{Holds: overlap}},
		"a writer beside a reader":        {Exclusion, History{Holds: []Hold{held(1, 100, 900, shared), held(2, 500, 600)}}},
		"a reader beside a writer":        {Exclusion, History{Holds: []Hold{held(1, 100, 900), held(2, 500, 600, shared)}}},
		"one over the limit":              {Exclusion, History{Holds: []Hold{held(1, 100, 900, limit(2)), held(2, 200, 900, limit(2)), held(3, 300, 900, limit(2))}}},
		"a break of another hold":         {Exclusion, History{Holds: overlap, Calls: called(OpBreak, OK, 300, 400, 7)}},
		"a break that came later":         {Exclusion, History{Holds: overlap, Calls: called(OpBreak, OK, 550, 560, 1)}},
		"a break that was refused":        {Exclusion, History{Holds: overlap, Calls: called(OpBreak, Lost, 300, 400, 1)}},
		"a forced break run twice":        {Exclusion, History{Holds: overlap, Calls: called(OpForceBreak, OK, 50, 60, 7), Faults: []Fault{{Kind: "duplicate", Worker: 9, Span: span(0, 1000)}}}},
		"a failover":                      {Exclusion, History{Holds: overlap, Faults: []Fault{cut(Everyone, 200, 800)}}},
		"a holder that was cut off":       {Exclusion, History{Holds: overlap, Faults: []Fault{cut(1, 200, 800)}}},
		"a lease not told of a restart":   {Exclusion, History{Holds: overlap, Faults: []Fault{wipe("a", 200, 300)}}},
		"a restart, and another cut off":  {Exclusion, History{Holds: overlap, Faults: []Fault{wipe("a", 200, 300), cut(2, 300, 400)}}},
		"a restart of another shard":      {Exclusion, History{Holds: overlap, Faults: []Fault{wipe("b", 200, 300), cut(1, 200, 800)}}},
		"a claim made after the restart":  {Exclusion, History{Holds: claimOverlap, Faults: []Fault{wipe("a", 10, 20)}}},
		"a fence that falls":              {Fences, History{Holds: []Hold{held(2, 100, 200), held(1, 300, 400)}}},
		"a waiter's fence that falls":     {Fences, History{Holds: []Hold{held(2, 100, 200), held(1, 300, 400, asked(50))}}},
		"a reader's fence that falls":     {Fences, History{Holds: []Hold{held(2, 100, 900, shared), held(1, 300, 400, shared)}}},
		"a fence used twice":              {Fences, History{Holds: []Hold{held(1, 100, 900, shared), held(1, 100, 900, shared)}}},
		"no fence":                        {Fences, History{Holds: []Hold{held(0, 100, 200)}}},
		"two increments of one value":     {NoLostWrite, History{Increments: increments(0, 1, 1)}},
		"increments out of order":         {NoLostWrite, History{Increments: increments(1, 0)}},
		"a waiter that is passed":         {Order, History{Holds: passed}},
		"passed while another is cut off": {Order, History{Holds: passed, Faults: []Fault{cut(1, 0, 900)}}},
		"passed while a replica is slow":  {Order, History{Holds: passed, Faults: []Fault{slowReplica}}},
		"passed with a short TTL":         {Order, History{Holds: passedBrief}},
		"a free lock with a waiter":       {HandOff, History{Holds: []Hold{held(1, 10, 500)}, Calls: waited(Busy, 100, 3000, true)}},
		"no lock after healing":           {Recovery, History{Calls: called(OpRecover, Unavailable, 0, 100)}},
		"a slow recovery":                 {Recovery, History{Calls: called(OpRecover, OK, 0, 15500)}},
		"a broken lease that goes on":     {Told, History{Holds: []Hold{held(1, 100, 3000)}, Calls: called(OpBreak, OK, 300, 400, 1)}},
		"a broken claim that is renewed": {Told, History{
			Holds: []Hold{held(1, 100, 900, claimed, func(h *Hold) { h.Confirmed = ms(500) })}, Calls: called(OpTakeOver, OK, 300, 400, 1),
		}},
		"a loss with no cause":           {NoFalseLoss, History{Holds: []Hold{held(1, 100, 900, lostAt(900))}}},
		"a loss after an older refusal":  {NoFalseLoss, History{Holds: []Hold{held(1, 100, 900, lostAt(950))}, Faults: []Fault{{Kind: RefusedCopy, Worker: 1, Span: span(800, 800)}}}},
		"a loss in a failover":           {NoFalseLoss, History{Holds: []Hold{held(1, 100, 900, lostAt(900))}, Faults: []Fault{cut(Everyone, 200, 800)}}},
		"a lapse after a short outage":   {NoFalseLoss, History{Holds: []Hold{held(1, 100, 30000, lapsed)}, Faults: []Fault{cut(Everyone, 10000, 20000)}}},
		"an error of two kinds":          {Errors, History{Calls: called(OpTry, "busy+unavailable", 0, 1)}},
		"an error of no kind":            {Errors, History{Calls: called(OpTry, "", 0, 1)}},
		"a valid call that is invalid":   {Errors, History{Calls: called(OpTry, Invalid, 0, 1)}},
		"busy with nobody else":          {Errors, History{Calls: called(OpFresh, Busy, 0, 1), Faults: []Fault{cut(9, 0, 1)}}},
		"a release that is busy":         {Errors, History{Calls: called(OpRelease, Busy, 0, 1)}},
		"a try that is lost":             {Errors, History{Calls: called(OpTry, Lost, 0, 1)}},
		"cancelled by nobody":            {Errors, History{Calls: called(OpTry, Cancelled, 0, 1)}},
		"unavailable with no outage":     {Errors, History{Calls: called(OpTry, Unavailable, 0, 1), Faults: []Fault{cut(1, 0, 1)}}},
		"a wait that gives up as busy":   {Errors, History{Calls: waited(Busy, 0, 100, false)}},
		"a wait that an outage ends":     {Errors, History{Calls: waited(Unavailable, 0, 100, false), Faults: []Fault{cut(9, 0, 100)}}},
		"a time-out that blames Redis":   {Errors, History{Calls: waited(Unavailable, 0, 100, true)}},
		"a key that never expires":       {Leftovers, History{Keys: []Key{{Name: "dibs:sys:{7}dibs:lock:fence", TTL: -1}}}},
		"a lock that is still held":      {Leftovers, History{Keys: []Key{{Name: "dibs:lock:slow/a", TTL: -1}}}},
		"a queue that is still there":    {Leftovers, History{Keys: []Key{{Name: "dibs:sys:{7}dibs:lock:slow/a:queue", TTL: -1, Swept: true}}}},
		"an index with nothing held":     {Leftovers, History{Keys: []Key{{Name: "dibs:sys:index:names", TTL: -1}}}},
		"a lease that a failover loses":  {Exclusion, History{Holds: overlap, Faults: []Fault{failover(50, 300), cut(1, 200, 800)}}},
		"a claim that the replicas had":  {Exclusion, History{Holds: claimOverlap, Faults: []Fault{failover(200, 300)}}},
		"a lease not reclaimed":          {NoFalseLoss, History{Holds: []Hold{held(1, 100, 900, lostAt(900))}, Faults: []Fault{wipe("a", 200, 300)}}},
		"a lapse for a slow replica":     {NoFalseLoss, History{Holds: []Hold{held(1, 100, 30000, lapsed)}, Faults: []Fault{slowReplica}}},
		"unavailable for a slow replica": {Errors, History{Calls: called(OpTry, Unavailable, 0, 1), Faults: []Fault{slowReplica}}},
		"a hold that was shortened":      {Expiry, History{Holds: []Hold{held(1, 100, 900, func(h *Hold) { h.Looked, h.Short = ms(500), ms(500) })}}},
		"two leaders":                    {Exclusion, History{Holds: []Hold{held(1, 100, 900, by(OpElect)), held(2, 500, 600, by(OpElect))}}},
		"a job that is done twice":       {Once, History{Calls: []Call{ran(100, 200), ran(500, 600)}}},
		"a record the replicas had":      {Once, History{Calls: []Call{ran(100, 200), ran(500, 600)}, Faults: []Fault{failover(300, 400)}}},
		"a job skipped, and not done":    {Once, History{Calls: []Call{ran(100, 0), ran(0, 0)}}},
		"a listing that lacks a hold":    {Index, History{Holds: overlap[:1], Listings: []Listing{{Span: span(200, 300)}}}},
		"a listing with an old hold": {Freed, History{
			Holds: []Hold{held(1, 100, 200, released)}, Listings: []Listing{{Span: span(300, 400), Holds: []Grant{{"a", 1}}}},
		}},
		"a claim that Follow left out":  {Remembered, recorded(held(1, 100, 200, claimed, released), dibs.OutcomeReleased, false)},
		"a claim that History left out": {Remembered, recorded(held(1, 100, 200, claimed, released), dibs.OutcomeReleased, true)},
		"a record that is repeated":     {Remembered, recorded(held(1, 100, 200, claimed, released), dibs.OutcomeReleased, true, true, false)},
		"an expiry before the deadline": {Remembered, recorded(held(1, 100, 200, released), dibs.OutcomeExpired, true)},
		"a break that nobody made":      {Remembered, recorded(held(1, 100, 200), dibs.OutcomeBroken, true)},
		"a goroutine":                   {Leftovers, History{Leaks: []string{"goroutine 7"}}},
	} {
		t.Run(name, func(t *testing.T) {
			breaks(t, test.rule, &test.History)
		})
	}
}

func TestWhatThePromisesAdmitPasses(t *testing.T) {
	for name, test := range map[string]struct {
		excuse Excuse
		History
	}{
		"one after the other":            {"", History{Holds: []Hold{held(1, 100, 200), held(2, 200, 300)}, Increments: increments(0, 1, 2)}},
		"readers, in any order":          {"", History{Holds: []Hold{held(2, 100, 900, shared), held(1, 101, 900, shared, asked(50))}}},
		"up to the limit":                {"", History{Holds: []Hold{held(1, 100, 900, limit(2)), held(2, 200, 300, limit(2)), held(3, 400, 900, limit(2))}}},
		"a grant that came too late":     {"", History{Holds: []Hold{held(2, 100, 900), held(1, 500, 90, asked(10))}}},
		"a stale write that was refused": {"", History{Increments: append(increments(0), Increment{Name: "a", Span: span(0, 99)})}},
		"a take-over before the queue":   {"", History{Holds: []Hold{held(1, 300, 400, by(OpTakeOver)), held(2, 500, 600, queued(100))}}},
		"a silent waiter is passed":      {"", History{Holds: passed, Faults: []Fault{cut(2, 150, 450)}}},
		"a short TTL and a slow replica": {"", History{Holds: passedBrief, Faults: []Fault{slowReplica}}},
		"a long wait for a held lock":    {"", History{Holds: []Hold{held(1, 10, 2900)}, Calls: waited(Busy, 100, 3000, true)}},
		"a lapse in a long outage":       {"", History{Holds: []Hold{held(1, 100, 30000, lapsed)}, Faults: []Fault{cut(1, 10000, 30000)}}},
		"counters, and keys that expire": {"", History{Keys: []Key{{Name: "dibs:sys:fence", TTL: -1}, {Name: "dibs:{7}:sys:fence", TTL: -1}, {Name: "dibs:sys:ended:jobs", TTL: -1}, {Name: "dibs:sys:{7}dibs:lock:a:done", TTL: -1, Swept: true}}}},
		"a break":                        {Displaced, History{Holds: overlap, Calls: called(OpBreak, OK, 300, 400, 1)}},
		"a take-over with no answer":     {MaybeDisplaced, History{Holds: overlap, Calls: called(OpTakeOver, Unknown, 300, 400, 1)}},
		"a forced break with no answer":  {MaybeDisplaced, History{Holds: overlap, Calls: called(OpForceBreak, Unknown, 300, 400)}},
		"a break overtakes a release":    {"", History{Holds: []Hold{held(1, 100, 200, claimed, lostAt(250))}, Calls: called(OpForceBreak, Unknown, 210, 400)}},
		"a refused release has a copy":   {"", History{Holds: []Hold{held(1, 100, 900, lostAt(950))}, Faults: []Fault{{Kind: RefusedCopy, Worker: 1, Span: span(910, 910)}}}},
		"a claim in a restart":           {ClaimLost, History{Holds: claimOverlap, Faults: []Fault{wipe("a", 200, 300)}}},
		"a holder cut off in a restart":  {LeaseLost, History{Holds: overlap, Faults: []Fault{wipe("a", 200, 300), cut(1, 250, 450)}}},
		"a claim granted on a witness":   {ClaimLost, History{Holds: claimOverlap, Faults: []Fault{failover(50, 300)}}},
		"an emptied replica is promoted": {LeaseLost, History{Holds: overlap, Faults: []Fault{losing(Emptied, failover(200, 300)), cut(1, 250, 450)}}},
		"a clock that steps forward":     {ClockStepped, History{Holds: overlap, Faults: []Fault{losing(Expired, wipe("a", 200, 201))}}},
		"a job that failed runs again":   {"", History{Calls: []Call{ran(100, 0), ran(500, 600)}}},
		"a claim that is remembered":     {"", recorded(held(1, 100, 200, claimed, released), dibs.OutcomeReleased, true, false)},
		"a holder dead in a restart":     {LeaseLost, History{Holds: overlap, Faults: []Fault{wipe("a", 200, 300), killed}}},
	} {
		t.Run(name, func(t *testing.T) {
			report, want := Check(&test.History), map[Excuse]int{}
			if test.excuse != "" {
				want[test.excuse] = 1
			}
			if len(report.Violations) > 0 || !maps.Equal(report.Excused, want) {
				t.Errorf("got %v and the excuses %v, want no violation and %v", report.Violations, report.Excused, want)
			}
		})
	}
}

func TestARunWithLittleInItIsVacuous(t *testing.T) {
	missing := Check(&History{Holds: overlap, Calls: called(OpTry, OK, 0, 1)}).Missing()
	for want, lacked := range map[string]bool{
		"a fault": true, "a successful take-over": true, `a case for the rule "first come"`: true, "two shared holds at once": true,
		"a successful try": false, `a case for the rule "exclusion"`: false,
	} {
		if slices.Contains(missing, want) != lacked {
			t.Errorf("lacks %s: want %v in %q", want, lacked, missing)
		}
	}
}

func breaks(t *testing.T, rule Rule, h *History) {
	t.Helper()
	got := Check(h).Violations
	if len(got) != 1 || got[0].Rule != rule {
		t.Errorf("got %v, want one violation of %q", got, rule)
	}
}
