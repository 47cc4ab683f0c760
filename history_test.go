package dibs_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

type exitError int

func (e exitError) Error() string { return fmt.Sprint("exit status ", int(e)) }
func (e exitError) ExitCode() int { return int(e) }

func TestHistorySaysWhoHeldALockAndHowEachHoldEnded(t *testing.T) {
	onServerAndCluster(t, func(t *testing.T, client func() *dibs.Client) {
		locks := client()
		const text = "a \"b\"\t\n\\ 订单 </x>"
		ada := got(locks.Claim(bg, "order/9", "ada", dibs.Note(text))).must(t)
		waiter := enqueue(bg, t, locks, "order/9", dibs.Owner("job"))
		time.Sleep(time.Second)
		noError(t, locks.Break(bg, "order/9", ada.Fence, text, dibs.Owner("boss"), dibs.OwnerName("The Boss")))
		noError(t, receive(t, waiter).must(t).Release(bg))
		noError(t, locks.Do(bg, "order/9", nothing)) // too short to be kept
		wantError(t, locks.Do(bg, "order/9", func(context.Context, int64) error { return exitError(3) }, dibs.Job(), dibs.Owner("cron")), exitError(3))
		brief := got(locks.Claim(bg, "order/9", "bob", dibs.TTL(100*time.Millisecond))).must(t)
		eve := got(locks.Claim(bg, "order/9", "eve", dibs.Wait(time.Minute))).must(t)
		got(locks.TakeOver(bg, "order/9", "dan", eve.Fence, "urgent")).must(t)
		got(locks.Claim(bg, "order/90", "ada")).must(t)

		testbed.Eventually(t, "the expiry is recorded", func() bool { all, _ := history(t, locks, dibs.Query{Owner: "bob"}); return len(all) == 1 })
		entries, _ := history(t, client(), dibs.Query{Name: "order/9"})
		by := map[string]dibs.Entry{}
		for _, e := range entries {
			by[e.Owner] = e
		}
		equal(t, "entries", len(entries), 6)
		equal(t, "first and last", entries[0].Owner+string(entries[0].Outcome)+" "+entries[5].Owner, "dan ada")
		equal(t, "the break", fmt.Sprint(by["ada"].Outcome, by["ada"].By, by["ada"].ByName, by["ada"].Reason, by["ada"].Note), fmt.Sprint(dibs.OutcomeBroken, "boss", "The Boss", text, text))
		between(t, "waited", by["job"].Waited, time.Second, time.Minute)
		equal(t, "host is known", by["job"].Host != "", true)
		equal(t, "exit status", *by["cron"].ExitStatus, 3)
		equal(t, "the expiry", by["bob"].Outcome, dibs.OutcomeExpired)
		between(t, "its end, after the time promised", by["bob"].Ended.Sub(brief.Expires), 0, eve.Since.Sub(brief.Expires)+time.Millisecond)
		equal(t, "the take-over", fmt.Sprint(by["eve"].Outcome, by["eve"].By), fmt.Sprint(dibs.OutcomeTakenOver, "dan"))

		for q, want := range map[dibs.Query]string{
			{Owner: "ada"}: "order/90 ada, order/9 ada broken", {Prefix: "order/90"}: "order/90 ada", {Jobs: true}: "order/9 cron released",
			{Until: ada.Since.Add(time.Millisecond)}: "order/9 ada broken", {Since: time.Now().Add(time.Hour), Name: "order/9"}: "order/9 dan",
		} {
			_, summary := history(t, locks, q)
			equal(t, fmt.Sprint(q), summary, want)
		}
	})
}

func TestHistoryGoesOnFromAnyCursor(t *testing.T) {
	onServerAndCluster(t, func(t *testing.T, client func() *dibs.Client) {
		locks := client()
		noError(t, locks.ReleaseAll(bg, got(locks.ClaimAll(bg, numbered("batch/", 40), "ada")).must(t)))
		for _, name := range numbered("single/", 450) { // more than a step reads
			noError(t, locks.Release(bg, name, "ada", dibs.Fence(got(locks.Claim(bg, name, "ada")).must(t).Fence)))
		}
		got(locks.ClaimAll(bg, numbered("live/", 3), "ada")).must(t)
		all, summary := history(t, locks, dibs.Query{})
		equal(t, "entries", len(all), 493)
		for _, i := range []int{0, 2, 3, 200, 470, 492} {
			_, rest := history(t, locks, dibs.Query{Cursor: all[i].Cursor})
			equal(t, "what follows", rest, strings.Join(strings.Split(summary, ", ")[i+1:], ", "))
		}
		for _, err := range locks.History(bg, dibs.Query{Cursor: "nonsense"}) {
			equal(t, "field", detail[*dibs.InvalidError](t, err).Field, "cursor")
		}
	})
}

func TestFollowMissesAndRepeatsNothingAcrossAnOutageOrARestart(t *testing.T) {
	server, locks := start(t)
	proxy, follower := behindProxy(t, server)
	end := func(names []string) {
		noError(t, locks.ReleaseAll(bg, got(locks.ClaimAll(bg, names, "ada")).must(t)))
	}
	all, began := numbered("order/", 60), time.Now()
	end(all[:20])
	next, stop := iter.Pull2(follower.Follow(within(t, time.Minute), dibs.Query{Since: began}))
	seen, cursor := map[string]bool{}, ""
	expect := func(n int) {
		t.Helper()
		for range n {
			e, err, _ := next()
			noError(t, err)
			equal(t, "repeated", seen[e.Name], false)
			seen[e.Name], cursor = true, e.Cursor
		}
	}
	expect(20)
	proxy.Cut()
	end(all[20:40])
	_, err, _ := next()
	wantError(t, err, dibs.ErrUnavailable)
	proxy.Heal()
	expect(7)
	stop()
	end(all[40:])
	next, stop = iter.Pull2(connect(t, server.Client()).Follow(within(t, time.Minute), dibs.Query{Cursor: cursor}))
	defer stop()
	expect(33)
}

func TestFloodOfClaimsPushesOutOnlyClaims(t *testing.T) {
	server, locks := start(t)
	const room = 256 << 10
	noError(t, connect(t, server.Client()).SetRetention(bg, dibs.Retention{Age: time.Hour, Bytes: room}))
	got(locks.Once(bg, "nightly", "key", nothing, dibs.Owner("cron"))).must(t)
	noError(t, locks.Break(bg, "broken", got(locks.Claim(bg, "broken", "bob")).must(t).Fence, ""))
	for i := range 4 {
		noError(t, locks.ReleaseAll(bg, got(locks.ClaimAll(bg, numbered(fmt.Sprint("flood", i, "/"), 1000), fmt.Sprint("user", i))).must(t)))
	}
	entries, summary := history(t, locks, dibs.Query{})
	contains(t, summary, "flood3/0999 user3 released", "nightly cron released", "broken bob broken")
	var used int64
	for _, key := range server.Keys("dibs:sys:ended*") {
		used += server.Do("memory", "usage", key, "samples", 0).(int64)
	}
	equal(t, fmt.Sprint(len(entries), " entries in ", used, " bytes fit"), len(entries) < 1500 && used < room*11/10, true)
	reach := got(locks.Reach(bg)).must(t)
	equal(t, "retention", reach.Retention, dibs.Retention{Age: time.Hour, Bytes: room})
	equal(t, "claims reach less far", reach.Claims.After(reach.Jobs), true)

	noError(t, locks.SetRetention(bg, dibs.Retention{}))
	got(locks.Once(bg, "nightly", "next", nothing)).must(t)
	equal(t, "keys when it is off", fmt.Sprint(server.Keys("*ended:*")), "[]")
}

func TestHistoryGivesWayOnAFullServer(t *testing.T) {
	server, locks := start(t)
	noError(t, locks.ReleaseAll(bg, got(locks.ClaimAll(bg, numbered("old/", 100), "ada")).must(t)))
	got(locks.Claim(bg, "order/9", "ada")).must(t)
	server.Do("setrange", "ballast", 20<<20, "x")
	server.Do("config", "set", "maxmemory", "10mb")
	noError(t, locks.Release(bg, "order/9", "ada"))
	entries, _ := history(t, locks, dibs.Query{})
	equal(t, "it has shrunk", len(entries) < 100, true)
	equal(t, "ready", errors.Is(locks.Ready(bg), dibs.ErrUnavailable), true)
}
