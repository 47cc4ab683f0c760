package dibs

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/dibs/dibs/internal/store"
)

const (
	watchEvery = 400 * time.Millisecond
	// mostBacklog states may wait for a slow watcher before it gets only the latest.
	mostBacklog = 4 * maxNames
)

// Watch yields the state of each of up to 1,000 locks, and again within a second
// of each change of its holders or its queue. A renewal is not a change. It runs
// until the loop is left or ctx ends.
//
// Every hold that dibs grants is shown, however short; one that is over by then
// has no expiry. Another program's lock is shown if it lasts half a second.
//
// An outage yields one [ErrUnavailable]. If the loop goes on, the state of each
// lock is yielded again once Redis is back. After [ErrInvalid] or [ErrClosed]
// nothing follows.
//
// All the watchers of a client share one reading of each name.
func (c *Client) Watch(ctx context.Context, names ...string) iter.Seq2[Lock, error] {
	return func(yield func(Lock, error) bool) {
		keys, err := c.keys(names)
		if err != nil {
			yield(Lock{}, err)
			return
		}
		w := &watcher{ready: make(chan struct{}, 1)}
		c.watches.join(w, keys)
		defer c.watches.leave(w, keys)
		c.watches.once.Do(func() { c.spawn(c.pollWatches) })
		for {
			select {
			case <-w.ready:
			case <-ctx.Done():
				return
			case <-c.life.Done():
				yield(Lock{}, ErrClosed)
				return
			}
			for _, n := range c.watches.take(w) {
				// Watchers share the state, and each may do with its own what it likes.
				n.lock.Holders, n.lock.Waiters = slices.Clone(n.lock.Holders), slices.Clone(n.lock.Waiters)
				if ctx.Err() != nil || !yield(n.lock, n.err) {
					return
				}
			}
		}
	}
}

// watches is what a client's watchers share.
type watches struct {
	once   sync.Once
	joined chan struct{}
	mu     sync.Mutex // guards all of watches, watched and watcher
	names  map[string]*watched
	round  int // counts the readings begun
}

// watched is one name that someone watches.
type watched struct {
	key     store.Key
	state   Lock
	reading bool
	logged  int64 // the fence of the last grant seen in the log
	// current watchers have the state. Others wait for a reading after their round.
	current map[*watcher]bool
	behind  map[*watcher]int
}

type watcher struct {
	ready   chan struct{}
	backlog []news
	failing bool
}

type news struct {
	lock Lock
	err  error
}

func (ws *watches) join(w *watcher, keys []store.Key) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, key := range keys {
		if ws.names[key.Lock] == nil {
			ws.names[key.Lock] = &watched{key: key, current: map[*watcher]bool{}, behind: map[*watcher]int{}}
		}
		ws.names[key.Lock].behind[w] = ws.round
	}
	signal(ws.joined)
}

func (ws *watches) leave(w *watcher, keys []store.Key) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, key := range keys {
		n := ws.names[key.Lock]
		delete(n.current, w)
		delete(n.behind, w)
		if len(n.current)+len(n.behind) == 0 {
			delete(ws.names, key.Lock)
		}
	}
}

func (ws *watches) take(w *watcher) []news {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	backlog := w.backlog
	w.backlog = nil
	return backlog
}

func (w *watcher) tell(n news) {
	if n.err != nil && w.failing {
		return
	}
	w.failing = n.err != nil
	if w.backlog = append(w.backlog, n); len(w.backlog) > mostBacklog {
		latest := map[string]bool{}
		slices.Reverse(w.backlog)
		w.backlog = slices.DeleteFunc(w.backlog, func(n news) bool {
			stale := latest[n.lock.Name]
			latest[n.lock.Name] = true
			return stale
		})
		slices.Reverse(w.backlog)
	}
	signal(w.ready)
}

func (c *Client) pollWatches() {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			c.readWatched(true)
		case <-c.watches.joined:
			c.readWatched(false)
			// A stream of newcomers shares readings too.
			_ = c.sleep(c.life, retryPause, "")
		case <-c.life.Done():
			return
		}
	}
}

// readWatched reads all the watched names, or those that a watcher is behind on.
func (c *Client) readWatched(all bool) {
	ws := &c.watches
	var names []*watched
	var ops []*store.Op
	ws.mu.Lock()
	ws.round++
	round := ws.round
	for _, n := range ws.names {
		if !n.reading && (all || len(n.behind) > 0) {
			n.reading = true
			names, ops = append(names, n), append(ops, store.NewOp(store.Watch, store.Request{Fence: n.logged}, n.key))
		}
	}
	ws.mu.Unlock()
	c.store.StartEach(ops, func(i int) {
		n, res := names[i], c.store.Result(ops[i])
		ws.mu.Lock()
		defer ws.mu.Unlock()
		if n.reading = false; res.Err == nil {
			n.update(c.lockOf(res.Views[0]), c.lockOf(res.Views[1]).Holders, round)
		} else if c.life.Err() == nil {
			n.fail(unavailable(res.Err))
		}
	})
}

func (n *watched) fail(err error) {
	for w := range n.current {
		n.behind[w] = 0
	}
	clear(n.current)
	for w := range n.behind {
		w.tell(news{err: err})
	}
}

// update passes on a reading, and the grants that were logged since the last one.
func (n *watched) update(now Lock, grants []Hold, round int) {
	for _, g := range grants {
		n.logged = max(n.logged, g.Fence)
		if !holds(now, g) && !holds(n.state, g) {
			n.show(during(g, now))
		}
	}
	if !sameState(n.state, now) {
		n.show(now)
	}
	for w, joined := range n.behind {
		if joined < round {
			w.tell(news{lock: now})
			n.current[w] = true
			delete(n.behind, w)
		}
	}
}

func (n *watched) show(state Lock) {
	n.state = state
	for w := range n.current {
		w.tell(news{lock: state})
	}
}

// during gives the lock as it was under a hold that came and went between readings.
func during(g Hold, now Lock) Lock {
	then := Lock{Name: now.Name, Holders: []Hold{g}}
	for _, h := range now.Holders {
		if g.Limit != 0 && h.Fence != 0 && h.Fence < g.Fence {
			then.Holders = append(then.Holders, h)
		}
	}
	then.Held = len(then.Holders)
	return then
}

func holds(lock Lock, h Hold) bool {
	return slices.ContainsFunc(lock.Holders, func(other Hold) bool {
		return other.Fence == h.Fence && other.Kind == h.Kind && other.Owner == h.Owner && other.Since.Equal(h.Since)
	})
}

// sameState ignores the order of holders, which renewals change.
func sameState(a, b Lock) bool {
	return a.Held == b.Held && a.Waiting == b.Waiting && slices.Equal(a.Waiters, b.Waiters) &&
		!slices.ContainsFunc(b.Holders, func(h Hold) bool { return !holds(a, h) })
}
