package dibsgocron

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs"
)

// Elector is a [gocron.Elector]: only the scheduler of the process that leads runs jobs.
//
// A run that is due while nobody leads is missed: gocron tells an elector neither which
// job is due nor for when. Use [Locker.Task] for a job that must not miss a period.
type Elector struct {
	lease atomic.Pointer[dibs.Lease] // of the last term

	stop  context.CancelFunc
	ended chan struct{} // closed once err is set
	err   error
}

// NewElector campaigns under the name until [Elector.Close]. The options are those
// of [dibs.Client.Elect].
//
// skew is the most by which the processes' clocks differ. A new leader runs nothing
// for that long, or with a slower clock it would repeat the last leader's last run.
func NewElector(locks *dibs.Client, name string, skew time.Duration, opts ...dibs.Option) *Elector {
	ctx, stop := context.WithCancel(context.Background())
	e := &Elector{stop: stop, ended: make(chan struct{})}
	go func() {
		defer close(e.ended)
		e.err = locks.Elect(ctx, name, func(ctx context.Context, _ int64) error {
			select {
			case <-time.After(skew):
				lease, _ := dibs.LeaseFrom(ctx)
				e.lease.Store(lease)
				<-ctx.Done()
			case <-ctx.Done():
			}
			return nil
		}, opts...)
		if ctx.Err() == nil {
			// gocron drops the error of IsLeader.
			slog.Error("this process has left the election, and runs no scheduled jobs", "name", name, "error", e.err)
		} else if errors.Is(e.err, context.Canceled) {
			e.err = nil
		}
	}()
	return e
}

// IsLeader returns nil while this process leads, and otherwise [ErrNotOurs] or the
// error that ended its campaign. It asks nothing of Redis.
func (e *Elector) IsLeader(context.Context) error {
	select {
	case <-e.ended:
		return cmp.Or(e.err, ErrNotOurs)
	default:
	}
	// After a pause of the process, the deadline is past before the context has ended.
	if lease := e.lease.Load(); lease != nil && lease.Context().Err() == nil && time.Now().Before(lease.Deadline()) {
		return nil
	}
	return ErrNotOurs
}

// Close hands the lead over at once. Shut the scheduler down first, so that no job of
// this process runs beside the next leader's.
func (e *Elector) Close() error {
	e.stop()
	<-e.ended
	return e.err
}
