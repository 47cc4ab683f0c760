package dibsgocron

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync/atomic"
)

// run is a call of Once whose work gocron does.
type run struct {
	locker       *Locker
	job          context.Context // as gocron gave it
	name, period string

	// Set once the lock is held.
	held  context.Context
	fence int64

	reported atomic.Pointer[error] // the job's error, if a task or a monitor has told it
	finish   chan error            // ends the call of Once
	ended    chan struct{}         // closed once err is set
	err      error
}

var errPanicked = errors.New("the job panicked")

// Unlock frees the lock, and records the period as done unless the job is known to have failed.
func (r *run) Unlock(ctx context.Context) error {
	var jobErr error
	switch reported := r.reported.Load(); {
	case panicking():
		jobErr = errPanicked
	case reported != nil:
		jobErr = *reported
	case r.locker.warnUnmonitored != nil:
		r.locker.warnUnmonitored.Do(func() {
			slog.WarnContext(ctx, "gocron does not tell this locker how runs go, so one that fails or that a hook skips counts as done: "+
				"use Locker.Task, or give the scheduler a dibsgocron.NewMonitor", "job", r.name)
		})
	}
	jobs.dropRun(r)
	select {
	case r.finish <- jobErr:
	case <-r.ended:
	}
	<-r.ended
	return r.err
}

// panicking reports whether a panic has led to this call. gocron defers Unlock, so it is
// also called on the way to a crash, from too deep a frame for recover to tell.
func panicking() bool {
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for {
		if frame, more := frames.Next(); frame.Function == "runtime.gopanic" {
			return true
		} else if !more {
			return false
		}
	}
}
