package link

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// Slots is the number of slots in a Cluster.
const Slots = 16384

const (
	// mostAsked nodes are asked for the layout, so that one with a stale view is outvoted.
	mostAsked = 3
	// reloadRest keeps failing calls from asking without a pause.
	reloadRest = 50 * time.Millisecond
)

// cluster knows which primary serves each slot.
type cluster struct {
	link   *Link
	peers  *peers
	layout atomic.Pointer[layout]

	wanted atomic.Bool // a reload is about to start
	// loading has an element during a reload. Waiting for a mutex would stop a synctest clock.
	loading  chan struct{}
	loadedAt time.Time
	failure  error
}

// layout is one view of the Cluster. It never changes.
type layout struct {
	owners    [Slots]*Node
	primaries []*Node // by their lowest slot
	ids       map[*Node]string
	addrs     []string // of all nodes
}

func newCluster(l *Link) *cluster {
	c := &cluster{link: l, peers: newPeers(l, l.source.nodeOptions), loading: make(chan struct{}, 1)}
	c.layout.Store(&layout{})
	return c
}

// Reload has a Cluster asked for its layout in the background.
func (l *Link) Reload() {
	if l.Shape() == Cluster && !l.cluster.wanted.Swap(true) {
		l.Go(func() {
			l.Sleep(reloadRest)
			_ = l.cluster.reload() // calls that fail ask again
			l.cluster.wanted.Store(false)
		})
	}
}

// reload returns once the Cluster has been asked since it was called.
func (c *cluster) reload() error {
	called := time.Now()
	c.loading <- struct{}{}
	defer func() { <-c.loading }()
	if !c.loadedAt.After(called) {
		c.loadedAt = time.Now()
		slots, err := c.fetch()
		c.failure = err
		if err == nil {
			c.adopt(slots)
		}
	}
	return c.failure
}

func (c *cluster) fetch() ([]redis.ClusterSlot, error) {
	ctx, cancel := context.WithTimeout(c.link.ctx, longestAttempt)
	defer cancel()
	source := c.link.source
	if source.slots != nil {
		slots, err := source.slots(impatient{ctx})
		if err != nil {
			return nil, c.link.Classify(err)
		}
		return slots, nil
	}
	addrs := slices.Clone(c.layout.Load().addrs)
	rand.Shuffle(len(addrs), func(i, j int) { addrs[i], addrs[j] = addrs[j], addrs[i] })
	addrs = addrs[:min(len(addrs), mostAsked)]
	if len(addrs) == 0 || c.failure != nil {
		addrs = append(addrs, source.entries()...)
	}
	replies := make(chan reply[[]redis.ClusterSlot])
	for _, addr := range addrs {
		ask(ctx, c.peers, addr, replies, askSlots)
	}
	var first []redis.ClusterSlot
	var late <-chan time.Time
	var err error
	seen := map[string]bool{}
	for range addrs {
		select {
		case r := <-replies:
			if r.err != nil {
				err = r.err
			} else if seen[digest(r.value)] || c.link.Shape() == Unknown {
				return r.value, nil
			} else if seen[digest(r.value)] = true; late == nil {
				first, late = r.value, time.After(stragglerTime)
			}
			continue
		case <-late:
		case <-ctx.Done():
		}
		break
	}
	if late != nil {
		return first, nil
	}
	err = c.link.Classify(cmp.Or(err, ctx.Err()))
	if isDialFailure(err) {
		err = fmt.Errorf("%w: %w", errNotDialled, err)
	}
	return nil, err
}

// askSlots gives a node's view, in the order of the slots.
func askSlots(ctx context.Context, client *redis.Client) ([]redis.ClusterSlot, error) {
	slots, err := client.ClusterSlots(ctx).Result() //nolint:staticcheck // 6.2 has no CLUSTER SHARDS
	asked := client.Options().Addr
	askedHost, _, _ := net.SplitHostPort(asked)
	for _, s := range slots {
		for i, node := range s.Nodes {
			// A node that is alone does not know its address.
			host, port, _ := net.SplitHostPort(node.Addr)
			if host == "" && len(s.Nodes) == 1 && s.End-s.Start == Slots-1 {
				s.Nodes[i].Addr = asked
			} else if host == "" || isLoopback(host) && !isLoopback(askedHost) {
				s.Nodes[i].Addr = net.JoinHostPort(askedHost, port)
			}
		}
	}
	slices.SortFunc(slots, func(a, b redis.ClusterSlot) int { return a.Start - b.Start })
	return slots, err
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func digest(slots []redis.ClusterSlot) string {
	var text []byte
	for _, s := range slots {
		text = fmt.Append(text, s.Start, s.End, s.Nodes[0].ID)
	}
	return string(text)
}

func (c *cluster) adopt(slots []redis.ClusterSlot) {
	old, next := c.layout.Load(), &layout{ids: map[*Node]string{}}
	nodes, addrs := map[string]*Node{}, map[string]bool{}
	for _, n := range old.primaries {
		nodes[n.name] = n
	}
	for _, s := range slots {
		addr := s.Nodes[0].Addr
		n := nodes[addr]
		if n == nil {
			n = c.newNode(addr)
			nodes[addr] = n
			if old.primaries != nil { // it takes over from one whose locks the client may have used
				n.startTicking()
			}
		}
		if _, known := next.ids[n]; !known {
			next.primaries = append(next.primaries, n)
		}
		next.ids[n] = s.Nodes[0].ID
		for slot := s.Start; slot <= s.End; slot++ {
			next.owners[slot] = n
		}
		for _, node := range s.Nodes {
			addrs[node.Addr] = true
		}
	}
	next.addrs = slices.Collect(maps.Keys(addrs))
	c.layout.Store(next)
	for _, n := range old.primaries {
		if _, stays := next.ids[n]; !stays {
			n.retire()
			c.link.sub.renew()
		}
	}
	c.peers.keep(func(addr string) bool { return addrs[addr] })
}

func (c *cluster) newNode(addr string) *Node {
	options := c.link.source.nodeOptions(addr)
	var a appointer = &majority{address: address{options}, cluster: c}
	if c.link.source.slots != nil {
		a = newFailover(c.link, options) // the program names its own primaries, as go-redis does under Sentinel
	}
	n := c.link.newNode(options, a)
	n.name = addr
	return n
}
