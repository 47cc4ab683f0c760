package scenario

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestAnAddressThatMovesUnderOpenConnectionsLeavesOneHolder(t *testing.T) {
	t.Parallel()
	s := behindAddress()(t)
	holder, old, ref := s.client(), s.client(), s.referee()
	leases := append(s.acquireMany(holder, 10), s.acquireMany(holder, 10, dibs.TTL(5*time.Second))...)
	ref.contend(old, 200*time.Millisecond)
	ref.awaitGrant(old)

	s.handOver()
	rdb := s.rdb(s.net.Home.Source)
	t.Cleanup(func() { _ = rdb.Close() })
	fresh, err := dibs.New(rdb, s.logger())
	s.must(err)
	t.Cleanup(func() { _ = fresh.Close() })
	stop := s.besiege(fresh, leases)
	ref.contend(fresh, 200*time.Millisecond)
	for range 5 {
		ref.awaitGrant(fresh)
		ref.awaitGrant(old)
	}
	time.Sleep(3 * time.Second) // with the pause, past the short leases' TTL
	stop()
	s.allKept(leases, fresh)
	s.must(leases[0].Release(t.Context()))
	s.acquire(fresh, leases[0].Name())
}

// cutOff parts the primary's host and a client from everyone else.
func cutOff(s *site, rift testbed.Rift) {
	inside, outside := s.client(), s.rival()
	quick, slow := s.referee(), s.referee()
	slow.admit(inside, s.acquire(inside, slow.name, dibs.TTL(5*time.Second)))
	quick.contend(inside, 10*time.Millisecond)
	quick.awaitGrant(inside)

	s.net.Partition(rift, s.primary.Host, s.net.Home)
	quick.contend(outside, 10*time.Millisecond)
	slow.contend(outside, 10*time.Millisecond)
	s.failOver()
	stop := s.repeat(10*time.Millisecond, func(ctx context.Context) {
		if _, err := inside.TryAcquire(ctx, newName()); ctx.Err() == nil && !errors.Is(err, dibs.ErrUnavailable) {
			s.Errorf("a try on the side that is cut off: got %v, want it unavailable", err)
		}
	})
	slow.awaitGrant(outside)
	quick.awaitGrant(outside)
	stop()

	// What was asked on the inside must not be confirmed now, with its old fence.
	s.net.Heal()
	quick.awaitGrant(inside)
	quick.awaitGrant(outside)
}

func TestAPrimaryCutOffWithOneSentinelGrantsNothing(t *testing.T) {
	t.Parallel()
	for _, rift := range []testbed.Rift{testbed.Silent, testbed.Reset} {
		t.Run(string(rift), func(t *testing.T) { each(t, sentinels, func(s *site) { cutOff(s, rift) }) })
	}
}

func TestAClusterPrimaryCutOffFromItsReplicaGrantsNothing(t *testing.T) {
	each(t, clusters, func(s *site) { cutOff(s, testbed.Reset) })
}

// crowd gives clients with a lease each. A passed client uses whichever sentinel
// answers first, so the one beside the primary is given a head start.
func (s *site) crowd() ([]*dibs.Client, []*dibs.Lease) {
	for _, other := range s.sentinels[1:] {
		s.net.Home.Link(other).Delay(20 * time.Millisecond)
	}
	clients, leases := s.fleet(15, s.client)
	// On a busy machine a grant may rest on a witness, and then its lease cannot outlast a failover.
	for _, l := range leases {
		testbed.Eventually(s, "the replicas have the lease", func() bool {
			s.must(context.Cause(l.Context()))
			return time.Until(l.Deadline()) > soon
		})
	}
	return clients, leases
}

// Here the host accepts connections, and go-redis waits out its ReadTimeout on each.
func TestClientsLeaveASentinelThatHangsWithThePrimary(t *testing.T) {
	each(t, sentinels, func(s *site) {
		clients, _ := s.crowd()
		for _, locks := range clients {
			s.repeat(10*time.Millisecond, func(ctx context.Context) { _, _ = locks.Get(ctx, tag) })
		}
		s.primary.Freeze()
		s.sentinels[0].Freeze()
		s.failOver()
		for _, locks := range clients {
			s.grant(locks)
		}
	})
}

func TestLeasesOutliveTheHostOfThePrimaryAndOfASentinel(t *testing.T) {
	each(t, sentinels, func(s *site) {
		clients, leases := s.crowd()
		s.primary.Host.Lose()
		s.failOver()
		// A passed client takes 3 s to leave the lost sentinel, and only then does the pause of 5 s begin.
		ctx, cancel := context.WithTimeout(s.Context(), 8*time.Second+soon)
		defer cancel()
		var tries sync.WaitGroup
		for i, locks := range clients {
			tries.Go(func() {
				err := dibs.ErrUnavailable
				for err != nil && ctx.Err() == nil {
					_, err = locks.TryAcquire(ctx, newName())
				}
				if err = errors.Join(err, leases[i].Renew(s.Context())); err != nil {
					s.Errorf("client %d: %v", i, err)
				}
			})
		}
		tries.Wait()
		s.allKept(leases, clients[0])
	})
}
