// Package link carries requests to the Redis primaries. It gathers them into
// script calls, resends what got no answer, waits for replicas, checks each
// server, and listens for wake-ups. It knows nothing of what a request means.
package link

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// AllReplicas asks for the acknowledgement of every replica that is online.
const AllReplicas = -1

// Slots is the number of slots in a Cluster.
const Slots = 16384

// Config is fixed for the life of a Link.
type Config struct {
	// Script is the Lua source that every request runs.
	Script string
	// Header gives the keys and arguments that stand before a call's requests.
	Header func(Call) (keys, args []string)
	// KeyIn gives some key of a Cluster slot.
	KeyIn func(slot int) string
	// Replicas is the number that must acknowledge, or AllReplicas.
	Replicas      int
	AllowEviction bool
	// CountKey starts the key where a primary keeps its count of replicas.
	CountKey string
	Logger   *slog.Logger
	// Channel is where wake-ups arrive, and OnMessage receives them.
	Channel   string
	OnMessage func(payload string)
	// OnGap is called when news may have been missed: on each new subscription,
	// and when another server process answers at a known address.
	OnGap func()
}

// Call describes one script call to Config.Header.
type Call struct {
	Slot    int  // -1 outside a Cluster
	Grants  bool // one of its requests is a Grant
	HasInfo bool // the server answers INFO
}

// Link is the connection of one client to its Redis deployment.
type Link struct {
	cfg     Config
	sha     string
	rdb     redis.UniversalClient
	cluster *redis.ClusterClient // nil for one server or Sentinel
	single  *node
	routed  atomic.Bool // the Cluster's slot map is loaded, so routing does no I/O

	ctx    context.Context
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	mu    sync.Mutex
	nodes map[string]*node

	sub  subscription
	tour atomic.Pointer[tour] // of the latest Scan
}

// New does no I/O. It fails for a kind of client that cannot keep a lock safe.
func New(rdb redis.UniversalClient, cfg Config) (*Link, error) {
	l := &Link{cfg: cfg, sha: redis.NewScript(cfg.Script).Hash(), rdb: rdb, nodes: map[string]*node{}}
	switch c := rdb.(type) {
	case *redis.Client:
		if c != nil {
			l.single = newNode(l, c)
		}
	case *redis.ClusterClient:
		l.cluster = c
	case *redis.Ring:
		return nil, errors.New("a Ring moves keys between servers in each client separately, so two clients could hold one lock: use one server, Sentinel or a Cluster")
	}
	if l.single == nil && l.cluster == nil {
		return nil, fmt.Errorf("need a non-nil *redis.Client or *redis.ClusterClient, got %T", rdb)
	}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l, nil
}

// IsCluster reports whether a request's keys must share a slot.
func (l *Link) IsCluster() bool { return l.cluster != nil }

// Close fails what is pending and waits for the link's goroutines.
func (l *Link) Close() {
	l.mu.Lock()
	l.cancel()
	l.mu.Unlock()
	l.tasks.Wait()
}

// spawn runs f in a goroutine that Close waits for, unless the link is closed.
func (l *Link) spawn(f func()) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil {
		return false
	}
	l.tasks.Go(f)
	return true
}

// Send queues the requests, in one batch where they share a primary, and
// returns at once. Each request's Done is called exactly once.
func (l *Link) Send(reqs ...*Request) { l.start(reqs, false) }

// SendHere is Send for a caller that is about to wait with no way to give up.
// It may use the caller's goroutine for the round trip, which saves two wake-ups.
func (l *Link) SendHere(reqs ...*Request) { l.start(reqs, true) }

func (l *Link) start(reqs []*Request, here bool) {
	giveUp := time.Now().Add(Patience)
	for _, r := range reqs {
		r.giveUp = giveUp
	}
	l.route(reqs, here)
}

func (l *Link) route(reqs []*Request, here bool) {
	switch {
	case l.single != nil:
		l.single.add(reqs, here)
	case l.routed.Load():
		l.routeBySlot(l.ctx, reqs)
	default:
		started := l.spawn(func() {
			ctx, cancel := context.WithTimeout(l.ctx, Patience)
			defer cancel()
			l.routeBySlot(ctx, reqs)
		})
		if !started {
			fail(reqs, ErrClosed)
		}
	}
}

func (l *Link) routeBySlot(ctx context.Context, reqs []*Request) {
	groups := map[*redis.Client][]*Request{}
	for _, r := range reqs {
		primary, err := l.cluster.MasterForKey(ctx, r.Keys[0])
		if err != nil {
			fail(reqs, l.classify(err))
			return
		}
		groups[primary] = append(groups[primary], r)
	}
	l.routed.Store(true)
	for primary, group := range groups {
		l.nodeFor(primary).add(group, false)
	}
}

func (l *Link) nodeFor(primary *redis.Client) *node {
	l.mu.Lock()
	defer l.mu.Unlock()
	addr := primary.Options().Addr
	n := l.nodes[addr]
	if n == nil || n.origin != primary {
		n = newNode(l, primary)
		l.nodes[addr] = n
	}
	return n
}

// resend sends the requests again after a pause that grows with their failures.
func (l *Link) resend(reqs []*Request) {
	tries := 0
	for _, r := range reqs {
		r.tries++
		tries = max(tries, r.tries)
	}
	if tries == 1 {
		l.route(reqs, false)
		return
	}
	started := l.spawn(func() {
		sleep(l.ctx, min(time.Millisecond<<min(tries, 8), 100*time.Millisecond))
		l.route(reqs, false)
	})
	if !started {
		fail(reqs, ErrClosed)
	}
}

func sleep(ctx context.Context, d time.Duration) {
	t := time.NewTimer(d)
	defer t.Stop()
	select {
	case <-t.C:
	case <-ctx.Done():
	}
}
