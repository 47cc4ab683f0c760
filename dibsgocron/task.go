package dibsgocron

import (
	"context"
	"reflect"
	"runtime"
)

// task is work that takes its own lock.
type task struct {
	locker *Locker
	name   string
	work   func(ctx context.Context, fence int64) error
}

// unnamedTask is what gocron calls every job that has a task and no name. If a locker took
// that for the name of a lock, only one of those jobs would run.
var unnamedTask = runtime.FuncForPC(reflect.ValueOf(task{}.run).Pointer()).Name()

// noLock is the lock of a job that takes its own.
type noLock struct{}

func (noLock) Unlock(context.Context) error { return nil }

func (t task) run(ctx context.Context) error {
	outer := jobs.findRun(func(r *run) bool { return r.job == ctx })
	if outer == nil {
		return t.locker.once(ctx, t.name, t.locker.present(), t.work)
	}
	err := errPanicked // unless the work returns
	defer func() { outer.reported.Store(&err) }()
	if outer.name == t.name && outer.locker.period == t.locker.period {
		err = t.work(outer.held, outer.fence)
	} else {
		// Under the outer lock's context, a wait for that same lock is an error.
		err = t.locker.once(outer.held, t.name, t.locker.present(), t.work)
	}
	return err
}
