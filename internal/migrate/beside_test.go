package migrate_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestReleasedAndNewClientsExcludeEachOtherUnderLoad(t *testing.T) {
	onSites(t, func(s *site) {
		var locks sync.WaitGroup
		for name, limit := range map[string]int{"exclusive": 1, "limited": 2} {
			locks.Go(func() { s.contend(name, limit) })
		}
		locks.Wait()
	}, first+" server", second+" server", second+" cache")
}

// contend has three clients of each kind queue for a lock, and checks the log of their entries and exits.
func (s *site) contend(name string, limit int) {
	const turns = 8 // of each released client
	dir := s.TempDir()
	work, path := filepath.Join(dir, "work"), filepath.Join(dir, "log")
	log, _ := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	defer func() { _ = log.Close() }()
	_ = os.WriteFile(work, fmt.Appendf(nil, "echo in $DIBS_FENCE old >>%s; sleep 0.02; echo out >>%[1]s", path), 0o600)
	flags, opts := "", []dibs.Option(nil)
	if limit > 1 {
		flags, opts = fmt.Sprint("--limit ", limit), append(opts, dibs.Limit(limit))
	}

	var released, current sync.WaitGroup
	var over atomic.Bool
	for range 3 {
		released.Go(func() {
			for range turns {
				if output, status := s.try(fmt.Sprintf("run -w 60 %s %s -- sh %s", flags, name, work)); status != 0 {
					s.Errorf("status %d: %s", status, output)
				}
			}
		})
		locks := s.client()
		current.Go(func() {
			for !over.Load() {
				err := locks.Do(bg, name, func(_ context.Context, fence int64) error {
					fmt.Fprintln(log, "in", fence, "new")
					time.Sleep(10 * time.Millisecond)
					_, err := fmt.Fprintln(log, "out")
					return err
				}, opts...)
				if err != nil {
					s.Error(err)
					return
				}
			}
		})
	}
	released.Wait()
	over.Store(true)
	current.Wait()

	text, _ := os.ReadFile(path)
	inside, last, entries := 0, int64(0), map[string]int{}
	for line := range strings.Lines(string(text)) {
		words := strings.Fields(line)
		if words[0] == "out" {
			inside--
			continue
		}
		fence, _ := strconv.ParseInt(words[1], 10, 64)
		if inside >= limit || limit == 1 && fence <= last {
			s.Errorf("%s: %q came with %d inside, after the fence %d", name, line, inside, last)
		}
		inside, last = inside+1, fence
		entries[words[2]]++
	}
	if entries["old"] != 3*turns || entries["new"] < turns {
		s.Errorf("%s: the entries were %v", name, entries)
	}
}

func TestQueuesAndPoolsOfBothReleasesOutliveEitherSweep(t *testing.T) {
	onSites(t, func(s *site) {
		locks := s.client()
		must(locks.ClaimAll(bg, []string{"a", "b"}, "ada", dibs.TTL(time.Hour)))(s)
		waiters := func(name string, count int) []dibs.Waiter {
			testbed.Eventually(s, "the queue has its length", func() bool { return state(s, locks, name).Waiting == count })
			return state(s, locks, name).Waiters
		}
		wait := func(name string) (leave func()) {
			ctx, cancel := context.WithCancel(bg)
			var waiting sync.WaitGroup
			waiting.Go(func() { _, _ = locks.Acquire(ctx, name) })
			return func() {
				cancel()
				waiting.Wait()
			}
		}
		// In each, one of one release stays, and one of the other comes and goes.
		defer wait("a")()
		s.background("run b -- true")
		stays := map[string]dibs.Waiter{"a": waiters("a", 1)[0], "b": waiters("b", 1)[0]}
		kill, leave := s.background("run a -- true"), wait("b")
		waiters("a", 2)
		waiters("b", 2)
		kill()
		leave()
		must(locks.Acquire(bg, "pool", dibs.Shared(), dibs.TTL(4*time.Second), dibs.NoRenewal()))(s)
		kill = s.hold("--shared --ttl 3s", "pool", "old")
		reader := must(locks.Acquire(bg, "pool", dibs.Shared(), dibs.TTL(time.Hour)))(s)
		kill()

		time.Sleep(6 * time.Second)
		for name, waiter := range stays {
			equal(s, "the waiter for "+name, waiters(name, 1)[0], waiter)
		}
		check(s, reader.Renew(bg))
		check(s, reader.Release(bg))
		if s.commit == second {
			testbed.Eventually(s, "the pool's keys have gone", func() bool { return len(s.keys("*lock:pool:*:holds")) == 0 })
		}
	}, first+" server", second+" server", second+" cache")
}

func TestWhatAReleasedClientDoesLaterIsTakenIn(t *testing.T) {
	onSites(t, func(s *site) {
		locks := s.client()
		must(locks.Claim(bg, "first", "ada"))(s)
		check(s, locks.Release(bg, "first", "ada"))
		s.old("claim held --owner bob --ttl 1h", "claim second --owner bob", "release second --owner bob")
		testbed.Eventually(s, "the new client sees it", func() bool {
			return listed(s, locks, dibs.Filter{Owner: "bob"}) == "held" && len(ended(s, locks, dibs.Query{})) == 2
		})
		equal(s, "history", fmt.Sprint(ended(s, locks, dibs.Query{})), "[second bob released first ada released]")
		s.old("release held --owner bob")
		testbed.Eventually(s, "the quota is free", func() bool { return failure(locks.Claim(bg, "next", "bob", dibs.Quota(1))) == nil })
	}, second+" server", second+" cache")
}

func TestHoldThatANewClientEndedIsNotTakenForExpired(t *testing.T) {
	onSites(t, func(s *site) {
		for _, name := range []string{"swept", "unswept"} {
			locks := s.client()
			state(s, locks, name)
			s.old("claim " + name + " --owner ada --ttl 1h")
			entries := s.rdb.ZRangeWithScores(bg, "dibs:sys:young", 0, -1).Val()
			check(s, locks.Release(bg, name, "ada"))
			check(s, locks.Close())
			// The hour is over, and no client of format 2 has been there to take the entry out.
			for _, entry := range entries {
				entry.Score = float64(time.Now().Add(-time.Millisecond).UnixMilli())
				check(s, s.rdb.ZAdd(bg, "dibs:sys:young", entry).Err())
			}
			if name == "swept" {
				s.old("history")
			}
		}
		lines := ended(s, s.client(), dibs.Query{})
		slices.Sort(lines)
		equal(s, "history", fmt.Sprint(lines), "[swept ada released unswept ada released]")
	}, second+" server", second+" cache")
}

func TestClientWorksWhereItMayNotConvert(t *testing.T) {
	onSites(t, func(s *site) {
		s.old("claim held --owner ada --ttl 1h", "claim gone --owner eve", "release gone --owner eve")
		server := s.servers[0]
		server.Do("acl", "setuser", "reader", "on", ">pw", "~*", "+@all", "-@write")
		reader := must(dibs.Open("redis://reader:pw@"+server.Addr, quiet))(s)
		equal(s, "held", state(s, reader, "held").Held, 1)
		check(s, reader.Close())

		server.Do("set", "dibs:sys:history:jobs", "damaged")
		server.Do("config", "set", "maxmemory", "500kb")
		equal(s, "on a full server", fmt.Sprint(ended(s, s.client(), dibs.Query{})), "[gone eve released]")
	}, second+" server")
}
