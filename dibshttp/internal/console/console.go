// Package console is the operator's web page, and the lists behind it: the held locks,
// the jobs and the waits. All callers share one reading of Redis, and the metrics do too.
package console

import (
	"context"
	"embed"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/routing"
)

// Files has the page, in the directory "page".
//
//go:embed page/*.html page/*.css page/*.js page/*.svg
var Files embed.FS

// Console keeps the lists. It costs Redis nothing before its first use.
type Console struct {
	view    *view
	digest  *digest
	records *cached[[]dibs.JobRecord]
}

// Viewer is who asks for a list.
type Viewer struct {
	Owner string
	Sees  func(name string) bool
}

// New makes a console that works until life ends. From then on it answers with life's cause.
func New(life context.Context, locks *routing.Router) *Console {
	v := &view{locks: locks, life: life, turn: make(chan struct{}, 1)}
	d := &digest{locks: locks, life: life, view: v, reach: newCached(life, locks.Reach), settled: make(chan struct{})}
	return &Console{view: v, digest: d, records: newCached(life, locks.AllJobs)}
}

// Held gives every held lock. Their expiries may be old, and they must not be modified.
func (c *Console) Held(ctx context.Context) ([]dibs.Lock, error) { return c.view.held(ctx) }

// OnEnd has f called for each hold that enters the history from now on.
func (c *Console) OnEnd(f func(dibs.Entry)) { c.digest.observe(f) }

// JobRecords gives the record of every job. They must not be modified.
func (c *Console) JobRecords(ctx context.Context) ([]dibs.JobRecord, error) {
	return c.records.get(ctx)
}
