package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/routing"
)

// These bound the digest's memory, also if every name is new.
const (
	mostJobs  = 10_000
	mostWaits = 100_000
)

// overlap is how far before the newest hold that was read the following starts.
const overlap = 10 * time.Second

var errDigestBehind = fmt.Errorf("%w: the history is still being read", dibs.ErrUnavailable)

// digest sums up the history: how each job's runs ended, and who had to wait. From
// its first use it reads the history once, and then follows it until the handler is closed.
type digest struct {
	locks   *routing.Router
	view    *view
	records *recordsReader
	life    context.Context

	once    sync.Once
	settled chan struct{} // closed once the history has been read, or has failed to be

	mu        sync.Mutex
	err       error
	observers []func(dibs.Entry)
	byJob     map[string]*job
	waits     []wait    // in the order in which their holds ended
	waitsFrom time.Time // earlier ones may be missing
}

// wait is one that led to a hold.
type wait struct {
	name     string
	ended    time.Time
	took     time.Duration
	recorded time.Time // when the hold ended
}

// observe has f called for each hold that ends from now on.
func (d *digest) observe(f func(dibs.Entry)) {
	d.mu.Lock()
	d.observers = append(d.observers, f)
	d.mu.Unlock()
	d.start()
}

func (d *digest) start() { d.once.Do(func() { go d.feed() }) }

// read calls f with the held locks and the records, under d.mu, if they and the digest are current.
// Follow does not say that all is well, so the view also vouches that Redis answers.
func (d *digest) read(ctx context.Context, f func([]dibs.Lock, records)) error {
	d.start()
	held, err := d.view.held(ctx)
	if err != nil {
		return err
	}
	select {
	case <-d.settled:
	case <-time.After(viewFreshFor):
		return errDigestBehind
	case <-ctx.Done():
		return ctx.Err()
	}
	current, err := d.records.get(ctx)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.err == nil {
		d.forgetWhatLeft(current)
		f(held, current)
	}
	return d.err
}

// forgetWhatLeft drops what Redis has dropped or lost, so that an instance which has run
// for long says the same as a new one.
func (d *digest) forgetWhatLeft(current records) {
	if horizon := current.horizon(); horizon.After(d.waitsFrom) {
		d.waitsFrom = horizon
	}
	d.waits = slices.DeleteFunc(d.waits, func(w wait) bool { return !current.has(w.recorded) })
	gone := func(run *dibs.Entry) bool { return run != nil && !current.has(run.Ended) }
	for name, j := range d.byJob {
		if slices.ContainsFunc(j.recent, gone) {
			j.recent = slices.DeleteFunc(slices.Clone(j.recent), gone)
		}
		if gone(j.lastSuccess) {
			j.lastSuccess = nil
		}
		if gone(j.lastFailure) {
			j.lastFailure = nil
		}
		if len(j.recent) == 0 {
			delete(d.byJob, name)
		}
	}
}

func (d *digest) feed() {
	settle := sync.OnceFunc(func() { close(d.settled) })
	report := func(err error) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.err = err
		settle()
	}
	var from *resumption
	for {
		var err error
		if from == nil {
			from, err = d.load()
		} else {
			_, err = d.locks.Reach(d.life) // to learn that the outage is over
		}
		if report(err); err == nil {
			err = d.follow(from)
			report(err)
		}
		if errors.Is(err, dibs.ErrClosed) {
			return
		}
		select {
		case <-time.After(time.Second):
		case <-d.life.Done():
			return
		}
	}
}

// resumption says where following the history starts. That overlaps what was read, since
// each primary of a Cluster has its own clock. read keeps those holds from counting twice.
type resumption struct {
	dibs.Query
	read map[holdID]bool
}

type holdID struct {
	name  string
	fence int64
}

// load reads the history as it is.
func (d *digest) load() (*resumption, error) {
	reach, err := d.locks.Reach(d.life)
	if err != nil {
		return nil, err
	}
	from := &resumption{dibs.Query{Since: time.Unix(1, 0)}, map[holdID]bool{}}
	past := digest{byJob: map[string]*job{}}
	for entry, err := range d.locks.History(d.life, dibs.Query{Ended: true}) {
		if err != nil {
			return nil, err
		}
		if len(from.read) == 0 {
			from.Since = entry.Ended.Add(-overlap)
		}
		if !entry.Ended.Before(from.Since) {
			from.read[holdID{entry.Name, entry.Fence}] = true
		}
		past.add(entry)
	}
	slices.Reverse(past.waits)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.byJob, d.waits = past.byJob, past.waits
	d.waitsFrom = slices.MaxFunc([]time.Time{reach.Claims, reach.Leases, reach.Jobs}, time.Time.Compare)
	d.trim()
	return from, nil
}

// follow takes in holds as they end, and moves from past them, until something fails.
func (d *digest) follow(from *resumption) error {
	for entry, err := range d.locks.Follow(d.life, from.Query) {
		if err != nil {
			return err
		}
		from.Cursor = entry.Cursor
		if id := (holdID{entry.Name, entry.Fence}); from.read[id] {
			delete(from.read, id)
			continue
		}
		d.mu.Lock()
		d.add(entry)
		d.trim()
		observers := d.observers
		d.mu.Unlock()
		for _, observe := range observers {
			observe(entry)
		}
	}
	return cmp.Or(context.Cause(d.life), dibs.ErrClosed)
}

func (d *digest) add(entry dibs.Entry) {
	if entry.Finished && entry.Outcome != dibs.OutcomeReleased {
		return // only a minimum hold was ended, and the run has an entry of its own
	}
	if entry.Waited > 0 {
		d.waits = append(d.waits, wait{entry.Name, entry.Since, entry.Waited, entry.Ended})
	}
	if entry.Role != "" {
		if d.byJob[entry.Name] == nil {
			d.byJob[entry.Name] = &job{name: entry.Name}
		}
		d.byJob[entry.Name].add(entry)
	}
}

// trim drops the oldest tenth of what is over its bound, so that it is seldom needed.
func (d *digest) trim() {
	if len(d.waits) > mostWaits {
		drop := len(d.waits) - mostWaits*9/10
		for _, w := range d.waits[:drop] {
			if w.ended.After(d.waitsFrom) {
				d.waitsFrom = w.ended
			}
		}
		d.waits = slices.Delete(d.waits, 0, drop)
	}
	if len(d.byJob) > mostJobs {
		// Names that ran once go first, so that a flood of them leaves the nightly job alone.
		jobs := slices.SortedFunc(maps.Values(d.byJob), func(a, b *job) int {
			return cmp.Or(cmp.Compare(min(len(a.recent), 2), min(len(b.recent), 2)), a.recent[0].Since.Compare(b.recent[0].Since))
		})
		for _, j := range jobs[:len(jobs)-mostJobs*9/10] {
			delete(d.byJob, j.name)
		}
	}
}
