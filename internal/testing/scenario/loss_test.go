package scenario

import (
	"errors"
	"testing"
	"time"

	"github.com/dibs/dibs"
)

// portfolio takes leases of every kind from two clients, on names that depend only on stem.
func (s *site) portfolio(stem string, one, other *dibs.Client) []*dibs.Lease {
	s.Helper()
	group, err := one.AcquireAll(s.Context(), []string{stem + "/a", stem + "/b", stem + "/c"})
	s.must(err)
	return []*dibs.Lease{
		group, s.acquire(other, stem+"/exclusive"),
		s.acquire(one, stem+"/shared", dibs.Shared()), s.acquire(other, stem+"/shared", dibs.Shared()),
		s.acquire(one, stem+"/limited", dibs.Limit(2)), s.acquire(other, stem+"/limited", dibs.Limit(2)),
	}
}

func (s *site) releaseAll(leases []*dibs.Lease) {
	s.Helper()
	for _, l := range leases {
		s.must(l.Release(s.Context()))
	}
}

// survives wants n plain leases, and some of every other kind, to be kept with their
// fences while a rival tries for them. Redis goes back to what it had at mark, when
// some of their names had other holders, or to nothing.
func survives(s *site, n int, mark, lose func()) {
	one, other, rival, stem := s.client(), s.client(), s.rival(), newName()
	earlier := s.portfolio(stem, other, one)
	mark()
	s.releaseAll(earlier)
	kinds := append(s.portfolio(stem, one, other), s.portfolio(newName(), one, other)...)
	leases := append(s.acquireMany(one, n), kinds...)

	stop := s.besiege(rival, leases)
	lose()
	for _, locks := range []*dibs.Client{rival, one, other} {
		s.follow(locks)
	}
	stop()
	s.allKept(leases, rival)
	if _, err := rival.TryAcquire(s.Context(), stem+"/limited", dibs.Limit(2)); !errors.Is(err, dibs.ErrBusy) {
		s.Errorf("a third of two: got %v, want it busy", err)
	}

	// Fences go on from the highest. An earlier exclusive hold is gone, while one in a
	// pool cannot be told from a live one, and stays until it expires.
	s.releaseAll(kinds)
	for _, l := range kinds {
		for _, h := range l.Holds() {
			if h.Limit != 0 {
				continue
			}
			next := s.acquire(rival, h.Name)
			if s.must(next.Release(s.Context())); next.Fence() <= h.Fence {
				s.Errorf("%s: the fence %d came after %d", h.Name, next.Fence(), h.Fence)
			}
		}
	}
}

func TestLeasesSurviveAFlush(t *testing.T) {
	each(t, map[string]layout{"alone": alone, "sentinel": underSentinel(false), "cluster": inCluster(true)}, func(s *site) {
		survives(s, 200, func() {}, func() { s.primary.Do("flushall") })
	})
}

func TestLeasesSurviveAnEmptyRestart(t *testing.T) {
	t.Parallel()
	s := alone(t)
	survives(s, 1000, func() {}, s.primary.Restart)
}

func TestLeasesSurviveAnOldSnapshot(t *testing.T) {
	t.Parallel()
	s := alone(t)
	survives(s, 200, func() { s.primary.Do("save") }, s.primary.Restart)
}

func TestLeasesSurviveASnapshotThatIsSlowToLoad(t *testing.T) {
	t.Parallel()
	s := alone(t)
	survives(s, 1000, func() { s.primary.SaveSlow(7 * time.Second) }, s.primary.Restart)
}

func TestLeasesSurviveAFailoverToAReplicaThatWasBehind(t *testing.T) {
	each(t, replicated, func(s *site) {
		// Sentinels beside the replicas lose the primary too. A failover of theirs could get the same
		// epoch as handOver's, and the two winners would then follow each other, with no primary left.
		s.giveUpAfter(time.Minute)
		survives(s, 200, s.leaveBehind, s.handOver)
	})
}

func TestFencesRiseAfterTheClockIsCorrectedAndRedisRestartsEmpty(t *testing.T) {
	t.Parallel()
	for _, keeps := range []bool{true, false} {
		t.Run(map[bool]string{true: "a lease is held", false: "nothing is held"}[keeps], func(t *testing.T) {
			t.Parallel()
			s, name := alone(t), newName()
			s.primary.Host.Clock.Set(time.Hour)
			locks := s.client()
			old := s.acquire(locks, name)
			if !keeps {
				s.must(old.Release(t.Context()))
			}
			s.primary.Host.Clock.Set(0)
			s.primary.Restart()
			if keeps { // its holder comes back, and so other clients' fences rise too
				locks = s.rival()
				s.must(old.Release(t.Context()))
			}
			s.grant(locks)
			if next := s.acquire(locks, name); next.Fence() <= old.Fence() {
				t.Errorf("the fence %d came after %d", next.Fence(), old.Fence())
			}
		})
	}
}
