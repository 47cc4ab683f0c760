package scenario

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestAClaimThatExpiresAfterItsSlotMovedIsInTheHistory(t *testing.T) {
	t.Parallel()
	s, c := &site{T: t}, testbed.StartCluster(t, 0)
	locks, name := s.ready(dibs.Open(c.URL(), s.logger())), newName()
	for _, other := range []string{"{b}", "{c}", "{d}"} { // so that it has long known every primary
		s.acquire(locks, other)
	}
	claim, err := locks.Claim(t.Context(), name, "ada", dibs.TTL(6*time.Second))
	s.must(err)
	slot := testbed.SlotOf(tag)
	c.MoveSlot(slot, c.Servers[(slices.Index(c.Servers, c.PrimaryOf(slot))+1)%3], nil)
	_, err = locks.Check(t.Context(), name, "ada")
	s.must(err)

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	for e, err := range locks.Follow(ctx, dibs.Query{Name: name, Since: claim.Since}) {
		if s.must(err); e.Fence != claim.Fence || e.Outcome != dibs.OutcomeExpired {
			t.Errorf("got %+v, want the claim as expired", e)
		}
		return
	}
	t.Error("it was never recorded")
}
