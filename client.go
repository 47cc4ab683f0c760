package dibs

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/catalog"
	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/migrate"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
	"github.com/dibs/dibs/internal/tenure"
	"github.com/dibs/dibs/internal/watch"
)

// Client takes and inspects locks. It is safe for concurrent use, and a process
// needs only one: its calls share round trips and a few connections.
type Client struct {
	cfg               config
	addr, host, owner string
	reserved          string // what dibs's own keys start with
	inherited         inheritance

	store   *store.Store
	catalog *catalog.Catalog
	engine  *tenure.Engine
	watches *watch.Hub
	close   func() error
}

// Open makes a client from a URL:
//
//	redis://USER:PASSWORD@HOST:PORT/DB            one server, or any node of a Cluster
//	redis://S1:26379?master_name=M&addr=S2:26379  Sentinel
//	unix:///PATH?db=N
//
// The schemes rediss and valkeys are for TLS, and valkey is the same as redis.
// Open does not talk to Redis: the first call does.
func Open(url string, opts ...ClientOption) (*Client, error) {
	cfg, err := newConfig(opts)
	if err != nil {
		return nil, err
	}
	source, err := link.FromURL(url, cfg.tls)
	if err != nil {
		return nil, invalid("url", "%v", err)
	}
	source.RouteAll(cfg.route)
	return newClient(source, cfg), nil
}

// New makes a client for the Redis that rdb is for. That is a [redis.Client], also
// one from [redis.NewFailoverClient], or a [redis.ClusterClient]. dibs makes its own
// connections from rdb's options, so rdb's pool and hooks play no part. rdb must
// stay open while the client is in use. New does not talk to Redis: the first call does.
func New(rdb redis.UniversalClient, opts ...ClientOption) (*Client, error) {
	cfg, err := newConfig(opts)
	if err != nil {
		return nil, err
	}
	if cfg.tls != nil {
		return nil, invalid("option", "TLS does not apply to New, which takes the Redis client's settings")
	}
	source, err := link.FromClient(rdb)
	if err != nil {
		return nil, invalid("Redis client", "%v", err)
	}
	source.RouteSentinels(cfg.route)
	return newClient(source, cfg), nil
}

func newClient(source *link.Source, cfg config) *Client {
	host, _ := os.Hostname() // only ever shown, so it may be missing
	host = strings.ToValidUTF8(host, "?")
	c := &Client{
		cfg: cfg, addr: source.Addr, host: host, owner: host + ":" + strconv.Itoa(os.Getpid()),
		reserved: script.Sys(cfg.store.Namespace), inherited: inherit(),
	}
	c.engine = tenure.New(func(listener lock.Listener) lock.Store {
		cfg.store.Listener = listener
		cfg.store.Prepare = migrate.Prepare
		cfg.store.Maintain = func() { c.catalog.Maintain() }
		c.store = store.New(source, cfg.store)
		c.catalog = catalog.New(c.store)
		return c.store
	}, explain)
	c.watches = watch.New(c.engine.Life(), c.catalog)
	c.close = sync.OnceValue(func() error {
		err := c.engine.Close()
		if !errors.Is(err, tenure.ErrWorking) { // or the store is still open
			c.watches.Wait()
		}
		return explain(err)
	})
	return c
}

// Addr says where the client's Redis is, without any password.
func (c *Client) Addr() string { return c.addr }

// Close ends the client's waits and watches, ends the contexts of its leases, and closes its
// connections. It frees nothing that its holder has not released: dibs cannot see the work under
// a lease from [Client.Acquire], so such a lease is no longer renewed, and lapses. If its context
// is in use, Close first waits 2 s, or the [Grace] if that is longer, for your Release.
//
// The work of [Client.Do], [Client.Once] and [Client.Elect] keeps its lock until it
// has returned. Close waits 5 s for that. After that it returns an error, and the
// lock is still renewed, and is released when the work returns.
//
// Releases that Redis has not confirmed get a few seconds more. Any other error means that
// this was not enough, so those locks may stay taken until their TTL is over.
func (c *Client) Close() error { return c.close() }

// usable fails once Close has begun.
func (c *Client) usable() error {
	if c.engine.Life().Err() != nil {
		return ErrClosed
	}
	return nil
}
