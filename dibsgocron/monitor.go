package dibsgocron

import (
	"slices"
	"time"

	"github.com/go-co-op/gocron/v2"
)

// Monitor tells lockers of each run that returns an error, panics, or is skipped by a
// hook. Such a run is then recorded as failed, and a standby repeats it.
//
// A scheduler has one [gocron.SchedulerMonitor]. If you have your own, call
// [Monitor.JobFailed] from it.
type Monitor struct {
	noopMonitor
	lockers []*Locker
}

// NewMonitor makes a monitor for [gocron.WithSchedulerMonitor]. Give it the scheduler's
// lockers before they are in use.
func NewMonitor(lockers ...*Locker) *Monitor {
	for _, l := range lockers {
		l.warnUnmonitored = nil
	}
	return &Monitor{lockers: lockers}
}

// JobFailed marks the job's present run as failed. gocron calls it before it frees the lock.
func (m *Monitor) JobFailed(job gocron.Job, err error) {
	r := jobs.findRun(func(r *run) bool { return r.name == job.Name() && slices.Contains(m.lockers, r.locker) })
	if r != nil {
		r.reported.Store(&err)
	}
}

// noopMonitor ignores the rest of what a monitor is told.
type noopMonitor struct{}

func (noopMonitor) SchedulerStarted()                                   {}
func (noopMonitor) SchedulerStopped()                                   {}
func (noopMonitor) SchedulerShutdown()                                  {}
func (noopMonitor) JobRegistered(gocron.Job)                            {}
func (noopMonitor) JobUnregistered(gocron.Job)                          {}
func (noopMonitor) JobStarted(gocron.Job)                               {}
func (noopMonitor) JobRunning(gocron.Job)                               {}
func (noopMonitor) JobCompleted(gocron.Job)                             {}
func (noopMonitor) JobExecutionTime(gocron.Job, time.Duration)          {}
func (noopMonitor) JobSchedulingDelay(gocron.Job, time.Time, time.Time) {}
func (noopMonitor) ConcurrencyLimitReached(string, gocron.Job)          {}
