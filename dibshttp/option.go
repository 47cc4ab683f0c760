package dibshttp

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"
)

// The limits of a [Handler] that is given no others.
const (
	DefaultMaxWait = 10 * time.Minute
	DefaultMaxOpen = 10_000
)

// An Option configures [New].
type Option func(*Handler) error

// AllowOrigins lets pages from these origins, such as "https://shop.example", call
// the handler, with cookies too. By default only its own origin may.
func AllowOrigins(origins ...string) Option {
	return func(h *Handler) error {
		for _, given := range origins {
			u, err := url.Parse(strings.ToLower(given))
			if err != nil || u.Scheme == "" || u.Host == "" || strings.Contains(u.Host, "*") ||
				!strings.EqualFold(u.Scheme+"://"+u.Host, strings.TrimSuffix(given, "/")) {
				return fmt.Errorf("an origin must be a scheme and a host, such as https://shop.example, with no path or wildcard: got %q", given)
			}
			// A browser leaves out the default port.
			origin := u.Scheme + "://" + strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
			h.origins[origin] = true
		}
		return nil
	}
}

// Logger sets where take-overs and breaks are recorded. The default is [slog.Default].
func Logger(logger *slog.Logger) Option {
	return func(h *Handler) error {
		if logger == nil {
			return errors.New("the logger must not be nil")
		}
		h.log = logger
		return nil
	}
}

// MaxWait sets the longest wait_ms that a claim may ask for.
func MaxWait(d time.Duration) Option {
	return func(h *Handler) error {
		if d < 0 || d > 24*time.Hour {
			return fmt.Errorf("the longest wait must be from 0 to 24h, got %v", d)
		}
		h.maxWait = d
		return nil
	}
}

// MaxOpen sets how many waits and event streams may be open at once. One caller
// of [RoleUser] may have a tenth of them.
func MaxOpen(n int) Option {
	return func(h *Handler) error {
		if n < 1 {
			return fmt.Errorf("the number of open waits and streams must be at least 1, got %d", n)
		}
		h.open.most = n
		return nil
	}
}
