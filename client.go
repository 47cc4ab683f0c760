package dibs

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/store"
)

// closeTime is how long Close lets releases and departures from queues take.
const closeTime = 2 * time.Second

// Client takes and inspects locks. It is safe for concurrent use, and a process
// needs only one: its calls share round trips and one subscription.
type Client struct {
	cfg         config
	store       *store.Store
	host, owner string
	born        time.Time
	serial      atomic.Uint64

	// life ends when Close begins.
	life context.Context
	stop context.CancelFunc
	// tasks are the goroutines, and the calls that would leave something in Redis
	// if the store closed under them.
	tasks sync.WaitGroup
	close func() error

	mu           sync.Mutex
	acquisitions map[uint64]*acquisition
	leases       map[uint64]*Lease

	keeper  keeper
	scanner scanner
	watches watches
}

// New makes a client on rdb, which is a [redis.Client], also one from
// [redis.NewFailoverClient], or a [redis.ClusterClient]. It does not talk to
// Redis: the first call does.
func New(rdb redis.UniversalClient, opts ...ClientOption) (*Client, error) {
	cfg, err := newConfig(opts)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // only ever shown, so it may be missing
	host = strings.ToValidUTF8(host, "?")
	c := &Client{
		cfg: cfg, host: host, owner: host + ":" + strconv.Itoa(os.Getpid()), born: time.Now(),
		acquisitions: map[uint64]*acquisition{}, leases: map[uint64]*Lease{},
		keeper:  keeper{alarm: make(chan struct{}, 1)},
		scanner: scanner{turn: make(chan struct{}, 1)},
		watches: watches{names: map[string]*watched{}, joined: make(chan struct{}, 1)},
	}
	cfg.store.OnNotice, cfg.store.OnGap = c.onNotice, c.onGap
	if c.store, err = store.New(rdb, cfg.store); err != nil {
		return nil, invalid("Redis client", "%v", err)
	}
	c.life, c.stop = context.WithCancel(context.Background())
	c.close = sync.OnceValue(c.shutDown)
	return c, nil
}

// Close ends the client's waits and watches, and ends and releases its leases.
// It leaves claims and the Redis client alone. An error means that some lease
// could not be released, and lasts until its TTL is over.
func (c *Client) Close() error { return c.close() }

func (c *Client) shutDown() error {
	c.mu.Lock()
	c.stop()
	c.mu.Unlock()

	// Closing the store fails whatever Redis has not answered by then.
	force := time.AfterFunc(closeTime, c.store.Close)
	defer force.Stop()
	err := c.releaseLeases(c.heldLeases())
	c.tasks.Wait()
	c.store.Close()
	return err
}

func (c *Client) releaseLeases(leases []*Lease) error {
	for _, l := range leases {
		_ = l.end(ErrClosed)
	}
	var releases []*release
	for _, l := range leases {
		releases = append(releases, l.startRelease(false))
	}
	var failure error
	for _, r := range releases {
		if <-r.done; r.unanswered {
			failure = unavailable(errors.New("some leases were not released, and last until their TTL is over"))
		}
	}
	return failure
}

func (c *Client) heldLeases() []*Lease {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.leases))
}

// addTask counts a task for Close to wait for, unless Close has begun.
func (c *Client) addTask() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return false
	}
	c.tasks.Add(1)
	return true
}

// spawn runs f in a goroutine that Close waits for, unless Close has begun.
func (c *Client) spawn(f func()) {
	if c.addTask() {
		go func() {
			defer c.tasks.Done()
			f()
		}()
	}
}

// nextID gives a request id that no other request, in any process, has.
func (c *Client) nextID() (string, uint64) {
	serial := c.serial.Add(1)
	return c.store.ID(serial), serial
}

func (c *Client) onNotice(n store.Notice) {
	c.mu.Lock()
	if a := c.acquisitions[n.Serial]; a != nil {
		a.displaced = a.displaced || n.Fence == 0
		a.wake(n)
	}
	l := c.leases[n.Serial]
	c.mu.Unlock()
	if l != nil && n.Fence == 0 {
		c.verify(l)
	}
}

// onGap has everyone ask Redis, because a notice may have been missed.
func (c *Client) onGap() {
	c.mu.Lock()
	for _, a := range c.acquisitions {
		a.wake(store.Notice{})
	}
	c.mu.Unlock()
	signal(c.keeper.alarm)
}

// signal sets a channel of capacity 1, unless it is set.
func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

// sleep returns an error if ctx ends or the client closes first. need says what
// the caller is waiting for.
func (c *Client) sleep(ctx context.Context, d time.Duration, need string) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return interrupted(ctx, need)
	case <-c.life.Done():
		return ErrClosed
	}
}
