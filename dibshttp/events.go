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

type news struct {
	lock dibs.Lock
	err  error
}

func (n news) event() string {
	kind, value := "lock", any(wire.LockOf(n.lock))
	if n.err != nil {
		kind, value = "unavailable", wire.ProblemOf(n.err)
	}
	data, _ := json.Marshal(value)
	return fmt.Sprintf("event: %s\ndata: %s\n\n", kind, data)
}

func (h *Handler) events(ctx context.Context, c call, query url.Values) error {
	names := query["name"]
	if err := c.reach(names...); err != nil {
		return err
	}
	ctx, done, err := h.stay(ctx, c, names)
	if err != nil {
		return err
	}
	defer done()
	feed := h.watch(ctx, names)

	// Until the first state there is still a status to refuse with.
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
func (h *Handler) watch(ctx context.Context, names []string) <-chan news {
	feed := make(chan news)
	go func() {
		defer close(feed)
		for lock, err := range h.locks.Watch(ctx, names...) {
			select {
			case feed <- news{lock, err}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return feed
}

func (c call) stream(first news, feed <-chan news) error {
	life := longestStream
	if !c.Expires.IsZero() {
		life = min(life, time.Until(c.Expires))
	}
	end := time.After(life)
	for text := first.event(); ; {
		c.allow(keepAlive)
		if _, err := io.WriteString(c.w, text); err != nil {
			return err
		}
		if err := http.NewResponseController(c.w).Flush(); err != nil {
			return err
		}
		select {
		case n, ok := <-feed:
			if !ok {
				return nil
			}
			text = n.event()
		case <-time.After(keepAlive):
			text = ": keep-alive\n\n"
		case <-end:
			return nil
		}
	}
}
