package dibs_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestLeaseExcludesAndRefusalExplains(t *testing.T) {
	_, locks := start(t)
	lease := got(locks.Acquire(bg, "job", dibs.Owner("ada"), dibs.Note("nightly"))).must(t)

	_, err := locks.TryAcquire(bg, "job")
	wantError(t, err, dibs.ErrBusy)
	holder := detail[*dibs.BusyError](t, err).Locks[0].Holders[0]
	host, _ := os.Hostname()
	equal(t, "holder", [3]string{holder.Owner, holder.Note, holder.Host}, [3]string{"ada", "nightly", host})
	equal(t, "fence", holder.Fence, lease.Fence())
	equal(t, "since", holder.Since, lease.Holds()[0].Since)
	between(t, "time left", holder.Left, 20*time.Second, 30*time.Second)
	contains(t, err.Error(), `"job"`, `"ada"`, "since", "left")

	noError(t, lease.Release(bg))
	equal(t, "cause", awaitEnd(t, lease), context.Canceled)
	noError(t, lease.Release(bg))
	if next := got(locks.TryAcquire(bg, "job")).must(t); next.Fence() <= lease.Fence() {
		t.Fatalf("fence %d follows %d", next.Fence(), lease.Fence())
	}
}

func TestLeaseRenewsItselfAndOutlivesItsContext(t *testing.T) {
	_, locks := start(t)
	type key struct{}
	ctx, cancel := context.WithCancel(context.WithValue(bg, key{}, "kept"))
	lease := got(locks.Acquire(ctx, "job", dibs.TTL(1500*time.Millisecond))).must(t)
	first := lease.Deadline()
	between(t, "deadline", time.Until(first), 0, 1400*time.Millisecond)
	cancel()

	time.Sleep(3500 * time.Millisecond)
	noError(t, lease.Context().Err())
	equal(t, "value", lease.Context().Value(key{}), "kept")
	between(t, "deadline moved", lease.Deadline().Sub(first), 2*time.Second, time.Minute)
	equal(t, "fence", state(t, locks, "job").Holders[0].Fence, lease.Fence())
}

func TestFixedLeaseRunsOutAndLeavesTheNextHoldAlone(t *testing.T) {
	_, locks := start(t)
	lease := got(locks.Acquire(bg, "job", dibs.TTL(500*time.Millisecond), dibs.NoRenewal())).must(t)
	next := got(locks.Acquire(bg, "job", dibs.Owner("bob"))).must(t)
	wantError(t, context.Cause(lease.Context()), dibs.ErrLost)

	wantError(t, lease.Renew(bg), dibs.ErrLost)
	lost := detail[*dibs.LostError](t, lease.Release(bg))
	equal(t, "holder now", lost.Holders[0].Owner, "bob")
	equal(t, "fence", state(t, locks, "job").Holders[0].Fence, next.Fence())
}

func TestFixedLeaseIsRenewedByHand(t *testing.T) {
	_, locks := start(t)
	lease := got(locks.Acquire(bg, "job", dibs.TTL(10*time.Second), dibs.NoRenewal())).must(t)
	deadline, expires := lease.Deadline(), state(t, locks, "job").Holders[0].Expires
	time.Sleep(200 * time.Millisecond)
	noError(t, lease.Renew(bg))
	between(t, "deadline moved", lease.Deadline().Sub(deadline), 200*time.Millisecond, time.Minute)
	between(t, "expiry moved", state(t, locks, "job").Holders[0].Expires.Sub(expires), 150*time.Millisecond, time.Minute)
	noError(t, lease.Release(bg))
	wantError(t, lease.Renew(bg), dibs.ErrLost)
}

func TestSwallowedHolderEndsBeforeARivalIsGranted(t *testing.T) {
	server, rival := start(t)
	proxy, holder := behindProxy(t, server)
	lease := got(holder.Acquire(bg, "job", dibs.TTL(2*time.Second))).must(t)
	next := enqueue(bg, t, rival, "job")
	proxy.Swallow()

	granted := receive(t, next)
	granted.must(t)
	if !lease.Deadline().Before(granted.at) {
		t.Fatalf("the rival was granted %v before the deadline", lease.Deadline().Sub(granted.at))
	}
	wantError(t, context.Cause(lease.Context()), dibs.ErrLost)
	wantError(t, lease.Release(within(t, 200*time.Millisecond)), dibs.ErrLost)
}

func TestGraceEndsTheContextThatMuchSooner(t *testing.T) {
	_, locks := start(t)
	lease := got(locks.Acquire(bg, "job", dibs.TTL(30*time.Second), dibs.Grace(10*time.Second))).must(t)
	between(t, "deadline", time.Until(lease.Deadline()), 15*time.Second, 20*time.Second)
}

func TestReleaseWorksWithAnEndedContext(t *testing.T) {
	_, locks := start(t)
	for _, ctx := range []func(*dibs.Lease) context.Context{
		func(*dibs.Lease) context.Context { return cancelled() },
		func(*dibs.Lease) context.Context { return within(t, -1) },
		(*dibs.Lease).Context,
	} {
		lease := got(locks.TryAcquire(bg, "job")).must(t)
		noError(t, lease.Release(ctx(lease)))
		got(locks.Claim(bg, "job", "ada")).must(t)
		noError(t, locks.Release(ctx(lease), "job", "ada"))
		equal(t, "holders", state(t, locks, "job").Held, 0)
	}
}

func TestReleaseDuringACutFailsAndTheLockLapses(t *testing.T) {
	server, other := start(t)
	proxy, locks := behindProxy(t, server)
	lease := got(locks.Acquire(bg, "job", dibs.TTL(3*time.Second))).must(t)
	proxy.Cut()
	wantError(t, lease.Release(bg), dibs.ErrUnavailable)
	proxy.Heal()
	got(other.Acquire(bg, "job", dibs.Wait(3500*time.Millisecond))).must(t)
}

func TestFailedReleaseCanBeRepeated(t *testing.T) {
	server, other := start(t)
	proxy, locks := behindProxy(t, server)
	lease := got(locks.Acquire(bg, "job")).must(t)
	proxy.Cut()
	wantError(t, lease.Release(bg), dibs.ErrUnavailable)
	proxy.Heal()
	noError(t, lease.Release(bg))
	got(other.TryAcquire(bg, "job")).must(t)
}

func TestFiftyGoroutinesOnOneClientExcludeEachOther(t *testing.T) {
	_, locks := start(t)
	var inside, lastFence atomic.Int64
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(func() {
			for range 5 {
				err := locks.Do(bg, "job", func(_ context.Context, fence int64) error {
					defer inside.Add(-1)
					if inside.Add(1) != 1 || lastFence.Swap(fence) >= fence {
						return errors.New("overlap, or a fence that did not rise")
					}
					time.Sleep(time.Millisecond)
					return nil
				})
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
}

func TestMaxHoldEndsWorkThatNeverReturns(t *testing.T) {
	_, locks := start(t)
	began := time.Now()
	lease := got(locks.Acquire(bg, "job", dibs.MaxHold(700*time.Millisecond))).must(t)
	got(locks.Acquire(bg, "job", dibs.Wait(10*time.Second))).must(t)
	between(t, "held", time.Since(began), 700*time.Millisecond, 10*time.Second)
	wantError(t, context.Cause(lease.Context()), dibs.ErrMaxHold)
	noError(t, lease.Release(bg))
	equal(t, "holders", state(t, locks, "job").Held, 1)
}

func TestMinHoldKeepsTheLockWithoutTheProcess(t *testing.T) {
	server, other := start(t)
	locks := connect(t, server.Client())
	lease := got(locks.Acquire(bg, "cron", dibs.MinHold(time.Minute), dibs.Owner("host-a"))).must(t)
	noError(t, lease.Release(bg))
	noError(t, locks.Close())

	holder := detail[*dibs.BusyError](t, got(other.TryAcquire(bg, "cron")).err).Locks[0].Holders[0]
	equal(t, "owner", holder.Owner, "host-a")
	between(t, "expiry", holder.Expires.Sub(holder.Since), 59900*time.Millisecond, 60100*time.Millisecond)

	short := got(other.Acquire(bg, "short", dibs.MinHold(time.Millisecond))).must(t)
	time.Sleep(10 * time.Millisecond)
	noError(t, short.Release(bg))
	equal(t, "holders after the minimum", state(t, other, "short").Held, 0)
}

func TestDoReportsWorkAndLoss(t *testing.T) {
	_, locks := start(t)
	failure := errors.New("work failed")
	equal(t, "error", locks.Do(bg, "job", func(context.Context, int64) error { return failure }), failure)

	err := locks.Do(bg, "job", func(ctx context.Context, fence int64) error {
		noError(t, locks.Break(bg, "job", fence, "stuck"))
		<-ctx.Done()
		return failure
	})
	wantError(t, err, dibs.ErrLost, failure)

	err = locks.Do(bg, "job", func(ctx context.Context, _ int64) error { <-ctx.Done(); return nil }, dibs.MaxHold(50*time.Millisecond))
	wantError(t, err, dibs.ErrMaxHold)
}

func TestDoHoldsTheLockUntilCancelledWorkReturns(t *testing.T) {
	_, locks := start(t)
	ctx, cancel := context.WithCancel(bg)
	err := locks.Do(ctx, "job", func(ctx context.Context, _ int64) error {
		cancel()
		<-ctx.Done()
		time.Sleep(2 * time.Second)
		equal(t, "holders", state(t, locks, "job").Held, 1)
		return ctx.Err()
	}, dibs.TTL(1500*time.Millisecond))
	equal(t, "error", err, context.Canceled)
	equal(t, "holders", state(t, locks, "job").Held, 0)
}

func TestDoReleasesAfterAPanic(t *testing.T) {
	_, locks := start(t)
	defer func() {
		equal(t, "panic", recover(), "boom")
		equal(t, "holders", state(t, locks, "job").Held, 0)
	}()
	_ = locks.Do(bg, "job", func(context.Context, int64) error { panic("boom") })
}

func TestDeletedLockIsNoticedBeforeTheNextRenewal(t *testing.T) {
	server, locks := start(t)
	lease := got(locks.Acquire(bg, "job", dibs.TTL(time.Hour))).must(t)
	server.Do("flushall")
	wantError(t, awaitEnd(t, lease), dibs.ErrLost)
	if next := got(locks.Acquire(bg, "job")).must(t); next.Fence() <= lease.Fence() {
		t.Fatalf("fence %d follows %d", next.Fence(), lease.Fence())
	}
}

func TestExpiryThatMovedBackIsRenewedInTime(t *testing.T) {
	server, locks := start(t)
	lease := got(locks.Acquire(bg, "job", dibs.TTL(time.Minute))).must(t)
	server.Do("pexpire", "dibs:lock:job", 2500)
	time.Sleep(3 * time.Second)
	noError(t, lease.Context().Err())
	between(t, "time left", state(t, locks, "job").Holders[0].Left, 50*time.Second, time.Minute)
}

func TestFencesRiseAfterTheClockStepsBack(t *testing.T) {
	server, locks := start(t)
	ahead := time.Now().Add(time.Hour).UnixMicro()
	server.Do("set", "dibs:sys:fence", ahead)
	equal(t, "lease", got(locks.Acquire(bg, "a")).must(t).Fence(), ahead+1)
	equal(t, "claim", got(locks.Claim(bg, "b", "ada")).must(t).Fence, ahead+2)
}

func TestCloseFreesNothingThatItsHolderHasNotReleased(t *testing.T) {
	server, other := start(t)
	rdb := server.Client()
	locks := connect(t, rdb)
	lease := got(locks.Acquire(bg, "job", dibs.TTL(3*time.Second))).must(t)
	got(locks.Claim(bg, "order/9", "ada")).must(t)
	waiter := enqueue(bg, t, locks, "order/9")

	noError(t, locks.Close())
	wantError(t, context.Cause(lease.Context()), dibs.ErrClosed, dibs.ErrUnavailable)
	receive(t, waiter).fails(t, dibs.ErrClosed, dibs.ErrUnavailable)
	equal(t, "lease holders", state(t, other, "job").Held, 1)
	order := state(t, other, "order/9")
	equal(t, "claim and queue", [2]int{order.Held, order.Waiting}, [2]int{1, 0})

	wantError(t, lease.Release(bg), dibs.ErrClosed, dibs.ErrUnavailable)
	awaitFree(t, other, "job")
	noError(t, locks.Close())
	noError(t, rdb.Ping(bg).Err())
	got(locks.TryAcquire(bg, "job")).fails(t, dibs.ErrClosed, dibs.ErrUnavailable)
	got(locks.Get(bg, "job")).fails(t, dibs.ErrClosed, dibs.ErrUnavailable)
	got(locks.Renew(bg, "order/9", "ada")).fails(t, dibs.ErrClosed, dibs.ErrUnavailable)
}

func TestCloseNeverFreesALockUnderRunningWork(t *testing.T) {
	t.Parallel()
	for name, run := range map[string]func(*dibs.Client, func(context.Context, int64) error) error{
		"Do": func(locks *dibs.Client, work func(context.Context, int64) error) error {
			return locks.Do(bg, "job", work)
		},
		"Acquire": func(locks *dibs.Client, work func(context.Context, int64) error) error {
			lease := got(locks.Acquire(bg, "job", dibs.Grace(10*time.Second))).must(t)
			return errors.Join(work(lease.Context(), 0), lease.Release(bg), context.Cause(lease.Context()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			server, standby := start(t)
			locks, working := connect(t, server.Client()), make(chan struct{})
			var returned atomic.Bool
			done := later(func() (any, error) {
				return nil, run(locks, func(ctx context.Context, _ int64) error {
					close(working)
					<-ctx.Done()
					time.Sleep(time.Second)
					returned.Store(true)
					return nil
				})
			})
			receive(t, working)
			next := enqueue(bg, t, standby, "job")
			closed := later(func() (any, error) { return nil, locks.Close() })
			receive(t, next).must(t)
			equal(t, "the work had returned", returned.Load(), true)
			receive(t, closed).must(t)
			receive(t, done).fails(t, dibs.ErrClosed, dibs.ErrUnavailable)
		})
	}
}

func TestCloseInsideTheWorkKeepsTheLockUntilItReturns(t *testing.T) {
	server, other := start(t)
	locks := connect(t, server.Client())
	err := locks.Do(bg, "job", func(context.Context, int64) error {
		contains(t, locks.Close().Error(), "has not returned")
		got(other.TryAcquire(bg, "job")).fails(t, dibs.ErrBusy)
		return nil
	}, dibs.TTL(3*time.Second))
	wantError(t, err, dibs.ErrClosed, dibs.ErrUnavailable)
	got(other.TryAcquire(bg, "job")).must(t)
}

func TestMinHoldOutlastsAHolderThatDies(t *testing.T) {
	server, other := start(t)
	proxy, locks := behindProxy(t, server)
	lease := got(locks.Acquire(bg, "cron", dibs.TTL(time.Second), dibs.MinHold(time.Minute))).must(t)
	proxy.Cut()
	wantError(t, awaitEnd(t, lease), dibs.ErrLost)
	between(t, "time left", state(t, other, "cron").Holders[0].Left, 30*time.Second, time.Minute)
}

func TestDetachedLeaseIsKeptByItsSecretAlone(t *testing.T) {
	server, locks := start(t)
	hold, secret, err := locks.AcquireDetached(bg, "job", "ada")
	noError(t, err)
	_, _, err = locks.AcquireDetached(bg, "job", "ada")
	wantError(t, err, dibs.ErrBusy)
	other := connect(t, server.Client())
	equal(t, "renewed", got(other.Renew(bg, "job", "ada", dibs.Secret(secret), dibs.TTL(time.Hour))).must(t).Fence, hold.Fence)
	got(other.Renew(bg, "job", "bob", dibs.Secret(secret))).fails(t, dibs.ErrLost)
	wantError(t, other.Release(bg, "job", "ada", dibs.Secret("guess")), dibs.ErrLost)
	wantError(t, other.Release(bg, "job", "ada"), dibs.ErrLost)
	equal(t, "the secret is stored", strings.Contains(fmt.Sprint(server.Do("get", "dibs:lock:job")), secret), false)
	noError(t, other.Release(bg, "job", "ada", dibs.Secret(secret)))
	equal(t, "holders", state(t, locks, "job").Held, 0)
}

func TestCloseDoesNotHangOnASilentServer(t *testing.T) {
	server, _ := start(t)
	proxy, locks := behindProxy(t, server)
	lease := got(locks.Acquire(bg, "job")).must(t)
	proxy.Swallow()
	wantError(t, lease.Release(cancelled()), dibs.ErrUnavailable)
	receive(t, later(func() (any, error) { return nil, locks.Close() })).fails(t, dibs.ErrUnavailable)
}

func TestCloseDeliversAReleaseThatFailed(t *testing.T) {
	server, other := start(t)
	proxy, locks := behindProxy(t, server)
	group := got(locks.AcquireAll(bg, []string{"a", "b"})).must(t)
	unreleased := got(locks.Acquire(bg, "c")).must(t)
	noError(t, other.Break(bg, "a", group.Fence(), ""))
	wantError(t, awaitEnd(t, group), dibs.ErrLost)
	proxy.Cut()
	wantError(t, unreleased.Release(bg), dibs.ErrUnavailable)
	proxy.Heal()
	noError(t, locks.Close())
	equal(t, "what nobody has released", fmt.Sprint(listed(t, other, dibs.Filter{})), "[b]")
}

// stallingConn loses the first renewal that any of its kind is given.
type stallingConn struct {
	net.Conn
	stalled *atomic.Bool
}

func (c stallingConn) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("\nrenew")) && !c.stalled.Swap(true) {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func TestOneStuckConnectionDoesNotLoseALease(t *testing.T) {
	server, _ := start(t)
	var stalled atomic.Bool
	locks := connect(t, testbed.Client(t, &redis.Options{Dialer: func(context.Context, string, string) (net.Conn, error) {
		conn, err := net.Dial("tcp", server.Addr)
		return stallingConn{conn, &stalled}, err
	}}))
	lease := got(locks.Acquire(bg, "job", dibs.TTL(3*time.Second))).must(t)
	time.Sleep(3500 * time.Millisecond)
	equal(t, "stalled", stalled.Load(), true)
	noError(t, context.Cause(lease.Context()))
}
