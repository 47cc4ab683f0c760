package dibs_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestSetCountOfReplicasRefusesEveryKindOfGrantWhileOneIsFrozen(t *testing.T) {
	server, locks := start(t, dibs.Replicas(1))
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

func TestHandOffCountsOnlyOnceTheSetCountOfReplicasHasIt(t *testing.T) {
	server, locks := start(t, dibs.Replicas(2))
	server.Replica()
	second := server.Replica()
	lease := got(locks.Acquire(bg, "job")).must(t)
	waiter := enqueue(bg, t, connect(t, server.Client(), dibs.Replicas(2)), "job")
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

func basis(t *testing.T, locks *dibs.Client) string {
	t.Helper()
	s := got(locks.Inspect(bg)).must(t)[0]
	var states []string
	for _, r := range s.Replicas {
		states = append(states, r.State)
	}
	return fmt.Sprint(s.Basis, " ", s.Acknowledging, " ", states)
}

func TestReplicaThatHasGoneStillCountsForEveryClient(t *testing.T) {
	var log testbed.Transcript
	server, locks := start(t, logTo(&log))
	equal(t, "at first", basis(t, locks), "alone 0 []")
	replica := server.Replica()
	fixed := connect(t, server.Client(), dibs.Replicas(1))
	got(fixed.TryAcquire(bg, "a")).must(t)
	equal(t, "with a replica", basis(t, locks), "replicas 1 [online]")
	replica.Kill()
	lease := got(locks.TryAcquire(bg, "b")).must(t)
	between(t, "deadline on a witness", time.Until(lease.Deadline()), 0, 3*time.Second)
	contains(t, log.String(), "rest on a witness")
	got(fixed.TryAcquire(bg, "c")).fails(t, dibs.ErrUnavailable)
	wantError(t, fixed.Ready(bg), dibs.ErrUnavailable)
	noError(t, locks.Ready(bg))
	equal(t, "to a newcomer", basis(t, connect(t, server.Client())), "witness 0 [gone]")

	server.Replica()
	testbed.Eventually(t, "another has taken its place", func() bool { return basis(t, locks) == "replicas 1 [online]" })
	testbed.Eventually(t, "the lease is replicated after all", func() bool { return time.Until(lease.Deadline()) > 5*time.Second })
}

func TestCallersDoNotEachWaitForAReplicaThatIsBehind(t *testing.T) {
	server, locks := start(t)
	server.Replica().Freeze()
	got(locks.Claim(bg, "first", "ada")).must(t)
	began, before := time.Now(), calls(server, "wait")
	for _, name := range numbered("order/", 100) {
		got(locks.Claim(bg, name, "ada")).must(t)
	}
	if waits := calls(server, "wait") - before; waits > 2+int(time.Since(began).Seconds()) {
		t.Fatalf("100 claims made %d WAIT calls", waits)
	}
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
		return connect(t, server.Client(), dibs.Replicas(1)).Claim(bg, "order/9", "ada", dibs.TTL(time.Hour))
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
