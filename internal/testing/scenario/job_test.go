package scenario

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// dailyJob counts its runs. All are for one day, also if the test passes midnight.
type dailyJob struct {
	name string
	day  time.Time
	runs atomic.Int64
}

func newDailyJob() *dailyJob { return &dailyJob{name: newName(), day: time.Now().UTC()} }

func (j *dailyJob) run(ctx context.Context, locks *dibs.Client, work func(), opts ...dibs.Option) error {
	_, err := locks.OncePer(ctx, j.name, 24*time.Hour, func(context.Context, int64) error {
		j.runs.Add(1)
		work()
		return nil
	}, append(opts, dibs.At(j.day))...)
	return err
}

func TestADailyJobThatEndsDuringAPlannedFailoverRunsOnce(t *testing.T) {
	each(t, steadilyReplicated, func(s *site) {
		observer, job := s.rival(), newDailyJob()
		ending, end := context.WithCancel(s.Context())
		var hosts sync.WaitGroup
		s.Cleanup(hosts.Wait)
		for range 3 {
			hosts.Go(func() {
				err := s.briefly(func(locks *dibs.Client) error {
					return job.run(s.Context(), locks, func() { <-ending.Done() }, dibs.Wait(time.Minute))
				})
				if err != nil {
					s.Error(err)
				}
			})
		}
		testbed.Eventually(s, "one host runs the job, and two wait", func() bool {
			locks, err := observer.Get(s.Context(), job.name)
			return err == nil && locks[0].Waiting == 2 && job.runs.Load() > 0
		})

		s.beginHandOver()
		time.Sleep(300 * time.Millisecond)
		end()
		s.failOver()
		hosts.Wait()
		s.follow(observer)
		s.must(job.run(s.Context(), observer, func() {}, dibs.Wait(soon)))
		if runs := job.runs.Load(); runs != 1 {
			s.Errorf("it ran %d times", runs)
		}
		records, err := observer.Jobs(s.Context(), job.name)
		s.must(err)
		if r := records[0]; r.Success == nil || r.Failure != nil {
			s.Errorf("its record has the success %+v and the failure %+v", r.Success, r.Failure)
		}
	})
}
