package testbed

import (
	"context"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Balancer gives an address that takes turns among the servers that say they are primaries, as HAProxy does in
// front of Sentinel. Each host has a balancer of its own, so it leads only to the servers on that host's side of a partition.
func (n *Net) Balancer(servers ...*Server) (addr string) {
	const checkEvery = 200 * time.Millisecond
	healthy := make([]atomic.Bool, len(servers))
	ctx, cancel := context.WithCancel(context.Background())
	var checks sync.WaitGroup
	n.t.Cleanup(func() {
		cancel()
		checks.Wait()
	})
	healthy[0].Store(true)
	for i, s := range servers {
		checks.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(checkEvery) {
				healthy[i].Store(strings.Contains(s.Admin.Info(ctx, "replication").Val(), "role:master"))
			}
		})
	}

	addr = FreeAddr(n.t)
	var turns atomic.Int64
	n.openDoor(addr, func(conn net.Conn) route {
		from, turn := n.hostOf(conn), int(turns.Add(1))
		var routes []route
		for i, s := range servers {
			if healthy[i].Load() {
				routes = append(routes, route{from, s.Host, s.Port()})
			}
		}
		n.mu.Lock()
		routes = slices.DeleteFunc(routes, func(r route) bool { return n.riftOn(r) != "" })
		n.mu.Unlock()
		if len(routes) == 0 {
			return route{from, n.Home, "0"} // where nothing listens
		}
		return routes[turn%len(routes)]
	})
	return addr
}
