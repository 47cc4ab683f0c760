package watch

import (
	"context"
	"time"

	"github.com/dibs/dibs/internal/catalog"
)

const (
	// A prefix is listed anew this often, for locks that the log of changes does not have:
	// under a shared key prefix those of other programs, and otherwise any whose entry was lost.
	relistEvery       = 5 * time.Minute
	relistSharedEvery = 10 * time.Second
	relistRest        = time.Second
)

// prefixWatch is the state of a watcher of a prefix.
type prefixWatch struct {
	text string
	ctx  context.Context
	// stale says that a listing is needed. The last one ended at listed, in the round listedIn.
	stale, listing bool
	listed         time.Time
	listedIn       int
	// synced says that the watcher has caught up. It was last told so at told.
	synced bool
	told   time.Time
}

// keepListed lists a watcher's prefix when the log cannot vouch for it. The reading has
// shown that the log is kept from now on.
func (h *Hub) keepListed(w *watcher, r catalog.Reading) {
	p, every := w.prefix, relistEvery
	if h.catalog.SharesKeys() {
		every = relistSharedEvery
	}
	p.stale = p.stale || r.Missed
	due := p.stale && time.Since(p.listed) > relistRest || time.Since(p.listed) > every
	if !due || p.listing || h.life.Err() != nil {
		return
	}
	p.listing, p.stale = true, false
	h.tasks.Go(func() {
		err := h.list(w)
		h.mu.Lock()
		defer h.mu.Unlock()
		p.listing, p.listed = false, time.Now()
		if err == nil {
			p.listedIn = h.round
			signal(h.wake)
			return
		}
		p.stale, p.synced, p.listedIn = true, false, 0
		if h.life.Err() == nil {
			w.tell(news{err: err})
		}
	})
}

// caughtUp reports whether a prefix has been listed, and all that the listing found has been read.
func (h *Hub) caughtUp(w *watcher) bool {
	for name := range w.names {
		if l := h.names[name].watchers[w]; !l.current && l.joined <= w.prefix.listedIn {
			return false
		}
	}
	return w.prefix.listedIn > 0
}

func (h *Hub) list(w *watcher) error {
	listing, err := h.catalog.List(w.prefix.ctx, catalog.Listing{Prefix: w.prefix.text}, "")
	for err == nil && !listing.Over() {
		var names []string
		names, err = listing.Step(w.prefix.ctx)
		h.mu.Lock()
		if !h.prefixes[w] {
			err = context.Canceled
		}
		for _, name := range names {
			if err == nil {
				h.attach(w, name)
			}
		}
		h.mu.Unlock()
	}
	return err
}
