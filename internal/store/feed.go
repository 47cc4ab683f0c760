package store

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
)

// mostGlanced values are read by one operation.
const mostGlanced = 1000

// Feed tells a client's watchers what has changed (changes.lua).
type Feed struct {
	store *Store

	mu      sync.Mutex
	streams map[*link.Node]*stream
}

// stream is what the feed has seen of one primary. While it is busy, only its reading uses it.
type stream struct {
	busy   bool
	after  string
	values map[string]any
}

// Look says what to read.
type Look struct {
	// Prefix is one that all the names of interest share.
	Prefix string
	// Read names are read whole. Those in Glance are only compared with their last value,
	// for what other programs do; nil skips that.
	Read, Glance []string
}

// Reading is what one primary has to say.
type Reading struct {
	Views []lock.View
	// Grants were made after the last reading. Those up to At came before the Views.
	Grants []Grant
	At     time.Time
	// Changed names need to be read. If changes were Missed, all do that this primary Has.
	Changed []string
	Missed  bool
	Has     func(name string) bool
	Err     error
	// Behind says that some primary has not finished an earlier reading.
	Behind bool
}

// Feed makes a feed.
func (s *Store) Feed() *Feed { return &Feed{store: s, streams: map[*link.Node]*stream{}} }

// Read starts a reading of each primary that has none under way, so that one that is silent
// holds up only its own locks. report must not block.
func (f *Feed) Read(look Look, report func(Reading)) {
	s := f.store
	s.connected(func(err error) {
		if err != nil {
			report(Reading{Err: err, Has: func(string) bool { return true }})
			return
		}
		primaries, _ := s.knownPrimaries(false)
		read, glance := s.byPrimary(look.Read), s.byPrimary(look.Glance)
		f.mu.Lock()
		streams, behind := map[*link.Node]*stream{}, false
		var idle []*primary
		for _, p := range primaries {
			st := cmp.Or(f.streams[p.node], &stream{after: "0"})
			if streams[p.node], behind = st, behind || st.busy; !st.busy {
				st.busy, idle = true, append(idle, p)
			}
		}
		f.streams = streams
		f.mu.Unlock()
		for _, p := range idle {
			f.read(p, streams[p.node], Look{look.Prefix, read[p.node], glance[p.node]}, func(r Reading) {
				r.Behind = behind
				report(r)
			})
		}
	})
}

func (s *Store) byPrimary(names []string) map[*link.Node][]string {
	groups := map[*link.Node][]string{}
	for _, name := range names {
		n := s.primaryOf(name)
		groups[n] = append(groups[n], name)
	}
	return groups
}

func (s *Store) primaryOf(name string) *link.Node {
	if s.link.Shape() != link.Cluster {
		return s.link.PrimaryOf(0)
	}
	return s.link.PrimaryOf(Slot(s.keys().prefix + name))
}

func (f *Feed) read(p *primary, st *stream, look Look, report func(Reading)) {
	s, space := f.store, f.store.keys()
	var gets, glances []*op
	for names := range slices.Chunk(look.Read, mostRead) {
		keys := make([]key, len(names))
		for i, name := range names {
			keys[i] = space.key(name)
		}
		gets = append(gets, requestOp(&lock.Request{Verb: lock.Get}, keys...))
	}
	for names := range slices.Chunk(look.Glance, mostGlanced) {
		keys := make([]string, len(names))
		for i, name := range names {
			keys[i] = space.prefix + name
		}
		glances = append(glances, p.op("glance", keys))
	}
	// The log comes last, so that it has every grant that the views show.
	log := p.op("changes", fields{"after": st.after, "needle": "\n" + space.prefix + look.Prefix})
	ops := append(slices.Concat(glances, gets), log)
	s.start(func() {
		r := Reading{Has: func(name string) bool { return s.primaryOf(name) == p.node }}
		for _, o := range ops {
			r.Err = cmp.Or(r.Err, o.Err)
		}
		if r.Err == nil {
			r.At, r.Missed, st.after = instant(log.now), !log.reply.Complete, log.reply.To
			for _, o := range slices.Backward(gets) {
				r.Views, r.At = append(s.views(o), r.Views...), instant(o.now)
			}
			r.Changed = st.compare(look.Glance, glances)
			s.readChanges(log.reply.Lines, &r)
		}
		report(r)
		f.mu.Lock()
		st.busy = false
		f.mu.Unlock()
	}, ops...)
}

// compare gives the names whose value is not what it was.
func (st *stream) compare(names []string, glances []*op) (changed []string) {
	if names == nil {
		return nil
	}
	values := make(map[string]any, len(names))
	for i, name := range names {
		all, _ := glances[i/mostGlanced].raw.([]any)
		if i%mostGlanced < len(all) {
			values[name] = fmt.Sprint(all[i%mostGlanced])
		}
		if values[name] != st.values[name] {
			changed = append(changed, name)
		}
	}
	st.values = values
	return changed
}

func (s *Store) readChanges(chunks []string, r *Reading) {
	for _, chunk := range chunks {
		for _, line := range strings.Split(chunk, "\n")[1:] {
			key, value, granted := strings.Cut(line, "\t")
			name, ok := s.keys().name(key)
			if !ok {
				continue
			}
			r.Changed = append(r.Changed, name)
			if granted {
				r.Grants = append(r.Grants, Grant{name, value})
			}
		}
	}
}

// Grant is a logged grant, which is decoded only if someone watches its name.
type Grant struct {
	Name  string
	value string
}

// Hold gives the hold, without an expiry.
func (g Grant) Hold() lock.Hold {
	var h shownHold
	_ = json.Unmarshal([]byte(g.value), &h) // the script wrote it
	return h.hold(g.Name, 0)
}
