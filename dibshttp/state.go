package dibshttp

import (
	"context"
	"time"

	"github.com/dibs/dibs"
)

// The methods in this file give dibsprom.NewState what the page shows, so that a scrape adds no load on Redis.

// Held gives every held lock, or an error that matches [dibs.ErrUnavailable] if Redis has
// not confirmed them lately. Their expiries may be old, and they must not be modified.
func (h *Handler) Held(ctx context.Context) ([]dibs.Lock, error) { return h.view.held(ctx) }

// LastRuns gives when each job in the history last succeeded and last failed, by name.
func (h *Handler) LastRuns(ctx context.Context) (successes, failures map[string]time.Time, err error) {
	jobs, err := h.digest.jobs(ctx)
	successes, failures = map[string]time.Time{}, map[string]time.Time{}
	for _, j := range jobs {
		if j.lastSuccess != nil {
			successes[j.name] = j.lastSuccess.Ended
		}
		if j.lastFailure != nil {
			failures[j.name] = j.lastFailure.Ended
		}
	}
	return successes, failures, err
}

// OnEnd has f called for each hold that enters the history from now until the handler is
// closed. The calls come one at a time, and must return quickly.
func (h *Handler) OnEnd(f func(dibs.Entry)) { h.digest.observe(f) }
