package dibs_test

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// lossy gives a client, and a way to lose the reply to its next operation of a verb.
func lossy(t *testing.T) (locks, other *dibs.Client, drop func(verb string)) {
	server, other := start(t)
	proxy, locks := behindProxy(t, server)
	got(locks.Claim(bg, "loads the script", "ada")).must(t)
	check := func() { equal(t, "the reply was dropped", proxy.Dropped(), true) }
	t.Cleanup(check)
	return locks, other, func(verb string) {
		check()
		proxy.DropReplyTo("\n" + verb)
	}
}

func TestLostRepliesGiveOneHoldAndOneRelease(t *testing.T) {
	locks, other, drop := lossy(t)
	for verb, acquire := range map[string]func() (*dibs.Lease, error){
		"wait": func() (*dibs.Lease, error) { return locks.Acquire(bg, "job") },
		"try":  func() (*dibs.Lease, error) { return locks.TryAcquire(bg, "job", dibs.Limit(2)) },
		"any":  func() (*dibs.Lease, error) { return locks.AcquireAny(bg, []string{"job", "spare"}) },
	} {
		drop(verb)
		lease := got(acquire()).must(t)
		now := got(other.Get(bg, "job", "spare")).must(t)
		equal(t, "holders", now[0].Held+now[1].Held, 1)
		equal(t, "fence", now[0].Holders[0].Fence, lease.Fence())
		drop("release")
		noError(t, lease.Release(bg))
		equal(t, "holders", state(t, other, "job").Held, 0)
	}
}

func TestResentReleaseOrBreakSparesTheNextHold(t *testing.T) {
	locks, other, drop := lossy(t)
	for verb, end := range map[string]func(dibs.Hold) error{
		"release": func(h dibs.Hold) error { return locks.Release(bg, h.Name, h.Owner) },
		"break":   func(h dibs.Hold) error { return got(locks.ForceBreak(bg, h.Name, "")).err },
	} {
		hold := got(locks.Claim(bg, verb, "ada")).must(t)
		next := enqueue(bg, t, other, verb)
		drop(verb)
		noError(t, end(hold))
		lease := receive(t, next).must(t)
		equal(t, "fence", state(t, other, verb).Holders[0].Fence, lease.Fence())
	}
}

func TestResentTakeOverSucceedsOnce(t *testing.T) {
	locks, other, drop := lossy(t)
	old := got(other.Claim(bg, "order/9", "ada")).must(t)
	drop("takeover")
	hold := got(locks.TakeOver(bg, "order/9", "boss", old.Fence, "urgent")).must(t)
	equal(t, "fence", state(t, other, "order/9").Holders[0].Fence, hold.Fence)
	drop("break")
	noError(t, locks.Break(bg, "order/9", hold.Fence, ""))
}

func TestSlowGrantIsAskedForAgainOrRefused(t *testing.T) {
	server, other := start(t)
	proxy, locks := behindProxy(t, server)
	got(locks.Claim(bg, "loads the script", "ada")).must(t)
	proxy.Delay(100 * time.Millisecond)
	_, err := locks.TryAcquire(bg, "job", dibs.TTL(150*time.Millisecond))
	wantError(t, err, dibs.ErrUnavailable)
	contains(t, err.Error(), "too long for a TTL")
	awaitFree(t, other, "job")
}

func TestScriptIsSentAgainAfterAFlush(t *testing.T) {
	server, locks := start(t)
	lease := got(locks.Acquire(bg, "job")).must(t)
	server.Do("script", "flush")
	noError(t, lease.Release(bg))
}

func TestConcurrentCallsShareScriptCalls(t *testing.T) {
	server, _ := start(t)
	proxy, locks := behindProxy(t, server)
	got(locks.Claim(bg, "loads the script", "ada")).must(t)
	proxy.Delay(50 * time.Millisecond)
	var calls []<-chan outcome[dibs.Hold]
	for _, name := range numbered("order/", 300) {
		calls = append(calls, later(func() (dibs.Hold, error) { return locks.Claim(bg, name, "ada") }))
	}
	for _, call := range calls {
		receive(t, call).must(t)
	}
	if n := proxy.Scripts(); n > 60 {
		t.Fatalf("300 claims took %d script calls", n)
	}
}

func TestOneBadOperationFailsAlone(t *testing.T) {
	server, _ := start(t)
	proxy := testbed.StartProxy(t, server.Addr)
	server.Do("acl", "setuser", "app", "on", ">pw", "+@all", "~dibs:sys:*", "~dibs:lock:ok*", "allchannels")
	locks := connect(t, asUser(t, proxy.Addr, "app", "pw"))
	got(locks.Claim(bg, "ok", "ada")).must(t)
	proxy.Delay(50 * time.Millisecond)
	calls := map[string]<-chan outcome[dibs.Hold]{}
	for _, name := range append(numbered("ok", 20), numbered("denied", 5)...) {
		calls[name] = later(func() (dibs.Hold, error) { return locks.Claim(bg, name, "ada") })
	}
	for name, call := range calls {
		if name[0] == 'o' {
			receive(t, call).must(t)
		} else {
			receive(t, call).fails(t, dibs.ErrUnavailable, dibs.ErrMisconfigured)
		}
	}
}

func TestLateRequestOfAGroupThatWaitedShortensNothing(t *testing.T) {
	server, other := start(t)
	proxy, locks := behindProxy(t, server)
	got(other.Claim(bg, "b", "bob")).must(t)
	group := later(func() (*dibs.Lease, error) { return locks.AcquireAll(bg, []string{"a", "b"}) })
	awaitWaiting(t, other, "b", 1)
	late := proxy.HoldBack("\nwait\r")
	testbed.Eventually(t, "a request is held back", late.Caught)
	noError(t, other.Release(bg, "b", "bob"))
	lease := receive(t, group).must(t)
	proxy.Cut()
	late.Deliver()
	for _, l := range got(other.Get(bg, "a", "b")).must(t) {
		between(t, "time left of "+l.Name, l.Holders[0].Left, time.Until(lease.Deadline()), 30*time.Second)
	}
}

func TestClaimKeepsItsTTLBesideItsOwnersGroupThatFails(t *testing.T) {
	_, locks := start(t)
	got(locks.Claim(bg, "b", "bob")).must(t)
	group := later(func() ([]dibs.Hold, error) {
		return locks.ClaimAll(bg, []string{"a", "b"}, "ada", dibs.Wait(3*time.Second), dibs.TTL(time.Hour))
	})
	awaitWaiting(t, locks, "b", 1)
	got(locks.Claim(bg, "a", "ada")).must(t)
	receive(t, group).fails(t, dibs.ErrBusy, context.DeadlineExceeded)
	equal(t, "time left", got(locks.Renew(bg, "a", "ada")).must(t).Left, time.Minute)
}

// Some of these calls cross into the next millisecond while their script runs.
func TestCallsThatKeepAnExpiryNeverBringItForward(t *testing.T) {
	_, locks := start(t)
	promised := got(locks.Claim(bg, "a", "ada", dibs.TTL(time.Hour))).must(t).Expires
	for range 300 {
		got(locks.Renew(bg, "a", "ada", dibs.TTL(time.Minute))).must(t)
		got(locks.Claim(bg, "a", "ada")).must(t)
	}
	equal(t, "change of the expiry", state(t, locks, "a").Holders[0].Expires.Sub(promised), 0)
}

func TestApplicationsFullPoolStarvesNothing(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	rdb := testbed.Client(t, &redis.Options{Addr: server.Addr, PoolSize: 2, MaxActiveConns: 2, PoolTimeout: time.Millisecond})
	blocked := []<-chan outcome[[]string]{
		later(func() ([]string, error) { return rdb.BLPop(bg, 0, "jobs").Result() }),
		later(func() ([]string, error) { return rdb.BLPop(bg, 0, "jobs").Result() }),
	}
	testbed.Eventually(t, "the pool is full", func() bool { return server.Info("blocked_clients") == "2" })
	useEverything(t, connect(t, rdb))
	server.Do("rpush", "jobs", 1, 2)
	for _, call := range blocked {
		receive(t, call).must(t)
	}
}

func TestLostRepliesAroundTheWitnessOnlyDelayATry(t *testing.T) {
	server, _ := start(t)
	replica := server.Replica()
	proxy, locks := behindProxy(t, server)
	got(locks.Claim(bg, "counts the replica", "ada")).must(t)
	proxy.DropRepliesTo("volunteer", 4)
	replica.Freeze()
	got(locks.TryAcquire(bg, "job")).must(t)
	if !proxy.Dropped() {
		t.Error("the try ended before four replies were lost")
	}
}
