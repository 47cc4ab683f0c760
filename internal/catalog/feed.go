package catalog

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
)

const (
	// mostCompared values are read by one command.
	mostCompared = 1000
	// feedStep is more entries than the log of changes keeps.
	feedStep = 4096
)

// Feed tells a client's watchers what has changed.
type Feed struct {
	store *store.Store

	mu      sync.Mutex
	sources []*source // by partition
}

// source is what the feed has seen of one partition. While it is busy, only its reading uses the rest.
type source struct {
	partition *script.Partition
	busy      bool
	last      id
	values    map[string]any

	// The operations of the reading under way.
	compared   []string
	mget, get  []*store.Op
	watch, log *store.Op
	reading    reading
}

// Look says what to read.
type Look struct {
	// Prefix is one that all the names of interest share.
	Prefix string
	// Read names are read whole. Those in Compare are only compared with their last value,
	// for what other programs do; nil skips that.
	Read, Compare []string
}

// Reading is what some partitions have to say.
type Reading struct {
	Views []lock.View
	// Grants were made after the last reading. Those up to At came before the Views.
	Grants []Grant
	At     time.Time
	// Changed names need to be read. If changes were Missed, or there is an Err, all do that this Has.
	Changed []string
	Missed  bool
	Err     error
	Has     func(name string) bool
	// Behind says that some partition has not finished an earlier reading.
	Behind bool
}

// Feed makes a feed.
func (c *Catalog) Feed() *Feed { return &Feed{store: c.store} }

// Read starts a reading of each primary's partitions that have none under way, so that a primary
// that is silent holds up only its own locks. report must not block.
func (f *Feed) Read(look Look, report func(Reading)) {
	f.store.Connected(func(err error) {
		if err != nil {
			report(Reading{Err: err, Has: func(string) bool { return true }})
			return
		}
		read, compare := f.byPartition(look.Read), f.byPartition(look.Compare)
		groups, behind := f.takeIdle()
		for _, sources := range groups {
			var ops []*store.Op
			for _, s := range sources {
				number := s.partition.Number
				ops = append(ops, s.ops(Look{look.Prefix, read[number], compare[number]})...)
			}
			f.store.Start(func() { f.finish(sources, behind, report) }, ops...)
		}
	})
}

func (f *Feed) byPartition(names []string) [][]string {
	keys := f.store.Keyspace()
	groups := make([][]string, len(keys))
	for _, name := range names {
		number := keys.Of(name).Number
		groups[number] = append(groups[number], name)
	}
	return groups
}

// takeIdle marks the idle sources as busy, and gives them by primary.
func (f *Feed) takeIdle() (groups [][]*source, behind bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, p := range f.store.Keyspace()[len(f.sources):] {
		f.sources = append(f.sources, &source{partition: p})
	}
	for _, partitions := range f.store.ByPrimary() {
		var idle []*source
		for _, p := range partitions {
			s := f.sources[p.Number]
			behind = behind || s.busy
			if !s.busy {
				s.busy, idle = true, append(idle, s)
			}
		}
		if idle != nil {
			groups = append(groups, idle)
		}
	}
	return groups, behind
}

func (s *source) ops(look Look) []*store.Op {
	p := s.partition
	s.compared, s.mget, s.get = look.Compare, nil, nil
	for names := range slices.Chunk(look.Compare, mostCompared) {
		args := []any{"mget"}
		for _, name := range names {
			args = append(args, p.Prefix+name)
		}
		s.mget = append(s.mget, store.Command(p, args...))
	}
	for i := range look.Read {
		s.get = append(s.get, store.Request(p, &lock.Request{Verb: lock.Get}, look.Read[i:i+1]))
	}
	// The log is read from the last entry seen, whose absence shows that some were missed. It comes
	// last, so that it has every grant that the views show.
	s.reading = reading{streams: []string{"feed"}, from: s.last.String(), to: "+", size: feedStep, needle: p.Prefix + look.Prefix}
	s.watch, s.log = store.Script(p, script.Watch()), s.reading.op(p)
	return slices.Concat(s.mget, s.get, []*store.Op{s.watch, s.log})
}

// finish reports the sources that have answered together, and those that have not.
func (f *Feed) finish(sources []*source, behind bool, report func(Reading)) {
	keys := f.store.Keyspace()
	missed, failed := make([]bool, len(keys)), make([]bool, len(keys))
	good := Reading{Behind: behind, Has: func(name string) bool { return missed[keys.Of(name).Number] }}
	bad := Reading{Behind: behind, Has: func(name string) bool { return failed[keys.Of(name).Number] }}
	for _, s := range sources {
		if err := s.failure(); err != nil {
			bad.Err, failed[s.partition.Number], good.Behind = err, true, true
		} else if !s.addTo(&good) {
			good.Missed, missed[s.partition.Number] = true, true
		}
	}
	if !good.At.IsZero() {
		report(good)
	}
	if bad.Err != nil {
		report(bad)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range sources {
		s.busy, s.mget, s.get = false, nil, nil
	}
}

func (s *source) failure() (err error) {
	for _, o := range slices.Concat(s.mget, s.get, []*store.Op{s.watch, s.log}) {
		err = cmp.Or(err, o.Err)
	}
	return err
}

// addTo adds what the source has read, and reports whether the log was complete.
func (s *source) addTo(r *Reading) (complete bool) {
	for _, o := range append(s.get, s.watch) {
		at := script.Instant(o.Now())
		if r.At.IsZero() || at.Before(r.At) {
			r.At = at
		}
		r.Views = append(r.Views, o.Views()...)
	}
	r.Changed = append(r.Changed, s.compare()...)
	found, last := s.reading.page(s.log), s.last
	for _, e := range found.entries {
		if e.id != last {
			s.readChanges(e.lines, r)
		}
	}
	s.last = found.last
	return s.watch.Answer.Number == 1 && found.first == last
}

// compare gives the names whose value is not what it was.
func (s *source) compare() (changed []string) {
	if s.compared == nil {
		return nil
	}
	values := make(map[string]any, len(s.compared))
	for i, name := range s.compared {
		all, _ := s.mget[i/mostCompared].Reply.Slice()
		values[name] = all[i%mostCompared]
		if last, known := s.values[name]; !known || last != values[name] {
			changed = append(changed, name)
		}
	}
	s.values = values
	return changed
}

func (s *source) readChanges(lines []string, r *Reading) {
	for _, line := range lines {
		key, value, granted := strings.Cut(line, "\t")
		name, ok := s.partition.Name(key)
		if !ok {
			continue
		}
		r.Changed = append(r.Changed, name)
		if granted {
			r.Grants = append(r.Grants, Grant{name, value})
		}
	}
}

// Grant is a logged grant, which is decoded only if someone watches its name.
type Grant struct {
	Name  string
	value string
}

// Hold gives the hold, without an expiry.
func (g Grant) Hold() lock.Hold { return script.ReadHold(g.Name, g.value) }
