package console

import (
	"slices"
	"time"

	"github.com/dibs/dibs"
)

// job is all that is known of a name under which `dibs run`, Once or Elect has run.
type job struct {
	dibs.JobRecord
	role   dibs.Role
	recent []*dibs.Entry // newest first
	lock   dibs.Lock
	order  string
}

// problem is what became of a job's latest run, unless it went well.
type problem string

const (
	problemAbandoned problem = "abandoned"
	problemFailed    problem = "failed"
	problemSkipped   problem = "skipped"
)

func (j *job) problem() problem {
	last := j.lastRun()
	switch {
	case j.role != dibs.RoleJob:
		return ""
	case slices.ContainsFunc(j.lock.Holders, func(h dibs.Hold) bool { return h.Abandoned }):
		return problemAbandoned
	case j.Skipped != nil && !j.skipIsRoutine():
		return problemSkipped
	case last != nil && last == j.Failure:
		return problemFailed
	}
	return ""
}

// lastRun gives the run that ended last, or nil.
func (j *job) lastRun() *dibs.Entry {
	if j.Success == nil || j.Failure != nil && endedAfter(j.Failure, j.Success) {
		return j.Failure
	}
	return j.Success
}

// endedAfter goes by the fence where the clock, which counts milliseconds, cannot tell.
func endedAfter(a, b *dibs.Entry) bool {
	return a.Ended.After(b.Ended) || a.Ended.Equal(b.Ended) && a.Fence > b.Fence
}

// skipIsRoutine reports whether another run has made up for the skipped one. Where several
// hosts start a job, all but one are refused each time: while it runs, or within its minimum hold.
func (j *job) skipIsRoutine() bool {
	skipped, last := j.Skipped, j.lastRun()
	switch {
	case last != nil && last.Ended.After(skipped.Ended):
		return true
	case skipped.Cause != dibs.CauseBusy && skipped.Cause != dibs.CauseSuperseded:
		return false
	case last != nil && !skipped.Ended.After(heldUntil(last)):
		return true
	}
	return slices.ContainsFunc(j.lock.Holders, func(h dibs.Hold) bool { return h.Role == dibs.RoleJob })
}

// heldUntil gives when a run's lock came free, which is after its minimum hold.
func heldUntil(run *dibs.Entry) time.Time {
	if run.Outcome == dibs.OutcomeReleased && run.Expires.After(run.Ended) {
		return run.Expires
	}
	return run.Ended
}

// late is false for a job without a period, since dibs is not told its schedule.
func (j *job) late() bool {
	last := j.lastRun()
	if j.Period == 0 || last == nil {
		return false
	}
	started := last.Since
	for _, hold := range j.lock.Holders {
		if hold.Role == dibs.RoleJob && hold.Since.After(started) {
			started = hold.Since
		}
	}
	return j.Now.Sub(started) > j.Period+j.Period/10+time.Minute
}

// lastFailure also covers a leader, which has no record. One that stepped down has not failed.
func (j *job) lastFailure() *dibs.Entry {
	if j.role == dibs.RoleJob {
		return j.Failure
	}
	for _, term := range j.recent {
		if term.Outcome != dibs.OutcomeReleased {
			return term
		}
	}
	return nil
}
