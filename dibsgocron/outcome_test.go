package dibsgocron_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-co-op/gocron/v2"
	"github.com/google/uuid"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibsgocron"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// startScheduler starts one that stops with the test, and gives a way to have it run a job now.
func startScheduler(t *testing.T, opts ...gocron.SchedulerOption) func(gocron.Task, ...gocron.JobOption) gocron.Job {
	scheduler, err := gocron.NewScheduler(opts...)
	expect(t, err, nil)
	t.Cleanup(func() { expect(t, scheduler.Shutdown(), nil) })
	scheduler.Start()
	return func(task gocron.Task, opts ...gocron.JobOption) gocron.Job {
		job, err := scheduler.NewJob(gocron.DurationJob(time.Hour), task, append(opts, gocron.WithStartAt(gocron.WithStartImmediately()))...)
		expect(t, err, nil)
		return job
	}
}

// expectStatus waits until a run under the name has ended, and checks its exit status.
func expectStatus(t *testing.T, locks *dibs.Client, name string, want int) {
	t.Helper()
	var status *int
	testbed.Eventually(t, "a run of "+name+" has ended", func() bool {
		for run, err := range locks.History(t.Context(), dibs.Query{Name: name}) {
			expect(t, err, nil)
			status = run.ExitStatus
		}
		return status != nil
	})
	if *status != want {
		t.Errorf("%s ended with %d, want %d", name, *status, want)
	}
}

var catchPanic = gocron.WithEventListeners(gocron.AfterJobRunsWithPanic(func(uuid.UUID, string, any) {}))

func TestJobsThatShareTheirFunctionsNameAreToldSo(t *testing.T) {
	t.Parallel()
	locks := open(t, testbed.Start(t).URL())
	add := startScheduler(t)
	var ran, told atomic.Int32
	export := func(string) { ran.Add(1) }
	listener := gocron.WithEventListeners(gocron.AfterLockError(func(_ uuid.UUID, _ string, err error) {
		if errors.Is(err, dibs.ErrInvalid) && strings.Contains(err.Error(), "WithName") {
			told.Add(1)
		}
	}))
	for _, shop := range []string{"a", "b", "c"} {
		add(gocron.NewTask(export, shop), gocron.WithDistributedJobLocker(lockerAt(t, locks, "12:00:00")), listener)
	}
	testbed.Eventually(t, "one has run, and two are told", func() bool { return ran.Load() == 1 && told.Load() == 2 })
	add(gocron.NewTask(export, "d"), gocron.WithDistributedJobLocker(lockerAt(t, locks, "13:00:00")))
	testbed.Eventually(t, "a job of another period runs", func() bool { return ran.Load() == 2 })
}

func TestTasksRunUnderTheSchedulersLockerWhateverTheirJobsAreNamed(t *testing.T) {
	t.Parallel()
	locks := open(t, testbed.Start(t).URL())
	locker := lockerAt(t, locks, "12:00:00")
	add := startScheduler(t, gocron.WithDistributedLocker(locker))
	succeed := func(ctx context.Context, fence int64) error {
		if lease, held := dibs.LeaseFrom(ctx); !held || lease.Fence() != fence {
			return errors.New("the work has no lease")
		}
		return nil
	}
	add(locker.Task("first", succeed))
	add(locker.Task("second", succeed))
	add(locker.Task("same", succeed), gocron.WithName("same"))
	add(locker.Task("inner", func(context.Context, int64) error { return errors.New("the disk is full") }), gocron.WithName("outer"))
	add(locker.Task("panics", func(context.Context, int64) error { panic("a bug") }), gocron.WithName("panics"), catchPanic)
	daily, err := dibsgocron.NewLocker(locks, 24*time.Hour)
	expect(t, err, nil)
	add(daily.Task("two periods", succeed), gocron.WithName("two periods"))
	for name, status := range map[string]int{"first": 0, "second": 0, "same": 0, "inner": 1, "outer": 1, "panics": 1, "two periods": 1} {
		expectStatus(t, locks, name, status)
	}
}

func TestUnderAMonitorOnlyARunThatSucceededIsDone(t *testing.T) {
	t.Parallel()
	locks := open(t, testbed.Start(t).URL())
	locker := lockerAt(t, locks, "12:00:00")
	add := startScheduler(t, gocron.WithDistributedLocker(locker), gocron.WithSchedulerMonitor(dibsgocron.NewMonitor(locker)))
	skip := gocron.BeforeJobRunsSkipIfBeforeFuncErrors(func(uuid.UUID, string) error { return errors.New("not here") })
	add(gocron.NewTask(func() {}), gocron.WithName("succeeds"))
	add(gocron.NewTask(func() {}), gocron.WithName("skipped"), gocron.WithEventListeners(skip))
	add(gocron.NewTask(func() { panic("a bug") }), gocron.WithName("panics"), catchPanic)
	add(gocron.NewTask(func() error { return errors.New("the disk is full") }), gocron.WithName("fails"))
	for name, status := range map[string]int{"succeeds": 0, "skipped": 1, "panics": 1, "fails": 1} {
		expectStatus(t, locks, name, status)
	}
}

// It replaces the default logger, and so runs alone.
func TestALockerThatCannotSeeHowRunsGoSaysSoOnce(t *testing.T) {
	var log testbed.Transcript
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	locks := open(t, testbed.Start(t).URL())
	add := startScheduler(t, gocron.WithDistributedLocker(lockerAt(t, locks, "12:00:00")))
	for _, name := range []string{"first", "second"} {
		add(gocron.NewTask(func() {}), gocron.WithName(name))
		expectStatus(t, locks, name, 0)
	}
	if strings.Count(log.String(), "NewMonitor") != 1 {
		t.Errorf("the log has %q, want one warning", log.String())
	}
}
