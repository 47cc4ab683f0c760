package testbed

import (
	"context"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/script"
)

// PrimaryOf gives the node that serves the slot, as the first node to answer sees it.
func (c *Cluster) PrimaryOf(slot int) *Server {
	c.t.Helper()
	for _, s := range c.Servers {
		//nolint:staticcheck // Redis 6.2 has no CLUSTER SHARDS
		for _, served := range s.Admin.ClusterSlots(context.Background()).Val() {
			if served.Start <= slot && slot <= served.End {
				_, port, _ := strings.Cut(served.Nodes[0].Addr, ":")
				return c.Servers[slices.IndexFunc(c.Servers, func(s *Server) bool { return s.Port() == port })]
			}
		}
	}
	c.t.Fatalf("no node serves slot %d", slot)
	return nil
}

// SlotOf gives the slot of the lock with this name, in the default namespace.
func SlotOf(name string) int { return script.Partitioned("dibs").Of(name).Slot }

// MoveSlot moves a slot to another primary as redis-cli does, a key at a time.
// midway, unless it is nil, is called after each key.
func (c *Cluster) MoveSlot(slot int, to *Server, midway func()) {
	c.t.Helper()
	ctx, from := context.Background(), c.PrimaryOf(slot)
	if from == to {
		return
	}
	to.Do("cluster", "setslot", slot, "importing", from.ID())
	from.Do("cluster", "setslot", slot, "migrating", to.ID())
	for {
		keys := from.Admin.ClusterGetKeysInSlot(ctx, slot, 1).Val()
		if len(keys) == 0 {
			break
		}
		from.Do("migrate", "127.0.0.1", to.Port(), keys[0], 0, 5000)
		if midway != nil {
			midway()
		}
	}
	id := to.ID()
	to.Do("cluster", "setslot", slot, "node", id)
	for _, s := range c.Servers {
		// Replicas refuse this, and learn it from their primaries.
		_ = s.Admin.Do(ctx, "cluster", "setslot", slot, "node", id).Err()
	}
}
