package tenure_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/tenure"
	"github.com/dibs/dibs/internal/testing/sim"
)

func TestLeaseIsRenewedThreeTimesInATTL(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		lease := r.ada.hold(want("a"))
		time.Sleep(4*ttl + time.Second)
		r.ok(lease.Ended())
		r.that(len(r.ada.requests(lock.Renew)) == 12, "%d renewals in four TTLs", len(r.ada.requests(lock.Renew)))
	})
}

func TestLeaseThatIsCutOffStopsItsGraceBeforeARivalStarts(t *testing.T) {
	for _, grace := range []time.Duration{0, 5 * time.Second} {
		simulate(t, 0, func(r *rig) {
			lease := r.ada.hold(with(want("a"), func(w *tenure.Want) { w.Terms.Grace = grace }))
			rival := r.bob.ask(waiting(want("a")))
			r.ada.setLine(sim.Silent)
			r.between("it lasted", r.end(lease), ttl-grace-time.Second, ttl-grace)
			stopped := time.Now()
			_ = as[*tenure.Loss](r, context.Cause(lease.Context()))
			r.granted(rival)
			r.between("the rival started after", rival.at.Sub(stopped), grace+moment, grace+time.Second)
		})
	}
}

func TestLeaseRidesOutAnOutageOfMostOfItsTTL(t *testing.T) {
	for _, way := range []sim.Way{sim.Silent, sim.Reset} {
		simulate(t, 0, func(r *rig) {
			lease := r.ada.hold(want("a"))
			r.ada.setLine(way)
			time.Sleep(ttl - 2*time.Second)
			r.ada.setLine(sim.Open)
			time.Sleep(ttl)
			r.ok(lease.Ended())
		})
	}
}

func TestRenewalThatIsStuckDoesNotHoldUpTheNext(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		lease := r.ada.hold(want("a"))
		r.ada.alterFirst(1, lock.Renew, delayed(ttl))
		time.Sleep(2 * ttl)
		r.ok(lease.Ended())
	})
}

func TestAnswerAfterTheDeadlineRevivesNoLease(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		lease := r.ada.hold(want("a"))
		r.ada.alterFirst(1000, lock.Renew, delayed(ttl))
		r.between("it lasted", r.end(lease), ttl-time.Second, ttl)
		time.Sleep(ttl)
		_ = as[*tenure.Loss](r, lease.Renew(r.Context()))
		r.that(slices.Equal(r.ada.ends, []bool{false, true}), "the ends were reported as %v", r.ada.ends)
	})
}

func fixed(name string) *tenure.Want {
	return with(want(name), func(w *tenure.Want) { w.Terms.Fixed = true })
}

func TestFixedLeaseLastsOneTTLFromItsHoldersLastRenewal(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		lease := r.ada.hold(fixed("a"))
		time.Sleep(ttl / 2)
		r.ok(lease.Renew(r.Context()))
		r.between("it lasted", r.end(lease), ttl-time.Second, ttl)
	})
}

func TestReclaimDoesNotExtendAFixedLease(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		lease := r.ada.hold(fixed("a"))
		time.Sleep(ttl / 2)
		r.server.Flush()
		time.Sleep(time.Second)
		r.between("stored for", r.view("a").Holds[0].Left, ttl/2-2*time.Second, ttl/2-time.Second)
		r.between("it lasted", r.end(lease), ttl/2-2*time.Second, ttl/2-time.Second)
	})
}

func TestMaximumHoldStopsTheWorkAndReleasesAfterTheGrace(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		lease := r.ada.hold(with(want("a"), func(w *tenure.Want) { w.Terms.MaxHold, w.Terms.Grace = time.Minute, 2*time.Second }))
		rival := r.bob.ask(waiting(want("a")))
		r.end(lease)
		r.is(lease.Cause(), tenure.ErrMaxHold)
		r.between("it lasted", time.Since(lease.Granted()), time.Minute, time.Minute)
		r.granted(rival)
		r.between("the rival started after", rival.at.Sub(lease.Granted()), 62*time.Second, 62*time.Second+moment)
	})
}

func TestMinimumHoldOutlastsTheRelease(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		lease := r.ada.hold(with(want("a"), func(w *tenure.Want) { w.MinHold = time.Minute }))
		r.ok(lease.Release(r.Context(), nil))
		r.between("the next began after", r.bob.hold(waiting(want("a"))).Granted().Sub(lease.Granted()), time.Minute-moment, time.Minute+10*time.Millisecond)
	})
}

func TestBreakIsToldAtOnceOrByTheNextProbe(t *testing.T) {
	for deaf, within := range map[bool]time.Duration{false: moment, true: lock.Probe + moment} {
		simulate(t, 0, func(r *rig) {
			lease := r.ada.hold(want("a", "b"))
			r.Change(func() { r.ada.host.Deaf = deaf })
			r.run(lock.Request{Verb: lock.Break, Names: []string{"b"}, Ask: &lock.Ask{ID: "x-1", Owner: "boss"}, Reason: "stuck"})
			r.between("told after", r.end(lease), 0, within)
			loss := as[*tenure.Loss](r, lease.Release(r.Context(), nil))
			r.that(loss.Lock.Name == "b" && loss.By == "boss" && loss.Reason == "stuck", "told %+v", loss)
			r.that(r.view("a").Held == 0, "its other name is still held")
		})
	}
}

func TestLeaseKeepsItsFencesThroughALossOfData(t *testing.T) {
	for name, lose := range map[string]func(r *rig){
		"flush":        func(r *rig) { r.server.Flush() },
		"old snapshot": func(r *rig) { r.server.Kill(); r.server.Start(2 * time.Second) },
		"late replica": func(r *rig) { r.server.Kill(); r.Shards[0].Promote(r.Shards[0].Replicas()[0]) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, func(r *rig) {
				// The snapshot and the replica have an older hold, which is over.
				older := r.bob.hold(want("a"))
				r.server.Save()
				r.Change(func() { r.Shards[0].Servers[1].Lag = time.Hour })
				r.ok(older.Release(r.Context(), nil))
				lease, rival := r.ada.hold(want("a", "b")), r.bob.ask(waiting(want("a")))
				r.Change(func() { r.Shards[0].Servers[1].Lag = 0 })
				lose(r)
				time.Sleep(2 * ttl)
				r.ok(lease.Ended())
				r.stillWaits(rival)
				for _, h := range lease.Holds() {
					r.that(r.view(h.Name).Holds[0].Fence == h.Fence, "%s has another fence", h.Name)
				}
			})
		})
	}
}

// The holder reaches the new primary just before its hold expires on the former one, which a
// witness that is late still names.
func TestFormerPrimaryDoesNotPassOnALeaseThatWentOnAtItsSuccessor(t *testing.T) {
	const short = 6 * time.Second
	carriedOn := 0
	for promotion := short - 2500*time.Millisecond; promotion < short; promotion += 50 * time.Millisecond {
		simulate(t, 1, func(r *rig) {
			lease := r.ada.hold(with(want("a"), func(w *tenure.Want) { w.TTL = short }))
			r.Change(func() { r.Rift, r.server.Host.Apart, r.bob.host.Apart = sim.Reset, true, true })
			rival := r.bob.ask(waiting(want("a")))
			time.Sleep(promotion)
			r.Shards[0].Promote(r.Shards[0].Replicas()[0])
			time.Sleep(2 * short)
			if lease.Ended() == nil {
				carriedOn++
				r.stillWaits(rival)
			}
		})
	}
	if carriedOn == 0 {
		t.Error("no lease reached the new primary in time")
	}
}

func TestLockOfAnExpiredLeasePassesOnAWitnessOnceThatCannotBeLate(t *testing.T) {
	simulate(t, 1, func(r *rig) {
		r.ada.hold(with(want("a"), func(w *tenure.Want) { w.TTL, w.Terms.Fixed = time.Second, true }))
		expiry := time.Now().Add(time.Second)
		r.Change(func() { r.Shards[0].Servers[1].Frozen = true })
		rival := r.bob.ask(waiting(want("a")))
		r.granted(rival)
		r.between("it waited", rival.at.Sub(expiry), authority.WitnessLag-2*moment, authority.WitnessLag+authority.FreshWitness)
	})
}

func TestLeaseThatMissesThePauseIsLost(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		lease := r.ada.hold(want("a"))
		r.ada.setLine(sim.Reset)
		r.server.Flush()
		r.ok(r.bob.hold(want("a")).Release(r.Context(), nil))
		r.ada.setLine(sim.Open)
		r.between("told after", r.end(lease), 0, lock.Probe+moment)
		r.that(r.view("a").Held == 0, "it came back under a fence that had been passed")
	})
}

func TestMoreLeasesThanOneProbeChecksAllComeBack(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		var leases []*tenure.Lease
		for i := range 600 {
			leases = append(leases, r.ada.hold(want(fmt.Sprint("name", i))))
		}
		r.server.Flush()
		time.Sleep(ttl / 2)
		for _, lease := range leases {
			r.ok(lease.Ended())
		}
	})
}

func TestSuccessOfAJobIsRecordedOnAServerThatLostItsHold(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		lease := r.ada.hold(job("a"))
		r.server.Flush()
		r.ok(lease.Settle(r.Context()))
		r.is(r.outcome(r.bob.ask(job("a"))), tenure.ErrDone)
	})
}

func TestReleaseWhoseCopyEndsTheReclaimedHoldSucceeds(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		lease := r.ada.hold(want("a"))
		r.server.Flush()
		r.ada.alterFirst(1, lock.Reclaim, func(a lock.Answer, deliver func(lock.Answer)) {
			r.ada.Send(&lock.Call{Request: r.ada.requests(lock.Release)[0], Done: func(lock.Answer) { deliver(a) }})
		})
		r.ok(lease.Release(r.Context(), nil))
		r.that(len(r.ada.requests(lock.Reclaim)) == 1 && r.view("a").Held == 0, "it was not reclaimed and released")
	})
}

func TestLeaseOnAWitnessLastsUntilItsHolderIsCutOff(t *testing.T) {
	simulate(t, 1, func(r *rig) {
		r.Change(func() { r.Shards[0].Servers[1].Frozen = true })
		lease := r.ada.hold(want("a"))
		time.Sleep(2 * ttl)
		r.ok(lease.Ended())
		r.ada.setLine(sim.Silent)
		r.between("it lasted", r.end(lease), 2*time.Second, authority.WitnessLife)
	})
}

func TestReleaseThatGotNoAnswerCanBeRepeated(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		lease := r.ada.hold(want("a"))
		r.ada.alterFirst(1, lock.Release, func(_ lock.Answer, deliver func(lock.Answer)) {
			deliver(lock.Failed{Err: lock.ErrNoAnswer, Wrote: true})
		})
		r.is(lease.Release(r.Context(), nil), lock.ErrNoAnswer)
		next := r.bob.hold(want("a"))
		r.ok(lease.Release(r.Context(), nil))
		time.Sleep(time.Second)
		r.ok(next.Ended())
	})
}

func TestResentReleaseIsNoLossOnAServerThatIsNewToItsLocks(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		lease := r.ada.hold(want("a"))
		r.bob.ask(waiting(want("a")))
		// The release has handed the lock on, and its resend met a pause.
		r.ada.alterFirst(1, lock.Release, func(_ lock.Answer, deliver func(lock.Answer)) {
			deliver(lock.Lost{Reclaimable: true, Resent: true})
		})
		r.ok(lease.Release(r.Context(), nil))
	})
}

func TestCloseNeverFreesALockUnderRunningWork(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		working, idle := r.ada.hold(with(want("a"), func(w *tenure.Want) { w.Terms.Scoped = true })), r.ada.hold(want("b"))
		rival := r.bob.ask(waiting(want("a")))
		r.that(r.ada.close() != nil, "Close does not say that work is still running")
		r.is(context.Cause(working.Context()), lock.ErrClosed)
		r.is(idle.Cause(), lock.ErrClosed)
		time.Sleep(2 * ttl)
		r.stillWaits(rival)
		r.that(r.view("b").Held == 0, "the lease without work is still held")
		r.ok(working.Release(r.Context(), nil))
		r.granted(rival)
	})
}
