package dibs_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func waiting(t *testing.T, locks *dibs.Client, name string) string {
	t.Helper()
	var all []string
	for _, w := range state(t, locks, name).Waiters {
		all = append(all, w.Owner)
	}
	return strings.Join(all, " ")
}

func TestAHotfixGoesFirstAndThenTheNewestDeploy(t *testing.T) {
	_, locks := start(t)
	running := got(locks.Acquire(bg, "prod")).must(t)
	cleanup := enqueue(bg, t, locks, "prod", dibs.Owner("cleanup"), dibs.Priority(-1))
	var deploys []<-chan outcome[*dibs.Lease]
	for _, owner := range []string{"v1", "v2", "v3"} {
		deploys = append(deploys, enqueue(bg, t, locks, "prod", dibs.Owner(owner), dibs.Note("ships "+owner), dibs.Supersede()))
	}
	plain := enqueue(bg, t, locks, "prod", dibs.Owner("plain"))
	hotfix := enqueue(bg, t, locks, "prod", dibs.Owner("hotfix"), dibs.Priority(10))
	for i, by := range []string{"v2", "v3"} {
		stale := receive(t, deploys[i])
		stale.fails(t, dibs.ErrBusy, dibs.ErrSuperseded)
		busy := detail[*dibs.BusyError](t, stale.err)
		equal(t, "told by whom", busy.By+": "+busy.Reason, by+": ships "+by)
	}
	equal(t, "the queue", waiting(t, locks, "prod"), "hotfix v3 plain cleanup")
	front := state(t, locks, "prod").Waiters
	equal(t, "what they asked for", fmt.Sprint(front[0].Priority, front[1].Supersede), "10 true")
	between(t, "the hotfix's wait so far", time.Since(front[0].Since), -time.Second, time.Minute)
	noError(t, running.Context().Err())
	for _, next := range []<-chan outcome[*dibs.Lease]{hotfix, deploys[2], plain, cleanup} {
		noError(t, running.Release(bg))
		running = receive(t, next).must(t)
	}
}

func TestSupersedingSparesAHigherPriority(t *testing.T) {
	_, locks := start(t)
	got(locks.Acquire(bg, "prod")).must(t)
	enqueue(bg, t, locks, "prod", dibs.Owner("urgent"), dibs.Supersede(), dibs.Priority(1))
	enqueue(bg, t, locks, "prod", dibs.Owner("routine"), dibs.Supersede())
	equal(t, "the queue", waiting(t, locks, "prod"), "urgent routine")
}

func TestACancelledWaiterIsToldAndNeverGranted(t *testing.T) {
	server, locks := start(t)
	proxy, deaf := behindProxy(t, server)
	proxy.Deafen()
	holder := got(locks.Acquire(bg, "prod")).must(t)
	cancelled := enqueue(bg, t, deaf, "prod", dibs.Owner("ci"))
	removed := got(locks.Cancel(bg, "prod", "ci", "wrong branch", dibs.Owner("boss"))).must(t)
	equal(t, "removed", len(removed), 1)
	noError(t, holder.Release(bg)) // so its next heartbeat finds the lock free
	result := receive(t, cancelled)
	result.fails(t, dibs.ErrBusy, dibs.ErrCancelled)
	contains(t, result.err.Error(), `cancelled by "boss"`, "wrong branch")
	equal(t, "holders", state(t, locks, "prod").Held, 0)
	equal(t, "nobody to cancel", len(got(locks.Cancel(bg, "prod", "ci", "")).must(t)), 0)
}

func TestCancellingReachesTheEndOfALongQueue(t *testing.T) {
	_, locks := start(t)
	got(locks.Acquire(bg, "prod")).must(t)
	for i := range 450 {
		later(func() (*dibs.Lease, error) { return locks.Acquire(bg, "prod", dibs.Owner(fmt.Sprint("owner", i%2))) })
	}
	awaitWaiting(t, locks, "prod", 450)
	equal(t, "cancelled", len(got(locks.Cancel(bg, "prod", "owner1", "")).must(t)), 225)
}

func TestACapRefusesNewcomersOnly(t *testing.T) {
	server, locks := start(t)
	got(locks.Acquire(bg, "free", dibs.MaxQueue(0))).must(t)
	got(locks.Claim(bg, "prod", "ada")).must(t)
	first := enqueue(bg, t, locks, "prod", dibs.Owner("first"), dibs.MaxQueue(1))
	got(locks.Acquire(bg, "prod", dibs.MaxQueue(1))).fails(t, dibs.ErrBusy, dibs.ErrQueueFull)
	enqueue(bg, t, locks, "prod", dibs.Owner("second"))
	for _, key := range server.Keys("*:queue") { // as if the first had been silent
		server.Do("zpopmin", key)
	}
	testbed.Eventually(t, "it has rejoined", func() bool { return strings.Contains(waiting(t, locks, "prod"), "first") })
	equal(t, "answers", len(first), 0)
}

func TestWeightsAreTakenInOneStepAndInTurnWithTheirSlots(t *testing.T) {
	_, locks := start(t)
	gpus := func(k int) []dibs.Option { return []dibs.Option{dibs.Limit(8), dibs.Take(k)} }
	a, b := got(locks.Acquire(bg, "gpu", gpus(4)...)).must(t), got(locks.Acquire(bg, "gpu", gpus(3)...)).must(t)
	equal(t, "slots", fmt.Sprint(a.Holds()[0].Slots, b.Holds()[0].Slots), "[0 1 2 3] [4 5 6]")
	contains(t, fmt.Sprint(b.Environ()), "DIBS_SLOTS=4,5,6")
	large := enqueue(bg, t, locks, "gpu", gpus(4)...)
	small := enqueue(bg, t, locks, "gpu", dibs.Limit(8)) // one is free, but it is not its turn
	noError(t, b.Release(bg))
	equal(t, "the large one's", fmt.Sprint(receive(t, large).must(t).Holds()[0].Slots), "[4 5 6 7]")
	equal(t, "still waiting", state(t, locks, "gpu").Waiters[0].Take, 1)
	noError(t, a.Release(bg))
	equal(t, "the small one's", fmt.Sprint(receive(t, small).must(t).Holds()[0].Slots), "[0]")

	memory := got(locks.Acquire(bg, "memory", dibs.Limit(64_000), dibs.Take(40_000))).must(t).Holds()[0]
	equal(t, "a large limit has no slots", fmt.Sprint(memory.Take, memory.Slots), "40000 []")
	got(locks.TryAcquire(bg, "memory", dibs.Limit(64_000), dibs.Take(24_001))).fails(t, dibs.ErrBusy)
	got(locks.TryAcquire(bg, "memory", dibs.Limit(64_000), dibs.Take(24_000))).must(t)
	for _, wrong := range [][]dibs.Option{gpus(9), gpus(0), {dibs.Take(1)}, {dibs.Shared(), dibs.Take(2)}} {
		got(locks.TryAcquire(bg, "gpu", wrong...)).fails(t, dibs.ErrInvalid)
	}
}

func TestAnotherLimitWaitsForThePresentHolders(t *testing.T) {
	_, locks := start(t)
	old := got(locks.Acquire(bg, "workers", dibs.Limit(2))).must(t)
	next := enqueue(bg, t, locks, "workers", dibs.Limit(3))
	noError(t, old.Release(bg))
	equal(t, "limit", receive(t, next).must(t).Holds()[0].Limit, 3)
}

func TestWaitersForAnyEnvironmentAllRunInOrder(t *testing.T) {
	t.Parallel()
	for name, locks := range map[string]*dibs.Client{
		"one server": connect(t, testbed.Start(t).Client()), "a Cluster": connect(t, testbed.StartCluster(t, 0).Client()),
	} {
		environments := []string{"env/1", "env/2", "env/3"}
		got(locks.Claim(bg, "env/1", "ada")).must(t)
		held := []*dibs.Lease{got(locks.Acquire(bg, "env/2")).must(t), got(locks.Acquire(bg, "env/3")).must(t)}
		var jobs []<-chan outcome[*dibs.Lease]
		for i := range 5 {
			jobs = append(jobs, later(func() (*dibs.Lease, error) { return locks.AcquireAny(bg, environments, dibs.Wait(dibs.Forever)) }))
			for _, environment := range environments {
				awaitWaiting(t, locks, environment, i+1)
			}
		}
		for _, job := range jobs {
			freed := held[0]
			noError(t, freed.Release(bg))
			lease := receive(t, job).must(t)
			equal(t, name, lease.Name(), freed.Name())
			held = append(held[1:], lease)
		}
		awaitWaiting(t, locks, "env/1", 0)
		got(locks.ClaimAny(bg, environments, "bob", dibs.Wait(time.Second))).fails(t, dibs.ErrBusy, dibs.ErrNoneFree, context.DeadlineExceeded)
	}
}

func TestCallersForOverlappingSetsNeverDeadlock(t *testing.T) {
	_, locks := start(t)
	var inside sync.Map
	var callers sync.WaitGroup
	for i, names := range [][]string{{"a", "b"}, {"b", "a"}, {"b", "c"}, {"c", "a"}, {"a", "b", "c"}, {"c", "b"}} {
		callers.Go(func() {
			for round := range 20 {
				opts := []dibs.Option{dibs.Priority(i % 2)}
				if (i+round)%2 == 0 {
					opts = append(opts, dibs.FirstFree())
				}
				err := locks.DoAll(within(t, time.Minute), names, func(ctx context.Context, _ int64) error {
					lease, _ := dibs.LeaseFrom(ctx)
					for _, h := range lease.Holds() {
						if _, taken := inside.Swap(h.Name, true); taken {
							return errors.New("two holders of " + h.Name)
						}
						defer inside.Delete(h.Name)
					}
					time.Sleep(time.Millisecond)
					return nil
				}, opts...)
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	callers.Wait()
}

func TestAHandleSpansSteps(t *testing.T) {
	server, first := start(t)
	taken := got(first.AcquireHandle(bg, []string{"db", "prod"}, "pipeline", dibs.TTL(time.Hour), dibs.Note("plan"))).must(t)
	noError(t, first.Close())
	equal(t, "printed", strings.Contains(fmt.Sprint(taken), taken.Secret), false)
	got(dibs.ParseHandle(taken.Text()[:len(taken.Text())-4])).fails(t, dibs.ErrInvalid)

	locks, h := connect(t, server.Client()), got(dibs.ParseHandle(taken.Text()+"\n")).must(t)
	step, parallel := got(locks.Resume(bg, h)).must(t), got(locks.Resume(bg, h)).must(t)
	equal(t, "fence", step.Fence(), taken.Holds[0].Fence)
	noError(t, step.Release(bg))
	equal(t, "between steps", owners(state(t, locks, "prod")), "pipeline")
	noError(t, locks.ReleaseAll(bg, h.Holds, dibs.Secret(h.Secret)))
	wantError(t, awaitEnd(t, parallel), dibs.ErrLost)
	got(locks.Resume(bg, h)).fails(t, dibs.ErrLost)
}

func TestARequestIDKeepsItsPlaceAndFindsItsGrantThroughAnyClient(t *testing.T) {
	server, locks := start(t)
	holder, id := got(locks.Acquire(bg, "job")).must(t), dibs.RequestID(strings.Repeat("x", 22))
	ask := func(wait time.Duration) (dibs.Handle, error) {
		instance := connect(t, server.Client())
		defer func() { _ = instance.Close() }()
		return instance.AcquireHandle(bg, []string{"job"}, "worker", id, dibs.Wait(wait))
	}
	got(ask(time.Second)).fails(t, dibs.ErrBusy)
	behind := enqueue(bg, t, locks, "job", dibs.Owner("behind"))
	awaitWaiting(t, locks, "job", 1) // it has gone silent
	again := later(func() (dibs.Handle, error) { return ask(dibs.Forever) })
	testbed.Eventually(t, "it has its place back", func() bool { return waiting(t, locks, "job") == "worker behind" })
	noError(t, holder.Release(bg))
	granted, found := receive(t, again).must(t), got(ask(0)).must(t)
	equal(t, "the same grant", found.Text(), granted.Text())
	got(locks.AcquireHandle(bg, []string{"job"}, "another", id)).fails(t, dibs.ErrBusy)
	stored := fmt.Sprint(server.Do("get", "dibs:lock:job"), server.Keys("*"))
	equal(t, "stored", strings.Contains(stored, "xxxx") || strings.Contains(stored, granted.Secret), false)
	noError(t, locks.ReleaseAll(bg, found.Holds, dibs.Secret(found.Secret)))
	receive(t, behind).must(t)
	got(locks.Claim(bg, "job", "ada", dibs.RequestID("short"))).fails(t, dibs.ErrInvalid)
	got(locks.AcquireAny(bg, []string{"job"}, id)).fails(t, dibs.ErrInvalid) // two callers would share one lease
}

func TestADetachedJobRunsOnceForItsKey(t *testing.T) {
	_, locks := start(t)
	for _, status := range []int{3, 0} {
		_, secret, err := locks.AcquireDetached(bg, "report", "worker", dibs.Key("monday"))
		noError(t, err)
		noError(t, locks.Release(bg, "report", "worker", dibs.Secret(secret), dibs.Exit(status)))
	}
	got(locks.AcquireHandle(bg, []string{"report"}, "worker", dibs.Key("monday"))).fails(t, dibs.ErrDone)
	equal(t, "ran in Go", got(locks.Once(bg, "report", "monday", nothing)).must(t), false)
	record := got(locks.Jobs(bg, "report")).must(t)[0]
	equal(t, "statuses", fmt.Sprint(*record.Success.ExitStatus, *record.Failure.ExitStatus), "0 3")
	equal(t, "forgotten", got(locks.Forget(bg, "report", "monday")).must(t), true)
	equal(t, "forgotten twice", got(locks.Forget(bg, "report", "monday")).must(t), false)
	equal(t, "ran again", got(locks.Once(bg, "report", "monday", nothing)).must(t), true)
}

func TestASlowRunIsFollowedByOneCatchUp(t *testing.T) {
	_, locks := start(t)
	slow, began := got(locks.Acquire(bg, "sync")).must(t), time.Now()
	var runs []<-chan outcome[bool]
	for _, minute := range []time.Duration{0, 1, 3, 3, 2} { // the last is fired late
		runs = append(runs, later(func() (bool, error) {
			return locks.OncePer(bg, "sync", time.Minute, nothing, dibs.At(began.Add(minute*time.Minute)))
		}))
	}
	for _, i := range []int{0, 1, 4} {
		receive(t, runs[i]).fails(t, dibs.ErrBusy, dibs.ErrSuperseded)
	}
	noError(t, slow.Release(bg))
	equal(t, "one of the two hosts runs it", receive(t, runs[2]).must(t) != receive(t, runs[3]).must(t), true)
	entries, _ := history(t, locks, dibs.Query{Jobs: true})
	skipped := slices.DeleteFunc(entries, func(e dibs.Entry) bool { return e.Outcome != dibs.OutcomeSkipped })
	equal(t, "folded", fmt.Sprint(len(skipped), skipped[0].Cause, skipped[0].Repeats), fmt.Sprint(1, dibs.CauseSuperseded, 3))
}

func TestAJobsLastRunsOutliveTheHistory(t *testing.T) {
	_, locks := start(t)
	noError(t, locks.SetRetention(bg, dibs.Retention{}))
	got(locks.OncePer(bg, "invoices", dibs.Month, nothing, dibs.Owner("host1"))).must(t)
	got(locks.Claim(bg, "backup", "ada")).must(t)
	wantError(t, locks.Do(bg, "backup", nothing, dibs.Job(), dibs.Wait(0)), dibs.ErrBusy)
	noError(t, locks.Skip(bg, "missing", "no such program"))
	jobs := got(locks.Jobs(bg)).must(t)
	equal(t, "jobs", len(jobs), 3)
	equal(t, "refused", fmt.Sprint(jobs[0].Skipped.Cause, " ", jobs[0].Skipped.By, " ", jobs[0].Success), "busy ada <nil>")
	equal(t, "monthly", jobs[1].Success.Owner == "host1" && jobs[1].Period == dibs.Month, true)
	equal(t, "not started", jobs[2].Skipped.Reason, "no such program")
	equal(t, "unknown", got(locks.Jobs(bg, "never")).must(t)[0].Success, nil)
}

func TestAGoroutineInsideDoGetsItsOwnTurn(t *testing.T) {
	_, locks := start(t)
	var own <-chan outcome[*dibs.Lease]
	noError(t, locks.Do(bg, "stock", func(ctx context.Context, _ int64) error {
		own = enqueue(dibs.Outside(ctx), t, locks, "stock")
		return nil
	}))
	receive(t, own).must(t)
}

func TestAWaitForTheFirstFreeNameDoesNotWaitForItself(t *testing.T) {
	_, locks := start(t)
	noError(t, locks.Do(bg, "a", func(ctx context.Context, _ int64) error {
		got(locks.AcquireAny(ctx, []string{"a"}, dibs.Wait(time.Minute))).fails(t, dibs.ErrInvalid)
		equal(t, "the other name", got(locks.AcquireAny(ctx, []string{"a", "b"}, dibs.Wait(time.Minute))).must(t).Name(), "b")
		return nil
	}))
}
