package dibs_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

var (
	sameRequest = dibs.RequestID(strings.Repeat("x", 30))
	twoNames    = []string{"a", "b"}
)

// awaitPause returns when the server, which has just lost data, grants again.
func awaitPause(t *testing.T, locks *dibs.Client) {
	t.Helper()
	noError(t, locks.Do(bg, "other", nothing))
}

func TestALateUndoingSparesWhatTheSameRequestGotAfterwards(t *testing.T) {
	server, locks := mature(t)
	proxy := testbed.StartProxy(t, server.Addr)
	slow := withDefaults(t, proxy.Client())
	got(locks.ClaimAll(bg, twoNames, "bo")).must(t)
	leave := proxy.HoldBack("leave")
	first := later(func() (dibs.Hold, error) {
		return slow.ClaimAny(bg, twoNames, "ada", sameRequest, dibs.Wait(time.Minute))
	})
	testbed.Eventually(t, "Ada waits", func() bool { return state(t, locks, "b").Waiting == 1 })
	noError(t, locks.Release(bg, "b", "bo"))
	testbed.Eventually(t, "she gives up the other name", leave.Caught)
	noError(t, receive(t, first).err)
	proxy.Stall()
	noError(t, locks.Release(bg, "b", "ada"))
	noError(t, locks.Release(bg, "a", "bo"))
	again := got(locks.ClaimAny(bg, twoNames, "ada", sameRequest, dibs.Wait(time.Minute))).must(t)
	proxy.Heal()
	leave.Deliver()
	noError(t, slow.Close())
	equal(t, "the name", again.Name, "a")
	got(locks.Claim(bg, "a", "eve")).fails(t, dibs.ErrBusy)
}

func TestACancelledRequestIsNotGrantedWhenItIsSentAgain(t *testing.T) {
	_, locks := mature(t)
	got(locks.ClaimAll(bg, twoNames, "bo")).must(t)
	ctx, giveUp := context.WithCancel(bg)
	first := later(func() (dibs.Hold, error) {
		return locks.ClaimAny(ctx, twoNames, "ada", sameRequest, dibs.Wait(time.Minute))
	})
	testbed.Eventually(t, "Ada waits", func() bool { return state(t, locks, "a").Waiting == 1 })
	giveUp()
	receive(t, first)
	equal(t, "cancelled", len(got(locks.Cancel(bg, "a", "ada", "not today")).must(t)), 1)
	noError(t, locks.Release(bg, "a", "bo"))
	got(locks.ClaimAny(bg, twoNames, "ada", sameRequest, dibs.Wait(time.Minute))).fails(t, dibs.ErrCancelled, dibs.ErrBusy)
}

func TestAWaiterForTheFirstFreeNameKeepsToEachCap(t *testing.T) {
	_, locks := mature(t)
	got(locks.ClaimAll(bg, twoNames, "bo")).must(t)
	enqueue(t.Context(), t, locks, "a")
	later(func() (*dibs.Lease, error) {
		return locks.AcquireAny(t.Context(), twoNames, dibs.Wait(time.Minute), dibs.MaxQueue(1))
	})
	testbed.Eventually(t, "it waits for the other name", func() bool { return state(t, locks, "b").Waiting == 1 })
	time.Sleep(2500 * time.Millisecond) // two heartbeats
	equal(t, "waiting under the cap", state(t, locks, "a").Waiting, 1)
}

func TestAllOfAPoolComesBackFromDataInWhichItHasExpired(t *testing.T) {
	server, locks := mature(t)
	var handles []dibs.Handle
	for range 2 {
		handles = append(handles, got(locks.AcquireHandle(bg, []string{"gpu"}, "worker", dibs.Limit(2), dibs.TTL(3*time.Second))).must(t))
	}
	server.Do("save")
	for _, h := range handles {
		got(locks.RenewAll(bg, h.Holds, dibs.Secret(h.Secret), dibs.TTL(time.Minute))).must(t)
	}
	time.Sleep(3100 * time.Millisecond)
	server.Restart()
	got(locks.TryAcquire(bg, "gpu", dibs.Limit(2))).fails(t, dibs.ErrBusy)
	equal(t, "holders", state(t, locks, "gpu").Held, 2)
}

func TestAForcedBreakOfAPoolSurvivesARestartFromOlderData(t *testing.T) {
	server, locks := mature(t)
	gone := withDefaults(t, server.Client())
	for range 3 {
		got(gone.AcquireHandle(bg, []string{"gpu"}, "worker", dibs.Limit(3), dibs.TTL(time.Hour))).must(t)
	}
	noError(t, gone.Close())
	server.Do("save")
	got(locks.ForceBreak(bg, "gpu", "stuck")).must(t)
	server.Restart()
	testbed.Eventually(t, "it is free", func() bool {
		found, err := locks.Get(bg, "gpu")
		return err == nil && found[0].Held == 0
	})
}

func TestWhatEndsDuringThePauseIsNotPutBack(t *testing.T) {
	server, locks := mature(t)
	proxy := testbed.StartProxy(t, server.Addr)
	granter := withDefaults(t, proxy.Client())
	claim := got(granter.Claim(bg, "released", "ada", dibs.Tab("tab"))).must(t)
	got(granter.Claim(bg, "broken", "ada")).must(t)
	proxy.Cut()
	server.Do("flushall")
	noError(t, locks.Release(bg, "released", "ada", dibs.AnyTab(), dibs.Fence(claim.Fence)))
	broken := later(func() ([]dibs.Hold, error) { return locks.ForceBreak(bg, "broken", "stuck") })
	proxy.Heal()
	noError(t, receive(t, broken).err)
	awaitPause(t, locks)
	equal(t, "the released claim", state(t, locks, "released").Held, 0)
	equal(t, "the broken claim", state(t, locks, "broken").Held, 0)
}

func TestTheCopyOfABreakSparesAnotherProgramsLock(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	proxy, locks := behindProxy(t, server, dibs.KeyPrefix(""))
	state(t, locks, "key")
	proxy.Cut()
	got(locks.ForceBreak(bg, "key", "stuck")).fails(t, dibs.ErrUnavailable)
	server.Do("set", "key", "token", "px", 60000)
	proxy.Heal()
	noError(t, locks.Close())
	equal(t, "the other lock", server.Do("get", "key"), any("token"))
}

func TestAStepDoesNotBringBackAHandleThatWasReleased(t *testing.T) {
	server, locks := mature(t)
	proxy := testbed.StartProxy(t, server.Addr)
	handle := got(locks.AcquireHandle(bg, []string{"env"}, "deploy", dibs.TTL(time.Hour))).must(t)
	step := got(withDefaults(t, proxy.Client()).Resume(bg, handle)).must(t)
	proxy.Cut()
	noError(t, locks.ReleaseAll(bg, handle.Holds, dibs.Secret(handle.Secret)))
	noError(t, locks.Close())
	server.Do("save")
	server.Restart()
	proxy.Heal()
	wantError(t, awaitEnd(t, step), dibs.ErrLost)
}

func TestASuccessWhoseAnswerWasLostSurvivesAFlush(t *testing.T) {
	server, other := mature(t)
	proxy := testbed.StartProxy(t, server.Addr)
	locks := withDefaults(t, proxy.Client())
	handle := got(locks.AcquireHandle(bg, []string{"report"}, "worker", dibs.Key("monday"), dibs.TTL(time.Second))).must(t)
	proxy.DropReplyTo("remember")
	noError(t, locks.Release(bg, "report", "worker", dibs.Secret(handle.Secret), dibs.Exit(0)))
	server.Do("flushall")
	equal(t, "ran again", got(other.Once(bg, "report", "monday", nothing)).must(t), false)
}

func TestAHandlesSecretIsNeverPrinted(t *testing.T) {
	handle := dibs.Handle{Secret: "hunter2"}
	var text strings.Builder
	slog.New(slog.NewJSONHandler(&text, nil)).Info("taken", "handle", handle)
	fmt.Fprintf(&text, "%v %+v %#v", handle, handle, handle)
	equal(t, text.String(), strings.Contains(text.String(), handle.Secret), false)
}

func TestALeaseThatLapsesWhileItsReleaseIsHeldUpWasNotLost(t *testing.T) {
	server, locks := mature(t)
	lease := got(locks.Acquire(bg, "job", dibs.TTL(time.Second))).must(t)
	noError(t, lease.Renew(bg))
	server.Do("client", "pause", 1200, "write")
	noError(t, lease.Release(bg))
}

func TestAReleaseWhoseAnswerWasLostSurvivesAFlush(t *testing.T) {
	server, other := mature(t)
	proxy := testbed.StartProxy(t, server.Addr)
	locks := withDefaults(t, proxy.Client())
	got(locks.Claim(bg, "order/9", "ada", dibs.TTL(time.Hour))).must(t)
	proxy.DropReplyTo("release")
	noError(t, locks.Release(bg, "order/9", "ada"))
	server.Do("flushall")
	got(other.Claim(bg, "order/9", "bob", dibs.Wait(20*time.Second))).must(t)
}
