package dibs

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/dibs/dibs/internal/lock"
)

// skipTime is how long a refused job waits for that to be recorded.
const skipTime = time.Second

// Cause says why a run was skipped.
type Cause string

// The causes.
const (
	CauseBusy       Cause = "busy"
	CauseSuperseded Cause = "superseded"
	CauseCancelled  Cause = "cancelled"
	CauseQueueFull  Cause = "queue-full"
	CauseNotStarted Cause = "not-started" // see [Client.Skip]
)

// JobRecord has a job's last runs. It outlives the history: Redis keeps those of 10,000 jobs in each partition, and
// first forgets the jobs that have run only once and have no period.
type JobRecord struct {
	Name string
	// Each is nil if there has been none. A run that expired or was broken is a failure.
	Success, Failure, Skipped *Entry
	// Period is that of the latest of them, or 0 if it had none.
	Period time.Duration
	// Now is the time on the server's clock at which the record was read.
	Now time.Time
}

// Jobs gives the record of each name, in order, which is empty if no job has run under it. Without
// names it gives all that there are, by name.
func (c *Client) Jobs(ctx context.Context, names ...string) ([]JobRecord, error) {
	err := cmp.Or(ctx.Err(), c.usable())
	if len(names) > 0 && err == nil {
		_, err = c.distinct(names)
	}
	if err != nil {
		return nil, err
	}
	jobs, err := c.catalog.Jobs(ctx, names)
	var records []JobRecord
	for _, job := range jobs {
		r := JobRecord{Name: job.Name, Now: job.Now}
		var latest time.Time
		for kind, last := range map[string]**Entry{"success": &r.Success, "failure": &r.Failure, "skipped": &r.Skipped} {
			e, known := job.Runs[kind]
			if known {
				*last = new(entryOf(e, ""))
			}
			if e.Ended.After(latest) {
				latest, r.Period = e.Ended, e.Period
			}
		}
		records = append(records, r)
	}
	return records, explain(err)
}

// Forget lets a job run again for a key that has succeeded, and reports whether it had.
func (c *Client) Forget(ctx context.Context, name, key string) (forgotten bool, err error) {
	if err := cmp.Or(c.checkName(name), checkLabel("key", key, 1, lock.MaxOwner)); err != nil {
		return false, err
	}
	answers, err := c.engine.Exchange(ctx, lock.Request{Verb: lock.Forget, Names: []string{name}, Ask: &lock.Ask{Job: key}})
	if err != nil {
		return false, explain(err)
	}
	noted, _ := answers[0].(lock.Recorded)
	return noted.Found, nil
}

// Skip records that a job could not start, and the reason. A job that is refused its lock is recorded
// without this.
//
// The options are [Owner], [OwnerName], [Note], [Key], [Every] and [At].
func (c *Client) Skip(ctx context.Context, name, reason string, opts ...Option) error {
	o, err := c.leaseOptions("Skip", useKey|usePeriod, opts)
	err = cmp.Or(err, o.readJob(1), c.checkName(name), checkText("reason", reason, 0, lock.MaxText))
	if err != nil {
		return err
	}
	return c.skip(ctx, name, o.Ask, lock.Displacement{Cause: string(CauseNotStarted), Reason: reason})
}

func (c *Client) skip(ctx context.Context, name string, ask lock.Ask, why lock.Displacement) error {
	ask.ID, ask.Role = c.engine.NextID(), string(RoleJob)
	_, err := c.engine.Exchange(ctx, lock.Request{Verb: lock.Skip, Names: []string{name}, Ask: &ask, Skipped: &why})
	return explain(err)
}

// noteRefusal records a job that was refused. One that may be asked for again has not been, yet.
func (c *Client) noteRefusal(ctx context.Context, ask *lock.Ask, err error) {
	busy, isBusy := errors.AsType[*BusyError](err)
	if !isBusy || ask.Role != string(RoleJob) || ask.Resumable && busy.timeout != nil {
		return
	}
	why := lock.Displacement{Cause: string(cmp.Or(busy.cause, CauseBusy)), By: busy.By, Display: busy.ByName, Reason: busy.Reason}
	if holders := busy.Locks[0].Holders; why.By == "" && len(holders) > 0 {
		why.By, why.Display = holders[0].Owner, holders[0].OwnerName
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), skipTime)
	defer cancel()
	_ = c.skip(ctx, busy.Locks[0].Name, *ask, why) // the history never fails a call
}
