package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// Source says where Redis is, and how to sign in.
type Source struct {
	// Addr describes that place, and has no password.
	Addr    string
	options *redis.Options

	// Under Sentinel: either the sentinels are known, or a failover client hides them.
	sentinel *redis.FailoverOptions
	hidden   bool
	// route, unless it is nil, is the way to the sentinels.
	route Route
	// oneTLSName says that the user has given the name that every certificate must have.
	oneTLSName bool

	// For a Cluster: where to start, and what the program has put in go-redis's place.
	seeds     []string
	slots     func(context.Context) ([]redis.ClusterSlot, error)
	newClient func(*redis.Options) *redis.Client
	// oneServer says that the Cluster is go-redis's disguise for a primary under Sentinel. Its
	// locks are those of any other client of that primary.
	oneServer bool
}

// FromClient reads the options of a go-redis client, whose connections are never used.
// It fails for a kind of client that cannot keep a lock safe.
func FromClient(rdb redis.UniversalClient) (*Source, error) {
	switch c := rdb.(type) {
	case *redis.Client:
		if c == nil {
			break
		}
		s := &Source{Addr: c.Options().Addr, options: ownOptions(c.Options())}
		// This placeholder is go-redis's only sign of Sentinel.
		s.hidden = s.Addr == "FailoverClient"
		if s.hidden {
			s.Addr = "the primary that the sentinels name"
			s.options.Addr = s.Addr
		}
		return s, nil
	case *redis.ClusterClient:
		if c != nil {
			return fromCluster(c.Options()), nil
		}
	case *redis.Ring:
		return nil, errors.New("a Ring moves keys between servers in each client separately, so two clients could hold one lock: use one server, Sentinel or a Cluster")
	}
	return nil, fmt.Errorf("need a non-nil *redis.Client or *redis.ClusterClient, got %T", rdb)
}

func fromCluster(o *redis.ClusterOptions) *Source {
	return &Source{
		Addr:  strings.Join(o.Addrs, ", ") + " (Cluster)",
		seeds: append([]string{}, o.Addrs...), slots: o.ClusterSlots, newClient: o.NewClient,
		// The function that gives its slots is the only mark of such a client.
		oneServer: o.ClusterSlots != nil && strings.Contains(runtime.FuncForPC(reflect.ValueOf(o.ClusterSlots).Pointer()).Name(), "NewFailoverClusterClient"),
		options: ownOptions(&redis.Options{
			Dialer: o.Dialer, TLSConfig: o.TLSConfig, DialTimeout: o.DialTimeout, OnConnect: o.OnConnect,
			Protocol: o.Protocol, ClientName: o.ClientName, Username: o.Username, Password: o.Password,
			AuthEmptyPassword: o.AuthEmptyPassword, CredentialsProvider: o.CredentialsProvider,
			CredentialsProviderContext: o.CredentialsProviderContext, StreamingCredentialsProvider: o.StreamingCredentialsProvider,
		}),
	}
}

// ownOptions keeps how to reach a server and sign in, and nothing of pools, retries or
// caches. The link resends by itself, since it must know of every attempt that may have run.
func ownOptions(o *redis.Options) *redis.Options {
	own := &redis.Options{
		Network: cmp.Or(o.Network, "tcp"), Addr: o.Addr, Dialer: o.Dialer, TLSConfig: o.TLSConfig, DialTimeout: o.DialTimeout,
		OnConnect: o.OnConnect, Protocol: o.Protocol, ClientName: o.ClientName, DB: o.DB,
		Username: o.Username, Password: o.Password, AuthEmptyPassword: o.AuthEmptyPassword,
		CredentialsProvider: o.CredentialsProvider, CredentialsProviderContext: o.CredentialsProviderContext,
		StreamingCredentialsProvider: o.StreamingCredentialsProvider,

		PoolSize: 1, PipelinePoolSize: -1, MaxRetries: -1, DialerRetries: 1,
		ReadTimeout: longestAttempt, ContextTimeoutEnabled: true,
		// These handshakes would cost a round trip each.
		DisableIdentity: true, MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	if own.Dialer == nil {
		own.Dialer = redis.NewDialer(own)
	}
	return own
}

func (s *Source) underSentinel() bool { return s.hidden || s.sentinel != nil }

// Topology names the kind of deployment.
func (l *Link) Topology() string {
	switch {
	case l.source.underSentinel():
		return "sentinel"
	case l.Shape() == Cluster:
		return "cluster"
	case l.Shape() == Sharded:
		return "sharded"
	}
	return "server"
}

func (s *Source) appointer(l *Link) appointer {
	switch o := s.sentinel; {
	case s.hidden:
		return newFailover(l, s.options)
	case o != nil:
		return &sentinels{name: o.MasterName, addrs: o.SentinelAddrs, given: len(o.SentinelAddrs), data: s.options, peers: newPeers(l, func(addr string) *redis.Options {
			return ownOptions(&redis.Options{
				Addr: addr, Dialer: s.options.Dialer, Username: o.SentinelUsername, Password: o.SentinelPassword,
			})
		})}
	}
	return newFixed(address{s.options})
}

// entries gives the addresses at which to start asking a Cluster.
func (s *Source) entries() []string {
	if s.seeds != nil {
		return s.seeds
	}
	return []string{s.options.Addr}
}

// nodeOptions gives the options for one node of a Cluster.
func (s *Source) nodeOptions(addr string) *redis.Options {
	options := *s.options
	options.Addr = addr
	if s.newClient == nil {
		return &options
	}
	client := s.newClient(&options) // it may give each node an address or a password of its own
	defer func() { _ = client.Close() }()
	return ownOptions(client.Options())
}
