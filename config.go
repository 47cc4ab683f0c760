package dibs

import (
	"cmp"
	"log/slog"
	"strings"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/store"
)

// A ClientOption configures [New].
type ClientOption func(*config) error

type config struct {
	store         store.Config
	keyPrefix     *string
	numericOwners bool
	observers     []func(Event)
}

func newConfig(opts []ClientOption) (config, error) {
	cfg := config{store: store.Config{Namespace: "dibs", Replicas: link.AllReplicas}}
	for _, opt := range opts {
		if opt == nil {
			return cfg, invalid("option", "is nil")
		}
		if err := opt(&cfg); err != nil {
			return cfg, err
		}
	}
	cfg.store.Logger = cmp.Or(cfg.store.Logger, slog.Default())
	cfg.store.KeyPrefix = cfg.store.Namespace + ":lock:"
	if cfg.keyPrefix != nil {
		cfg.store.KeyPrefix = *cfg.keyPrefix
	}
	if reserved := store.Sys(cfg.store.Namespace); strings.HasPrefix(cfg.store.KeyPrefix, reserved) {
		return cfg, invalid("key prefix", "must not start with %q, where dibs keeps its own keys", reserved)
	}
	return cfg, nil
}

// Namespace sets what every key and channel starts with. The default is "dibs".
// Clients that share locks must agree on it.
func Namespace(namespace string) ClientOption {
	return func(cfg *config) error {
		if strings.ContainsAny(namespace, "{}") {
			return invalid("namespace", "must not contain braces, which Redis Cluster reads as a hash tag")
		}
		cfg.store.Namespace = namespace
		return checkLabel("namespace", namespace, 1, maxPrefix)
	}
}

// KeyPrefix sets what stands before a name in its lock key. The default is the
// namespace and ":lock:". With "" the name is the key, as other libraries have it.
func KeyPrefix(prefix string) ClientOption {
	return func(cfg *config) error {
		cfg.keyPrefix = &prefix
		return checkLabel("key prefix", prefix, 0, maxPrefix)
	}
}

// Replicas sets how many replicas must have a grant or renewal before it counts.
// The default is every replica that is online. With 0, a failover can lose a hold.
func Replicas(n int) ClientOption {
	return func(cfg *config) error {
		if n < 0 {
			return invalid("replicas", "must be 0 or more, got %d", n)
		}
		cfg.store.Replicas = n
		return nil
	}
}

// AllowEviction accepts a server that may evict keys, and so drop a held lock.
func AllowEviction() ClientOption {
	return func(cfg *config) error {
		cfg.store.AllowEviction = true
		return nil
	}
}

// NoRestartPause grants locks in a server's first seconds too, when the holders
// of locks that it lost may not know yet. It is for tests.
func NoRestartPause() ClientOption {
	return func(cfg *config) error {
		cfg.store.NoRestartPause = true
		return nil
	}
}

// NumericOwners stores the uid of a claim as a JSON number where the owner is an
// integer, for PHP code that passes its user ids as numbers.
func NumericOwners() ClientOption {
	return func(cfg *config) error {
		cfg.numericOwners = true
		return nil
	}
}

// Logger sets where warnings go. The default is [slog.Default].
func Logger(logger *slog.Logger) ClientOption {
	return func(cfg *config) error {
		cfg.store.Logger = logger
		return nil
	}
}

// Observe has f called with each [Event]. It may be given several times.
// f is called from many goroutines, and must neither block nor call the client.
func Observe(f func(Event)) ClientOption {
	return func(cfg *config) error {
		if f == nil {
			return invalid("observer", "is nil")
		}
		cfg.observers = append(cfg.observers, f)
		return nil
	}
}
