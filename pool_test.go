package dibs_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/dibs/dibs"
)

func TestReadersExpireEachByItself(t *testing.T) {
	server, locks := start(t)
	proxy, doomed := behindProxy(t, server)
	long := got(locks.Acquire(bg, "doc", dibs.Shared(), dibs.Owner("long"), dibs.NoRenewal())).must(t)
	got(doomed.Acquire(bg, "doc", dibs.Shared(), dibs.Owner("short"), dibs.TTL(2*time.Second))).must(t)
	proxy.Cut()
	writer := enqueue(bg, t, locks, "doc")
	time.Sleep(2200 * time.Millisecond)
	now := state(t, locks, "doc")
	equal(t, "readers", owners(now), "long")
	between(t, "the long one's expiry moved", now.Holders[0].Expires.Sub(long.Holds()[0].Expires), 0, 0)
	noError(t, long.Release(bg))
	receive(t, writer).must(t)

	long = got(locks.Acquire(bg, "other", dibs.Shared())).must(t)
	got(locks.Acquire(bg, "other", dibs.Shared(), dibs.TTL(time.Second), dibs.NoRenewal())).must(t)
	noError(t, long.Release(bg))
	got(locks.Acquire(bg, "other", dibs.Wait(5*time.Second))).must(t)
}

func TestWriterIsNotStarvedByOverlappingReaders(t *testing.T) {
	_, locks := start(t)
	ctx, stop := context.WithCancel(bg)
	var readers sync.WaitGroup
	for range 6 {
		readers.Go(func() {
			for ctx.Err() == nil {
				_ = locks.Do(ctx, "doc", func(context.Context, int64) error { time.Sleep(30 * time.Millisecond); return nil }, dibs.Shared())
			}
		})
		time.Sleep(5 * time.Millisecond)
	}
	got(locks.Acquire(bg, "doc", dibs.Owner("writer"), dibs.Wait(10*time.Second))).must(t)
	awaitWaiting(t, locks, "doc", 6)
	equal(t, "holders", owners(state(t, locks, "doc")), "writer")
	stop()
	readers.Wait()
}

func TestConsecutiveReadersEnterTogether(t *testing.T) {
	_, locks := start(t)
	writer := got(locks.Acquire(bg, "doc")).must(t)
	var front []<-chan outcome[*dibs.Lease]
	for range 150 {
		front = append(front, enqueue(bg, t, locks, "doc", dibs.Shared()))
	}
	enqueue(bg, t, locks, "doc")
	enqueue(bg, t, locks, "doc", dibs.Shared())
	noError(t, writer.Release(bg))
	var last int64
	for _, reader := range front {
		fence := receive(t, reader).must(t).Fence()
		equal(t, "fences rise in queue order", fence > last, true)
		last = fence
	}
	now := state(t, locks, "doc")
	equal(t, "held and waiting", [2]int{now.Held, now.Waiting}, [2]int{150, 2})
	got(locks.TryAcquire(bg, "doc", dibs.Shared())).fails(t, dibs.ErrBusy)
}

func TestLimitAdmitsThatMany(t *testing.T) {
	_, locks := start(t)
	var leases []*dibs.Lease
	for range 3 {
		leases = append(leases, got(locks.TryAcquire(bg, "gpu", dibs.Limit(3))).must(t))
	}
	equal(t, "blockers", detail[*dibs.BusyError](t, got(locks.TryAcquire(bg, "gpu", dibs.Limit(3))).err).Locks[0].Held, 3)
	got(locks.Claim(bg, "gpu", "ada")).fails(t, dibs.ErrBusy)
	got(locks.TryAcquire(bg, "gpu", dibs.Shared())).fails(t, dibs.ErrBusy)
	got(locks.TryAcquire(bg, "gpu", dibs.Limit(5))).fails(t, dibs.ErrBusy)

	fourth := enqueue(bg, t, locks, "gpu", dibs.Limit(3))
	noError(t, leases[1].Release(bg))
	receive(t, fourth).must(t)
	equal(t, "holders", state(t, locks, "gpu").Held, 3)
}

func TestDamagedPoolIsBusyUntilItIsBroken(t *testing.T) {
	server, locks := start(t)
	got(locks.Acquire(bg, "gpu", dibs.Limit(2))).must(t)
	server.Do("del", server.Keys("*:holds")[0])
	got(locks.TryAcquire(bg, "gpu", dibs.Limit(3))).fails(t, dibs.ErrBusy)
	got(locks.ForceBreak(bg, "gpu", "")).must(t)
	got(locks.TryAcquire(bg, "gpu", dibs.Limit(3))).must(t)
}
