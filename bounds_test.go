package dibs_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// together makes n calls, from that many goroutines.
func together(t *testing.T, n, goroutines int, call func(i int) error) {
	t.Helper()
	var wg sync.WaitGroup
	for first := range goroutines {
		wg.Go(func() {
			for i := first; i < n; i += goroutines {
				if err := call(i); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
}

// readers fills a shared lock, with leases that need no process.
func readers(t *testing.T, locks *dibs.Client, name string, n int) {
	t.Helper()
	together(t, n, 200, func(int) error {
		_, _, err := locks.AcquireDetached(bg, name, "reader", dibs.Shared(), dibs.TTL(time.Hour))
		return err
	})
}

// The benchmarks time the longest call. Here the work of one is counted.
func TestLargePoolsAreReadAndBrokenInBoundedSteps(t *testing.T) {
	server, locks := start(t)
	names := numbered("pool/", 4)
	for _, name := range names {
		readers(t, locks, name, 1000)
	}
	server.Do("config", "resetstat")
	for _, l := range got(locks.Get(bg, names...)).must(t) {
		equal(t, "holders", len(l.Holders), 1000)
	}
	equal(t, "a call for each pool", calls(server, "evalsha") >= len(names), true)

	last := got(locks.Acquire(bg, names[0], dibs.Shared(), dibs.TTL(2*time.Hour))).must(t)
	server.Do("config", "resetstat")
	equal(t, "returned", len(got(locks.ForceBreak(bg, names[0], "stuck", dibs.Owner("boss"))).must(t)), 256)
	equal(t, "removed one by one", calls(server, "hdel"), 256)
	equal(t, "held", state(t, locks, names[0]).Held, 0)
	lost := detail[*dibs.LostError](t, awaitEnd(t, last))
	equal(t, "the last reader is told", lost.TakenBy+" "+lost.Reason, "boss stuck")
}

func TestDefaultRoomHolds40000ShortClaims(t *testing.T) {
	const claims = 40_000
	_, locks := start(t)
	together(t, claims/100, 4, func(i int) error {
		holds, err := locks.ClaimAll(bg, numbered(fmt.Sprint("order/", i, "/"), 100), fmt.Sprint("user", i%3))
		if err != nil {
			return err
		}
		return locks.ReleaseAll(bg, holds)
	})
	entries := 0
	for _, err := range locks.History(bg, dibs.Query{Ended: true}) {
		noError(t, err)
		entries++
	}
	equal(t, "entries", entries, claims)
}

func TestOneOwnersLoopPushesOutOnlyItsOwnHistory(t *testing.T) {
	for _, note := range []string{"", strings.Repeat("n", 1000)} {
		t.Run(fmt.Sprint("a note of ", len(note)), func(t *testing.T) {
			_, locks := start(t)
			const room = 256 << 10
			noError(t, locks.SetRetention(bg, dibs.Retention{Age: time.Hour, Bytes: room}))
			noError(t, locks.ReleaseAll(bg, got(locks.ClaimAll(bg, numbered("order/", 100), "ada")).must(t)))
			names := numbered("loop/", 20)
			for range 4 * room / (250 + len(note)) / len(names) {
				noError(t, locks.ReleaseAll(bg, got(locks.ClaimAll(bg, names, "eve", dibs.Note(note))).must(t)))
			}
			others, _ := history(t, locks, dibs.Query{Owner: "ada"})
			equal(t, "the others' entries", len(others), 100)
			own, _ := history(t, locks, dibs.Query{Owner: "eve"})
			equal(t, "the loop's latest are kept, within the room", len(own) >= len(names) && len(own)*(200+len(note)) < room, true)
		})
	}
}

func TestAWatcherThatStopsReadingGathersNoEndedNamesAndCatchesUp(t *testing.T) {
	_, locks := start(t)
	got(locks.Claim(bg, "a/old", "ada")).must(t)
	held, unread, stalled := map[string]bool{}, 0, false
	for l, err := range locks.WatchPrefix(bg, "a/") {
		noError(t, err)
		if l.Name == "" && !stalled {
			stalled = true
			for round := range 8 {
				holds := got(locks.ClaimAll(bg, numbered(fmt.Sprint("a/", round, "/"), 500), "ada")).must(t)
				awaitSeen(t, locks, holds[0].Name, 1)
				noError(t, locks.ReleaseAll(bg, holds))
			}
			noError(t, locks.Release(bg, "a/old", "ada"))
			got(locks.Claim(bg, "a/new", "ada")).must(t)
			awaitSeen(t, locks, "a/new", 1)
			continue
		}
		if unread++; l.Held > 0 {
			held[l.Name] = true
		} else {
			delete(held, l.Name)
		}
		if len(held) == 1 && held["a/new"] {
			break
		}
	}
	equal(t, fmt.Sprint(unread, " of 8,000 changes were kept"), unread < 4000, true)
}

// awaitSeen returns once the client's watchers have been told that the lock has so many holders.
func awaitSeen(t *testing.T, locks *dibs.Client, name string, holders int) {
	t.Helper()
	upToDate := 0
	for l, err := range locks.WatchPrefix(bg, name) {
		noError(t, err)
		if l.Name == "" {
			upToDate++
		} else {
			equal(t, "holders", l.Held, holders)
		}
		if upToDate == 2 {
			return
		}
	}
}

func TestAFullCacheIsClearedOfExpiredClaimsByOneCall(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, "--maxmemory-policy", "volatile-lru")
	filler, note := connect(t, server.Client()), dibs.Note(strings.Repeat("n", 1000))
	for round := range 4 {
		got(filler.ClaimAll(bg, numbered(fmt.Sprint(round, "/"), 1000), "ada", note, dibs.TTL(3*time.Second))).must(t)
	}
	noError(t, filler.Close())
	var used int
	_, _ = fmt.Sscan(server.Info("used_memory"), &used)
	server.Do("config", "set", "maxmemory", used-2<<20)
	time.Sleep(3 * time.Second)
	equal(t, "ran", got(connect(t, server.Client()).Once(bg, "job", "key", nothing)).must(t), true)
}
