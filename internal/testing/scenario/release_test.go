package scenario

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/dibs/dibs"
)

const (
	// longTTL outlasts every test, so no lock comes free by expiring.
	longTTL = 10 * time.Minute
	// soon is how long a busy machine may take for what should happen at once.
	soon = 10 * time.Second
)

// soonAfterGrants waits until the present primary grants, and wants wait to return soon after.
func (s *site) soonAfterGrants(observer *dibs.Client, wait func()) {
	s.Helper()
	s.follow(observer)
	began := time.Now()
	wait()
	idle := time.Since(began)
	s.Logf("it moved on %v after Redis granted again", idle)
	if idle > soon {
		s.Error("that is too late")
	}
}

func TestALockThatWorkersPassAroundMovesOnAfterAPlannedFailover(t *testing.T) {
	each(t, steadilyReplicated, func(s *site) {
		ref, workers := s.referee(), []*dibs.Client{s.client(), s.rival(), s.rival()}
		ref.ttl = longTTL
		for _, worker := range workers {
			ref.contend(worker, 50*time.Millisecond)
		}
		goRound := func() {
			for _, worker := range workers {
				ref.awaitGrant(worker)
			}
		}
		goRound()
		s.handOver()
		s.soonAfterGrants(workers[0], goRound)
	})
}

// releasesArrive has a lease, a claim and a handle released once each between begin and end,
// with someone waiting for each.
func releasesArrive(s *site, begin, end func()) {
	holder, next := s.client(), s.rival()
	lease := s.acquire(holder, newName(), dibs.TTL(longTTL))
	claim, err := holder.Claim(s.Context(), newName(), "ada", dibs.TTL(longTTL))
	s.must(err)
	handle, err := holder.AcquireHandle(s.Context(), []string{newName()}, "ada", dibs.TTL(longTTL))
	s.must(err)
	releases := map[string]func(context.Context) error{
		lease.Name(): lease.Release,
		claim.Name:   func(ctx context.Context) error { return holder.Release(ctx, claim.Name, "ada") },
		handle.Holds[0].Name: func(ctx context.Context) error {
			return holder.ReleaseAll(ctx, handle.Holds, dibs.Secret(handle.Secret))
		},
	}
	var waiters, releasing sync.WaitGroup
	s.Cleanup(waiters.Wait)
	s.Cleanup(releasing.Wait)
	for name := range releases {
		queued, isQueued := context.WithCancel(s.Context())
		waiters.Go(func() {
			defer isQueued()
			_, err := next.Acquire(s.Context(), name, dibs.Wait(time.Minute), dibs.OnWait(func(dibs.Lock, int) { isQueued() }))
			if err != nil {
				s.Errorf("the next holder of %s: %v", name, err)
			}
		})
		<-queued.Done()
	}

	begin()
	for name, release := range releases {
		releasing.Go(func() {
			ctx, cancel := context.WithTimeout(s.Context(), time.Second)
			defer cancel()
			s.Logf("the release of %s: %v", name, release(ctx))
		})
	}
	releasing.Wait()
	end()
	s.soonAfterGrants(next, waiters.Wait)
}

func TestReleasesArriveAfterWritesWerePaused(t *testing.T) {
	each(t, map[string]layout{"alone": alone, "sentinel": steady(underSentinel(false))}, func(s *site) {
		releasesArrive(s, func() { s.primary.Do("client", "pause", 8000, "write") }, func() {
			s.must(s.primary.Admin.WithTimeout(time.Minute).Set(s.Context(), "writable", 1, 0).Err())
		})
	})
}

func TestReleasesArriveAfterACrashFailover(t *testing.T) {
	each(t, steadilyReplicated, func(s *site) { releasesArrive(s, s.primary.Kill, s.replaceDead) })
}
