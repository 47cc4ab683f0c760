// Package watch follows locks for a client's watchers, who share one reading of each name.
package watch

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/dibs/dibs/internal/catalog"
	"github.com/dibs/dibs/internal/lock"
)

const (
	// pollEvery is how often the log of changes is read, and the values compared.
	pollEvery = 400 * time.Millisecond
	// followUp is the least time between readings, so that a stream of changes shares them.
	followUp = 25 * time.Millisecond
	// rollingReads names are read whole at each poll, for what neither the log nor the value
	// shows: a key of another type, or a waiter that did not log its arrival.
	rollingReads = 32
)

// Hub has the watchers of one client.
type Hub struct {
	catalog *catalog.Catalog
	feed    *catalog.Feed
	life    context.Context
	wake    chan struct{}
	tasks   sync.WaitGroup

	mu       sync.Mutex // guards all of Hub, watched and watcher
	running  bool
	names    map[string]*watched
	prefixes map[*watcher]bool
	round    int // counts the readings begun
}

// New makes a hub that works until life ends.
func New(life context.Context, c *catalog.Catalog) *Hub {
	return &Hub{
		catalog: c, feed: c.Feed(), life: life, wake: make(chan struct{}, 1),
		names: map[string]*watched{}, prefixes: map[*watcher]bool{},
	}
}

// Wait returns once life has ended and the hub's goroutines have too.
func (h *Hub) Wait() {
	<-h.life.Done()
	h.mu.Lock()
	h.running = true // so that none starts
	h.mu.Unlock()
	h.tasks.Wait()
}

// Names yields the state of each lock, and then its changes.
func (h *Hub) Names(ctx context.Context, names []string, yield func(lock.View, error) bool) {
	w := newWatcher()
	h.serve(ctx, w, yield, func() {
		for _, name := range names {
			h.attach(w, name)
		}
	})
}

// Prefix yields the held locks under a prefix, and then the changes of any. A view without
// a name says that the watcher is up to date.
func (h *Hub) Prefix(ctx context.Context, prefix string, yield func(lock.View, error) bool) {
	w := newWatcher()
	w.prefix = &prefixWatch{text: prefix, ctx: ctx, stale: true}
	h.serve(ctx, w, yield, func() { h.prefixes[w] = true })
}

func (h *Hub) serve(ctx context.Context, w *watcher, yield func(lock.View, error) bool, join func()) {
	h.mu.Lock()
	join()
	if !h.running {
		h.running = true
		h.tasks.Go(h.poll)
	}
	h.mu.Unlock()
	defer h.leave(w)
	signal(h.wake)
	for {
		select {
		case <-w.ready:
		case <-ctx.Done():
			return
		case <-h.life.Done():
			yield(lock.View{}, lock.ErrClosed)
			return
		}
		h.mu.Lock()
		backlog := w.take()
		h.mu.Unlock()
		for _, n := range backlog {
			if ctx.Err() != nil || !yield(n.state(), n.err) {
				return
			}
		}
	}
}

func (h *Hub) attach(w *watcher, name string) {
	n := h.names[name]
	if n == nil {
		n = &watched{name: name, state: lock.View{Name: name}, watchers: map[*watcher]*subscription{}}
		h.names[name] = n
	}
	if n.watchers[w] == nil {
		n.watchers[w], w.names[name] = &subscription{joined: h.round}, true
		n.wanted = h.round + 1
	}
}

func (h *Hub) detach(w *watcher, n *watched) {
	delete(n.watchers, w)
	delete(w.names, n.name)
	if len(n.watchers) == 0 {
		delete(h.names, n.name)
	}
}

func (h *Hub) leave(w *watcher) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.prefixes, w)
	for name := range w.names {
		h.detach(w, h.names[name])
	}
}

func (h *Hub) poll() {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			h.read(true)
		case <-h.wake:
			h.read(false)
		case <-h.life.Done():
			return
		}
		select {
		case <-time.After(followUp):
		case <-h.life.Done():
		}
	}
}

// read starts a reading of the names that need one. A poll also looks at all the others.
func (h *Hub) read(poll bool) {
	h.mu.Lock()
	h.round++
	var look catalog.Look
	round, now, rolling, first := h.round, time.Now(), rollingReads, true
	narrow := func(text string) {
		for !first && !strings.HasPrefix(text, look.Prefix) {
			look.Prefix = look.Prefix[:len(look.Prefix)-1]
		}
		if first {
			look.Prefix, first = text, false
		}
	}
	for w := range h.prefixes {
		narrow(w.prefix.text)
	}
	for _, n := range h.names { // in random order
		narrow(n.name)
		// An expiry and a waiter's silence change a lock without a write.
		lapsing := n.state.Waiting > 0 || !n.expiry.IsZero() && now.After(n.expiry)
		rolling--
		if n.wanted > 0 || poll && (lapsing || rolling >= 0) {
			look.Read = append(look.Read, n.name)
		}
		if poll && (h.catalog.SharesKeys() || n.named()) {
			look.Compare = append(look.Compare, n.name)
		}
	}
	h.mu.Unlock()
	if !first {
		look.Prefix = strings.ToValidUTF8(look.Prefix, "")
		h.feed.Read(look, func(r catalog.Reading) { h.take(r, round, poll) })
	}
}

// take passes one primary's reading on to the watchers.
func (h *Hub) take(r catalog.Reading, round int, poll bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if r.Err != nil {
		h.fail(r)
		return
	}
	pending := h.noteChanges(r, round)
	for _, v := range r.Views {
		if n := h.names[v.Name]; n != nil {
			h.update(n, v, r.At, round)
		}
	}
	for w := range h.prefixes {
		h.keepListed(w, r)
		if p := w.prefix; !r.Behind && (p.synced && time.Since(p.told) > pollEvery/2 || !p.synced && h.caughtUp(w)) {
			p.synced, p.told = true, time.Now()
			w.tell(news{})
		}
	}
	// Only a poll is followed up, or a busy prefix would be read without a rest.
	if pending && poll {
		signal(h.wake)
	}
}

// noteChanges reports whether any name now needs a reading.
func (h *Hub) noteChanges(r catalog.Reading, round int) (pending bool) {
	for _, name := range r.Changed {
		for w := range h.prefixes {
			if strings.HasPrefix(name, w.prefix.text) {
				h.attach(w, name)
			}
		}
		if n := h.names[name]; n != nil {
			n.wanted, pending = round+1, true
		}
	}
	for _, g := range r.Grants {
		if n := h.names[g.Name]; n != nil && len(n.grants) < mostGrants {
			n.grants = append(n.grants, g)
		}
	}
	if r.Missed {
		for _, n := range h.names {
			if r.Has(n.name) {
				n.wanted, pending = round+1, true
			}
		}
	}
	return pending
}

func (h *Hub) fail(r catalog.Reading) {
	if h.life.Err() != nil {
		return
	}
	for w := range h.prefixes {
		w.prefix.synced, w.prefix.stale, w.prefix.listedIn = false, true, 0
		w.tell(news{err: r.Err})
	}
	for _, n := range h.names {
		if !r.Has(n.name) {
			continue
		}
		n.wanted = h.round + 1
		for w, l := range n.watchers {
			w.tell(news{err: r.Err})
			l.current, l.joined = false, 0
		}
	}
}

func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
