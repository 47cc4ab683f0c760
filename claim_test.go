package dibs_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs"
)

func TestClaimAskedForAgainIsTheSameHold(t *testing.T) {
	_, locks := start(t)
	first := got(locks.Claim(bg, "order/9", "ada", dibs.TTL(300*time.Second), dibs.Note("audit"), dibs.OwnerName("Ada L."))).must(t)
	longer := got(locks.Claim(bg, "order/9", "ada", dibs.TTL(500*time.Second))).must(t)
	shorter := got(locks.Claim(bg, "order/9", "ada", dibs.TTL(time.Second))).must(t)
	for _, again := range []dibs.Hold{longer, shorter} {
		equal(t, "hold", fmt.Sprint(again.Fence, again.Since, again.Note, again.OwnerName), fmt.Sprint(first.Fence, first.Since, "audit", "Ada L."))
		between(t, "time left", again.Left, 490*time.Second, 500*time.Second)
	}
	contains(t, got(locks.Claim(bg, "order/9", "bob")).err.Error(), `held by "ada" ("Ada L.")`)
	noError(t, locks.Release(bg, "order/9", "ada"))
	equal(t, "holders after one release", state(t, locks, "order/9").Held, 0)
}

func TestClaimKeepsItsStartAndLapses(t *testing.T) {
	server, locks := start(t)
	hold := got(locks.Claim(bg, "order/9", "ada", dibs.TTL(1500*time.Millisecond))).must(t)
	expires := hold.Expires
	for range 2 {
		time.Sleep(100 * time.Millisecond)
		renewed := got(connect(t, server.Client()).Renew(bg, "order/9", "ada")).must(t)
		equal(t, "since", renewed.Since, hold.Since)
		equal(t, "time left", renewed.Left, 1500*time.Millisecond)
		expires = renewed.Expires
	}
	for state(t, locks, "order/9").Held > 0 { // reads never renew
		_, _ = locks.Check(bg, "order/9", "ada")
		between(t, "time past the expiry", time.Since(expires), -time.Minute, 5*time.Second)
		time.Sleep(20 * time.Millisecond)
	}
	equal(t, "listed", len(listed(t, locks, dibs.Filter{})), 0)
	got(locks.Renew(bg, "order/9", "ada")).fails(t, dibs.ErrLost)
	equal(t, "holders after a late renewal", state(t, locks, "order/9").Held, 0)
}

func TestFailedClaimNeverCostsTheOneAlreadyHeld(t *testing.T) {
	server, other := start(t)
	proxy, locks := behindProxy(t, server)
	hold := got(locks.Claim(bg, "order/9", "ada")).must(t)
	got(other.Claim(bg, "order/10", "bob")).must(t)
	got(locks.ClaimAll(bg, []string{"order/9", "order/10"}, "ada")).fails(t, dibs.ErrBusy)

	proxy.Delay(200 * time.Millisecond)
	got(locks.Claim(within(t, 100*time.Millisecond), "order/9", "ada")).fails(t, dibs.ErrUnavailable, context.DeadlineExceeded)
	got(locks.Claim(within(t, 100*time.Millisecond), "order/11", "ada")).fails(t, dibs.ErrUnavailable, context.DeadlineExceeded)
	noError(t, locks.Close()) // waits for the undoing
	equal(t, "fence", got(other.Check(bg, "order/9", "ada")).must(t).Fence, hold.Fence)
	awaitFree(t, other, "order/11")
}

func TestSecondTabIsToldElsewhereAndFreesNothing(t *testing.T) {
	server, locks := start(t)
	hold := got(locks.Claim(bg, "order/9", "ada", dibs.Tab("secret-tab"))).must(t)
	equal(t, "elsewhere", detail[*dibs.BusyError](t, got(locks.Claim(bg, "order/9", "ada", dibs.Tab("two"))).err).Elsewhere, true)
	wantError(t, locks.Release(bg, "order/9", "ada", dibs.Tab("two")), dibs.ErrLost)
	wantError(t, locks.Release(bg, "order/9", "ada"), dibs.ErrLost)
	equal(t, "elsewhere", detail[*dibs.BusyError](t, got(locks.Claim(bg, "order/9", "bob")).err).Elsewhere, false)
	if stored := fmt.Sprint(server.Do("get", "dibs:lock:order/9")); strings.Contains(stored, "secret-tab") {
		t.Fatalf("the tab is readable in %s", stored)
	}
	got(locks.TakeOver(bg, "order/9", "ada", hold.Fence, "continue here", dibs.Tab("two"))).must(t)
	got(locks.Check(bg, "order/9", "ada", dibs.Tab("secret-tab"))).fails(t, dibs.ErrLost)
}

func TestReloadedPageGetsTheRecordWhenTheOldReleaseArrives(t *testing.T) {
	_, locks := start(t)
	old := got(locks.Claim(bg, "order/9", "ada", dibs.Tab("old"))).must(t)
	reloaded := later(func() (dibs.Hold, error) {
		return locks.Claim(bg, "order/9", "ada", dibs.Tab("new"), dibs.Wait(dibs.Forever))
	})
	awaitWaiting(t, locks, "order/9", 1)
	noError(t, locks.Release(bg, "order/9", "ada", dibs.Tab("old"), dibs.Fence(old.Fence)))
	hold := receive(t, reloaded).must(t)
	equal(t, "time left", hold.Left, time.Minute)
	wantError(t, locks.Release(bg, "order/9", "ada", dibs.Tab("old"), dibs.Fence(old.Fence)), dibs.ErrLost)
	got(locks.Check(bg, "order/9", "ada", dibs.Tab("new"), dibs.Fence(hold.Fence))).must(t)
}

func TestRenewalNamesWhoWaits(t *testing.T) {
	_, locks := start(t)
	got(locks.Claim(bg, "order/9", "ada")).must(t)
	waiter := later(func() (dibs.Hold, error) {
		return locks.Claim(bg, "order/9", "7", dibs.OwnerName("Bob"), dibs.Wait(time.Minute))
	})
	awaitWaiting(t, locks, "order/9", 1)
	w := got(locks.Renew(bg, "order/9", "ada")).must(t).Waiters[0]
	equal(t, "waiter", fmt.Sprint(w.Kind, " ", w.Owner, " ", w.OwnerName), "claim 7 Bob")
	noError(t, locks.Release(bg, "order/9", "ada"))
	equal(t, "next holder", receive(t, waiter).must(t).OwnerName, "Bob")
}

func TestFenceNamesOneClaim(t *testing.T) {
	_, locks := start(t)
	noError(t, locks.Release(bg, "order/9", "ada"))
	old := dibs.Fence(got(locks.Claim(bg, "order/9", "ada")).must(t).Fence)
	noError(t, locks.Release(bg, "order/9", "ada", old))
	wantError(t, locks.Release(bg, "order/9", "ada", old), dibs.ErrLost)

	got(locks.Claim(bg, "order/9", "ada")).must(t)
	got(locks.Renew(bg, "order/9", "ada", old)).fails(t, dibs.ErrLost)
	got(locks.Check(bg, "order/9", "ada", old)).fails(t, dibs.ErrLost)
	wantError(t, locks.Release(bg, "order/9", "ada", old), dibs.ErrLost)
	got(locks.Check(bg, "order/9", "ada")).must(t)
}

func TestOperationsByOwnerNeverTouchALease(t *testing.T) {
	_, locks := start(t)
	lease := got(locks.Acquire(bg, "job", dibs.Owner("ada"))).must(t)
	got(locks.Claim(bg, "job", "ada")).fails(t, dibs.ErrBusy)
	got(locks.Renew(bg, "job", "ada")).fails(t, dibs.ErrLost)
	got(locks.Check(bg, "job", "ada")).fails(t, dibs.ErrLost)
	wantError(t, locks.Release(bg, "job", "ada", dibs.Fence(lease.Fence())), dibs.ErrLost)
	equal(t, "freed", len(got(locks.ReleaseOwner(bg, "ada")).must(t)), 0)
	noError(t, lease.Release(bg))
}

func TestUsersTextStaysText(t *testing.T) {
	server, locks := start(t)
	for _, text := range []string{`it's "quoted"`, `back\slash\`, `]] redis.call('flushall') --`, "订单 🔒 \u2028", `<b>&%s%d`, "12345678901234567890", `","fence":"1`} {
		note := text + "\x00\n\x1b[2J"
		got(locks.Claim(bg, text, text, dibs.Tab(text), dibs.Note(note))).must(t)
		got(locks.Renew(bg, text, text, dibs.Tab(text))).must(t)
		lease := got(locks.Acquire(bg, "lease"+text, dibs.Owner(text), dibs.Note(note))).must(t)
		for _, lock := range got(locks.Get(bg, text, lease.Name())).must(t) {
			equal(t, "owner and note", lock.Holders[0].Owner+lock.Holders[0].Note, text+note)
		}
		noError(t, lease.Release(bg))
	}
	equal(t, "cached scripts", server.Info("number_of_cached_scripts"), "1")
}
