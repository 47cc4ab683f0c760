// Package dibsgocron lets several processes run the same gocron schedule, and each
// job run once in each period.
//
// A [Locker] spreads the runs over the processes, and has a standby repeat a run
// whose process dies. An [Elector] leaves all jobs to one process.
package dibsgocron

import (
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

// Lock succeeds if this process is to run the job, whose name is the lock's.
func (l *Locker) Lock(ctx context.Context, job string) (gocron.Lock, error) {
	// A timer can fire a little early by the wall clock, which must not name the period before.
	key := dibs.Period(l.Now().Add(min(l.period/20, time.Second)), l.period)
	started, finished := make(chan struct{}), make(chan struct{})
	r := &run{finish: sync.OnceFunc(func() { close(finished) }), ended: make(chan struct{})}
	go func() {
		defer close(r.ended)
		_, r.err = l.locks.Once(ctx, job, key, func(context.Context, int64) error {
			close(started)
			<-finished // gocron cannot stop a job, so the lock stays until it returns
			return nil
		}, l.opts...)
		// gocron drops the errors of Lock and Unlock, and an outage would pass in silence.
		if r.err != nil && !errors.Is(r.err, dibs.ErrBusy) && !errors.Is(r.err, context.Canceled) {
			slog.WarnContext(ctx, "a scheduled job was skipped, or lost its lock", "job", job, "period", key, "error", r.err)
		}
	}()
	select {
	case <-started:
		return r, nil
	case <-r.ended:
		if r.err == nil || errors.Is(r.err, dibs.ErrBusy) {
			return nil, ErrNotOurs
		}
		return nil, r.err
	}
}

// run is a call of Once whose work gocron does.
type run struct {
	finish func()
	ended  chan struct{} // closed once err is set
	err    error
}

// Unlock records the period as done, and frees the lock.
func (r *run) Unlock(context.Context) error {
	r.finish()
	<-r.ended
	return r.err
}
