package chaos

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/store"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// Topology is a way to deploy Redis.
type Topology string

// The topologies.
const (
	Single   Topology = "single"
	Sentinel Topology = "sentinel" // a primary, two replicas and three sentinels
	Cluster  Topology = "cluster"  // three primaries with a replica each
)

// lockPrefix is the default, which the workers use.
const lockPrefix = "dibs:lock:"

func slotOf(name string) int { return store.Slot(lockPrefix + name) }

type deployment struct {
	t        testing.TB
	topology Topology
	addrs    []string // what a client is given
	data     []*testbed.Server
	sentinel *testbed.Sentinel
	cluster  *testbed.Cluster
}

func deploy(t testing.TB, topology Topology) *deployment {
	t.Helper()
	d := &deployment{t: t, topology: topology}
	switch topology {
	case Sentinel:
		d.sentinel = testbed.StartSentinel(t, 2)
		d.data, d.addrs = d.sentinel.Servers, d.sentinel.Addrs()
	case Cluster:
		d.cluster = testbed.StartCluster(t, 1)
		d.data, d.addrs = d.cluster.Servers, d.cluster.Addrs()
	default:
		server := testbed.Start(t)
		d.data, d.addrs = []*testbed.Server{server}, []string{server.Addr}
	}
	for _, s := range d.data {
		s.Mature()
	}
	return d
}

func (d *deployment) everyServer() []*testbed.Server {
	if d.sentinel == nil {
		return d.data
	}
	return slices.Concat(d.data, d.sentinel.Sentinels)
}

func isPrimary(s *testbed.Server) bool { return s.Info("role") == "master" }

func (d *deployment) primaries() []*testbed.Server {
	return slices.DeleteFunc(slices.Clone(d.data), func(s *testbed.Server) bool { return !isPrimary(s) })
}

// shard is a primary and its replicas.
type shard struct {
	name     string // of a lock that it has
	primary  *testbed.Server
	replicas []*testbed.Server
}

func (d *deployment) shardOf(name string) shard {
	d.t.Helper()
	sh := shard{name: name, primary: d.data[0]}
	switch d.topology {
	case Sentinel:
		sh.primary = d.sentinel.Primary()
	case Cluster:
		sh.primary = d.cluster.PrimaryOf(slotOf(name))
	}
	for _, s := range d.data {
		if s.Info("master_port") == sh.primary.Port() {
			sh.replicas = append(sh.replicas, s)
		}
	}
	return sh
}

// namesOn gives a test for the names that the primary has now.
func (d *deployment) namesOn(primary *testbed.Server) func(string) bool {
	if d.cluster == nil {
		return func(string) bool { return true }
	}
	ranges := primary.Admin.ClusterSlots(context.Background()).Val() //nolint:staticcheck // 6.2 has no CLUSTER SHARDS
	return func(name string) bool {
		slot := slotOf(name)
		return slices.ContainsFunc(ranges, func(r redis.ClusterSlot) bool {
			return r.Nodes[0].Addr == primary.Addr && r.Start <= slot && slot <= r.End
		})
	}
}

// awaitPromotion gives the replica that has taken the primary's place.
func (d *deployment) awaitPromotion(sh shard) (promoted *testbed.Server) {
	d.t.Helper()
	testbed.Eventually(d.t, "a replica is promoted", func() bool {
		promoted = sh.replicas[0] // a Cluster's only one
		if d.sentinel != nil {
			promoted = d.sentinel.Agreed()
		}
		return slices.Contains(sh.replicas, promoted) && isPrimary(promoted)
	})
	return promoted
}

// settle waits until every server is up and in its place.
func (d *deployment) settle() {
	d.t.Helper()
	switch d.topology {
	case Sentinel:
		d.sentinel.Settle()
	case Cluster:
		d.cluster.Settle()
	}
}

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
			if ttl := ttls[i].Val(); ttl != gone && !strings.HasSuffix(name, ballast) {
				keys = append(keys, Key{name, ttl})
			}
		}
	}
	return keys
}
