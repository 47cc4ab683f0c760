package chaos

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dibs/dibs"
)

// keyTime is how often a job has a new key.
const keyTime = 200 * time.Millisecond

var errJobFailed = errors.New("the job failed")

func (w *worker) once(ctx context.Context, p plan) {
	ctx, cancel := p.patience(ctx)
	defer cancel()
	key := fmt.Sprint(int64((now() - p.age) / keyTime))
	w.call(ctx, Call{Op: OpOnce, Names: p.names, Job: &Job{Key: key}}, func(c *Call) error {
		ran, err := w.locks.Once(ctx, p.names[0], key, func(ctx context.Context, fence int64) error {
			c.Job.Began = now()
			w.work(ctx, fence, *c, p)
			if p.fails {
				return errJobFailed
			}
			c.Job.Succeeded = now()
			w.journal.write(entry{Call: c})
			return nil
		}, dibs.TTL(p.ttl))
		if ran != (c.Job.Began != 0) {
			return fmt.Errorf("it says that ran is %v, with the error %v", ran, err) //nolint:errorlint // of no kind
		}
		if errors.Is(err, errJobFailed) {
			return nil
		}
		return expired(ctx, err)
	})
}

// elect campaigns until the plan's patience ends, and steps down after each short term.
func (w *worker) elect(ctx context.Context, p plan) {
	ctx, cancel := p.patience(ctx)
	defer cancel()
	w.call(ctx, Call{Op: OpElect, Names: p.names}, func(c *Call) error {
		campaign := *c
		err := w.locks.Elect(ctx, p.names[0], func(ctx context.Context, term int64) error {
			w.work(ctx, term, campaign, p)
			campaign.From = now()
			return nil
		}, dibs.TTL(p.ttl))
		if ctx.Err() == nil {
			return fmt.Errorf("it ended before its context, with the error %v", err) //nolint:errorlint // of no kind
		}
		return nil
	})
}

// work is a holder's turn under the lease that ctx carries.
func (w *worker) work(ctx context.Context, fence int64, call Call, p plan) {
	l, ok := dibs.LeaseFrom(ctx)
	if !ok || l.Fence() != fence {
		panic("the work's context does not carry its lease")
	}
	call.To = now()
	w.begin(call, l.Holds(), p.ttl, instant(l.Deadline())).keepLease(ctx, l, p)
}
