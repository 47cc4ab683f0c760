package dibs_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestWaitersAreServedInOrderAndATryCannotPass(t *testing.T) {
	server, locks := start(t)
	lease := got(locks.Acquire(bg, "job")).must(t)
	var waiters []<-chan outcome[*dibs.Lease]
	for i := range 8 {
		waiters = append(waiters, enqueue(bg, t, connect(t, server.Client()), "job", dibs.Owner(strconv.Itoa(i))))
	}
	for i, w := range state(t, locks, "job").Waiters {
		equal(t, "waiter", w.Owner, strconv.Itoa(i))
	}
	for _, waiter := range waiters {
		noError(t, lease.Release(bg))
		got(locks.TryAcquire(bg, "job")).fails(t, dibs.ErrBusy)
		lease = receive(t, waiter).must(t)
	}
}

func TestHandOffIsExtendedToAWholeTTL(t *testing.T) {
	_, locks := start(t)
	lease := got(locks.Acquire(bg, "job")).must(t)
	waiter := enqueue(bg, t, locks, "job", dibs.TTL(time.Hour))
	time.Sleep(200 * time.Millisecond)
	noError(t, lease.Release(bg))
	next := receive(t, waiter).must(t)
	testbed.Eventually(t, "the hand-off is extended", func() bool { return time.Until(next.Deadline()) > 59*time.Minute })
	between(t, "time left", state(t, locks, "job").Holders[0].Left, 59*time.Minute, time.Hour)
}

func TestLeaseByHandOffShowsItsWholeTTL(t *testing.T) {
	server, locks := start(t)
	lease := got(locks.Acquire(bg, "job")).must(t)
	proxy, waiting := behindProxy(t, server)
	waiter := enqueue(bg, t, waiting, "job")
	testbed.Eventually(t, "the waiter listens", func() bool { return strings.Count(server.Admin.ClientList(bg).Val(), " sub=1") == 2 })
	beats := proxy.Scripts()
	testbed.Eventually(t, "it has asked since", func() bool { return proxy.Scripts() > beats })
	noError(t, lease.Release(bg))
	next := receive(t, waiter).must(t)
	hold := next.Holds()[0]
	equal(t, "time left", hold.Left, 30*time.Second)
	between(t, "expiry", hold.Expires.Sub(hold.Since), 30*time.Second, 33*time.Second)
	between(t, "waited", hold.Waited, time.Millisecond, time.Minute)
	testbed.Eventually(t, "the hand-off is extended", func() bool { return time.Until(next.Deadline()) > 20*time.Second })
}

func TestDeadWaitersCostOneLivenessPeriod(t *testing.T) {
	server, locks := start(t)
	proxy, doomed := behindProxy(t, server)
	lease := got(locks.Acquire(bg, "job")).must(t)
	for range 20 {
		enqueue(bg, t, doomed, "job")
	}
	last := enqueue(bg, t, locks, "job")
	proxy.Cut()
	died := time.Now()
	noError(t, lease.Release(bg))

	granted := receive(t, last)
	granted.must(t)
	between(t, "wait", granted.at.Sub(died), time.Second, 4500*time.Millisecond)
}

func TestSilentWaiterRejoinsAtTheBack(t *testing.T) {
	server, locks := start(t)
	proxy, sleeper := behindProxy(t, server)
	lease := got(locks.Acquire(bg, "job")).must(t)
	first := enqueue(bg, t, sleeper, "job")
	second := enqueue(bg, t, locks, "job")
	proxy.Swallow()
	awaitWaiting(t, locks, "job", 1)
	proxy.Heal()
	awaitWaiting(t, locks, "job", 2)

	noError(t, lease.Release(bg))
	noError(t, receive(t, second).must(t).Release(bg))
	receive(t, first).must(t)
}

func TestWaiterIsGrantedWithoutNotifications(t *testing.T) {
	server, locks := start(t)
	proxy, deaf := behindProxy(t, server)
	proxy.Deafen()

	lease := got(locks.Acquire(bg, "released")).must(t)
	waiter := enqueue(bg, t, deaf, "released")
	time.Sleep(300 * time.Millisecond)
	noError(t, lease.Release(bg))
	free := time.Now()
	granted := receive(t, waiter)
	granted.must(t)
	between(t, "after a release", granted.at.Sub(free), -time.Second, 1500*time.Millisecond)

	holderProxy, holder := behindProxy(t, server)
	got(holder.Acquire(bg, "killed", dibs.TTL(2*time.Second))).must(t)
	waiter = enqueue(bg, t, deaf, "killed")
	holderProxy.Cut()
	free = state(t, locks, "killed").Holders[0].Expires
	granted = receive(t, waiter)
	granted.must(t)
	between(t, "after an expiry", granted.at.Sub(free), -10*time.Millisecond, 1500*time.Millisecond)
}

func TestWaitIsNeitherCappedByTheTTLNorChargedToIt(t *testing.T) {
	_, locks := start(t)
	began := time.Now()
	got(locks.Acquire(bg, "job", dibs.MaxHold(5*time.Second))).must(t)
	lease := got(locks.Acquire(bg, "job", dibs.TTL(time.Second), dibs.NoRenewal())).must(t)
	between(t, "wait", time.Since(began), 5*time.Second, 7*time.Second)
	between(t, "deadline", lease.Deadline().Sub(began), 5850*time.Millisecond, 8*time.Second)
	if left := time.Until(lease.Deadline()); left > time.Second {
		t.Fatalf("%v left of a TTL of 1 s", left)
	}
}

func TestWaitThatEndsLeavesTheQueue(t *testing.T) {
	_, locks := start(t)
	got(locks.Acquire(bg, "job", dibs.Owner("ada"))).must(t)

	_, err := locks.Acquire(within(t, 500*time.Millisecond), "job")
	wantError(t, err, dibs.ErrBusy, context.DeadlineExceeded)
	equal(t, "holder", owners(detail[*dibs.BusyError](t, err).Locks[0]), "ada")
	got(locks.Acquire(bg, "job", dibs.Wait(time.Nanosecond))).fails(t, dibs.ErrBusy, context.DeadlineExceeded)
	got(locks.Acquire(bg, "free", dibs.Wait(time.Nanosecond))).must(t)

	ctx, cancel := context.WithCancel(bg)
	waiter := enqueue(ctx, t, locks, "job")
	cancel()
	receive(t, waiter).fails(t, context.Canceled)
	left := time.Now()
	awaitWaiting(t, locks, "job", 0)
	between(t, "time to leave", time.Since(left), 0, 1500*time.Millisecond)
}

func TestWaitRidesOutAnOutage(t *testing.T) {
	server, locks := start(t)
	proxy, waiting := behindProxy(t, server)
	lease := got(locks.Acquire(bg, "job")).must(t)
	patient := enqueue(bg, t, waiting, "job")
	impatient := enqueue(bg, t, waiting, "job", dibs.Wait(3*time.Second))
	proxy.Cut()
	receive(t, impatient).fails(t, dibs.ErrUnavailable, context.DeadlineExceeded)
	noError(t, lease.Release(bg))
	time.Sleep(3 * time.Second)
	proxy.Heal()
	receive(t, patient).must(t)
}

// The next two count the process's goroutines, so they do not run in parallel.

func TestThousandsOfWaitersShareASmallPool(t *testing.T) {
	server := testbed.Start(t)
	rdb := testbed.Client(t, &redis.Options{Addr: server.Addr, PoolSize: 5, PoolTimeout: 100 * time.Millisecond})
	locks, other := connect(t, rdb), connect(t, server.Client())
	const n = 2000
	names := numbered("order/", n)
	claims := append(got(other.ClaimAll(bg, names[:n/2], "ada")).must(t), got(other.ClaimAll(bg, names[n/2:], "ada")).must(t)...)
	held := got(locks.Acquire(bg, "held", dibs.TTL(3*time.Second))).must(t)
	baseline := runtime.NumGoroutine()

	ctx, cancel := context.WithCancel(bg)
	waiters := make([]<-chan outcome[*dibs.Lease], n)
	for i, name := range names {
		waiters[i] = enqueue([]context.Context{ctx, bg}[i*2/n], t, locks, name)
	}
	time.Sleep(3 * time.Second)
	equal(t, "subscriptions", strings.Count(server.Admin.ClientList(bg).Val(), " sub=1"), 1)
	cancel()
	noError(t, other.ReleaseAll(bg, claims[n/2:]))
	for i, waiter := range waiters {
		if i < n/2 {
			receive(t, waiter).fails(t, context.Canceled)
		} else {
			noError(t, receive(t, waiter).must(t).Release(bg))
		}
	}
	noError(t, held.Context().Err())
	equal(t, "pool timeouts", rdb.PoolStats().Timeouts, 0)
	testbed.Eventually(t, "the goroutines have gone", func() bool { return runtime.NumGoroutine() <= baseline+6 })
}

func TestCancellingAtRandomMomentsLeavesNothing(t *testing.T) {
	server := testbed.Start(t)
	rdb := server.Client()
	noError(t, rdb.Ping(bg).Err())
	before := goleak.IgnoreCurrent()
	locks := connect(t, rdb)
	var wg sync.WaitGroup
	var mu sync.Mutex
	outcomes := map[bool]int{}
	for g := range 10 {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(g)))
			for range 500 {
				ctx, cancel := context.WithCancel(bg)
				timer := time.AfterFunc(time.Duration(random.Int64N(int64(10*time.Microsecond)<<random.IntN(11))), cancel)
				lease, err := locks.Acquire(ctx, fmt.Sprint("job/", random.IntN(8)), dibs.TTL(time.Hour))
				mu.Lock()
				outcomes[err == nil]++
				mu.Unlock()
				if err == nil {
					err = lease.Release(ctx)
				} else if errors.Is(err, context.Canceled) {
					err = nil
				}
				if err != nil {
					t.Error(err)
				}
				timer.Stop()
				cancel()
			}
		})
	}
	wg.Wait()
	if outcomes[true] < 100 || outcomes[false] < 100 {
		t.Fatalf("granted %d and cancelled %d: one path was hardly tried", outcomes[true], outcomes[false])
	}
	testbed.Eventually(t, "no lock leaves a key", func() bool { return len(lockKeys(server)) == 0 })
	noError(t, locks.Close())
	goleak.VerifyNone(t, before)
}

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%s%04d", prefix, i)
	}
	return names
}
