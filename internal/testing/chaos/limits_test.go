package chaos

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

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
