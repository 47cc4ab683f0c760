package tenure_test

import (
	"context"
	"testing"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/tenure"
	"github.com/dibs/dibs/internal/testing/sim"
)

func TestTryIsOneRequestWhetherGrantedOrRefused(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		r.ada.hold(want("a"))
		refusal := as[*tenure.Refusal](r, r.outcome(r.bob.ask(want("a"))))
		r.that(refusal.Locks[0].Held == 1 && refusal.Timeout == nil, "refused with %+v", refusal)
		r.that(len(r.ada.requests(lock.Try)) == 1 && len(r.bob.sent) == 1, "bob sent %v", r.bob.sent)
	})
}

func TestWaitersKeepTheirOrderHoweverLongTheyWait(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		holder := r.ada.hold(want("a"))
		var queue []*attempt
		for _, p := range []*process{r.bob, r.ada, r.ada, r.bob} {
			queue = append(queue, p.ask(waiting(want("a"))))
			time.Sleep(170 * time.Millisecond)
		}
		time.Sleep(10 * lock.Liveness)
		for _, next := range queue {
			r.stillWaits(next)
			r.ok(holder.Release(r.Context(), nil))
			holder = r.granted(next)
		}
	})
}

func TestHandOffStartsWorkOnTheNoticeAndIsExtended(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		holder, next := r.ada.hold(want("a")), r.bob.ask(waiting(want("a")))
		r.ok(holder.Release(r.Context(), nil))
		lease := r.granted(next)
		r.that(len(r.bob.requests(lock.Wait)) == 1, "it asked again")
		_, end := lease.Deadline()
		r.between("trusted at first for", time.Until(end), time.Second, lock.Liveness)
		time.Sleep(10 * time.Millisecond)
		r.between("stored for", r.view("a").Holds[0].Left, ttl-time.Second, ttl)
	})
}

func TestHandOffIsConfirmedFirstWhereThereAreReplicas(t *testing.T) {
	simulate(t, 1, func(r *rig) {
		holder, next := r.ada.hold(want("a")), r.bob.ask(waiting(want("a")))
		r.ok(holder.Release(r.Context(), nil))
		_, end := r.granted(next).Deadline()
		r.that(len(r.bob.requests(lock.Wait)) == 2, "it did not ask again")
		r.between("trusted for", time.Until(end), ttl-time.Second, ttl)
	})
}

func TestLostNoticeCostsOneHeartbeat(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		r.bob.deafen()
		holder, next := r.ada.hold(want("a")), r.bob.ask(waiting(want("a")))
		r.ok(holder.Release(r.Context(), nil))
		released := time.Now()
		r.granted(next)
		r.between("granted after", next.at.Sub(released), lock.Heartbeat/2, lock.Heartbeat+100*time.Millisecond)
	})
}

func TestDeadHoldersLockPassesOnAtItsExpiry(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		holder := r.ada.hold(want("a"))
		r.ada.setLine(sim.Reset)
		next := r.bob.ask(waiting(want("a")))
		r.granted(next)
		r.between("granted after", next.at.Sub(holder.Granted()), ttl-moment, ttl+10*time.Millisecond)
	})
}

func TestDeadWaiterCostsItsPlaceAndNotATTL(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		holder, dead := r.ada.hold(want("a")), r.process()
		dead.ask(waiting(want("a")))
		time.Sleep(moment)
		dead.setLine(sim.Reset)
		died, next := time.Now(), r.bob.ask(waiting(want("a")))
		r.ok(holder.Release(r.Context(), nil))
		r.granted(next)
		r.between("granted after", next.at.Sub(died), lock.Liveness-time.Second, lock.Liveness+10*time.Millisecond)
	})
}

func TestWaitThatRunsOutIsRefusedAndLeavesTheQueue(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		r.ada.hold(want("a"))
		began, a := time.Now(), r.bob.ask(with(want("a"), func(w *tenure.Want) { w.Wait = 5 * time.Second }))
		r.is(as[*tenure.Refusal](r, r.outcome(a)).Timeout, context.DeadlineExceeded)
		r.between("waited", a.at.Sub(began), 5*time.Second, 5*time.Second+moment)
		r.that(r.view("a").Waiting == 0, "it is still in the queue")
	})
}

func TestGrantThatComesAfterACancellationIsUndone(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		r.ada.alterFirst(1, lock.Try, delayed(time.Second))
		ctx, cancel := context.WithCancel(r.Context())
		a := r.ada.start(ctx, want("a"))
		cancel()
		r.is(r.outcome(a), context.Canceled)
		r.that(r.view("a").Held == 1, "the call outwaited the answer")
		time.Sleep(time.Second)
		r.that(r.view("a").Held == 0, "the grant stands")
	})
}

func TestEvenATrySitsOutThePause(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		r.server.Flush()
		flushed, a := time.Now(), r.ada.ask(want("a"))
		r.granted(a)
		r.between("granted after", a.at.Sub(flushed), authority.WitnessLife-moment, authority.WitnessLife+10*time.Millisecond)
	})
}

func TestTryGivesUpOnPausesThatNeverEnd(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		r.server.Flush()
		a := r.ada.ask(want("a"))
		for range 8 {
			time.Sleep(2 * time.Second)
			r.server.Flush()
		}
		r.is(r.outcome(a), lock.ErrPaused)
	})
}

func TestWaitRidesOutAnOutageOnlyOnceRedisWasReached(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		holder, patient := r.ada.hold(want("a")), r.bob.ask(waiting(want("a")))
		r.bob.setLine(sim.Reset)
		r.that(r.outcome(r.bob.ask(waiting(want("b")))) != nil, "a call that never reached Redis was granted")
		time.Sleep(time.Minute)
		r.ok(holder.Release(r.Context(), nil))
		r.stillWaits(patient)
		r.bob.setLine(sim.Open)
		r.granted(patient)
	})
}

func TestGrantThatDidNotCountComesBackWithAHigherFence(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		stale := make(chan int64, 1)
		r.ada.alterFirst(1, lock.Wait, func(a lock.Answer, deliver func(lock.Answer)) {
			fence := a.(lock.Granted).Holds[0].Fence
			stale <- fence
			deliver(lock.Failed{Err: lock.ErrUnconfirmed, Wrote: true, Stale: fence})
		})
		r.that(r.ada.hold(waiting(want("a"))).Holds()[0].Fence > <-stale, "the old fence was confirmed")
	})
}

func TestGrantWhoseAnswerUsedUpTheTTLIsNotGivenOut(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		r.ada.alterFirst(1, lock.Try, delayed(20*time.Second))
		stop, _ := r.ada.hold(want("a")).Deadline()
		r.between("after one slow answer, trusted for", time.Until(stop), ttl-time.Second, ttl)
		r.ada.alterFirst(3, lock.Try, delayed(ttl))
		r.that(r.outcome(r.ada.ask(want("b"))) != nil, "a lease that was over was given out")
	})
}

func TestGroupsInOppositeOrdersDoNotDeadlock(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		holder := r.ada.hold(want("a", "b"))
		first, second := r.bob.ask(waiting(want("b", "a"))), r.ada.ask(waiting(want("a", "b")))
		r.ok(holder.Release(r.Context(), nil))
		r.ok(r.granted(first).Release(r.Context(), nil))
		r.granted(second)
	})
}

func TestGroupKeepsWhatItHasWhileItWaitsAndFreesItIfItFails(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		r.ada.hold(want("b"))
		group := r.bob.ask(with(want("a", "b"), func(w *tenure.Want) { w.Wait = time.Minute }))
		time.Sleep(time.Second)
		first := r.view("a").Holds[0]
		time.Sleep(ttl)
		later := r.view("a").Holds[0]
		r.that(later.Fence == first.Fence && later.Left <= lock.Liveness, "it had %+v, and then %+v", first, later)
		_ = as[*tenure.Refusal](r, r.outcome(group))
		r.that(r.view("a").Held == 0 && r.view("b").Waiting == 0, "it has left something behind")
	})
}

func TestNoLateRequestOfAGroupShortensItsLease(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		holder, group := r.ada.hold(want("b")), r.bob.ask(waiting(want("a", "b")))
		time.Sleep(2 * time.Second)
		r.ok(holder.Release(r.Context(), nil))
		_, end := r.granted(group).Deadline()
		for _, late := range append(r.bob.requests(lock.Try), r.bob.requests(lock.Wait)...) {
			r.run(late)
			for _, name := range late.Names {
				r.between("stored for", r.view(name).Holds[0].Left, time.Until(end), ttl)
			}
		}
	})
}

func job(name string) *tenure.Want {
	return with(waiting(want(name)), func(w *tenure.Want) { w.Role, w.Job, w.Remember = "job", "monday", time.Hour })
}

func TestWaitersForAJobRunItOnlyIfItFails(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		failing := r.ada.hold(job("a"))
		second, third, fourth := r.bob.ask(job("a")), r.bob.ask(job("a")), r.ada.ask(job("a"))
		r.ok(failing.Release(r.Context(), new(1)))
		r.ok(r.granted(second).Settle(r.Context()))
		settled := time.Now()
		for _, a := range []*attempt{third, fourth} {
			r.is(r.outcome(a), tenure.ErrDone)
			r.between("told after", a.at.Sub(settled).Abs(), 0, moment)
		}
	})
}

func TestCloseEndsAWaitAndGivesUpItsPlace(t *testing.T) {
	simulate(t, 0, func(r *rig) {
		r.ada.hold(want("a"))
		a := r.bob.ask(waiting(want("a")))
		r.ok(r.bob.close())
		r.is(r.outcome(a), lock.ErrClosed)
		r.that(r.view("a").Waiting == 0, "it is still in the queue")
	})
}
