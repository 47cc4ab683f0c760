package dibs_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// mature gives a parallel test a server whose first pause is over, and a client with the defaults.
func mature(t *testing.T) (*testbed.Server, *dibs.Client) {
	t.Helper()
	t.Parallel()
	server := testbed.Start(t).Mature()
	return server, withDefaults(t, server.Client())
}

func TestHoldsWithoutAProcessSurviveAFlushAndARestart(t *testing.T) {
	for name, lose := range map[string]func(*testbed.Server){
		"flush": func(s *testbed.Server) { s.Do("flushall") }, "restart": (*testbed.Server).Restart,
	} {
		t.Run(name, func(t *testing.T) {
			server, granter := mature(t)
			renewer, other := withDefaults(t, server.Client()), withDefaults(t, server.Client())
			claim := got(granter.Claim(bg, "order/9", "ada", dibs.Tab("tab"), dibs.OwnerName("Ada"))).must(t)
			gpus := got(granter.AcquireHandle(bg, []string{"gpu"}, "worker", dibs.Limit(4), dibs.Take(3), dibs.TTL(time.Minute))).must(t)
			gone := withDefaults(t, server.Client())
			adopted := got(gone.Claim(bg, "order/10", "eve", dibs.Tab("tab"))).must(t)
			noError(t, gone.Close())
			got(renewer.Renew(bg, "order/10", "eve", dibs.AnyTab())).must(t)
			got(granter.Claim(bg, "order/11", "ada")).must(t)
			noError(t, other.Release(bg, "order/11", "ada")) // which the granter has not heard of
			bo := enqueue(bg, t, other, "order/9")

			lose(server)
			kept := got(other.Renew(bg, "order/9", "ada", dibs.Tab("tab"))).must(t)
			equal(t, "the claim", fmt.Sprint(kept.Fence, kept.Since, kept.OwnerName), fmt.Sprint(claim.Fence, claim.Since, "Ada"))
			equal(t, "the renewed claim", got(other.Check(bg, "order/10", "eve", dibs.Tab("tab"))).must(t).Fence, adopted.Fence)
			lease := got(other.Check(bg, "gpu", "worker", dibs.Secret(gpus.Secret))).must(t)
			equal(t, "the lease", fmt.Sprint(lease.Fence, lease.Slots), fmt.Sprint(gpus.Holds[0].Fence, gpus.Holds[0].Slots))
			between(t, "it is not renewed", lease.Left, 0, time.Minute-2*time.Second)
			got(other.TryAcquire(bg, "gpu", dibs.Limit(4), dibs.Take(2))).fails(t, dibs.ErrBusy)
			equal(t, "the released claim", state(t, other, "order/11").Held, 0)
			equal(t, "Bo's answers", len(bo), 0)
		})
	}
}

func TestAHoldThatTheDataKnewToHaveEndedIsNotPutBack(t *testing.T) {
	server, locks := mature(t)
	got(locks.Claim(bg, "order/9", "ada")).must(t)
	server.Do("eval", "redis.call('del', 'dibs:lock:order/9', 'dibs:sys:server')", 0)
	got(locks.Claim(bg, "order/9", "bob")).must(t)
}

func TestAJobsSuccessSurvivesAFlushJustAfterIt(t *testing.T) {
	server, locks := mature(t)
	got(locks.Once(bg, "report", "monday", nothing)).must(t)
	server.Do("flushall")
	equal(t, "ran again", got(withDefaults(t, server.Client()).Once(bg, "report", "monday", nothing)).must(t), false)
}

func TestAReleaseArrivesAfterAnOutage(t *testing.T) {
	server, locks := mature(t)
	proxy := testbed.StartProxy(t, server.Addr)
	holder := withDefaults(t, proxy.Client())
	lease := got(holder.Acquire(bg, "lease", dibs.TTL(time.Hour))).must(t)
	for _, name := range []string{"claim", "claimed again"} {
		got(holder.Claim(bg, name, "ada", dibs.TTL(time.Hour))).must(t)
	}
	proxy.Cut()
	began := time.Now()
	wantError(t, lease.Release(cancelled()), dibs.ErrUnavailable)
	between(t, "a release whose context has ended", time.Since(began), 0, 2*time.Second)
	wantError(t, holder.ReleaseAll(bg, []dibs.Hold{{Name: "claim", Owner: "ada"}, {Name: "claimed again", Owner: "ada"}}), dibs.ErrUnavailable)
	again := got(locks.Claim(bg, "claimed again", "ada")).must(t)

	proxy.Heal()
	awaitFree(t, locks, "lease")
	awaitFree(t, locks, "claim")
	noError(t, holder.Close())
	got(locks.Check(bg, again.Name, "ada")).must(t)
}

func TestThePauseCountsOnlyTimeInWhichTheServerAnswers(t *testing.T) {
	server, rival := mature(t)
	proxy := testbed.StartProxy(t, server.Addr)
	lease := got(withDefaults(t, proxy.Client()).Acquire(bg, "job")).must(t)
	proxy.Cut() // so that it does not reclaim before the freeze
	server.Do("flushall")
	state(t, rival, "job")
	server.Freeze()
	time.Sleep(3200 * time.Millisecond)
	server.Thaw()
	proxy.Heal()
	got(rival.TryAcquire(bg, "job")).fails(t, dibs.ErrBusy)
	noError(t, lease.Renew(bg))
}

func TestLeasesSurviveADatabaseThatIsSwappedOutAndBack(t *testing.T) {
	server, locks := mature(t)
	before := got(locks.Acquire(bg, "before")).must(t)
	server.Do("swapdb", 0, 1)
	meanwhile := got(locks.Acquire(bg, "meanwhile")).must(t)
	server.Do("swapdb", 0, 1)
	noError(t, errors.Join(before.Renew(bg), meanwhile.Renew(bg)))
	got(withDefaults(t, server.Client()).TryAcquire(bg, "meanwhile")).fails(t, dibs.ErrBusy)
}

func TestWorkUnderAParentsHoldEndsWhenThatGoes(t *testing.T) {
	server := testbed.Start(t)
	parent := got(connect(t, server.Client()).Acquire(bg, "job")).must(t)
	t.Setenv("DIBS_HELD", url.Values{"dibs:lock:job": {fmt.Sprint(parent.Fence())}}.Encode())
	locks := connect(t, server.Client())
	noError(t, got(locks.Acquire(bg, "job", dibs.Reentrant())).must(t).Release(bg))
	child := got(locks.Acquire(bg, "job", dibs.Reentrant())).must(t)
	between(t, "its deadline", time.Until(child.Deadline()), 0, 30*time.Second)
	noError(t, parent.Release(bg))
	wantError(t, awaitEnd(t, child), dibs.ErrLost)
}

func TestAWaitWithALimitKeepsToIt(t *testing.T) {
	server, locks := mature(t)
	state(t, locks, "job")
	for _, trouble := range []func(){func() { server.Do("flushall") }, server.Freeze} {
		trouble()
		began := time.Now()
		got(locks.Acquire(bg, "job", dibs.Wait(200*time.Millisecond))).fails(t, dibs.ErrUnavailable)
		between(t, "the wait", time.Since(began), 200*time.Millisecond, 2*time.Second)
	}
	server.Thaw()
}

func TestAnAnswerSaysHowLongItMayBeTrusted(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	replica := server.Replica()
	locks := withDefaults(t, server.Client())
	equal(t, "replicated", got(locks.Claim(bg, "a", "ada")).must(t).Trust, time.Minute)
	checked := got(locks.Check(bg, "a", "ada")).must(t)
	equal(t, "checked", checked.Trust, checked.Left)
	replica.Kill()
	server.AwaitReplicas(0)
	between(t, "on a witness", got(locks.Claim(bg, "b", "ada")).must(t).Trust, time.Second, 3*time.Second)
}

func TestLibrariesThatPollASharedKeyGetTurns(t *testing.T) {
	server, locks := start(t, dibs.KeyPrefix(""))
	ctx, stop := context.WithCancel(bg)
	var turns atomic.Int64
	var workers []<-chan outcome[bool]
	for range 3 {
		workers = append(workers, later(func() (bool, error) {
			for ctx.Err() == nil {
				_ = locks.Do(ctx, "hot", func(context.Context, int64) error { turns.Add(1); time.Sleep(20 * time.Millisecond); return nil })
			}
			return true, nil
		}))
	}
	for range 2 {
		before := turns.Load()
		testbed.Eventually(t, "dibs's workers have turns", func() bool { return turns.Load() > before+5 })
		testbed.Eventually(t, "the key is found free", func() bool { return server.Admin.SetNX(bg, "hot", "token", 50*time.Millisecond).Val() })
	}
	stop()
	for _, worker := range workers {
		receive(t, worker)
	}
}
