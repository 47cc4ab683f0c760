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
	slot := int(c.Servers[0].Admin.ClusterKeySlot(t.Context(), tag).Val())
	c.MoveSlot(slot, c.Servers[(slices.Index(c.Servers, c.PrimaryOf(slot))+1)%3], nil)
	_, err = locks.Check(t.Context(), name, "ada")
	s.must(err)

	// A listing would take the claim into the new primary's index, so there is none.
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

func TestAClaimThatEndedWhileItsSlotWasAwayIsNotTakenForExpired(t *testing.T) {
	t.Parallel()
	s, c := &site{T: t}, testbed.StartCluster(t, 0)
	locks, name := s.ready(dibs.Open(c.URL(), s.logger())), newName()
	listed := func() (count int) {
		for _, err := range locks.List(t.Context(), dibs.Filter{Prefix: name}) {
			s.must(err)
			count++
		}
		return count
	}
	_, err := locks.Claim(t.Context(), name, "ada", dibs.TTL(time.Hour))
	s.must(err)
	slot := int(c.Servers[0].Admin.ClusterKeySlot(t.Context(), tag).Val())
	first := c.PrimaryOf(slot)
	indexed := func() (count int64) {
		for _, key := range first.Keys("dibs:sys:*names") {
			count += first.Admin.ZLexCount(t.Context(), key, "[oada", "[oadb").Val()
		}
		return count
	}
	c.MoveSlot(slot, c.Servers[(slices.Index(c.Servers, first)+1)%3], nil)
	if got := listed(); got != 1 || indexed() != 1 {
		t.Fatalf("it is listed %d times, and %d times in its first primary's index, want once each", got, indexed())
	}
	s.must(locks.Release(t.Context(), name, "ada"))
	c.MoveSlot(slot, first, nil)
	if got := listed(); got != 0 || indexed() != 0 {
		t.Errorf("it is listed %d times, and %d times in the index, whose sweep would record an expiry", got, indexed())
	}
}
