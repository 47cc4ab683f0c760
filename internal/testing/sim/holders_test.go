package sim_test

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/sim"
)

// scene is for the moments that random rounds meet seldom.
type scene struct {
	*testing.T
	*round
	shard         *sim.Shard
	primary, heir *sim.Server
}

func enact(t *testing.T, cfg sim.Config, test func(s scene)) {
	logging.Disable()
	synctest.Test(t, func(t *testing.T) {
		w := sim.New(cfg)
		t.Cleanup(func() {
			time.Sleep(time.Minute) // for go-redis to give up its dials
			w.Close()
		})
		sh := w.Shards[0]
		test(scene{t, &round{World: w}, sh, sh.Servers[0], sh.Servers[1]})
	})
}

// open gives a client on a host of its own.
func (s scene) open() (*dibs.Client, *sim.Host) {
	host := s.Host()
	locks, err := dibs.Open(s.URL(), dibs.Logger(slog.New(slog.DiscardHandler)), dibs.Dialer(host.Dial))
	s.must(err)
	s.Cleanup(func() { _ = locks.Close() })
	return locks, host
}

// client gives one that has sat out the first pause.
func (s scene) client() (*dibs.Client, *sim.Host) {
	locks, host := s.open()
	l, err := locks.TryAcquire(s.Context(), "first")
	s.must(err)
	s.must(l.Release(s.Context()))
	time.Sleep(2 * time.Second)
	return locks, host
}

func (s scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// nameOnShard gives the name of a lock that the scene's primary has.
func (s scene) nameOnShard() string {
	name := "order"
	for !s.shard.Has(name) {
		name += "s"
	}
	return name
}

// releaseArrivesAfterAnOutage releases Ada's order through a client whose host is cut off meanwhile.
func (s scene) releaseArrivesAfterAnOutage(locks *dibs.Client, host *sim.Host, observer *dibs.Client) {
	s.Helper()
	heal := set(s.round, &host.Line, sim.Reset)
	if err := locks.Release(s.Context(), "order", "ada"); !errors.Is(err, dibs.ErrUnavailable) {
		s.Fatalf("got %v, want it unavailable", err)
	}
	heal()
	time.Sleep(2 * time.Second)
	if !s.isFree(observer, "order") {
		s.Error("the release has not arrived")
	}
}

func (s scene) isFree(locks *dibs.Client, name string) bool {
	seen, err := locks.Get(s.Context(), name)
	s.must(err)
	return seen[0].Held == 0
}

func TestAFormerPrimaryCallsNoClaimLostAndLosesNoRelease(t *testing.T) {
	for name, rift := range map[string]sim.Way{"silent": sim.Silent, "reset": sim.Reset} {
		t.Run(name, func(t *testing.T) {
			enact(t, sim.Config{Topology: sim.Sentinel, Replicas: 2}, func(s scene) {
				near, _ := s.client()
				far, farHost := s.client()
				heal := set(s.round, &s.Rift, rift)
				s.Change(func() { s.primary.Host.Apart, farHost.Apart = true, true })
				s.shard.Promote(s.heir)
				time.Sleep(10 * time.Second)
				_, err := near.Claim(s.Context(), "order", "ada")
				s.must(err)

				_, err = far.Renew(s.Context(), "order", "ada")
				if !errors.Is(err, dibs.ErrUnavailable) {
					s.Errorf("a renewal at the former primary: got %v, want it unavailable", err)
				}
				_, err = far.Cancel(s.Context(), "order", "bo", "")
				if !errors.Is(err, dibs.ErrUnavailable) {
					s.Errorf("a cancellation at the former primary: got %v, want it unavailable", err)
				}
				err = far.Release(s.Context(), "order", "ada")
				if !errors.Is(err, dibs.ErrUnavailable) {
					s.Errorf("a release at the former primary: got %v, want it unavailable", err)
				}
				heal()
				time.Sleep(5 * time.Second)
				if !s.isFree(near, "order") {
					s.Error("the release has not arrived")
				}
			})
		})
	}
}

func TestAReleaseOutlastsAFailoverThatNoWitnessShows(t *testing.T) {
	enact(t, sim.Config{Topology: sim.Address, Replicas: 1, NoInfo: true}, func(s scene) {
		locks, _ := s.client()
		_, err := locks.Claim(s.Context(), "order", "ada")
		s.must(err)
		set(s.round, &s.heir.Link, sim.Reset)
		s.must(locks.Release(s.Context(), "order", "ada"))
		s.primary.Kill()
		s.shard.Promote(s.heir)
		time.Sleep(5 * time.Second)
		if !s.isFree(locks, "order") {
			s.Error("the release has not arrived")
		}
	})
}

func TestAJobWithAShortTTLWaitsForItsSuccessToCount(t *testing.T) {
	enact(t, sim.Config{Topology: sim.Sentinel, Replicas: 2}, func(s scene) {
		locks, _ := s.client()
		_, err := locks.Once(s.Context(), "report", "monday", func(context.Context, int64) error {
			s.heir.Kill()
			return nil
		}, dibs.TTL(time.Second))
		s.must(err)
	})
}

func TestAReleaseThatFollowsASlowAnswerArrives(t *testing.T) {
	enact(t, sim.Config{Topology: sim.Address, Replicas: 1}, func(s scene) {
		locks, host := s.client()
		other, _ := s.client()
		_, err := locks.Claim(s.Context(), "order", "ada")
		s.must(err)
		hear := set(s.round, &host.In, sim.Silent)
		var slow sync.WaitGroup
		slow.Go(func() { s.isFree(locks, "order") })
		time.Sleep(300 * time.Millisecond)
		_, err = other.Renew(s.Context(), "order", "ada")
		s.must(err)
		time.Sleep(10 * time.Millisecond)
		hear()
		slow.Wait()

		s.releaseArrivesAfterAnOutage(locks, host, other)
	})
}

func TestAnIdleClientSendsItsReleaseToTheNextPrimaryOfACluster(t *testing.T) {
	enact(t, sim.Config{Topology: sim.Cluster, Replicas: 1}, func(s scene) {
		locks, _ := s.client()
		name := s.nameOnShard()
		_, err := locks.Claim(s.Context(), name, "ada", dibs.TTL(time.Hour))
		s.must(err)
		set(s.round, &s.heir.Link, sim.Reset)
		s.must(locks.Release(s.Context(), name, "ada"))
		s.primary.Kill()
		s.shard.Promote(s.heir)
		time.Sleep(10 * time.Second)
		other, _ := s.client()
		if !s.isFree(other, name) {
			s.Error("the release has not arrived")
		}
	})
}

func TestAClaimStaysReleasedThroughAFlushIfTheAnswerWasLost(t *testing.T) {
	enact(t, sim.Config{Topology: sim.Address, Replicas: 1}, func(s scene) {
		locks, host := s.client()
		hold, err := locks.Claim(s.Context(), "order", "ada")
		s.must(err)
		s.Change(func() { host.Odds = 1 })
		time.AfterFunc(50*time.Microsecond, set(s.round, &host.Mishap, sim.NoReply))
		s.must(locks.Release(s.Context(), "order", "ada", dibs.Fence(hold.Fence)))
		s.primary.Flush()
		time.Sleep(10 * time.Second)
		if !s.isFree(locks, "order") {
			s.Error("the claim has come back")
		}
	})
}

func TestAPrimaryWhoseReplicaWasPromotedUnseenGrantsNothing(t *testing.T) {
	enact(t, sim.Config{Topology: sim.Address, Replicas: 1}, func(s scene) {
		locks, host := s.client()
		s.primary.Kill()
		s.shard.Promote(s.heir)
		time.Sleep(20 * time.Second)

		s.primary.Start(0)
		set(s.round, &s.Rift, sim.Reset)
		s.Change(func() { s.heir.Host.Apart, host.Apart = true, true })
		s.shard.Promote(s.primary)
		time.Sleep(5 * time.Second)
		_, err := locks.TryAcquire(s.Context(), "order")
		if !errors.Is(err, dibs.ErrUnavailable) {
			s.Errorf("got %v, want it unavailable", err)
		}
	})
}

func TestAClaimIsNotPutBackForAsLongAsTheClockWasOnceBehind(t *testing.T) {
	enact(t, sim.Config{Topology: sim.Address, Replicas: 1}, func(s scene) {
		locks, _ := s.client()
		_, err := locks.Claim(s.Context(), "order", "ada", dibs.TTL(30*time.Second))
		s.must(err)
		right := set(s.round, &s.primary.Skew, -time.Hour)
		time.Sleep(4 * time.Second)
		right()
		time.Sleep(4 * time.Second)
		s.primary.Flush()
		time.Sleep(25 * time.Second)
		if !s.isFree(locks, "order") {
			s.Error("the claim has outlasted its TTL")
		}
	})
}

func TestTheFirstCallOfAClientIsAReleaseThatArrivesAfterAnOutage(t *testing.T) {
	enact(t, sim.Config{Topology: sim.Address, Replicas: 1}, func(s scene) {
		locks, _ := s.client()
		_, err := locks.Claim(s.Context(), "order", "ada")
		s.must(err)
		newcomer, host := s.open()
		s.releaseArrivesAfterAnOutage(newcomer, host, locks)
	})
}

func TestAGrantThatIsUnderWayWhenAClusterChangesItsLayoutNeedsAWitness(t *testing.T) {
	enact(t, sim.Config{Topology: sim.Cluster, Replicas: 1}, func(s scene) {
		locks, _ := s.client()
		name := s.nameOnShard()
		s.isFree(locks, name)
		time.Sleep(10 * time.Second)
		s.Change(func() { s.primary.Host.Out, s.primary.Host.In = sim.Silent, sim.Silent })
		s.shard.Promote(s.heir)
		// The client learns of the promotion while its request waits for the former primary.
		thaw := set(s.round, &s.primary.Frozen, true)
		time.Sleep(1500 * time.Millisecond)
		time.AfterFunc(1900*time.Millisecond, thaw)
		l, err := locks.TryAcquire(s.Context(), name)
		s.must(err)
		other, _ := s.open()
		if s.isFree(other, name) {
			s.Errorf("the former primary granted the fence %d", l.Fence())
		}
	})
}

func TestAFormerPrimaryThatWasFlushedCallsNoClaimLost(t *testing.T) {
	enact(t, sim.Config{Topology: sim.Address, Replicas: 1}, func(s scene) {
		locks, _ := s.client()
		_, err := locks.Claim(s.Context(), "order", "ada")
		s.must(err)
		far, farHost := s.open()
		set(s.round, &s.heir.Link, sim.Reset)
		s.primary.Flush()
		s.isFree(far, "order")
		set(s.round, &s.Rift, sim.Reset)
		s.Change(func() { s.primary.Host.Apart, farHost.Apart = true, true })
		s.shard.Promote(s.heir)
		time.Sleep(10 * time.Second)
		_, err = far.Renew(s.Context(), "order", "ada")
		if !errors.Is(err, dibs.ErrUnavailable) {
			s.Errorf("got %v, want it unavailable", err)
		}
	})
}

func TestAReleaseReportsNoLossIfItsReclaimGetsNoAnswer(t *testing.T) {
	enact(t, sim.Config{Topology: sim.Address, Replicas: 1}, func(s scene) {
		locks, _ := s.client()
		lease, err := locks.TryAcquire(s.Context(), "order", dibs.TTL(12*time.Second))
		s.must(err)
		set(s.round, &s.heir.Lag, 1500*time.Millisecond)
		s.primary.Flush()
		var fault sync.WaitGroup
		defer fault.Wait()
		fault.Go(func() {
			time.Sleep(20 * time.Millisecond)
			s.primary.Flush()
			defer set(s.round, &s.primary.Frozen, true)()
			time.Sleep(5200 * time.Millisecond)
		})
		if err := lease.Release(s.Context()); errors.Is(err, dibs.ErrLost) {
			s.Errorf("got %v, but nobody can have had the lock before its work ended", err)
		}
	})
}

func TestAKeeperThatMissedAReleaseDoesNotPutTheClaimBackAfterAFailover(t *testing.T) {
	enact(t, sim.Config{Topology: sim.Address, Replicas: 1}, func(s scene) {
		keeper, host := s.client()
		releaser, _ := s.client()
		_, err := keeper.Claim(s.Context(), "order", "ada", dibs.TTL(time.Hour))
		s.must(err)
		heal := set(s.round, &host.Line, sim.Reset)
		s.must(releaser.Release(s.Context(), "order", "ada"))
		time.Sleep(15 * time.Second) // until the releaser would not send it again
		s.primary.Kill()
		s.shard.Promote(s.heir)
		heal()
		time.Sleep(15 * time.Second)
		if !s.isFree(releaser, "order") {
			s.Error("the claim has come back")
		}
	})
}
