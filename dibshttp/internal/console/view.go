package console

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/library"
	"github.com/dibs/dibs/dibshttp/internal/routing"
)

const (
	// viewFreshFor is how long the view is served after Redis last confirmed it.
	viewFreshFor = 3 * time.Second
	// viewLingers outlasts the pause between two scrapes of the metrics.
	viewLingers = 5 * time.Minute
	// A row that is on a page is read again by name after rowLife, up to mostRereads
	// in that time. That bounds the load on Redis, however many look.
	rowLife     = time.Second
	mostRereads = library.MaxNames
)

var errViewBehind = fmt.Errorf("%w: Redis has not confirmed the list of locks for %v", dibs.ErrUnavailable, viewFreshFor)

// view is the service's one list of the held locks, which the page and the metrics
// share. It is kept only while it is used.
//
// WatchPrefix feeds it. Rows are also read by name, for two things that the feed
// lacks: it reports no renewals, and it is up to a second behind a caller's own write.
type view struct {
	locks *routing.Router
	life  context.Context
	turn  chan struct{} // for one rereading at a time

	// Every claim and release takes this one, so it is never held for long.
	writtenMu sync.Mutex
	written   map[string]bool // nil while the feed does not run

	mu     sync.Mutex
	used   time.Time
	rows   map[string]*row // nil while the feed does not run
	sorted []*row          // as of the last look, so perhaps with rows that have gone
	added  map[*row]bool   // since then
	wanted map[*row]bool   // on a page, and due to be read by name
	ahead  map[*row]bool   // read by name more recently than the feed is sure to have

	settled   chan struct{} // closed at the feed's first confirmation or failure
	confirmed time.Time
	before    time.Time // the confirmation before that one
	err       error

	period  time.Time // the start of the rowLife in which rereads were made
	rereads int
}

// Changed makes the next look at the view show what a call has done to these names.
func (c *Console) Changed(names ...string) {
	v := c.view
	v.writtenMu.Lock()
	defer v.writtenMu.Unlock()
	for _, name := range names {
		if v.written != nil && len(v.written) < mostRereads {
			v.written[name] = true
		}
	}
}

// takeWritten gives the names that were written, and goes on collecting in next.
func (v *view) takeWritten(next map[string]bool) map[string]bool {
	v.writtenMu.Lock()
	defer v.writtenMu.Unlock()
	written := v.written
	v.written = next
	return written
}

// held gives every held lock, in order. Their expiries may be old, and they must not be modified.
func (v *view) held(ctx context.Context) ([]dibs.Lock, error) {
	v.await(ctx, viewFreshFor)
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.trouble(); err != nil || v.confirmed.IsZero() {
		return nil, cmp.Or(err, errViewBehind)
	}
	var locks []dibs.Lock
	for _, r := range v.inOrder() {
		if r.lock.Held > 0 {
			locks = append(locks, r.lock)
		}
	}
	return locks, nil
}

// look calls pick with the rows in order and the time of the last confirmation, which
// is zero during the first listing. It has those that pick returns read again where
// they are due, and then calls pick once more. pick runs under v.mu.
func (v *view) look(ctx context.Context, pick func(rows []*row, confirmed time.Time) []*row) error {
	// A long first listing shows what it has so far, unless it is long because Redis is away.
	if !v.await(ctx, time.Second) {
		reading, cancel := context.WithTimeout(ctx, viewFreshFor)
		defer cancel()
		if _, err := v.locks.Get(reading, "any name"); err != nil {
			return err
		}
	}
	select {
	case v.turn <- struct{}{}:
		defer func() { <-v.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.trouble(); err != nil {
		return err
	}
	names := v.due(pick(v.inOrder(), v.confirmed))
	if len(names) == 0 {
		return nil
	}
	v.mu.Unlock()
	began := time.Now()
	// Not the caller's context, since other callers' writes are among the names.
	reading, cancel := context.WithTimeout(v.life, viewFreshFor)
	locks, err := v.locks.Get(reading, names...)
	cancel()
	v.mu.Lock()
	err = cmp.Or(v.trouble(), err)
	if err != nil {
		return err
	}
	for _, lock := range locks {
		r := v.row(lock.Name)
		r.show(lock, began)
		v.ahead[r] = true
	}
	pick(v.inOrder(), v.confirmed)
	return nil
}

// due gives the names to read now. Past the allowance, those that were read longest ago go first.
func (v *view) due(onPage []*row) []string {
	for _, r := range onPage {
		if time.Since(r.read) >= rowLife {
			v.wanted[r] = true
		}
	}
	if time.Since(v.period) >= rowLife {
		v.period, v.rereads = time.Now(), 0
	}
	allowance := mostRereads - v.rereads
	if allowance == 0 {
		return nil
	}
	names := slices.Collect(maps.Keys(v.takeWritten(map[string]bool{})))
	names = names[:min(len(names), allowance)] // the feed brings the rest
	wanted := slices.SortedFunc(maps.Keys(v.wanted), func(a, b *row) int { return a.read.Compare(b.read) })
	for _, r := range wanted[:min(len(wanted), allowance-len(names))] {
		names = append(names, r.lock.Name)
		delete(v.wanted, r)
	}
	v.rereads += len(names)
	return names
}

// trouble says why the rows cannot be trusted, if they cannot.
func (v *view) trouble() error {
	switch {
	case v.life.Err() != nil:
		return context.Cause(v.life)
	case v.err == nil && !v.confirmed.IsZero() && time.Since(v.confirmed) > viewFreshFor:
		return errViewBehind
	}
	return v.err
}

// await starts the feed if it does not run, and waits a while for its first listing. It
// reports false if that time ran out.
func (v *view) await(ctx context.Context, patience time.Duration) bool {
	v.mu.Lock()
	v.used = time.Now()
	if v.rows == nil && v.life.Err() == nil {
		v.rows, v.added, v.wanted, v.ahead = map[string]*row{}, map[*row]bool{}, map[*row]bool{}, map[*row]bool{}
		v.settled, v.confirmed, v.err = make(chan struct{}), time.Time{}, nil
		v.takeWritten(map[string]bool{})
		go v.feed()
	}
	settled := v.settled
	v.mu.Unlock()
	select {
	case <-settled:
	case <-time.After(patience):
		return false
	case <-ctx.Done():
	case <-v.life.Done():
	}
	return true
}

// feed runs until the view is no longer used, or the handler or its client is closed.
func (v *view) feed() {
	settle := sync.OnceFunc(func() { close(v.settled) })
	for lock, err := range v.locks.WatchPrefix(v.life, "") {
		v.mu.Lock()
		switch {
		case err != nil:
			v.err = err
			settle()
		case lock.Name == "":
			v.confirm()
			settle()
		default:
			v.learn(lock)
		}
		unused := time.Since(v.used) > viewLingers
		if unused {
			v.rows, v.sorted, v.added, v.wanted, v.ahead = nil, nil, nil, nil, nil
			v.takeWritten(nil)
		}
		v.mu.Unlock()
		if unused {
			return
		}
	}
}

func (v *view) learn(lock dibs.Lock) {
	r := v.row(lock.Name)
	r.fed = lock
	if !v.ahead[r] {
		r.show(lock, time.Now())
		v.dropIfFree(r)
	}
}

// confirm notes that the feed is up to date. The feed needs one round to notice a change
// and one to fetch it, so it replaces a row that was read by name only if two
// confirmations have come in between.
func (v *view) confirm() {
	for r := range v.ahead {
		if r.read.Before(v.before) {
			delete(v.ahead, r)
			if !sameParties(r.lock, r.fed) {
				r.show(r.fed, v.before)
			}
			v.dropIfFree(r)
		}
	}
	v.before, v.confirmed, v.err = v.confirmed, time.Now(), nil
}

func (v *view) row(name string) *row {
	if v.rows[name] == nil {
		v.rows[name] = &row{order: naturalOrder(name), fed: dibs.Lock{Name: name}}
		v.added[v.rows[name]] = true
	}
	return v.rows[name]
}

func (v *view) dropIfFree(r *row) {
	if r.lock.Held == 0 {
		delete(v.rows, r.lock.Name)
		delete(v.wanted, r)
		delete(v.added, r)
		r.gone = true
	}
}

// inOrder sorts only the new rows, since on a busy Redis every look finds some.
func (v *view) inOrder() []*row {
	v.sorted = slices.DeleteFunc(v.sorted, func(r *row) bool { return r.gone })
	if len(v.added) > 0 {
		v.sorted = merge(v.sorted, slices.SortedFunc(maps.Keys(v.added), byOrder))
		clear(v.added)
	}
	return v.sorted
}
