package dibshttp

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

// pageLife is how long callers share a page of a listing that has several.
const pageLife = 2 * time.Second

func (h *Handler) readLocks(ctx context.Context, c call, query url.Values) (wire.Locks, error) {
	if names := query["name"]; names != nil {
		if len(query) > 1 {
			return wire.Locks{}, invalid("name", "cannot be combined with prefix, owner or cursor")
		}
		if err := c.reach(names...); err != nil {
			return wire.Locks{}, err
		}
		locks, err := h.locks.Get(ctx, names...)
		return wire.LocksOf(locks, ""), err
	}
	filter := dibs.Filter{Prefix: query.Get("prefix"), Owner: query.Get("owner")}
	if !c.sees(filter.Prefix) {
		within := slices.DeleteFunc(slices.Clone(c.Prefixes), func(p string) bool { return !strings.HasPrefix(p, filter.Prefix) })
		switch len(within) {
		case 0:
			return wire.Locks{}, c.outside(filter.Prefix)
		case 1:
			filter.Prefix = within[0]
		}
	}
	page, err := h.pages.get(ctx, pageKey{filter, query.Get("cursor")})
	if err != nil {
		return wire.Locks{}, err
	}
	var locks []dibs.Lock
	for _, lock := range page.locks {
		if c.sees(lock.Name) {
			locks = append(locks, aged(lock, page.reused))
		}
	}
	return wire.LocksOf(locks, page.next), nil
}

// aged gives a lock that was read a while ago with the time that is left now.
func aged(lock dibs.Lock, by time.Duration) dibs.Lock {
	lock.Holders = slices.Clone(lock.Holders)
	for i := range lock.Holders {
		lock.Holders[i].Left = max(lock.Holders[i].Left-by, 0)
	}
	return lock
}

// sharedPages makes many callers of one listing cost Redis as much as one.
type sharedPages struct {
	locks *router

	mu       sync.Mutex
	readings map[pageKey]*reading
	changed  time.Time // by the last call through this handler
}

type pageKey struct {
	filter dibs.Filter
	cursor string
}

type page struct {
	locks  []dibs.Lock
	next   string
	reused time.Duration // how long after its reading
}

type reading struct {
	began   time.Time
	callers int // guarded by sharedPages.mu
	cancel  context.CancelFunc

	done  chan struct{} // closed once the rest is set
	ended time.Time
	page  page
	err   error
}

func (s *sharedPages) outdate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed = time.Now()
}

// get gives a page that has every change made through this handler. A listing of
// one page is cheap, and so is never older than the request.
func (s *sharedPages) get(ctx context.Context, key pageKey) (page, error) {
	s.mu.Lock()
	asked, changed := time.Now(), s.changed
	s.mu.Unlock()
	for r := (*reading)(nil); ; {
		r = s.join(key, r)
		select {
		case <-r.done:
		case <-ctx.Done():
			s.abandon(key, r)
			return page{}, ctx.Err()
		}
		long := key.cursor != "" || r.page.next != ""
		if !r.began.Before(asked) || r.err != nil && r.ended.After(asked) || r.err == nil && long && r.began.After(changed) {
			p := r.page
			p.reused = time.Since(r.ended)
			return p, r.err
		}
	}
}

// abandon stops a reading that nobody waits for any more.
func (s *sharedPages) abandon(key pageKey, r *reading) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.callers--; r.callers == 0 {
		r.cancel()
		s.forget(key, r)
	}
}

func (s *sharedPages) forget(key pageKey, r *reading) {
	if s.readings[key] == r {
		delete(s.readings, key)
	}
}

// join gives the latest reading, or a new one if the latest is too old.
func (s *sharedPages) join(key pageKey, old *reading) *reading {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.readings[key]; r != nil && r != old {
		r.callers++
		return r
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &reading{began: time.Now(), callers: 1, cancel: cancel, done: make(chan struct{})}
	s.readings[key] = r
	go func() {
		defer cancel()
		r.page.locks, r.page.next, r.err = s.locks.Page(ctx, key.filter, key.cursor)
		r.ended = time.Now()
		close(r.done)
		time.AfterFunc(pageLife, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.forget(key, r)
		})
	}()
	return r
}
