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
	DefaultMaxWait   = 10 * time.Minute
	DefaultMaxOpen   = 10_000
	DefaultMaxTTL    = 24 * time.Hour
	DefaultMaxClaims = 2000
	DefaultMaxRate   = 2000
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

// Logger sets where take-overs, breaks and refused origins are recorded. The default is [slog.Default].
func Logger(logger *slog.Logger) Option {
	return func(h *Handler) error {
		if logger == nil {
			return errors.New("the logger must not be nil")
		}
		h.log = logger
		return nil
	}
}

// MaxWait sets how long a request may stay open to wait. A longer wait is made of several
// requests with one request_id.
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

// MaxTTL sets the longest ttl_ms that a caller of [RoleUser] may ask for.
func MaxTTL(d time.Duration) Option {
	return func(h *Handler) error {
		if d < time.Second || d > 115*24*time.Hour {
			return fmt.Errorf("a user's longest TTL must be from 1s to 115 days, got %v", d)
		}
		h.maxTTL = d
		return nil
	}
}

// MaxClaims sets how many claims and leases one caller of [RoleUser] may have. They
// are counted in Redis, and so across all instances.
func MaxClaims(n int) Option {
	return func(h *Handler) error {
		if n < 1 {
			return fmt.Errorf("the number of a user's holds must be at least 1, got %d", n)
		}
		h.maxClaims = n
		return nil
	}
}

// MaxRate sets how many requests a second one caller of [RoleUser] may send to this
// handler. Each name of several counts as a request, and a list as 50. A caller who
// sends more is slowed down, and then refused with the status 429.
func MaxRate(n int) Option {
	return func(h *Handler) error {
		if n < 1 || n > 1e9 {
			return fmt.Errorf("a user's requests a second must be from 1 to 1000000000, got %d", n)
		}
		h.rateLimits.rate = n
		return nil
	}
}
