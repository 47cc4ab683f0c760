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
	mostJobs   = 10_000
	mostWaits  = 100_000
	recentRuns = 12 // of each job
)

// overlap is how far before the newest hold that was read the following starts.
const overlap = 10 * time.Second

var errDigestBehind = fmt.Errorf("%w: the history is still being read", dibs.ErrUnavailable)

// digest sums up the history: how each job's runs ended, and who had to wait. From
// its first use it reads the history once, and then follows it until the handler is closed.
type digest struct {
	locks *routing.Router
	view  *view
	reach *cached[dibs.Reach]
	life  context.Context

	once    sync.Once
	settled chan struct{} // closed once the history has been read, or has failed to be

	mu        sync.Mutex
	err       error
	observers []func(dibs.Entry)
	runs      map[string][]*dibs.Entry // of each job and leader, newest first; replaced, and never changed
	waits     []wait                   // in the order in which their holds ended
	waitsFrom time.Time                // earlier ones may be missing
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

// read calls f with the held locks and the reach, under d.mu, if they and the digest are current.
// Follow does not say that all is well, so the view also vouches that Redis answers.
func (d *digest) read(ctx context.Context, f func([]dibs.Lock, dibs.Reach)) error {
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
	reach, err := d.reach.get(ctx)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.err == nil {
		d.forgetWhatLeft(reach)
		f(held, reach)
	}
	return d.err
}

// forgetWhatLeft drops what Redis has dropped or lost, so that an instance which has run
// for long says the same as a new one.
func (d *digest) forgetWhatLeft(reach dibs.Reach) {
	// Before this, the history has no hold of any kind. It leaps forward when Redis loses its data.
	horizon := slices.MinFunc([]time.Time{reach.Claims, reach.Leases, reach.Jobs, reach.Breaks}, time.Time.Compare)
	if horizon.After(d.waitsFrom) {
		d.waitsFrom = horizon
	}
	left := func(ended time.Time) bool { return reach.Age == 0 || ended.Before(horizon) }
	runLeft := func(run *dibs.Entry) bool { return left(run.Ended) }
	d.waits = slices.DeleteFunc(d.waits, func(w wait) bool { return left(w.recorded) })
	for name, runs := range d.runs {
		if slices.ContainsFunc(runs, runLeft) {
			d.runs[name] = slices.DeleteFunc(slices.Clone(runs), runLeft)
		}
		if len(d.runs[name]) == 0 {
			delete(d.runs, name)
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
		report(err)
		if err == nil {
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
	name    string
	fence   int64
	outcome dibs.Outcome // a run whose minimum hold is broken has two entries
}

// load reads the history as it is.
func (d *digest) load() (*resumption, error) {
	reach, err := d.locks.Reach(d.life)
	if err != nil {
		return nil, err
	}
	from := &resumption{dibs.Query{Since: time.Unix(1, 0)}, map[holdID]bool{}}
	past := digest{runs: map[string][]*dibs.Entry{}}
	for entry, err := range d.locks.History(d.life, dibs.Query{Ended: true}) {
		if err != nil {
			return nil, err
		}
		if len(from.read) == 0 {
			from.Since = entry.Ended.Add(-overlap)
		}
		if !entry.Ended.Before(from.Since) {
			from.read[holdID{entry.Name, entry.Fence, entry.Outcome}] = true
		}
		past.add(entry)
	}
	slices.Reverse(past.waits)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.runs, d.waits = past.runs, past.waits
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
		if id := (holdID{entry.Name, entry.Fence, entry.Outcome}); from.read[id] {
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
	if entry.Outcome == dibs.OutcomeSkipped {
		return // it was no hold
	}
	if entry.Finished && entry.Outcome != dibs.OutcomeReleased {
		return // only a minimum hold was ended, and the run has an entry of its own
	}
	if entry.Waited > 0 {
		d.waits = append(d.waits, wait{entry.Name, entry.Since, entry.Waited, entry.Ended})
	}
	if entry.Role != "" {
		d.addRun(entry)
	}
}

// addRun takes runs in any order, and twice.
func (d *digest) addRun(run dibs.Entry) {
	run.Cursor = "" // it would be History's or Follow's by chance
	runs := d.runs[run.Name]
	at, known := slices.BinarySearchFunc(runs, run.Fence, func(e *dibs.Entry, fence int64) int { return cmp.Compare(fence, e.Fence) })
	if !known && at < recentRuns {
		d.runs[run.Name] = slices.Concat(runs[:at], []*dibs.Entry{&run}, runs[at:min(len(runs), recentRuns-1)])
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
	if len(d.runs) > mostJobs {
		// Names that ran once go first, so that a flood of them leaves the nightly job alone.
		jobs := slices.SortedFunc(maps.Values(d.runs), func(a, b []*dibs.Entry) int {
			return cmp.Or(cmp.Compare(min(len(a), 2), min(len(b), 2)), a[0].Since.Compare(b[0].Since))
		})
		for _, runs := range jobs[:len(jobs)-mostJobs*9/10] {
			delete(d.runs, runs[0].Name)
		}
	}
}
