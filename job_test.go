package dibs_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestOneOfManyCallersFillsACacheAndTheRestWakeTogether(t *testing.T) {
	_, locks := start(t)
	var runs atomic.Int64
	var wg sync.WaitGroup
	for range 600 {
		wg.Go(func() {
			_, err := locks.Once(bg, "cache", "v1", func(context.Context, int64) error {
				runs.Add(1)
				awaitWaiting(t, locks, "cache", 599)
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	entries, _ := history(t, locks, dibs.Query{})
	equal(t, "runs and holds", fmt.Sprint(runs.Load(), len(entries), entries[0].Key), "1 1v1")
	equal(t, "another key runs", got(locks.Once(bg, "cache", "v2", nothing)).must(t), true)
}

func TestStandbyRunsAJobThatFailedOrDied(t *testing.T) {
	server, standby := start(t)
	proxy, locks := behindProxy(t, server)
	failure := errors.New("it failed")
	ran, err := locks.Once(bg, "job", "key", func(context.Context, int64) error { return failure })
	equal(t, "ran and failed", ran && errors.Is(err, failure), true)

	var second <-chan outcome[bool]
	ran, err = locks.Once(bg, "job", "key", func(ctx context.Context, _ int64) error {
		second = later(func() (bool, error) { return standby.Once(bg, "job", "key", nothing) })
		awaitWaiting(t, standby, "job", 1)
		proxy.Cut()
		<-ctx.Done()
		return nil
	}, dibs.TTL(2*time.Second))
	equal(t, "ran and was lost", ran && errors.Is(err, dibs.ErrLost), true)
	equal(t, "the standby ran", receive(t, second).must(t), true)
	equal(t, "a third", got(standby.Once(bg, "job", "key", nothing, dibs.Wait(0))).must(t), false)
}

func TestSuccessIsRecordedThroughALostReplyAndForgottenInTime(t *testing.T) {
	locks, other, drop := lossy(t)
	drop("release")
	equal(t, "ran", got(locks.Once(bg, "job", "key", nothing, dibs.Remember(time.Hour))).must(t), true)
	equal(t, "ran again", got(other.Once(bg, "job", "key", nothing)).must(t), false)
	got(locks.Once(bg, "job", "brief", nothing, dibs.Remember(100*time.Millisecond))).must(t)
	testbed.Eventually(t, "it runs again", func() bool { return got(other.Once(bg, "job", "brief", nothing)).must(t) })
}

func TestFinishedJobUnderAMinimumHoldSaysSo(t *testing.T) {
	_, locks := start(t)
	wantError(t, locks.Do(bg, "cron", func(context.Context, int64) error { return exitError(2) }, dibs.Job(), dibs.MinHold(time.Second)), exitError(2))
	if holders := state(t, locks, "cron").Holders; len(holders) > 0 {
		equal(t, "hold", fmt.Sprint(holders[0].Finished, *holders[0].ExitStatus), "true 2")
	}
	awaitFree(t, locks, "cron")
	entries, _ := history(t, locks, dibs.Query{})
	equal(t, "entries", fmt.Sprint(len(entries), entries[0].Outcome), "1released")
}

func TestLeaderHandsOverOnlyOnceItsWorkHasReturned(t *testing.T) {
	server, locks := start(t)
	var leading atomic.Int64
	terms := make(chan int64, 10)
	campaign := func(ctx context.Context, note string) <-chan outcome[any] {
		return later(func() (any, error) {
			return nil, connect(t, server.Client()).Elect(ctx, "boss", func(ctx context.Context, term int64) error {
				defer leading.Add(-1)
				if leading.Add(1) != 1 && note == "second" {
					t.Error("two leaders")
				}
				terms <- term
				<-ctx.Done()
				time.Sleep(200 * time.Millisecond)
				return nil
			}, dibs.Note(note))
		})
	}
	leader := func() string {
		h, _, err := locks.Leader(bg, "boss")
		noError(t, err)
		return fmt.Sprint(h.Note, h.Fence)
	}
	equal(t, "nobody", leader(), "0")
	ctx, resign := context.WithCancel(bg)
	first := campaign(ctx, "first")
	term := receive(t, terms)
	equal(t, "leader", leader(), fmt.Sprint("first", term))

	noError(t, locks.Break(bg, "boss", term, ""))
	equal(t, "it campaigns again, for a later term", receive(t, terms) > term, true)
	ctx, stop := context.WithCancel(bg)
	second := campaign(ctx, "second")
	awaitWaiting(t, locks, "boss", 1)
	resign()
	term = receive(t, terms)
	equal(t, "leader", leader(), fmt.Sprint("second", term))
	receive(t, first).fails(t, context.Canceled)
	stop()
	receive(t, second).fails(t, context.Canceled)
	wantError(t, locks.Elect(bg, "", nothing), dibs.ErrInvalid)
}

func TestNestedCallIsRefusedAtOnceOrEntered(t *testing.T) {
	server, locks := start(t)
	twin, elsewhere := connect(t, server.Client()), connect(t, testbed.Start(t).Client())
	noError(t, locks.Do(bg, "job", func(ctx context.Context, outer int64) error {
		lease, _ := dibs.LeaseFrom(ctx)
		equal(t, "its own lease", lease.Fence(), outer)
		return locks.Do(ctx, "between", func(ctx context.Context, _ int64) error {
			for _, err := range []error{
				locks.Do(ctx, "job", nothing), twin.Do(ctx, "job", nothing), got(locks.TryAcquire(ctx, "job", dibs.Shared())).err,
				got(locks.AcquireAll(ctx, []string{"new", "job"}, dibs.Reentrant())).err, got(locks.Claim(ctx, "job", "ada")).err,
				got(locks.Once(ctx, "job", "key", nothing)).err,
			} {
				wantError(t, err, dibs.ErrInvalid)
				contains(t, err.Error(), "wait for itself", fmt.Sprint(outer))
			}
			noError(t, elsewhere.Do(ctx, "job", nothing))
			for _, client := range []*dibs.Client{locks, twin} {
				noError(t, client.Do(ctx, "job", func(_ context.Context, inner int64) error {
					equal(t, "fence", inner, outer)
					return nil
				}, dibs.Reentrant()))
			}
			equal(t, "still held", state(t, locks, "job").Held, 1)
			return nil
		})
	}))

	first := got(locks.Acquire(bg, "two", dibs.Limit(2))).must(t)
	second := got(twin.Acquire(first.Context(), "two", dibs.Limit(2))).must(t)
	wantError(t, locks.Do(second.Context(), "two", nothing, dibs.Limit(2)), dibs.ErrInvalid)
	noError(t, errors.Join(first.Release(bg), second.Release(bg)))

	reader := got(locks.Acquire(bg, "doc", dibs.Shared())).must(t)
	noError(t, locks.Do(reader.Context(), "doc", nothing, dibs.Shared()))
	wantError(t, locks.Do(reader.Context(), "doc", nothing, dibs.Reentrant()), dibs.ErrInvalid)
	inner := got(locks.Acquire(reader.Context(), "doc", dibs.Shared(), dibs.Reentrant())).must(t)
	noError(t, locks.Break(bg, "doc", reader.Fence(), ""))
	wantError(t, awaitEnd(t, inner), dibs.ErrLost)
	wantError(t, inner.Release(bg), dibs.ErrLost)
	noError(t, locks.Do(context.WithoutCancel(reader.Context()), "doc", nothing))
}

func TestChildProcessKnowsItsParentsHold(t *testing.T) {
	server := testbed.Start(t)
	parent := got(connect(t, server.Client()).Acquire(bg, "a job & more")).must(t)
	for _, variable := range parent.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	child := connect(t, server.Client())
	got(child.Acquire(bg, parent.Name())).fails(t, dibs.ErrInvalid)
	entered := got(child.Acquire(bg, parent.Name(), dibs.Reentrant())).must(t)
	equal(t, "fence", entered.Fence(), parent.Fence())
	noError(t, entered.Release(bg))
	noError(t, parent.Release(bg))
	noError(t, child.Do(bg, parent.Name(), nothing))
}

func TestEventsCarryTheCallersContextAndTheFence(t *testing.T) {
	type key struct{}
	events := make(chan dibs.Event, 10)
	_, locks := start(t, dibs.Observe(func(e dibs.Event) { events <- e }))
	ctx := context.WithValue(bg, key{}, "trace")
	lease := got(locks.Acquire(ctx, "job")).must(t)
	noError(t, errors.Join(lease.Renew(bg), lease.Release(bg)))
	for _, want := range []dibs.EventType{dibs.EventGranted, dibs.EventReleased} {
		e := receive(t, events)
		equal(t, "event", fmt.Sprint(e.Type, e.Fence, e.Context.Value(key{})), fmt.Sprint(want, lease.Fence(), "trace"))
	}
}
