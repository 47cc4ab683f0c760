package dibshttp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

const (
	keepAlive = 15 * time.Second
	// longestStream makes a caller with no expiry show again that they are signed in.
	longestStream = time.Hour
)

// update is a state of a lock, or an outage.
type update struct {
	lock dibs.Lock
	err  error
}

func (u update) event() string {
	kind, value := "lock", any(wire.LockOf(u.lock))
	if u.err != nil {
		kind, value = "unavailable", wire.ProblemOf(u.err)
	}
	data, _ := json.Marshal(value)
	return fmt.Sprintf("event: %s\ndata: %s\n\n", kind, data)
}

func (h *Handler) events(ctx context.Context, c call, query url.Values) error {
	names := query["name"]
	if err := c.checkNames(names...); err != nil {
		return err
	}
	ctx, done, err := h.admit(ctx, c, names)
	if err != nil {
		return err
	}
	defer done()
	feed := h.watch(ctx, names)

	// Nothing is written before the first state, so that a failure still gets its HTTP status.
	first, ok := <-feed
	if !ok {
		return ctx.Err()
	} else if first.err != nil {
		return first.err
	}
	c.w.Header().Set("Content-Type", "text/event-stream")
	c.w.Header().Set("X-Accel-Buffering", "no") // for nginx
	if c.r.Method == http.MethodHead {
		return nil
	}
	if err := c.stream(first, feed); errors.Is(err, http.ErrNotSupported) {
		h.log.ErrorContext(ctx, "cannot stream events: middleware wraps the ResponseWriter without an Unwrap or Flush method")
	}
	return nil
}

// watch feeds a channel until ctx ends, and then closes it.
func (h *Handler) watch(ctx context.Context, names []string) <-chan update {
	feed := make(chan update)
	go func() {
		defer close(feed)
		for lock, err := range h.locks.Watch(ctx, names...) {
			select {
			case feed <- update{lock, err}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return feed
}

func (c call) stream(first update, feed <-chan update) error {
	life := longestStream
	if !c.Expires.IsZero() {
		life = min(life, time.Until(c.Expires))
	}
	end := time.After(life)
	for text := first.event(); ; {
		c.extendWriteDeadline(keepAlive)
		if _, err := io.WriteString(c.w, text); err != nil {
			return err
		}
		if err := http.NewResponseController(c.w).Flush(); err != nil {
			return err
		}
		select {
		case u, ok := <-feed:
			if !ok {
				return nil
			}
			text = u.event()
		case <-time.After(keepAlive):
			text = ": keep-alive\n\n"
		case <-end:
			return nil
		}
	}
}
