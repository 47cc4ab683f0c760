package dibsgocron_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-co-op/gocron/v2"
	"github.com/jonboulle/clockwork"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibsgocron"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// replicaVariable makes the test binary a replica. It holds "locker" or "elector", the
// URL of Redis, and how far ahead the replica's clock is.
const replicaVariable = "DIBSGOCRON_REPLICA"

// crashVariable makes the test binary a scheduler whose job panics. It holds the URL of Redis.
const crashVariable = "DIBSGOCRON_CRASH"

func TestMain(m *testing.M) {
	if url := os.Getenv(crashVariable); url != "" {
		runAndCrash(url)
		return
	}
	if args := strings.Fields(os.Getenv(replicaVariable)); len(args) == 3 {
		ahead, err := time.ParseDuration(args[2])
		check(err)
		runReplica(args[0], args[1], skewed{clockwork.NewRealClock(), ahead})
		return
	}
	testbed.Main(m)
}

func runAndCrash(url string) {
	locks, err := dibs.Open(url, dibs.NoRestartPause())
	check(err)
	locker, err := dibsgocron.NewLocker(locks, time.Hour)
	check(err)
	locker.Now = func() time.Time { return time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC) }
	scheduler, err := gocron.NewScheduler(gocron.WithDistributedLocker(locker))
	check(err)
	_, err = scheduler.NewJob(gocron.DurationJob(time.Hour), gocron.NewTask(func() { panic("a bug in the job") }),
		gocron.WithName("job"), gocron.WithStartAt(gocron.WithStartImmediately()))
	check(err)
	scheduler.Start()
	time.Sleep(time.Minute)
}

type skewed struct {
	clockwork.Clock
	ahead time.Duration
}

func (c skewed) Now() time.Time { return time.Now().Add(c.ahead) }

// runReplica has a job each second until its input ends. It prints what became of each
// firing, with that second's number by its own clock.
func runReplica(kind, url string, clock skewed) {
	locks, err := dibs.Open(url, dibs.NoRestartPause())
	check(err)
	defer func() { check(locks.Close()) }()
	report := reporter{clock: clock}
	option := gocron.WithDistributedLocker(&report)
	if kind == "locker" {
		report.locker, err = dibsgocron.NewLocker(locks, time.Second)
		check(err)
	} else {
		report.elector, option = dibsgocron.NewElector(locks, "scheduler", time.Second), gocron.WithDistributedElector(&report)
		defer func() { check(report.elector.Close()) }()
	}
	scheduler, err := gocron.NewScheduler(gocron.WithClock(clock), option)
	check(err)
	_, err = scheduler.NewJob(gocron.CronJob("* * * * * *", true), gocron.NewTask(func() { fmt.Println("job", 0) }), gocron.WithName("tick"))
	check(err)
	scheduler.Start()
	_, _ = io.Copy(io.Discard, os.Stdin)
	check(scheduler.Shutdown())
}

// reporter stands between gocron and the adapter. It reads the clock as the job fires,
// because on a busy machine the job itself may start in a later second.
type reporter struct {
	clock   skewed
	locker  *dibsgocron.Locker
	elector *dibsgocron.Elector
}

func (r *reporter) Lock(ctx context.Context, job string) (gocron.Lock, error) {
	second, locker := r.clock.Now().Round(time.Second), *r.locker
	locker.Now = func() time.Time { return second }
	lock, err := locker.Lock(ctx, job)
	return lock, told(second, err)
}

func (r *reporter) IsLeader(ctx context.Context) error {
	return told(r.clock.Now().Add(50*time.Millisecond), r.elector.IsLeader(ctx))
}

func told(second time.Time, err error) error {
	switch {
	case err == nil:
		fmt.Println("ran", second.Unix())
	case errors.Is(err, dibsgocron.ErrNotOurs):
		fmt.Println("skipped", second.Unix())
	}
	return err
}

// replica is a process that runs runReplica.
type replica struct {
	output testbed.Transcript
	stop   func()
}

// startReplicas starts three, whose clocks are 300 ms apart. The fastest is the first.
func startReplicas(t *testing.T, kind string, server *testbed.Server, started func(*replica)) (replicas []*replica) {
	for _, ahead := range []string{"300ms", "0s", "-300ms"} {
		r, cmd := &replica{}, exec.Command(os.Args[0])
		cmd.Env = append(os.Environ(), replicaVariable+"="+kind+" "+server.URL()+" "+ahead, "GORACE=atexit_sleep_ms=0")
		cmd.Stdout, cmd.Stderr = &r.output, os.Stderr
		input, err := cmd.StdinPipe()
		expect(t, err, nil)
		expect(t, cmd.Start(), nil)
		r.stop = sync.OnceFunc(func() { _ = input.Close(); expect(t, cmd.Wait(), nil) })
		t.Cleanup(r.stop)
		replicas = append(replicas, r)
		started(r)
	}
	return replicas
}

// seconds counts the replicas' lines that start with the word, by their second.
func seconds(word string, replicas ...*replica) map[int64]int {
	counts := map[int64]int{}
	for _, r := range replicas {
		for line := range strings.Lines(r.output.String()) {
			if text, ok := strings.CutPrefix(strings.TrimSpace(line), word+" "); ok {
				second, _ := strconv.ParseInt(text, 10, 64)
				counts[second]++
			}
		}
	}
	return counts
}
