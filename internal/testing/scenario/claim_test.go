package scenario

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// keepOut has the rival try for the name without rest, and fails the test if it gets it.
func (s *site) keepOut(rival *dibs.Client, name string) (stop func()) {
	return s.repeat(20*time.Millisecond, func(ctx context.Context) {
		if _, err := rival.Claim(ctx, name, "bo"); err == nil {
			s.Errorf("a rival was granted %q", name)
		}
	})
}

// staysAdas wants the claim to be there with its fence.
func (s *site) staysAdas(claim dibs.Hold, observer *dibs.Client) {
	s.Helper()
	hold, err := observer.Check(s.Context(), claim.Name, "ada")
	if err != nil || hold.Fence != claim.Fence {
		s.Errorf("the claim on %s has the fence %d and the error %v, want %d", claim.Name, hold.Fence, err, claim.Fence)
	}
}

func TestAClaimSurvivesACrashFailoverToAReplicaThatWasBehind(t *testing.T) {
	each(t, steadilyReplicated, func(s *site) {
		holder, rival := s.client(), s.rival()
		s.cutReplication()
		claim, err := holder.Claim(s.Context(), newName(), "ada", dibs.TTL(longTTL), dibs.Wait(30*time.Second))
		s.must(err)
		for _, replica := range s.replicas {
			if s.has(replica, claim.Name) {
				s.Fatal("the replica is not behind")
			}
		}
		stop := s.keepOut(rival, claim.Name)
		s.crash()
		s.follow(rival)
		stop()
		s.staysAdas(claim, rival)
	})
}

func TestAClaimItsRenewalAndItsReleaseTakeOneRoundTripEach(t *testing.T) {
	layouts := map[string]layout{"alone": alone}
	maps.Copy(layouts, steadilyReplicated)
	each(t, layouts, func(s *site) {
		locks := s.client()
		requests := func() (n int) {
			for _, server := range slices.Concat(s.peers, s.sentinels, []*testbed.Server{s.primary}) {
				n += s.net.Home.Link(server).Requests()
			}
			return n
		}
		// The client's chores are requests too, so a quiet round counts.
		testbed.Eventually(s, "a round takes three requests", func() bool {
			name, before := newName(), requests()
			_, err := locks.Claim(s.Context(), name, "ada")
			s.must(err)
			hold, err := locks.Renew(s.Context(), name, "ada")
			s.must(err)
			s.must(locks.Release(s.Context(), name, "ada"))
			return requests()-before == 3 && hold.Trust > 10*time.Second // which says that it is replicated
		})
	})
}
