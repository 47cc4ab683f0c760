package testbed

import (
	"context"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

const (
	slots     = 16384
	busOffset = 10000 // from a node's port to that for the other nodes
)

// Cluster is three primaries, and a number of replicas for each.
type Cluster struct {
	Servers []*Server // the first three start as the primaries
	t       testing.TB
}

// StartCluster starts a Cluster that fails over about two seconds after a primary goes.
func StartCluster(t testing.TB, replicasEach int) *Cluster {
	t.Helper()
	return startCluster(t, replicasEach, func(args ...string) *Server { return Start(t, args...) })
}

// StartCluster is [StartCluster] with a host for each node.
func (n *Net) StartCluster(replicasEach int) *Cluster {
	n.t.Helper()
	return startCluster(n.t, replicasEach, func(args ...string) *Server { return n.Host().Start(args...) })
}

func startCluster(t testing.TB, replicasEach int, start func(args ...string) *Server) *Cluster {
	t.Helper()
	const primaries = 3
	c := &Cluster{t: t}
	for i := range primaries * (1 + replicasEach) {
		s := start("--cluster-enabled", "yes", "--cluster-node-timeout", "2000",
			"--cluster-replica-validity-factor", "0", "--repl-ping-replica-period", "1")
		s.Do("cluster", "set-config-epoch", i+1)
		if i < primaries {
			args := []any{"cluster", "addslots"}
			for slot := i * slots / primaries; slot < (i+1)*slots/primaries; slot++ {
				args = append(args, slot)
			}
			s.Do(args...)
		}
		for _, other := range c.Servers {
			s.Do("cluster", "meet", other.IP(), other.Port())
		}
		c.Servers = append(c.Servers, s)
	}
	ctx := context.Background()
	for i, s := range c.Servers[primaries:] {
		Eventually(t, "the replica knows its primary", func() bool {
			return s.Admin.ClusterReplicate(ctx, c.Servers[i%primaries].ID()).Err() == nil
		})
	}
	for _, s := range c.Servers {
		Eventually(t, "the Cluster is up", func() bool {
			return strings.Contains(s.Admin.ClusterInfo(ctx).Val(), "cluster_state:ok") &&
				strings.Count(s.Admin.ClusterNodes(ctx).Val(), "slave") == primaries*replicasEach
		})
	}
	for _, s := range c.Servers[:primaries] {
		s.AwaitReplicas(replicasEach)
	}
	return c
}

// ID gives a Cluster node's id.
func (s *Server) ID() string {
	s.t.Helper()
	id, _ := s.Do("cluster", "myid").(string)
	return id
}

// Addrs gives the nodes' addresses.
func (c *Cluster) Addrs() []string { return addrs(c.Servers) }

// URL gives one node's URL.
func (c *Cluster) URL() string { return c.Servers[0].URL() }

// Client makes a client with go-redis's defaults.
func (c *Cluster) Client() *redis.ClusterClient {
	rdb := redis.NewClusterClient(&redis.ClusterOptions{Addrs: c.Addrs()})
	c.t.Cleanup(func() { _ = rdb.Close() })
	return rdb
}
