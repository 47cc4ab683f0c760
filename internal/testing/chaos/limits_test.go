package chaos

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// The limit of the default: "every online replica" may be none.
func TestDeposedPrimaryGrantsUnlessTheCountOfReplicasIsFixed(t *testing.T) {
	t.Parallel()
	d := deploy(t, Single)
	old, promoted := d.data[0], d.data[0].Replica().Mature()
	d.data = append(d.data, promoted)
	r := newRun(t, d)
	var duels []duel
	for _, lock := range []Lock{Defaults, OneReplica} {
		duels = append(duels, duel{lock, r.join(spec{Lock: lock}), r.join(spec{Lock: Defaults, Addrs: []string{promoted.Addr}})})
	}
	unfixed, fixed := duels[0], duels[1]
	expect(t, "a grant with a replica", insist(t, unfixed.holder, doTry, unfixed.name("early")), OK)

	deposed := Fault{Kind: "deposed", Worker: Everyone, Span: Span{From: now()}, Outage: true}
	promoted.Do("replicaof", "no", "one")
	testbed.Eventually(t, "the old primary is alone", func() bool { return old.Info("connected_slaves") == "0" })
	expect(t, "the default on the old primary", insist(t, unfixed.holder, doTry, unfixed.name("late")), OK)
	if waited := now() - deposed.From; waited < 3*time.Second {
		t.Errorf("granted %v after the replica went, want 3 s or more", waited)
	}
	expect(t, "a fixed count on the old primary", fixed.holder.order(doTry, fixed.name("late")), Unavailable)
	for _, d := range duels {
		expect(t, "a rival on the new primary", insist(t, d.rival, doTry, d.name("late")), OK)
	}
	deposed.To = now()
	r.note(deposed)

	report := verdict(r, duels)
	expectBroken(t, report, unfixed.name("late"), Exclusion)
	expectClean(t, report, fixed.name("late"))
}

func TestCallsWaitWhileTheirSlotMoves(t *testing.T) {
	t.Parallel()
	c := testbed.StartCluster(t, 0)
	locks, err := dibs.New(c.Client(), dibs.NoRestartPause())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = locks.Close() }()
	if _, err := locks.Claim(t.Context(), "moved", "ada"); err != nil {
		t.Fatal(err)
	}
	to, looks := c.Servers[0], 0
	if to == c.PrimaryOf(slotOf("moved")) {
		to = c.Servers[1]
	}
	c.MoveSlot(slotOf("moved"), to, func() {
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		looks++
		if _, err := locks.Renew(ctx, "moved", "ada"); !errors.Is(err, dibs.ErrUnavailable) || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a renewal in the move: got %v, want it to wait until its deadline", err)
		}
	})
	if _, err := locks.Renew(t.Context(), "moved", "ada"); err != nil || looks == 0 {
		t.Errorf("a renewal after the move of %d keys: %v", looks, err)
	}
}
