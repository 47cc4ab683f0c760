package testbed

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// DropSnapshot makes the next start an empty one. A replica has a snapshot even
// if it was never told to save.
func (s *Server) DropSnapshot() {
	s.t.Helper()
	if err := os.Remove(filepath.Join(s.Dir, "dump.rdb")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.t.Fatal(err)
	}
}

// RestartUnder is Restart as a replica of primary, or with nil as nobody's,
// whatever the server was at first.
func (s *Server) RestartUnder(primary *Server) {
	s.t.Helper()
	s.setPrimary(primary)
	s.Restart()
}

// setPrimary is for the next start. A Cluster node knows its primary itself.
func (s *Server) setPrimary(primary *Server) {
	if i := slices.Index(s.args, "--replicaof"); i >= 0 {
		s.args = slices.Delete(s.args, i, i+3)
	}
	if primary != nil && !slices.Contains(s.args, "--cluster-enabled") {
		s.args = append(s.args, "--replicaof", primary.IP(), primary.Port())
	}
}

// Agreed gives the server that every sentinel takes for a healthy primary, or
// nil if there is none or a failover is under way.
func (d *Sentinel) Agreed() *Server {
	var ports []string
	for _, s := range d.Sentinels {
		state := s.sentinelState("master")
		if len(state) != 1 || state[0]["flags"] != "master" {
			return nil
		}
		ports = append(ports, fmt.Sprint(state[0]["port"]))
	}
	if len(slices.Compact(ports)) > 1 {
		return nil
	}
	return d.serverAt(ports[0])
}

func (d *Sentinel) serverAt(port string) *Server {
	return d.Servers[slices.IndexFunc(d.Servers, func(s *Server) bool { return s.Port() == port })]
}

// Elected gives the server that most of the sentinels name, or nil.
func (d *Sentinel) Elected() *Server {
	votes := map[string]int{}
	for _, s := range slices.Backward(d.Sentinels) { // tests strike the first
		if addr, _ := s.Admin.Do(context.Background(), "sentinel", "get-master-addr-by-name", MasterName).StringSlice(); len(addr) == 2 {
			votes[addr[1]]++
			if 2*votes[addr[1]] > len(d.Sentinels) {
				return d.serverAt(addr[1])
			}
		}
	}
	return nil
}

// sentinelState gives a sentinel's record of the "master" or of the "replicas".
func (s *Server) sentinelState(of string) (records []map[any]any) {
	reply := s.Admin.Do(context.Background(), "sentinel", of, MasterName).Val()
	list, ok := reply.([]any)
	if !ok {
		list = []any{reply}
	}
	for _, item := range list {
		if record, ok := item.(map[any]any); ok {
			records = append(records, record)
		}
	}
	return records
}

// Settle waits until there is one primary, which every other server follows, and
// the sentinels could fail over again. It demotes a former primary itself, which
// the sentinels would do some ten seconds later.
func (d *Sentinel) Settle() {
	d.t.Helper()
	// A sentinel that has been kept from the processor for 2 s does nothing for the next 30.
	within(d.t, 2*time.Minute, "the sentinels' deployment is whole", func() bool {
		primary := d.Agreed()
		if primary == nil || primary.Info("role") != "master" {
			return false
		}
		whole := true
		for _, s := range d.Servers {
			if s != primary && s.Info("master_port") != primary.Port() {
				s.Follow(primary)
				s.Do("client", "kill", "type", "normal")
				s.Do("client", "kill", "type", "pubsub")
			}
			whole = whole && (s == primary || s.Info("master_link_status") == "up")
		}
		for _, s := range d.Sentinels {
			for _, replica := range s.sentinelState("replicas") {
				whole = whole && replica["flags"] == "slave"
			}
		}
		return whole && primary.hasReplicas(len(d.Servers)-1)
	})
}

// Settle waits until the nodes agree on who serves what, none is thought to have
// failed, and every replica follows its primary.
func (c *Cluster) Settle() {
	c.t.Helper()
	ctx := context.Background()
	within(c.t, time.Minute, "the Cluster is whole", func() bool {
		var layouts []string
		replicas := map[string]int{}
		for _, s := range c.Servers {
			layouts = append(layouts, s.layout())
			if !strings.Contains(s.Admin.ClusterInfo(ctx).Val(), "cluster_state:ok") || strings.Contains(s.Admin.ClusterNodes(ctx).Val(), "fail") {
				return false
			}
			if primary := s.Info("master_port"); primary != "" {
				replicas[primary]++
				if s.Info("master_link_status") != "up" {
					return false
				}
			}
		}
		return len(slices.Compact(layouts)) == 1 && !slices.ContainsFunc(c.Servers, func(s *Server) bool {
			return replicas[s.Port()] > 0 && !s.hasReplicas(replicas[s.Port()])
		})
	})
}

// layout gives the node's view of the slots and their primaries, for comparison.
func (s *Server) layout() string {
	var ranges []string
	for _, r := range s.Admin.ClusterSlots(context.Background()).Val() { //nolint:staticcheck // 6.2 has no CLUSTER SHARDS
		ranges = append(ranges, fmt.Sprint(r.Start, r.End, r.Nodes[0].ID))
	}
	slices.Sort(ranges)
	return strings.Join(ranges, ",")
}
