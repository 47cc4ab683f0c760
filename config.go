package dibs

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"strings"
	"unicode"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
)

// A ClientOption configures [New] and [Open].
type ClientOption func(*config) error

type config struct {
	store         store.Config
	keyPrefix     *string
	tls           *tls.Config
	route         link.Route
	numericOwners bool
	observers     []func(Event)
}

func newConfig(opts []ClientOption) (config, error) {
	cfg := config{store: store.Config{Namespace: "dibs", Replicas: authority.AllReplicas}}
	for _, opt := range opts {
		if opt == nil {
			return cfg, invalid("option", "is nil")
		}
		if err := opt(&cfg); err != nil {
			return cfg, err
		}
	}
	cfg.store.Logger = cmp.Or(cfg.store.Logger, slog.Default())
	cfg.store.KeyPrefix = script.DefaultPrefix(cfg.store.Namespace)
	if cfg.keyPrefix != nil {
		cfg.store.KeyPrefix = *cfg.keyPrefix
	}
	if reserved := script.Sys(cfg.store.Namespace); strings.HasPrefix(cfg.store.KeyPrefix, reserved) {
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
		return checkPrefix("namespace", namespace, 1)
	}
}

// KeyPrefix sets what stands before a name in its lock key. The default is the
// namespace and ":lock:". With "" the name is the key, as other libraries have it.
func KeyPrefix(prefix string) ClientOption {
	return func(cfg *config) error {
		cfg.keyPrefix = &prefix
		return checkPrefix("key prefix", prefix, 0)
	}
}

// checkPrefix also refuses what an env file leaves in a value, where a shell would have
// removed it. The client would silently have other locks than its peers.
func checkPrefix(field, text string, least int) error {
	const consequence = "which would give it other locks than clients without"
	isQuote := func(r rune) bool { return r == '`' || unicode.Is(unicode.Quotation_Mark, r) }
	isUnseen := func(r rune) bool { return unicode.In(r, unicode.Z, unicode.Cf) }
	switch {
	case strings.TrimFunc(text, isQuote) != text:
		return invalid(field, "%#q has quotes, %s; in an env file, write the value without quotes", text, consequence)
	case strings.TrimFunc(text, isUnseen) != text:
		return invalid(field, "%+q has a space or an invisible character at one end, %s", text, consequence)
	case strings.Contains(text, " #"):
		return invalid(field, "%q ends in a comment, %s; in an env file, give the comment a line of its own", text, consequence)
	}
	return checkLabel(field, text, least, maxPrefix)
}

// TLS gives [Open] the settings for a rediss:// URL, such as a private CA or a
// client certificate.
func TLS(settings *tls.Config) ClientOption {
	return func(cfg *config) error {
		cfg.tls = settings
		return nil
	}
}

// Dialer has dial make the client's connections, such as through a tunnel. For a
// rediss:// URL, dibs adds TLS to them. With [New] it is used only for sentinels,
// because servers are dialled as the Redis client's options say.
func Dialer(dial func(ctx context.Context, network, addr string) (net.Conn, error)) ClientOption {
	return func(cfg *config) error {
		cfg.route = dial
		return nil
	}
}

// Replicas sets how many replicas must have a grant or renewal before it counts,
// and nothing else will do. By default every replica must have it, or else a witness
// must say that the server is still the primary. With 0, a failover can lose a hold.
func Replicas(n int) ClientOption {
	return func(cfg *config) error {
		if n < 0 {
			return invalid("replicas", "must be 0 or more, got %d", n)
		}
		cfg.store.Replicas = n
		return nil
	}
}

// AllowEviction accepts a server that may evict any key, and so drop a held lock.
// A server that evicts only keys with a TTL needs it only under a [KeyPrefix].
func AllowEviction() ClientOption {
	return func(cfg *config) error {
		cfg.store.AllowEviction = true
		return nil
	}
}

// NoRestartPause grants locks at once on a server that is new to them, and has no
// lease reclaim a hold that the server lost. It is for tests.
func NoRestartPause() ClientOption {
	return func(cfg *config) error {
		cfg.store.NoPause = true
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
