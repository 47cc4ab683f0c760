package chaos

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// Topology is a way to deploy Redis.
type Topology string

// The topologies.
const (
	Single   Topology = "single"
	Cache    Topology = "cache"    // one volatile-lru server, kept full of cache entries
	Address  Topology = "address"  // a primary and a replica behind one address
	Sentinel Topology = "sentinel" // a primary, two replicas and three sentinels
	Balancer Topology = "balancer" // the same behind one address, which leads to each server that says it is a primary
	Cluster  Topology = "cluster"  // three primaries with a replica each
)

var (
	anywhere   = []Topology{Single, Cache, Address, Sentinel, Cluster, Balancer}
	replicated = []Topology{Address, Sentinel, Cluster, Balancer}
)

var partitions = script.Partitioned("dibs")

func slotOf(name string) int { return partitions.Of(name).Slot }

type deployment struct {
	t        testing.TB
	topology Topology
	net      *testbed.Net
	addrs    []string // what a client is given
	url      string
	data     []*testbed.Server

	// At most one of these is set.
	address  *testbed.Address
	sentinel *testbed.Sentinel
	cluster  *testbed.Cluster
}

func deploy(t testing.TB, topology Topology) *deployment {
	t.Helper()
	d := &deployment{t: t, topology: topology, net: testbed.NewNet(t)}
	switch topology {
	case Sentinel:
		d.sentinel = d.net.StartSentinel(2)
		d.data, d.addrs, d.url = d.sentinel.Servers, d.sentinel.Addrs(), d.sentinel.URL()
	case Balancer:
		d.sentinel = d.net.StartSentinel(2)
		addr := d.net.Balancer(d.sentinel.Servers...)
		d.data, d.addrs, d.url = d.sentinel.Servers, []string{addr}, "redis://"+addr
	case Cluster:
		d.cluster = d.net.StartCluster(1)
		d.data, d.addrs = d.cluster.Servers, d.cluster.Addrs()
		d.url = d.cluster.URL() + "?addr=" + strings.Join(d.addrs[1:], "&addr=") // so that a client can start while a node is down
	case Address:
		primary := d.net.Host().Start()
		d.address = d.net.Address(primary)
		d.data, d.addrs, d.url = []*testbed.Server{primary, primary.Replica()}, []string{d.address.Addr}, d.address.URL()
	default:
		server := d.net.Host().Start(map[Topology][]string{Cache: {"--maxmemory", "48mb", "--maxmemory-policy", "volatile-lru"}}[topology]...)
		d.data, d.addrs, d.url = []*testbed.Server{server}, []string{server.Addr}, server.URL()
	}
	d.holdSteady()
	if topology == Cache {
		go fill(t.Context(), d.data[0])
	}
	return d
}

const cachePrefix = "cache:"

// fill writes cache entries until ctx ends: all of the memory every five seconds.
func fill(ctx context.Context, s *testbed.Server) {
	value := make([]byte, 192<<10)
	for i := 0; sleep(ctx, 20*time.Millisecond); i++ {
		s.Admin.Set(ctx, fmt.Sprint(cachePrefix, i), value, time.Hour)
	}
}

func (d *deployment) everyServer() []*testbed.Server {
	if d.sentinel == nil {
		return d.data
	}
	return slices.Concat(d.data, d.sentinel.Sentinels)
}

// holdSteady keeps the sentinels from a failover of their own. On a busy machine they would make one,
// and the checker would not know of it.
func (d *deployment) holdSteady() { d.giveUpAfter(time.Minute) }

// giveUpAfter sets how long sentinels wait for a primary before they replace it.
func (d *deployment) giveUpAfter(silence time.Duration) {
	if d.sentinel != nil {
		d.sentinel.GiveUpAfter(silence)
	}
}

func isPrimary(s *testbed.Server) bool { return s.Info("role") == "master" }

func (d *deployment) primaries() []*testbed.Server {
	return slices.DeleteFunc(slices.Clone(d.data), func(s *testbed.Server) bool { return !isPrimary(s) })
}

// shard is a primary and its replicas, as they were before a fault.
type shard struct {
	name     string // of a lock that it has
	primary  *testbed.Server
	replicas []*testbed.Server
	has      func(name string) bool
}

func (d *deployment) shardOf(name string) shard {
	d.t.Helper()
	sh := shard{name: name, primary: d.data[0], has: func(string) bool { return true }}
	switch d.topology {
	case Address:
		sh.primary = d.address.Server()
	case Sentinel, Balancer:
		sh.primary = d.sentinel.Primary()
	case Cluster:
		sh.primary = d.cluster.PrimaryOf(slotOf(name))
		sh.has = namesOn(sh.primary)
	}
	for _, s := range d.data {
		if s.Info("master_port") == sh.primary.Port() {
			sh.replicas = append(sh.replicas, s)
		}
	}
	return sh
}

// namesOn gives a test for the names that a Cluster's primary has now.
func namesOn(primary *testbed.Server) func(string) bool {
	ranges := primary.Admin.ClusterSlots(context.Background()).Val() //nolint:staticcheck // 6.2 has no CLUSTER SHARDS
	return func(name string) bool {
		slot := slotOf(name)
		return slices.ContainsFunc(ranges, func(r redis.ClusterSlot) bool {
			return r.Nodes[0].Addr == primary.Addr && r.Start <= slot && slot <= r.End
		})
	}
}

// failOver waits until a replica has taken the primary's place, and gives it.
// Behind one address it does what a provider would.
func (d *deployment) failOver(sh shard) (promoted *testbed.Server) {
	d.t.Helper()
	testbed.Eventually(d.t, "a replica is promoted", func() bool {
		promoted = sh.replicas[0] // the only one, but under Sentinel
		if d.sentinel != nil {
			promoted = d.sentinel.Elected()
		}
		if d.address != nil {
			return promoted.Admin.ReplicaOf(context.Background(), "no", "one").Err() == nil
		}
		return slices.Contains(sh.replicas, promoted) && isPrimary(promoted)
	})
	if d.address != nil {
		d.address.MoveTo(promoted)
	}
	return promoted
}

// settle waits until every server is up and in its place.
func (d *deployment) settle() {
	d.t.Helper()
	switch d.topology {
	case Address:
		primary := d.address.Server()
		for _, s := range d.data {
			if s != primary {
				testbed.Eventually(d.t, "the replica follows", func() bool {
					return s.Admin.ReplicaOf(context.Background(), primary.IP(), primary.Port()).Err() == nil
				})
			}
		}
		primary.AwaitReplicas(1)
	case Sentinel, Balancer:
		d.sentinel.Settle()
	case Cluster:
		d.cluster.Settle()
	}
}

// keys gives those that the library wrote.
func (d *deployment) keys(ctx context.Context) (keys []Key) {
	d.t.Helper()
	for _, s := range d.primaries() {
		names, pipe := s.Keys("*"), s.Admin.Pipeline()
		ttls := make([]*redis.DurationCmd, len(names))
		for i, name := range names {
			ttls[i] = pipe.PTTL(ctx, name)
		}
		if _, err := pipe.Exec(ctx); err != nil {
			d.t.Fatal(err)
		}
		for i, name := range names {
			const gone = -2
			if ttl := ttls[i].Val(); ttl != gone && !strings.HasSuffix(name, testbed.Padding) && !strings.HasPrefix(name, cachePrefix) {
				sys, _, _ := strings.Cut(name, "sys:")
				due := s.Admin.ZRange(ctx, sys+"sys:index:due", 0, -1).Val()
				// The index itself goes once it has only side keys, whose entries have no line break.
				emptying := name == sys+"sys:index:due" && !strings.Contains(strings.Join(due, ""), "\n")
				keys = append(keys, Key{name, ttl, emptying || slices.Contains(due, name)})
			}
		}
	}
	return keys
}
