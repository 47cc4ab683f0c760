// Package console is the operator's web page, and the lists behind it: the held locks,
// the jobs and the waits. All callers share one reading of Redis, and the metrics do too.
package console

import (
	"context"
	"embed"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/routing"
)

// Files has the page, in the directory "page".
//
//go:embed page/*.html page/*.css page/*.js page/*.svg
var Files embed.FS

// Console keeps the lists. It costs Redis nothing before its first use.
type Console struct {
	view   *view
	digest *digest
}

// Viewer is who asks for a list.
type Viewer struct {
	Owner string
	Sees  func(name string) bool
}

// New makes a console that works until life ends. From then on it answers with life's cause.
func New(life context.Context, locks *routing.Router) *Console {
	v := &view{locks: locks, life: life, turn: make(chan struct{}, 1)}
	r := &recordsReader{locks: locks, life: life, turn: make(chan struct{}, 1)}
	return &Console{view: v, digest: &digest{locks: locks, life: life, view: v, records: r, settled: make(chan struct{})}}
}

// Held gives every held lock. Their expiries may be old, and they must not be modified.
func (c *Console) Held(ctx context.Context) ([]dibs.Lock, error) { return c.view.held(ctx) }

// OnEnd has f called for each hold that enters the history from now on.
func (c *Console) OnEnd(f func(dibs.Entry)) { c.digest.observe(f) }

// LastRuns gives when each job last succeeded and last failed, by name.
func (c *Console) LastRuns(ctx context.Context) (successes, failures map[string]time.Time, err error) {
	jobs, err := c.digest.jobs(ctx)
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
