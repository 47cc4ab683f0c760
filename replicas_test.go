package dibs_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestFrozenReplicaRefusesEveryKindOfGrant(t *testing.T) {
	server, locks := start(t)
	replica := server.Replica()
	hold := got(locks.Claim(bg, "order/9", "ada")).must(t)
	lease := got(locks.Acquire(bg, "held", dibs.NoRenewal())).must(t)
	equal(t, "on the replica", replica.Do("exists", "dibs:lock:order/9", "dibs:lock:held"), any(int64(2)))
	replica.Freeze()
	for range 5 {
		_, err := locks.TryAcquire(bg, "job")
		wantError(t, err, dibs.ErrUnavailable)
		contains(t, err.Error(), "replicas", "0 of 1")
		equal(t, "holders", state(t, locks, "job").Held, 0)
	}
	got(locks.Claim(bg, "order/9", "ada", dibs.TTL(time.Second))).fails(t, dibs.ErrUnavailable)
	got(locks.Renew(bg, "order/9", "ada", dibs.TTL(time.Second))).fails(t, dibs.ErrUnavailable)
	deadline := lease.Deadline()
	wantError(t, lease.Renew(bg), dibs.ErrUnavailable)
	equal(t, "deadline", lease.Deadline(), deadline)
	got(locks.Check(bg, "order/9", "ada", dibs.Fence(hold.Fence))).must(t)
	got(locks.TakeOver(bg, "order/9", "boss", hold.Fence, "why")).fails(t, dibs.ErrUnavailable)
	got(connect(t, server.Client(), dibs.Replicas(0)).TryAcquire(bg, "unacknowledged")).must(t)

	replica.Thaw()
	got(connect(t, server.Client()).TryAcquire(bg, "job")).must(t)
}

func TestHandOffCountsOnlyOnceEveryReplicaHasIt(t *testing.T) {
	server, locks := start(t)
	server.Replica()
	second := server.Replica()
	lease := got(locks.Acquire(bg, "job")).must(t)
	waiter := enqueue(bg, t, connect(t, server.Client()), "job")
	second.Freeze()
	noError(t, lease.Release(bg))
	got(connect(t, server.Client(), dibs.Replicas(1)).TryAcquire(bg, "one is enough")).must(t)
	got(locks.Acquire(bg, "other", dibs.Wait(2*time.Second))).fails(t, dibs.ErrUnavailable, context.DeadlineExceeded)

	thawed := time.Now()
	second.Thaw()
	granted := receive(t, waiter)
	granted.must(t)
	between(t, "grant after the thaw", granted.at.Sub(thawed), 0, time.Minute)
}

func TestReplicaCountFallsAndIsLoggedUnlessItIsSet(t *testing.T) {
	var log testbed.Transcript
	server, locks := start(t, logTo(&log))
	replica := server.Replica()
	fixed := connect(t, server.Client(), dibs.Replicas(1))
	got(fixed.TryAcquire(bg, "a")).must(t)
	got(locks.TryAcquire(bg, "b")).must(t)
	replica.Kill()
	got(locks.TryAcquire(bg, "c")).must(t)
	contains(t, log.String(), "fewer replicas", "was=1", "now=0")
	got(fixed.TryAcquire(bg, "d")).fails(t, dibs.ErrUnavailable)

	replica.Restart()
	server.AwaitReplicas(1)
	replica.Freeze()
	testbed.Eventually(t, "the count has risen again", func() bool { return got(locks.Claim(bg, "e", "ada")).err != nil })
}

func TestReplicaIsNeverAsked(t *testing.T) {
	server, locks := start(t)
	replica := server.Replica()
	replica.Do("acl", "setuser", "blind", "on", ">pw", "+@all", "-info", "allkeys")
	onReplica, withoutInfo := connect(t, replica.Client()), connect(t, asUser(t, replica.Addr, "blind", "pw"))
	got(locks.Claim(bg, "a", "ada")).must(t)
	for _, call := range []<-chan outcome[any]{
		later(func() (any, error) { return onReplica.Get(bg, "a") }),
		later(func() (any, error) { return withoutInfo.Get(bg, "a") }),
		later(func() (any, error) { return onReplica.Check(bg, "a", "ada") }),
		later(func() (any, error) { return onReplica.Claim(bg, "a", "bob") }),
		later(func() (any, error) { _, _, err := onReplica.Page(bg, dibs.Filter{Prefix: "none"}, ""); return nil, err }),
	} {
		result := receive(t, call)
		result.fails(t, dibs.ErrUnavailable)
		contains(t, result.err.Error(), "replica")
	}
}

func TestSlowReplicaCostsNoWaiterItsTurn(t *testing.T) {
	server, locks := start(t)
	replica := server.Replica()
	lease := got(locks.Acquire(bg, "job")).must(t)
	first := enqueue(bg, t, connect(t, server.Client()), "job", dibs.Owner("first"))
	enqueue(bg, t, connect(t, server.Client()), "job", dibs.Owner("second"))
	replica.Freeze()
	noError(t, lease.Release(bg))
	time.Sleep(900 * time.Millisecond)
	replica.Thaw()
	receive(t, first).must(t)
}

func TestTwoFailedClaimsOfOneOwnerLeaveNothing(t *testing.T) {
	server, locks := start(t)
	server.Replica().Freeze()
	claim := func() (dibs.Hold, error) {
		return connect(t, server.Client()).Claim(bg, "order/9", "ada", dibs.TTL(time.Hour))
	}
	for _, click := range []<-chan outcome[dibs.Hold]{later(claim), later(claim)} {
		receive(t, click).fails(t, dibs.ErrUnavailable)
	}
	awaitFree(t, locks, "order/9")
}

func TestReplicasAreCountedWithoutInfo(t *testing.T) {
	server, _ := start(t)
	replica := server.Replica()
	server.Do("acl", "setuser", "blind", "on", ">pw", "+@all", "-info", "allkeys", "allchannels")
	var log testbed.Transcript
	testbed.Eventually(t, "a client has counted the replica", func() bool {
		server.Do("incr", "other traffic")
		locks := connect(t, asUser(t, server.Addr, "blind", "pw"), logTo(&log))
		got(locks.Claim(bg, "a", "ada")).must(t)
		replica.Freeze()
		defer replica.Thaw()
		return errors.Is(got(locks.Claim(within(t, 1500*time.Millisecond), "b", "ada")).err, dibs.ErrUnavailable)
	})
	contains(t, log.String(), "INFO is not allowed")
}

func TestReplicaThatIsReplacedCountsAsGone(t *testing.T) {
	server, locks := start(t)
	promoted := server.Replica()
	got(locks.Claim(bg, "a", "ada")).must(t)
	server.Replica()
	promoted.Do("replicaof", "no", "one")
	testbed.Eventually(t, "one replica is left", func() bool { return server.Info("connected_slaves") == "1" })
	time.Sleep(500 * time.Millisecond)
	got(locks.Claim(within(t, time.Second), "b", "ada")).fails(t, dibs.ErrUnavailable)
	got(locks.Claim(bg, "b", "ada")).must(t)
}
