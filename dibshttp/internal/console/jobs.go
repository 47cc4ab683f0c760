package console

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

// JobList is a page of the jobs.
type JobList struct {
	Jobs   []jobSummary `json:"jobs" nullable:"false" doc:"Up to 50: first those that have a problem or are late, then by name."`
	Offset int          `json:"offset" doc:"As asked, or that of the last 50 if there are too few."`
	Found  int          `json:"found" doc:"How many fit the query."`

	HistoryOff bool `json:"history_off,omitempty" doc:"The history is turned off, so there are no recent runs."`
}

type jobSummary struct {
	Name    string     `json:"name"`
	Role    dibs.Role  `json:"role" enum:"job,leader"`
	Holder  *wire.Hold `json:"holder" doc:"The oldest, which may be no run of the job. Its expiry is left out."`
	Waiting int        `json:"waiting"`

	Problem      problem `json:"problem,omitempty" enum:"abandoned,failed,skipped" doc:"What became of the latest run, unless it went well."`
	Period       int64   `json:"period_ms,omitempty"`
	PeriodMonths int64   `json:"period_months,omitempty" doc:"Given if the period is in calendar months."`
	Late         bool    `json:"late,omitempty" doc:"No run has started for a period, a tenth more and a minute."`

	LastSuccess *wire.Entry  `json:"last_success" doc:"The last run whose exit status was 0."`
	LastFailure *wire.Entry  `json:"last_failure" doc:"The last run that had another exit status, expired or was displaced."`
	LastSkipped *wire.Entry  `json:"last_skipped" doc:"The last run that did not take place."`
	Recent      []wire.Entry `json:"recent" nullable:"false" doc:"Up to 12 runs that are in the history, newest first."`
}

// Jobs searches the jobs and leaders.
func (c *Console) Jobs(ctx context.Context, viewer Viewer, query url.Values) (JobList, error) {
	q, err := readSearch(query)
	if err != nil {
		return JobList{}, err
	}
	jobs, historyOff, err := c.allJobs(ctx)
	if err != nil {
		return JobList{}, err
	}
	jobs = slices.DeleteFunc(jobs, func(j *job) bool { return !viewer.Sees(j.Name) || !q.finds(strings.ToLower(j.Name)) })
	for _, j := range jobs {
		rank := "1"
		if j.problem() != "" || j.late() {
			rank = "0"
		}
		j.order = rank + naturalOrder(j.Name)
	}
	slices.SortFunc(jobs, func(a, b *job) int { return cmp.Compare(a.order, b.order) })

	list := JobList{Jobs: []jobSummary{}, Found: len(jobs), HistoryOff: historyOff}
	jobs, list.Offset = pageOf(jobs, q.offset)
	for _, j := range jobs {
		list.Jobs = append(list.Jobs, j.summary())
	}
	return list, nil
}

// allJobs joins the library's records, the runs in the history and the held locks, in no order.
func (c *Console) allJobs(ctx context.Context) (jobs []*job, historyOff bool, err error) {
	// A run is abandoned without a write, so the feed may be slow to tell.
	if err := c.view.look(ctx, runningJobs); err != nil {
		return nil, false, err
	}
	records, err := c.JobRecords(ctx)
	if err != nil {
		return nil, false, err
	}
	byName := map[string]*job{}
	for _, record := range records {
		byName[record.Name] = &job{JobRecord: record, role: dibs.RoleJob}
	}
	note := func(name string, role dibs.Role) *job {
		if byName[name] == nil {
			byName[name] = &job{JobRecord: dibs.JobRecord{Name: name}}
		}
		byName[name].role = role
		return byName[name]
	}
	err = c.digest.read(ctx, func(held []dibs.Lock, reach dibs.Reach) {
		historyOff = reach.Age == 0
		for name, runs := range c.digest.runs {
			note(name, runs[0].Role).recent = runs
		}
		for _, lock := range held {
			for _, hold := range lock.Holders {
				if hold.Role != "" {
					note(lock.Name, hold.Role)
				}
			}
			if j := byName[lock.Name]; j != nil {
				j.lock = lock
			}
		}
	})
	return slices.Collect(maps.Values(byName)), historyOff, err
}

func runningJobs(rows []*row, _ time.Time) (running []*row) {
	for _, r := range rows {
		if slices.ContainsFunc(r.lock.Holders, func(h dibs.Hold) bool { return h.Role == dibs.RoleJob && !h.Finished }) {
			running = append(running, r)
		}
	}
	return running
}

func (j *job) summary() jobSummary {
	entry := func(run *dibs.Entry) *wire.Entry {
		if run == nil {
			return nil
		}
		return new(wire.EntryOf(*run))
	}
	s := jobSummary{
		Name: j.Name, Role: j.role, Waiting: j.lock.Waiting, Problem: j.problem(), Period: j.Period.Milliseconds(), Late: j.late(),
		LastSuccess: entry(j.Success), LastFailure: entry(j.lastFailure()), LastSkipped: entry(j.Skipped), Recent: []wire.Entry{},
	}
	if j.Period%dibs.Month == 0 {
		s.PeriodMonths = int64(j.Period / dibs.Month)
	}
	if j.lock.Held > 0 {
		s.Holder = new(wire.HoldOf(j.lock.Holders[0]))
		s.Holder.ExpiresAt, s.Holder.TTL = nil, nil // the view does not follow renewals
	}
	for _, run := range j.recent {
		s.Recent = append(s.Recent, *entry(run))
	}
	return s
}
