package dibshttp

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/dibs/dibs"
)

// readyTime is below a probe's usual timeout.
const readyTime = 2 * time.Second

// errNotReady hides the cause, which can name servers, since anyone may ask.
var errNotReady = fmt.Errorf("%w: no lock can be granted now, and the service's log says why", dibs.ErrUnavailable)

// readiness makes the probes that come together share one question to Redis, since they
// need no token.
type readiness struct {
	probes singleflight.Group
	// warn is nil while the last answer was yes. Only the shared question uses it.
	warn *rate.Sometimes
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
	r := &h.readiness
	_, err, _ := r.probes.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(h.life, readyTime)
		defer cancel()
		err := h.locks.Ready(ctx)
		if err != nil {
			r.warn = cmp.Or(r.warn, &rate.Sometimes{Interval: 10 * time.Second})
			r.warn.Do(func() { h.log.WarnContext(ctx, "not ready", "error", err) })
		} else if r.warn != nil {
			r.warn = nil
			h.log.InfoContext(ctx, "ready")
		}
		return nil, err
	})
	return err == nil
}
