package dibshttp

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/dibs/dibs"
)

// readyTime is below a probe's usual timeout.
const readyTime = 2 * time.Second

// Anyone may ask, and the cause can name servers.
var errNotReady = fmt.Errorf("%w: no lock can be granted now, and the service's log says why", dibs.ErrUnavailable)

// readiness has the probes that come together share one question to Redis, since they
// need no token.
type readiness struct {
	mu       sync.Mutex
	answered time.Time
	err      error
	logged   time.Time
}

func (h *Handler) healthy(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, map[string]string{"status": "ok"})
}

func (h *Handler) ready(w http.ResponseWriter, r *http.Request) error {
	switch {
	case h.life.Err() != nil:
		return errClosing
	case !h.canGrant():
		return errNotReady
	}
	return h.healthy(w, r)
}

func (h *Handler) canGrant() bool {
	r, came := &h.readiness, time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answered.After(came) {
		return r.err == nil
	}
	ctx, cancel := context.WithTimeout(h.life, readyTime)
	defer cancel()
	was := r.err
	r.err = h.locks.Ready(ctx)
	r.answered = time.Now()
	if r.err == nil && was != nil {
		h.log.InfoContext(ctx, "ready")
	} else if r.err != nil && (was == nil || time.Since(r.logged) > 10*time.Second) {
		h.log.WarnContext(ctx, "not ready", "error", r.err)
		r.logged = r.answered
	}
	return r.err == nil
}
