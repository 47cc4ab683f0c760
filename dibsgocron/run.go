package dibsgocron

import (
	"context"
	"errors"
	"runtime"
)

// run is a call of Once whose work gocron does.
type run struct {
	outcome chan error    // of the job
	ended   chan struct{} // closed once err is set
	err     error
}

var errPanicked = errors.New("the job panicked")

// Unlock frees the lock, and records the period as done unless the job is panicking.
func (r *run) Unlock(context.Context) error {
	var outcome error
	if panicking() {
		outcome = errPanicked
	}
	select {
	case r.outcome <- outcome:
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
