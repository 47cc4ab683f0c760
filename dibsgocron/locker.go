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
}

// NewLocker makes a locker for jobs that are due once in each period. The options
// are those of [dibs.Client.Once]. A standby waits for one period, unless [dibs.Wait]
// says otherwise.
func NewLocker(locks *dibs.Client, period time.Duration, opts ...dibs.Option) (*Locker, error) {
	if period < time.Second {
		return nil, &dibs.InvalidError{Field: "period", Problem: "must be at least 1s, got " + period.String()}
	}
	// A record must outlast its period, however far apart the clocks are.
	defaults := []dibs.Option{dibs.Wait(period), dibs.Remember(2*period + time.Hour)}
	return &Locker{time.Now, locks, period, append(defaults, opts...)}, nil
}

// Task makes a task that runs work once in each period, under the lock with this name.
// A run that fails is recorded as failed, and a standby repeats it. The context of work
// ends if the lock is lost. In the processes that skip a run, the task returns nil.
//
// The task takes the lock itself, so its job needs no locker.
func (l *Locker) Task(name string, work func(ctx context.Context, fence int64) error) gocron.Task {
	return gocron.NewTask(func(ctx context.Context) error {
		return l.once(ctx, name, work)
	})
}

// Lock succeeds if this process is to run the job, whose name is the lock's.
//
// gocron neither tells a locker of a job's error nor lets it stop a job. So a job that
// returns an error counts as done, and one that loses its lock runs on. Use
// [Locker.Task] for any job that can fail.
func (l *Locker) Lock(ctx context.Context, job string) (gocron.Lock, error) {
	started := make(chan struct{})
	r := &run{outcome: make(chan error, 1), ended: make(chan struct{})}
	go func() {
		defer close(r.ended)
		r.err = l.once(ctx, job, func(context.Context, int64) error {
			close(started)
			return <-r.outcome // the lock stays until the job returns, also if ctx ends
		})
	}()
	select {
	case <-started:
		return r, nil
	case <-r.ended:
		return nil, cmp.Or(r.err, ErrNotOurs)
	}
}

// once runs work for the present period. A run that is another process's is no error.
func (l *Locker) once(ctx context.Context, job string, work func(context.Context, int64) error) error {
	// A timer can fire a little early by the wall clock, which must not name the period before.
	key := dibs.Period(l.Now().Add(min(l.period/20, time.Second)), l.period)
	ran, err := l.locks.Once(ctx, job, key, work, l.opts...)
	if !ran && errors.Is(err, dibs.ErrBusy) {
		return nil
	}
	// Without a listener gocron drops the error, and an outage would pass in silence.
	if err != nil && !errors.Is(err, context.Canceled) {
		slog.WarnContext(ctx, "a scheduled job was skipped, failed, or lost its lock", "job", job, "period", key, "error", err)
	}
	return err
}
