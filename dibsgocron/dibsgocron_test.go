package dibsgocron_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-co-op/gocron/v2"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibsgocron"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func expect(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func open(t *testing.T, url string) *dibs.Client {
	locks, err := dibs.Open(url, dibs.NoRestartPause())
	expect(t, err, nil)
	t.Cleanup(func() { _ = locks.Close() })
	return locks
}

// neverTwice stops the replicas, and checks that the job ran when it was let, and once a second at most.
func neverTwice(t *testing.T, replicas []*replica) {
	for _, r := range replicas {
		r.stop()
	}
	ran := seconds("ran", replicas...)
	for second, times := range ran {
		if times > 1 {
			t.Errorf("the job of second %d ran %d times", second, times)
		}
	}
	if jobs := seconds("job", replicas...)[0]; jobs != len(ran) {
		t.Errorf("the job ran %d times in %d seconds", jobs, len(ran))
	}
}

func TestThreeSchedulersWithSkewedClocksRunAJobOnceInEachPeriod(t *testing.T) {
	t.Parallel()
	replicas := startReplicas(t, "locker", testbed.Start(t), func(*replica) {})
	testbed.Eventually(t, "all three have fired in nine periods, and one has run each", func() bool {
		periods, ran := 0, seconds("ran", replicas...)
		for second, times := range seconds("skipped", replicas...) {
			if times >= 3 && ran[second] == 0 {
				t.Fatalf("nobody ran the job of second %d", second)
			}
			if times+ran[second] == 3 {
				periods++
			}
		}
		return periods >= 9
	})
	neverTwice(t, replicas)
}

func TestANewLeaderWithASlowerClockRepeatsNoRun(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	locks, campaigning := open(t, server.URL()), 0
	replicas := startReplicas(t, "elector", server, func(*replica) {
		campaigning++
		testbed.Eventually(t, "the replica campaigns", func() bool {
			lock, err := locks.Get(t.Context(), "scheduler")
			return err == nil && lock[0].Held+lock[0].Waiting == campaigning
		})
	})
	for i, leader := range replicas {
		testbed.Eventually(t, "the next replica has run the job twice", func() bool { return len(seconds("ran", leader)) >= 2 })
		if ran := seconds("ran", replicas[i+1:]...); len(ran) > 0 {
			t.Errorf("a follower ran the job: %v", ran)
		}
		leader.stop() // just after a run, and before the slower clocks reach that second
	}
	neverTwice(t, replicas)
}

func lockerAt(t *testing.T, locks *dibs.Client, now string, opts ...dibs.Option) *dibsgocron.Locker {
	locker, err := dibsgocron.NewLocker(locks, time.Hour, opts...)
	expect(t, err, nil)
	at, err := time.Parse(time.DateTime, "2030-01-01 "+now)
	expect(t, err, nil)
	locker.Now = func() time.Time { return at }
	return locker
}

func TestATimerThatFiresEarlyNamesThePeriodThatItWasSetFor(t *testing.T) {
	t.Parallel()
	locks := open(t, testbed.Start(t).URL())
	for _, c := range []struct {
		now  string
		want error
	}{{"11:00:00", nil}, {"11:59:59.990", nil}, {"12:00:00", dibsgocron.ErrNotOurs}, {"12:40:00", dibsgocron.ErrNotOurs}} {
		lock, err := lockerAt(t, locks, c.now).Lock(t.Context(), "job")
		if expect(t, err, c.want); err == nil {
			expect(t, lock.Unlock(t.Context()), nil)
		}
	}
}

func TestAStandbyRunsTheJobOfAProcessThatIsCutOff(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	proxy := testbed.StartProxy(t, server.Addr)
	first, err := lockerAt(t, open(t, proxy.Addr), "12:00:00", dibs.TTL(3*time.Second)).Lock(t.Context(), "job")
	expect(t, err, nil)
	proxy.Swallow()
	standby, err := lockerAt(t, open(t, server.URL()), "12:00:00").Lock(t.Context(), "job")
	expect(t, err, nil)
	expect(t, standby.Unlock(t.Context()), nil)
	expect(t, first.Unlock(t.Context()), dibs.ErrLost)
}

// fire has a scheduler of its own run the task now, and waits for its end.
func fire(t *testing.T, task gocron.Task) {
	job := startScheduler(t)(task)
	testbed.Eventually(t, "the task ends", func() bool {
		at, _ := job.LastRunCompletedAt()
		return !at.IsZero()
	})
}

func TestATaskThatFailsIsRecordedAsFailedAndRepeatedOnce(t *testing.T) {
	t.Parallel()
	locks := open(t, testbed.Start(t).URL())
	for _, outcome := range []error{errors.New("the disk is full"), nil, nil} {
		fire(t, lockerAt(t, locks, "12:00:00").Task("job", func(context.Context, int64) error { return outcome }))
	}
	var statuses []int
	for run, err := range locks.History(t.Context(), dibs.Query{Name: "job"}) {
		expect(t, err, nil)
		statuses = append(statuses, *run.ExitStatus)
	}
	if slices.Sort(statuses); !slices.Equal(statuses, []int{0, 1}) {
		t.Errorf("the runs ended with %v, want one success and one failure", statuses)
	}
}

func TestATaskIsStoppedWhenItsLockIsLost(t *testing.T) {
	t.Parallel()
	locks := open(t, testbed.Start(t).URL())
	cause := make(chan error, 1)
	fire(t, lockerAt(t, locks, "12:00:00").Task("job", func(ctx context.Context, fence int64) error {
		_ = locks.Break(t.Context(), "job", fence, "stuck") // if this fails, the task never ends
		<-ctx.Done()
		cause <- context.Cause(ctx)
		return nil
	}))
	expect(t, <-cause, dibs.ErrLost)
}

func TestAJobThatCrashesItsProcessIsNotDone(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	crash := exec.Command(os.Args[0])
	crash.Env = append(os.Environ(), crashVariable+"="+server.URL())
	if out, err := crash.CombinedOutput(); err == nil || !strings.Contains(string(out), "panic: a bug in the job") {
		t.Fatalf("the process ended with %v: %s", err, out)
	}
	standby, err := lockerAt(t, open(t, server.URL()), "12:00:00").Lock(t.Context(), "job")
	expect(t, err, nil)
	expect(t, standby.Unlock(t.Context()), nil)
}

func TestAJobKeepsItsLockThroughAShutdown(t *testing.T) {
	t.Parallel()
	locks := open(t, testbed.Start(t).URL())
	ctx, shutDown := context.WithCancel(t.Context())
	lock, err := lockerAt(t, locks, "12:00:00").Lock(ctx, "job")
	expect(t, err, nil)
	shutDown()
	_, err = lockerAt(t, locks, "13:00:00", dibs.Wait(300*time.Millisecond)).Lock(t.Context(), "job")
	expect(t, err, dibsgocron.ErrNotOurs)
	expect(t, lock.Unlock(ctx), nil)
	_, err = lockerAt(t, locks, "12:00:00").Lock(t.Context(), "job")
	expect(t, err, dibsgocron.ErrNotOurs)
}

func TestALeaderThatLosesItsLockRunsNothing(t *testing.T) {
	t.Parallel()
	locks := open(t, testbed.Start(t).URL())
	elector := dibsgocron.NewElector(locks, "scheduler", 0)
	testbed.Eventually(t, "it leads", func() bool { return elector.IsLeader(t.Context()) == nil })
	leader, _, err := locks.Leader(t.Context(), "scheduler")
	expect(t, err, nil)
	_, err = locks.TakeOver(t.Context(), "scheduler", "operator", leader.Fence, "maintenance")
	expect(t, err, nil)
	testbed.Eventually(t, "it knows", func() bool { return errors.Is(elector.IsLeader(t.Context()), dibsgocron.ErrNotOurs) })
	expect(t, locks.Release(t.Context(), "scheduler", "operator"), nil)
	testbed.Eventually(t, "it leads again", func() bool { return elector.IsLeader(t.Context()) == nil })
	expect(t, elector.Close(), nil)
	expect(t, elector.IsLeader(t.Context()), dibsgocron.ErrNotOurs)
}

func TestBadInputIsNotTakenForAnotherProcess(t *testing.T) {
	t.Parallel()
	locks := open(t, testbed.Start(t).URL())
	_, err := dibsgocron.NewLocker(locks, 60)
	expect(t, err, dibs.ErrInvalid)
	_, err = lockerAt(t, locks, "12:00:00").Lock(t.Context(), "")
	expect(t, err, dibs.ErrInvalid)
	elector := dibsgocron.NewElector(locks, "", time.Second)
	testbed.Eventually(t, "the campaign ends", func() bool { return errors.Is(elector.IsLeader(t.Context()), dibs.ErrInvalid) })
	expect(t, elector.Close(), dibs.ErrInvalid)
}
