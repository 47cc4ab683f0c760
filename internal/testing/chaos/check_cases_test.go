package chaos

import (
	"testing"

	"github.com/dibs/dibs"
)

// nearMiss is a history that breaks a rule, and a change after which it breaks none.
type nearMiss struct {
	rule Rule
	History
	mend func(*History)
}

func judgeNearMisses(t *testing.T, cases map[string]nearMiss) {
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			breaks(t, test.rule, &test.History)
			test.mend(&test.History)
			got := Check(&test.History).Violations
			if len(got) > 0 {
				t.Errorf("once mended, got %v", got)
			}
		})
	}
}

func meeting(f Fault) func(*History) { return func(h *History) { h.Faults = append(h.Faults, f) } }

func changing(i int, change func(*Hold)) func(*History) {
	return func(h *History) { change(&h.Holds[i]) }
}

func keptBy(s server) func(*Hold)  { return func(h *Hold) { h.Kept[s] = h.Deadline } }
func on(name string) func(*Hold)   { return func(h *Hold) { h.Name = name } }
func with(terms Terms) func(*Hold) { return func(h *Hold) { h.Terms = terms } }

func weighing(take int, slots uint64) func(*Hold) {
	return func(h *Hold) { h.Limit, h.Take, h.Slots = 4, take, slots }
}

func inStep(f Fault) Fault {
	f.Loss.InStep = true
	return f
}

func TestEveryHolderIsJudgedByThePromises(t *testing.T) {
	rivalled := func(loss Fault, changes ...func(*Hold)) History {
		return History{Holds: []Hold{held(1, 100, 900, append(changes, claimed)...), held(2, 500, 600)}, Faults: []Fault{loss}}
	}
	rerun := func(loss Fault) History {
		return History{Calls: []Call{ran(100, 200), ran(9500, 9600)}, Faults: []Fault{loss}}
	}
	listed := func(change func(*Hold), faults ...Fault) History {
		return History{Holds: []Hold{held(1, 100, 200, claimed, change)}, Faults: faults, Listings: []Listing{{Span: span(20000, 20001), Holds: []Grant{{"a", 1}}}}}
	}
	unanswered := func(h *Hold) { h.LetGo = h.To }
	judgeNearMisses(t, map[string]nearMiss{
		"a claim that is not put back":          {Exclusion, rivalled(wipe("a", 200, 300), keptBy(own)), meeting(cut(1, 250, 450))},
		"a claim whose colleague is in reach":   {Exclusion, rivalled(wipe("a", 200, 300), keptBy(colleague)), meeting(killed)},
		"a claim that a planned failover loses": {Exclusion, rivalled(inStep(failover(50, 300)), keptBy(brief)), func(h *History) { h.Faults[0].Loss.InStep = false }},
		"a rival within an answer's trust": {
			Exclusion, rivalled(failover(50, 300), func(h *Hold) { h.Trusted = ms(800) }), changing(0, func(h *Hold) { h.Trusted = ms(400) }),
		},
		"a claim that is told lost in the pause": {
			NoFalseLoss, History{Holds: []Hold{held(1, 100, 900, claimed, keptBy(own), lostAt(900))}, Faults: []Fault{wipe("a", 200, 300)}}, meeting(killed),
		},
		"a success that is not sent again":  {Once, rerun(wipe("a", 300, 400)), func(h *History) { h.Faults[0] = wipe("a", 6000, 6100) }},
		"a success that a failover loses":   {Once, rerun(failover(50, 400)), meeting(cut(9, 300, 9000))},
		"a release that never arrives":      {Freed, listed(unanswered, cut(1, 150, 8000)), meeting(cut(1, 8000, 19000))},
		"a release that a failover undoes":  {Freed, listed(released, failover(150, 400)), changing(0, func(h *Hold) { h.Releaser = brief })},
		"a released claim that is put back": {Freed, listed(released, wipe("a", 300, 400)), func(h *History) { h.Faults[0] = wipe("a", 6000, 6100) }},
	})
}

func TestTheQueuesRulesCanFail(t *testing.T) {
	superseding := waited(OK, 200, 700, false)
	superseding[0].Supersedes = true
	cancelling := called(OpCancel, OK, 200, 210)
	cancelling[0].Removed = true
	crossed := append(waited(Busy, 100, 3000, true), called(OpGroup, Cancelled, 100, 3000)...)
	crossed[0].Op, crossed[0].Names, crossed[1].Names, crossed[1].Impatient = OpGroup, []string{"a", "b"}, []string{"b", "c"}, true
	turnedAway := waited(Busy, 100, 200, false)
	turnedAway[0].Cause = dibs.CauseSuperseded
	judgeNearMisses(t, map[string]nearMiss{
		"weights over the limit": {
			Exclusion, History{Holds: []Hold{held(1, 100, 900, weighing(3, 0b0111)), held(2, 200, 900, weighing(2, 0b1100))}}, changing(1, weighing(1, 0b1000)),
		},
		"a slot with two holders": {
			Slots, History{Holds: []Hold{held(1, 100, 900, weighing(2, 0b0011)), held(2, 200, 900, weighing(2, 0b0110))}}, changing(1, weighing(2, 0b1100)),
		},
		"too few slots":           {Slots, History{Holds: []Hold{held(1, 100, 900, weighing(2, 0b0001))}}, changing(0, weighing(2, 0b0101))},
		"a slot beyond the limit": {Slots, History{Holds: []Hold{held(1, 100, 900, weighing(1, 0b10000))}}, changing(0, weighing(1, 0b1000))},
		"passed within a priority": {
			Order, History{Holds: []Hold{held(1, 300, 400, asked(200), with(Terms{Priority: 1})), held(2, 500, 600, queued(100), with(Terms{Priority: 1}))}},
			changing(0, with(Terms{Priority: 2})),
		},
		"a priority that is ignored": {
			Priority, History{Holds: []Hold{held(1, 300, 400, queued(50)), held(2, 500, 600, queued(100), with(Terms{Priority: 1}))}}, changing(1, with(Terms{})),
		},
		"a cancelled waiter is granted": {
			Removal, History{Holds: []Hold{held(1, 500, 600, queued(100))}, Calls: cancelling}, func(h *History) { h.Calls[0].Owner = "another" },
		},
		"a superseded waiter is granted": {
			Removal, History{Holds: []Hold{held(1, 500, 600, queued(100), with(Terms{Supersedes: true}))}, Calls: superseding},
			changing(0, with(Terms{Supersedes: true, Priority: 1})),
		},
		"superseded without offering it":  {Errors, History{Calls: turnedAway}, func(h *History) { h.Calls[0].Supersedes = true }},
		"groups that wait for each other": {NoDeadlock, History{Holds: []Hold{held(1, 50, 2900, on("d"))}, Calls: crossed}, changing(0, on("c"))},
	})
}

func TestBoundsAndWatchCanFail(t *testing.T) {
	rationed := with(Terms{Quota: 1})
	judgeNearMisses(t, map[string]nearMiss{
		"over the quota": {
			Bounds, History{Holds: []Hold{held(1, 100, 900, rationed), held(2, 200, 300, rationed, on("b"))}}, changing(0, func(h *Hold) { h.To = ms(150) }),
		},
		"within a minimum hold": {
			Bounds, History{Holds: []Hold{held(1, 100, 200, with(Terms{MinHold: ms(1000)})), held(2, 500, 600)}}, changing(0, with(Terms{MinHold: ms(300)})),
		},
		"beyond a maximum hold": {Bounds, History{Holds: []Hold{held(1, 100, 2000, with(Terms{MaxHold: ms(1000)}))}}, changing(0, with(Terms{MaxHold: ms(1900)}))},
		"a hold that Watch left out": {
			Watched, History{Holds: []Hold{held(1, 100, 101, on(watchedNames[0]))}, Complete: 1}, func(h *History) { h.Shown = []Grant{h.Holds[0].grant()} },
		},
	})
}
