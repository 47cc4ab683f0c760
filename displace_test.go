package dibs_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/dibs/dibs"
)

func TestTakeOverTellsTheOldHolderAndKeepsTheQueue(t *testing.T) {
	_, locks := start(t)
	old := got(locks.Claim(bg, "order/9", "ada")).must(t)
	waiter := enqueue(bg, t, locks, "order/9")
	hold := got(locks.TakeOver(bg, "order/9", "boss", old.Fence, "gone home", dibs.OwnerName("The Boss"))).must(t)
	equal(t, "the fence rose", hold.Fence > old.Fence, true)

	for _, err := range []error{
		got(locks.Check(bg, "order/9", "ada")).err,
		got(locks.Renew(bg, "order/9", "ada", dibs.Fence(old.Fence))).err,
		locks.Release(bg, "order/9", "ada"),
	} {
		lost := detail[*dibs.LostError](t, err)
		equal(t, "who and why", [3]string{lost.TakenBy, lost.TakenByName, lost.Reason}, [3]string{"boss", "The Boss", "gone home"})
		equal(t, "when", lost.At, hold.Since)
		contains(t, err.Error(), "boss", "gone home")
	}
	equal(t, "waiting", state(t, locks, "order/9").Waiting, 1)
	noError(t, locks.Release(bg, "order/9", "boss"))
	receive(t, waiter).must(t)
}

func TestBrokenClaimIsToldEvenThoughTheLockIsFree(t *testing.T) {
	_, locks := start(t)
	hold := got(locks.Claim(bg, "order/9", "ada")).must(t)
	noError(t, locks.Break(bg, "order/9", hold.Fence, "stuck", dibs.Owner("boss")))
	equal(t, "check", detail[*dibs.LostError](t, got(locks.Check(bg, "order/9", "ada")).err).TakenBy, "boss")
	equal(t, "release", detail[*dibs.LostError](t, locks.Release(bg, "order/9", "ada", dibs.Fence(hold.Fence))).Reason, "stuck")

	got(locks.Claim(bg, "order/9", "ada")).must(t)
	noError(t, locks.Release(bg, "order/9", "ada"))
	equal(t, "after a later claim", detail[*dibs.LostError](t, got(locks.Check(bg, "order/9", "ada")).err).TakenBy, "")
}

func TestBreakOfAReplacedHoldIsRefused(t *testing.T) {
	_, locks := start(t)
	seen := got(locks.Claim(bg, "order/9", "ada")).must(t)
	noError(t, locks.Release(bg, "order/9", "ada"))
	wantError(t, locks.Break(bg, "order/9", seen.Fence, ""), dibs.ErrLost)
	got(locks.Claim(bg, "order/9", "bob")).must(t)
	wantError(t, locks.Break(bg, "order/9", seen.Fence, ""), dibs.ErrLost)
	got(locks.TakeOver(bg, "order/9", "boss", seen.Fence, "why")).fails(t, dibs.ErrLost)
	got(locks.Check(bg, "order/9", "bob")).must(t)
}

func TestDisplacedLeaseEndsLongBeforeItsRenewal(t *testing.T) {
	server, boss := start(t)
	for _, deaf := range []bool{false, true} {
		proxy, locks := behindProxy(t, server)
		if deaf {
			proxy.Deafen()
		}
		lease := got(locks.Acquire(bg, fmt.Sprint(deaf), dibs.TTL(time.Hour))).must(t)
		got(boss.TakeOver(bg, lease.Name(), "boss", lease.Fence(), "maintenance")).must(t)
		for _, err := range []error{awaitEnd(t, lease), lease.Renew(bg), lease.Release(bg)} {
			lost := detail[*dibs.LostError](t, err)
			equal(t, "who and why", lost.TakenBy+" "+lost.Reason, "boss maintenance")
		}
	}
}

func TestBreakEndsOneReaderAndForceEndsAll(t *testing.T) {
	_, locks := start(t)
	var readers []*dibs.Lease
	for _, owner := range []string{"a", "b", "c"} {
		readers = append(readers, got(locks.Acquire(bg, "doc", dibs.Shared(), dibs.Owner(owner))).must(t))
	}
	got(locks.TakeOver(bg, "doc", "boss", readers[1].Fence(), "why")).fails(t, dibs.ErrBusy)
	noError(t, locks.Break(bg, "doc", readers[1].Fence(), ""))
	equal(t, "readers", owners(state(t, locks, "doc")), "a,c")
	equal(t, "ended", len(got(locks.ForceBreak(bg, "doc", "")).must(t)), 2)
	for _, reader := range readers {
		wantError(t, awaitEnd(t, reader), dibs.ErrLost)
	}
	equal(t, "ended on a free name", len(got(locks.ForceBreak(bg, "doc", "")).must(t)), 0)
}

func TestObserverSeesEachOutcomeOnce(t *testing.T) {
	var mu sync.Mutex
	var seen []string
	_, locks := start(t, dibs.Observe(func(e dibs.Event) {
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, fmt.Sprintf("%s:%s:%s:%t:%t", e.Type, e.Kind, e.Name, e.Waited > 0, e.Held > 0))
	}))
	lease := got(locks.Acquire(bg, "a")).must(t)
	got(locks.Claim(bg, "a", "ada")).fails(t, dibs.ErrBusy)
	noError(t, lease.Release(bg))
	noError(t, lease.Release(bg))
	hold := got(locks.Claim(bg, "a", "ada")).must(t)
	noError(t, locks.Break(bg, "a", hold.Fence, ""))
	got(locks.Renew(bg, "a", "ada")).fails(t, dibs.ErrLost)
	got(locks.Claim(bg, "b", "ada")).must(t)
	noError(t, locks.Release(bg, "b", "ada"))
	equal(t, "events", fmt.Sprint(seen), "[granted:lease:a:true:false refused:claim:a:true:false released:lease:a:false:true "+
		"granted:claim:a:true:false displaced::a:false:false lost:claim:a:false:false granted:claim:b:true:false released:claim:b:false:true]")
}
