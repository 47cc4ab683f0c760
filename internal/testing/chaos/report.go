package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dibs/dibs"
)

// Report is the verdict on a history.
type Report struct {
	Violations []Violation
	// Excused counts the overlaps that the promises admit.
	Excused map[Excuse]int
	// Judged counts the cases in which a rule could have failed.
	Judged map[Rule]int
	// Succeeded counts calls by their kind, and Made counts faults.
	Succeeded map[Op]int
	Made      map[string]int
	// Together counts grants beside another live hold, by their limit.
	Together                         map[int]int
	Operations, Grants, StaleRefused int
	// Reruns counts the jobs that ran again because their record was lost with the data.
	Reruns int
}

func newReport() *Report {
	return &Report{
		Excused: map[Excuse]int{}, Judged: map[Rule]int{}, Succeeded: map[Op]int{}, Made: map[string]int{}, Together: map[int]int{},
	}
}

// Add takes in the report of another run.
func (r *Report) Add(other *Report) {
	r.Violations = append(r.Violations, other.Violations...)
	addCounts(r.Excused, other.Excused)
	addCounts(r.Judged, other.Judged)
	addCounts(r.Succeeded, other.Succeeded)
	addCounts(r.Made, other.Made)
	addCounts(r.Together, other.Together)
	r.Operations += other.Operations
	r.Grants += other.Grants
	r.Reruns += other.Reruns
	r.StaleRefused += other.StaleRefused
}

func addCounts[K comparable](to, from map[K]int) {
	for key, n := range from {
		to[key] += n
	}
}

// FaultsMade counts the faults of all kinds.
func (r *Report) FaultsMade() (n int) {
	for _, made := range r.Made {
		n += made
	}
	return n
}

// Missing lists what a run of the random workload must have had, and did not:
// without it, some rule had nothing to judge.
func (r *Report) Missing() (missing []string) {
	need := func(count int, format string, args ...any) {
		if count == 0 {
			missing = append(missing, fmt.Sprintf(format, args...))
		}
	}
	for _, op := range slices.Concat(raider.ops, []Op{OpFresh, OpReenter, OpCancel, OpClaimAgain, OpRenew, OpCheck, OpRelease, OpReleaseOwner, OpOnce, OpElect, OpList, OpHistory}) {
		need(r.Succeeded[op], "a successful %s", op)
	}
	for _, rule := range []Rule{
		Exclusion, Expiry, Fences, NoLostWrite, Order, Recovery, Told, NoFalseLoss, Errors, Once, Index, Remembered, Leftovers,
		Slots, Removal, Bounds, Freed, Watched,
	} {
		need(r.Judged[rule], "a case for the rule %q", rule)
	}
	need(r.Together[dibs.Unlimited], "two shared holds at once")
	need(r.Together[poolLimit], "two limited holds at once")
	need(r.FaultsMade(), "a fault")
	slices.Sort(missing)
	return slices.Compact(missing)
}

func (r *Report) String() string {
	return fmt.Sprintf("%d operations, %d grants (%d uncontested), %d faults, %d stale writes refused, %d jobs repeated after a loss, %d violations\n"+
		"faults: %s\noverlaps excused: %s\ncases judged: %s",
		r.Operations, r.Grants, r.Succeeded[OpFresh], r.FaultsMade(), r.StaleRefused, r.Reruns, len(r.Violations), counts(r.Made), counts(r.Excused), counts(r.Judged))
}

func counts[K ~string](of map[K]int) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(of)) {
		parts = append(parts, fmt.Sprintf("%s %d", key, of[key]))
	}
	if parts == nil {
		return "none"
	}
	return strings.Join(parts, ", ")
}
