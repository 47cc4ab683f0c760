package dibsgocron

import (
	"context"
	"slices"
	"strings"
	"sync"
)

// jobs is what the lockers of this process know of its jobs. It belongs to none of them,
// since a job's locker, its task's and its neighbours' may all differ.
var jobs = jobTable{latest: map[context.Context]*run{}}

// jobTable knows a job by its context. gocron tells a locker only that and a name, and
// gives the task the same context, which lasts until the job is removed or stopped.
type jobTable struct {
	mu      sync.Mutex
	latest  map[context.Context]*run // what each job last asked for
	holding []*run
}

// sharesName notes that a job asks for a run, and reports whether another job has asked for
// the same. gocron names a job that has no name after its function, which jobs may share.
func (t *jobTable) sharesName(r *run) bool {
	// A name without a dot is no function's, so whoever gave it twice means one job.
	if !strings.Contains(r.name, ".") {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.latest[r.job] == nil {
		context.AfterFunc(r.job, func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			delete(t.latest, r.job)
		})
	}
	t.latest[r.job] = r
	for job, other := range t.latest {
		same := other.locker.locks == r.locker.locks && other.name == r.name && other.period == r.period
		if same && job != r.job && job.Err() == nil {
			return true
		}
	}
	return false
}

func (t *jobTable) addRun(r *run) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.holding = append(t.holding, r)
}

func (t *jobTable) dropRun(r *run) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.holding = slices.DeleteFunc(t.holding, func(other *run) bool { return other == r })
}

// findRun gives the newest matching run that a locker has let start and that has not ended, or nil.
func (t *jobTable) findRun(matches func(*run) bool) *run {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range slices.Backward(t.holding) {
		if matches(r) {
			return r
		}
	}
	return nil
}
