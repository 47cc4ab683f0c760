// Package dibsgocron lets several processes run the same gocron schedule, and each
// job run once in each period.
//
// A [Locker] spreads the runs over the processes. With [Locker.Task], a standby repeats
// a run that fails or whose process dies. An [Elector] leaves all jobs to one process.
package dibsgocron

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/go-co-op/gocron/v2"

	"github.com/dibs/dibs"
)

// ErrNotOurs is what gocron is told when a run is another process's. It is no fault.
var ErrNotOurs = errors.New("another process has this run")

// Locker is a [gocron.Locker] that runs a job once in each period. A lock alone
// would not: a short job is over before a scheduler with a slower clock fires.
type Locker struct {
	// Now is the scheduler's clock, in its zone. Set it if you give gocron a
	// clock or a location. The default is [time.Now].
	Now func() time.Time

	locks  *dibs.Client
	period time.Duration
	opts   []dibs.Option
	// warnUnmonitored warns once that a run counts as done unseen. It is nil under a [Monitor].
	warnUnmonitored *sync.Once
}

// NewLocker makes a locker for jobs that are due once in each period. The options
// are those of [dibs.Client.OncePer]. A standby waits for one period, unless [dibs.Wait]
// says otherwise.
func NewLocker(locks *dibs.Client, period time.Duration, opts ...dibs.Option) (*Locker, error) {
	if period < time.Second {
		return nil, &dibs.InvalidError{Field: "period", Problem: "must be at least 1s, got " + period.String()}
	}
	// A record must outlast its period, however far apart the clocks are.
	defaults := []dibs.Option{dibs.Wait(period), dibs.Remember(2*period + time.Hour)}
	return &Locker{Now: time.Now, locks: locks, period: period, opts: append(defaults, opts...), warnUnmonitored: new(sync.Once)}, nil
}

// Task makes a task that runs work once in each period, under the lock with this name.
// A run that fails is recorded as failed, and a standby repeats it. The context of work
// ends if the lock is lost. In the processes that skip a run, the task returns nil.
//
// The task takes the lock itself, so its job needs no locker. If it has one, that
// locker learns how the run went.
func (l *Locker) Task(name string, work func(ctx context.Context, fence int64) error) gocron.Task {
	return gocron.NewTask(task{l, name, work}.run)
}

// Lock succeeds if this process is to run the job, whose name is the lock's.
//
// gocron does not let a locker stop a job, so one that loses its lock runs on. Nor does
// it say how a run went, except to a [Monitor]. [Locker.Task] has neither limit.
func (l *Locker) Lock(ctx context.Context, job string) (gocron.Lock, error) {
	if job == unnamedTask {
		return noLock{}, nil
	}
	at := l.present()
	r := &run{locker: l, job: ctx, name: job, period: dibs.Period(at, l.period), finish: make(chan error, 1), ended: make(chan struct{})}
	if jobs.sharesName(r) {
		err := &dibs.InvalidError{Field: "name", Problem: "is that of several jobs, and only one of them runs: give each its own with gocron.WithName"}
		slog.ErrorContext(ctx, "a scheduled job was skipped", "job", job, "period", r.period, "error", err)
		return nil, err
	}
	started := make(chan struct{})
	go func() {
		defer close(r.ended)
		r.err = l.once(ctx, job, at, func(held context.Context, fence int64) error {
			r.held, r.fence = held, fence
			jobs.addRun(r)
			close(started)
			return <-r.finish // the lock stays until the job returns, also if ctx ends
		})
	}()
	select {
	case <-started:
		return r, nil
	case <-r.ended:
		return nil, cmp.Or(r.err, ErrNotOurs)
	}
}

// present gives a time in the present period.
func (l *Locker) present() time.Time {
	// A timer can fire a little early by the wall clock, which must not name the period before.
	return l.Now().Add(min(l.period/20, time.Second))
}

// once runs work for the period of that time. A run that is another process's is no error.
func (l *Locker) once(ctx context.Context, job string, at time.Time, work func(context.Context, int64) error) error {
	ran, err := l.locks.OncePer(ctx, job, l.period, work, append([]dibs.Option{dibs.At(at)}, l.opts...)...)
	if !ran && errors.Is(err, dibs.ErrBusy) {
		return nil
	}
	// Without a listener gocron drops the error, and an outage would pass in silence.
	if err != nil && !errors.Is(err, context.Canceled) {
		slog.WarnContext(ctx, "a scheduled job was skipped, failed, or lost its lock", "job", job, "period", dibs.Period(at, l.period), "error", err)
	}
	return err
}
