package dibs_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// onServerAndCluster runs a test of several names on one server and across slots.
func onServerAndCluster(t *testing.T, test func(t *testing.T, client func() *dibs.Client)) {
	t.Parallel()
	for name, deploy := range map[string]func(*testing.T) redis.UniversalClient{
		"server":  func(t *testing.T) redis.UniversalClient { return testbed.Start(t).Client() },
		"cluster": func(t *testing.T) redis.UniversalClient { return testbed.StartCluster(t, 0).Client() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rdb := deploy(t)
			test(t, func() *dibs.Client { return connect(t, rdb) })
		})
	}
}

func names(holds []dibs.Hold) string {
	var all []string
	for _, h := range holds {
		all = append(all, h.Name)
	}
	return fmt.Sprint(all)
}

func TestGroups(t *testing.T) {
	onServerAndCluster(t, func(t *testing.T, client func() *dibs.Client) {
		for name, test := range map[string]func(*testing.T, *dibs.Client){
			"a try is all or none and names every blocker":  groupTryIsAllOrNone,
			"claims renew and release together":             groupOfClaims,
			"a lease is lost with any of its holds":         groupLeaseIsLostWithOneHold,
			"waiting keeps the names taken alive":           groupWaitKeepsNamesAlive,
			"a wait that fails gives everything back":       groupWaitThatFails,
			"an owner with one of the names does not wait":  groupOwnerDoesNotWait,
			"the first free prefers a name already the own": firstFree,
		} {
			t.Run(name, func(t *testing.T) { t.Parallel(); test(t, client()) })
		}
	})
}

func groupTryIsAllOrNone(t *testing.T, locks *dibs.Client) {
	all := numbered("try/", 20)
	got(locks.Claim(bg, all[3], "bob")).must(t)
	got(locks.Acquire(bg, all[17], dibs.Owner("job"))).must(t)
	for _, err := range []error{got(locks.ClaimAll(bg, all, "ada")).err, got(locks.AcquireAll(bg, all, dibs.Wait(0))).err} {
		blockers := detail[*dibs.BusyError](t, err).Locks
		equal(t, "blockers", len(blockers), 2)
		equal(t, "blockers", blockers[0].Name+owners(blockers[0])+blockers[1].Name+owners(blockers[1]), all[3]+"bob"+all[17]+"job")
		equal(t, "held", len(listed(t, locks, dibs.Filter{Prefix: "try/"})), 2)
	}
}

func groupOfClaims(t *testing.T, locks *dibs.Client) {
	holds := got(locks.ClaimAll(bg, []string{"ship/c", "ship/a", "ship/c", "ship/b"}, "ada", dibs.Tab("t"))).must(t)
	equal(t, "holds", names(holds), "[ship/c ship/a ship/b]")
	noError(t, locks.Break(bg, "ship/a", holds[1].Fence, "mine"))

	renewed, err := locks.RenewAll(bg, holds, dibs.Tab("t"), dibs.TTL(time.Hour))
	equal(t, "lost", detail[*dibs.LostError](t, err).Name, "ship/a")
	equal(t, "renewed", names(renewed), "[ship/c ship/b]")
	equal(t, "time left", renewed[1].Left, time.Hour)
	wantError(t, locks.ReleaseAll(bg, holds, dibs.Tab("t")), dibs.ErrLost)
	equal(t, "held", len(listed(t, locks, dibs.Filter{Prefix: "ship/"})), 0)
}

func groupLeaseIsLostWithOneHold(t *testing.T, locks *dibs.Client) {
	lease := got(locks.AcquireAll(bg, numbered("lost/", 3), dibs.TTL(2*time.Second))).must(t)
	time.Sleep(2500 * time.Millisecond)
	equal(t, "held", len(listed(t, locks, dibs.Filter{Prefix: "lost/"})), 3)
	last := lease.Holds()[2]
	noError(t, locks.Break(bg, last.Name, last.Fence, ""))
	equal(t, "lost", detail[*dibs.LostError](t, awaitEnd(t, lease)).Name, last.Name)
	wantError(t, lease.Release(bg), dibs.ErrLost)
	equal(t, "held", len(listed(t, locks, dibs.Filter{Prefix: "lost/"})), 0)
}

func groupWaitKeepsNamesAlive(t *testing.T, locks *dibs.Client) {
	got(locks.Claim(bg, "keep/b", "bob")).must(t)
	group := later(func() (*dibs.Lease, error) {
		return locks.AcquireAll(bg, []string{"keep/c", "keep/b", "keep/a"}, dibs.TTL(1500*time.Millisecond))
	})
	awaitWaiting(t, locks, "keep/b", 1)
	fence := state(t, locks, "keep/a").Holders[0].Fence
	equal(t, "holders of the name after the busy one", state(t, locks, "keep/c").Held, 0)
	time.Sleep(2500 * time.Millisecond)
	noError(t, locks.Release(bg, "keep/b", "bob"))
	holds := receive(t, group).must(t).Holds()
	equal(t, "holds", names(holds), "[keep/c keep/b keep/a]")
	equal(t, "fence", holds[2].Fence, fence)
}

func groupWaitThatFails(t *testing.T, locks *dibs.Client) {
	got(locks.Claim(bg, "fail/b", "bob")).must(t)
	got(locks.ClaimAll(bg, []string{"fail/a", "fail/b"}, "ada", dibs.Wait(1500*time.Millisecond), dibs.TTL(time.Hour))).
		fails(t, dibs.ErrBusy, context.DeadlineExceeded)
	awaitFree(t, locks, "fail/a")
	got(locks.ClaimAll(bg, []string{"fail/a", "fail/b"}, "ada", dibs.Wait(time.Nanosecond))).fails(t, dibs.ErrBusy, context.DeadlineExceeded)
	got(locks.AcquireAll(within(t, 700*time.Millisecond), []string{"fail/a", "fail/b"})).fails(t, dibs.ErrBusy, context.DeadlineExceeded)
}

func groupOwnerDoesNotWait(t *testing.T, locks *dibs.Client) {
	got(locks.Claim(bg, "own/a", "bob")).must(t)
	mine := got(locks.Claim(bg, "own/b", "ada")).must(t)
	receive(t, later(func() ([]dibs.Hold, error) {
		return locks.ClaimAll(bg, []string{"own/a", "own/b"}, "ada", dibs.Wait(dibs.Forever))
	})).fails(t, dibs.ErrBusy)
	got(locks.Check(bg, "own/b", "ada", dibs.Fence(mine.Fence))).must(t)
}

func firstFree(t *testing.T, locks *dibs.Client) {
	list := numbered("next/", 3)
	equal(t, "bob's", got(locks.ClaimAny(bg, list, "bob")).must(t).Name, list[0])
	hold := got(locks.ClaimAny(bg, list, "ada")).must(t)
	equal(t, "ada's", hold.Name, list[1])
	noError(t, locks.Release(bg, list[0], "bob"))
	equal(t, "asked twice", got(locks.ClaimAny(bg, list, "ada")).must(t).Fence, hold.Fence)

	equal(t, "first lease", got(locks.AcquireAny(bg, list)).must(t).Name(), list[0])
	lease := got(locks.AcquireAny(bg, list)).must(t)
	_, err := locks.ClaimAny(bg, list, "eve")
	wantError(t, err, dibs.ErrNoneFree, dibs.ErrBusy)
	equal(t, "blockers", len(detail[*dibs.BusyError](t, err).Locks), 3)
	noError(t, lease.Release(bg))
	equal(t, "eve's", got(locks.ClaimAny(bg, list, "eve")).must(t).Name, list[2])
}

func TestOppositeOrdersDoNotDeadlock(t *testing.T) {
	onServerAndCluster(t, func(t *testing.T, client func() *dibs.Client) {
		var inside atomic.Int64
		var wg sync.WaitGroup
		for _, order := range [][]string{{"a", "b", "c"}, {"c", "b", "a"}, {"c", "a"}} {
			locks := client()
			wg.Go(func() {
				for range 60 {
					lease, err := locks.AcquireAll(within(t, 20*time.Second), order)
					if err != nil {
						t.Error(err)
						return
					}
					if inside.Add(1) != 1 || len(lease.Holds()) != len(order) {
						t.Error("overlap, or part of a group")
					}
					time.Sleep(time.Millisecond)
					inside.Add(-1)
					if err := lease.Release(bg); err != nil {
						t.Error(err)
					}
				}
			})
		}
		wg.Wait()
	})
}

func TestSeveralNamesTakeOneRoundTripOnOneServer(t *testing.T) {
	server, _ := start(t)
	proxy, locks := behindProxy(t, server)
	// The client's chores are script calls too, so the quietest round counts.
	fewest := math.MaxInt
	for round := 0; round < 10 && fewest > 3; round++ {
		all := numbered(fmt.Sprint("order/", round, "/"), 1000)
		got(locks.Claim(bg, all[0], "bob")).must(t)
		before := proxy.Scripts()
		got(locks.ClaimAny(bg, all, "ada")).must(t)
		got(locks.ClaimAll(bg, all[1:], "ada")).must(t)
		got(locks.Get(bg, all[:100]...)).must(t)
		fewest = min(fewest, proxy.Scripts()-before)
	}
	equal(t, "script calls", fewest, 3)
}

func TestTwentyReviewersHandleEachRecordOnce(t *testing.T) {
	server, _ := start(t)
	var mu sync.Mutex
	open, handled := numbered("order/", 1000), map[string]int{}
	review := func(locks *dibs.Client, owner string) (more bool, err error) {
		mu.Lock()
		page := slices.Clone(open[:min(len(open), 30)])
		mu.Unlock()
		if len(page) == 0 {
			return false, nil
		}
		hold, err := locks.ClaimAny(bg, page, owner)
		if err != nil {
			time.Sleep(time.Millisecond)
			return errors.Is(err, dibs.ErrNoneFree), err
		}
		// The page may be stale, so a reviewer reads the record again under the claim.
		mu.Lock()
		isOpen := slices.Contains(open, hold.Name)
		mu.Unlock()
		if isOpen {
			time.Sleep(time.Millisecond)
			mu.Lock()
			handled[hold.Name]++
			open = slices.DeleteFunc(open, func(name string) bool { return name == hold.Name })
			mu.Unlock()
		}
		return true, locks.Release(bg, hold.Name, owner, dibs.Fence(hold.Fence))
	}
	var wg sync.WaitGroup
	for _, owner := range numbered("reviewer", 20) {
		locks := connect(t, server.Client())
		wg.Go(func() {
			for more := true; more; {
				var err error
				if more, err = review(locks, owner); err != nil && !errors.Is(err, dibs.ErrNoneFree) {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	for _, name := range numbered("order/", 1000) {
		equal(t, name, handled[name], 1)
	}
}

func TestDeadGroupWaiterCostsNoTTL(t *testing.T) {
	server, locks := start(t)
	proxy, doomed := behindProxy(t, server)
	got(locks.Claim(bg, "b", "bob")).must(t)
	later(func() ([]dibs.Hold, error) {
		return doomed.ClaimAll(bg, []string{"a", "b"}, "ada", dibs.TTL(time.Hour), dibs.Wait(dibs.Forever))
	})
	awaitWaiting(t, locks, "b", 1)
	proxy.Cut()
	got(locks.Acquire(bg, "a", dibs.Wait(4500*time.Millisecond))).must(t)
}

func TestOldDataFromAGroupsWaitIsNotTakenForItsClaim(t *testing.T) {
	server, locks := start(t)
	got(locks.Claim(bg, "b", "bob")).must(t)
	group := later(func() ([]dibs.Hold, error) {
		return locks.ClaimAll(bg, []string{"a", "b"}, "ada", dibs.TTL(time.Hour), dibs.Wait(dibs.Forever))
	})
	awaitWaiting(t, locks, "b", 1)
	duringWait := server.Do("get", "dibs:lock:a")
	noError(t, locks.Release(bg, "b", "bob"))
	fence := dibs.Fence(receive(t, group).must(t)[0].Fence)
	server.Do("set", "dibs:lock:a", duringWait, "px", 10_000)

	got(locks.Check(bg, "a", "ada", fence)).fails(t, dibs.ErrLost)
	got(locks.Renew(bg, "a", "ada", fence)).fails(t, dibs.ErrLost)
	between(t, "time left", state(t, locks, "a").Holders[0].Left, 0, 10*time.Second)
	equal(t, "time left when claimed again", got(locks.Claim(bg, "a", "ada", dibs.TTL(time.Hour))).must(t).Left, time.Hour)
}

func TestGroupThatWaitedGetsItsWholeTTLAndMinimum(t *testing.T) {
	_, locks := start(t)
	got(locks.Claim(bg, "b", "bob", dibs.TTL(2*time.Second))).must(t)
	lease := got(locks.AcquireAll(bg, []string{"a", "b"}, dibs.TTL(time.Hour), dibs.Grace(time.Minute), dibs.MinHold(time.Minute))).must(t)
	noError(t, lease.Renew(bg))
	between(t, "time left", state(t, locks, "a").Holders[0].Left, 59*time.Minute, time.Hour)
	noError(t, lease.Release(bg))
	kept := got(locks.Get(bg, "a", "b")).must(t)
	between(t, "gap between the ends", kept[0].Holders[0].Expires.Sub(kept[1].Holders[0].Expires).Abs(), 0, 200*time.Millisecond)
}
