package console

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

const recentRuns = 12

// job is a name under which `dibs run`, Once or Elect has run.
type job struct {
	name, order              string
	role                     dibs.Role
	lastSuccess, lastFailure *dibs.Entry
	recent                   []*dibs.Entry // newest first; replaced, and never changed
	lock                     dibs.Lock     // as it is now, in the answer of digest.jobs
}

func succeeded(run *dibs.Entry) bool { return run.ExitStatus != nil && *run.ExitStatus == 0 }

// failed is false for a leader that stepped down, which has not succeeded either.
func failed(run *dibs.Entry) bool {
	return !succeeded(run) && (run.ExitStatus != nil || run.Outcome != dibs.OutcomeReleased)
}

// add takes in a run that has ended. Runs may come in any order, and twice.
func (j *job) add(run dibs.Entry) {
	run.Cursor = "" // it would be History's or Follow's by chance
	latest := func(known *dibs.Entry) *dibs.Entry {
		if known != nil && known.Fence > run.Fence {
			return known
		}
		return &run
	}
	if succeeded(&run) {
		j.lastSuccess = latest(j.lastSuccess)
	} else if failed(&run) {
		j.lastFailure = latest(j.lastFailure)
	}
	at, known := slices.BinarySearchFunc(j.recent, run.Fence, func(e *dibs.Entry, fence int64) int { return cmp.Compare(fence, e.Fence) })
	if !known && at < recentRuns {
		j.recent = slices.Concat(j.recent[:at], []*dibs.Entry{&run}, j.recent[at:min(len(j.recent), recentRuns-1)])
		j.role = j.recent[0].Role
	}
}

// jobs gives every job that runs or has run, in no order.
func (d *digest) jobs(ctx context.Context) (jobs []job, err error) {
	err = d.read(ctx, func(held []dibs.Lock, _ records) {
		busy := map[string]bool{}
		for _, lock := range held {
			j := job{name: lock.Name}
			if known := d.byJob[lock.Name]; known != nil {
				j = *known
			}
			for _, hold := range lock.Holders {
				j.role = cmp.Or(hold.Role, j.role)
			}
			if j.lock = lock; j.role != "" {
				jobs, busy[j.name] = append(jobs, j), true
			}
		}
		for name, j := range d.byJob {
			if !busy[name] {
				jobs = append(jobs, *j)
			}
		}
	})
	return jobs, err
}

type jobSummary struct {
	Name        string       `json:"name"`
	Role        dibs.Role    `json:"role" enum:"job,leader"`
	Holder      *wire.Hold   `json:"holder" doc:"The oldest, which may be no run of the job. Its expiry is left out."`
	Waiting     int          `json:"waiting"`
	LastSuccess *wire.Entry  `json:"last_success" doc:"The last run whose exit status was 0."`
	LastFailure *wire.Entry  `json:"last_failure" doc:"The last run that had another exit status, expired or was displaced."`
	Recent      []wire.Entry `json:"recent" nullable:"false" doc:"Up to 12 runs that have ended, newest first."`
}

// JobList is a page of the jobs.
type JobList struct {
	Jobs   []jobSummary `json:"jobs" nullable:"false" doc:"Up to 50: first those whose last run failed, then by name."`
	Offset int          `json:"offset" doc:"As asked, or that of the last 50 if there are too few."`
	Found  int          `json:"found" doc:"How many fit the query."`
}

// Jobs searches the jobs and leaders.
func (c *Console) Jobs(ctx context.Context, viewer Viewer, query url.Values) (JobList, error) {
	q, err := readSearch(query)
	if err != nil {
		return JobList{}, err
	}
	jobs, err := c.digest.jobs(ctx)
	if err != nil {
		return JobList{}, err
	}
	jobs = slices.DeleteFunc(jobs, func(j job) bool { return !viewer.Sees(j.name) || !q.finds(strings.ToLower(j.name)) })
	for i, j := range jobs {
		rank := "1"
		if len(j.recent) > 0 && failed(j.recent[0]) && j.role == dibs.RoleJob {
			rank = "0"
		}
		jobs[i].order = rank + naturalOrder(j.name)
	}
	slices.SortFunc(jobs, func(a, b job) int { return cmp.Compare(a.order, b.order) })

	list := JobList{Jobs: []jobSummary{}, Found: len(jobs)}
	jobs, list.Offset = pageOf(jobs, q.offset)
	for _, j := range jobs {
		list.Jobs = append(list.Jobs, j.summary())
	}
	return list, nil
}

func (j job) summary() jobSummary {
	entry := func(run *dibs.Entry) *wire.Entry {
		if run == nil {
			return nil
		}
		return new(wire.EntryOf(*run))
	}
	s := jobSummary{Name: j.name, Role: j.role, Waiting: j.lock.Waiting, LastSuccess: entry(j.lastSuccess), LastFailure: entry(j.lastFailure), Recent: []wire.Entry{}}
	if j.lock.Held > 0 {
		s.Holder = new(wire.HoldOf(j.lock.Holders[0]))
		s.Holder.ExpiresAt, s.Holder.TTL = nil, nil // the view does not follow renewals
	}
	for _, run := range j.recent {
		s.Recent = append(s.Recent, *entry(run))
	}
	return s
}
