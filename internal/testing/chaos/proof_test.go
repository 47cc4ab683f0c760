package chaos

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// These runs have no random part: each step is ordered, and waited for. Several
// locks go through one run side by side, each on names of its own.

// duel is a holder and a rival that use the same lock.
type duel struct {
	lock          Lock
	holder, rival *seat
}

func (r *run) duels(locks ...Lock) (duels []duel) {
	for _, lock := range locks {
		duels = append(duels, duel{lock, r.join(spec{Lock: lock}), r.join(spec{Lock: lock})})
	}
	return duels
}

func (d duel) name(suffix string) string { return string(d.lock) + "/" + suffix }

// insist gives an order until Redis answers it.
func insist(t *testing.T, s *seat, do, name string) (outcome Outcome) {
	t.Helper()
	testbed.Eventually(t, "Redis answers", func() bool {
		outcome = s.order(do, name)
		return outcome != Unavailable
	})
	return outcome
}

func expect(t *testing.T, what string, got, want Outcome) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %q, want %q", what, got, want)
	}
}

// letGo has the rivals write before the holders do.
func letGo(duels []duel) {
	for _, d := range duels {
		d.rival.order(doLetGo, "")
		d.holder.eachLink((*testbed.Proxy).Heal)
		d.holder.order(doLetGo, "")
	}
}

// expectBroken compares the safety rules that were broken on a name. A lock
// without fences breaks that rule in any run, so it is not among them.
func expectBroken(t *testing.T, report *Report, name string, want ...Rule) {
	t.Helper()
	var got []Rule
	for _, v := range report.Violations {
		if v.Name == name && (v.Rule == Exclusion || v.Rule == NoLostWrite) {
			got = append(got, v.Rule)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("%s broke %q, want %q", name, got, want)
	}
}

func expectClean(t *testing.T, report *Report, names ...string) {
	t.Helper()
	for _, v := range report.Violations {
		if slices.Contains(names, v.Name) {
			t.Error(v)
		}
	}
}

func TestCheckerCatchesGrantsThatAFailoverLoses(t *testing.T) {
	t.Parallel()
	r := newRun(t, deploy(t, Sentinel))
	duels := r.duels(SetNX, NoReplicas, Defaults)
	for _, d := range duels {
		expect(t, "a grant with the replicas in step", insist(t, d.holder, doTry, d.name("early")), OK)
	}
	r.servers.settle()

	failover := Fault{Kind: "lagging-failover", Worker: Everyone, Span: Span{From: now()}}
	blow{run: r, shard: r.servers.shardOf("any"), Fault: &failover}.loseWrites(func() {
		for _, d := range duels {
			expect(t, string(d.lock)+" with the replicas behind", d.holder.order(doTry, d.name("late")), OK)
			// Or it might reclaim the hold from the new primary.
			d.holder.eachLink((*testbed.Proxy).Cut)
		}
	})
	for _, d := range duels {
		expect(t, "a rival for the replicated hold", insist(t, d.rival, doTry, d.name("early")), Busy)
		expect(t, "a rival for the other", insist(t, d.rival, doTry, d.name("late")), OK)
	}
	letGo(duels)
	failover.To = now() // the holders were cut off until now
	r.note(failover)

	report := Check(r.history())
	expectBroken(t, report, duels[0].name("late"), Exclusion, NoLostWrite)
	expectBroken(t, report, duels[1].name("late"), Exclusion) // its fence saves the counter
	expectClean(t, report, duels[2].name("early"), duels[2].name("late"))
}

func TestCheckerCatchesALockThatARestartLoses(t *testing.T) {
	t.Parallel()
	d := deploy(t, Single)
	sh := d.shardOf("any")
	r := newRun(t, d)
	duels := r.duels(SetNX, Defaults)
	plain, ours := duels[0], duels[1]
	expect(t, "the plain lock", insist(t, plain.holder, doTry, plain.name("lease")), OK)
	expect(t, "the lease", insist(t, ours.holder, doTry, ours.name("lease")), OK)
	expect(t, "the claim", insist(t, ours.holder, doClaim, ours.name("claim")), OK)

	restart := Fault{Kind: "restart-empty", Worker: Everyone, Span: Span{From: now()}}
	restartEmpty(blow{r, sh, &restart, rand.New(rand.NewPCG(1, 1))})
	expect(t, "the plain lock's rival", insist(t, plain.rival, doTry, plain.name("lease")), OK)
	expect(t, "the lease's rival", insist(t, ours.rival, doTry, ours.name("lease")), Busy)
	expect(t, "the claim's rival", insist(t, ours.rival, doClaim, ours.name("claim")), Busy)
	restart.To = now()
	r.note(restart)
	letGo(duels)

	report := Check(r.history())
	expectBroken(t, report, plain.name("lease"), Exclusion, NoLostWrite)
	expectClean(t, report, ours.name("lease"), ours.name("claim"))
}
