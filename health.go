package dibs

import (
	"cmp"
	"context"
	"time"
)

// Ready returns nil if every primary could grant a lock now, and otherwise an
// [ErrUnavailable] that says why not. It makes one write on each.
func (c *Client) Ready(ctx context.Context) error {
	if err := cmp.Or(ctx.Err(), c.usable()); err != nil {
		return err
	}
	return explain(c.store.Ready(ctx))
}

// Server is the state of one primary, as far as it could be seen.
type Server struct {
	// Topology is "server", "sentinel", "cluster", or "sharded" for one address behind
	// which keys must share a slot.
	Addr, Topology, Version string
	RoundTrip               time.Duration
	// Info has the fields of INFO, and is nil if that is denied. Config has the settings
	// appendfsync and save, and is empty if CONFIG is off.
	Info, Config map[string]string
	// Denied has the commands that dibs can do without, and may not use.
	Denied []string

	// Replicas are all that count. Acknowledging of them had a write in time.
	Replicas      []Replica
	Acknowledging int
	// Basis is what grants rest on: "alone" where there are no replicas, "replicas",
	// "witness", "unchecked" under Replicas(0), or "nothing".
	Basis string
	// NoWitness says why no witness can be asked, with the fix. It is empty if one can.
	NoWitness string
	// NoStrongWitness says why dibs cannot tell that this primary is cut off from those who
	// appoint it, or cannot heed the sentinels behind its address, with the fix.
	NoStrongWitness string
	// Sentinels is how many are known to name a server that is reached by one address.
	Sentinels int

	// HeldBack is what is left of the pause after a start, a flush or a failover.
	HeldBack time.Duration
	// Full says that it has reached maxmemory. Cache says that it may evict keys with a
	// TTL, so dibs keeps expiries in the data.
	Full, Cache bool
	// Trouble is what [Client.Ready] would say of it.
	Trouble error
}

// Replica is one that could be promoted. Its State is "online", "loading" or "gone".
// Addr is empty where INFO does not list it.
type Replica struct{ Addr, State string }

// Inspect examines each primary, as `dibs doctor` does. It takes up to a second, or a
// few where sentinels must be heard.
func (c *Client) Inspect(ctx context.Context) ([]Server, error) {
	if err := cmp.Or(ctx.Err(), c.usable()); err != nil {
		return nil, err
	}
	all, err := c.store.Inspect(ctx)
	var servers []Server
	for _, h := range all {
		s := Server{
			Addr: h.Addr, Topology: h.Topology, Version: h.Version, RoundTrip: h.RoundTrip, Info: h.Info, Config: h.Config,
			Denied: h.Denied, Acknowledging: h.Acknowledging, Basis: h.Basis, NoWitness: h.NoWitness,
			NoStrongWitness: h.NoStrongWitness, Sentinels: h.Sentinels,
			HeldBack: h.HeldBack, Full: h.Full, Cache: h.Cache, Trouble: explain(h.Trouble),
		}
		for _, r := range h.Replicas {
			s.Replicas = append(s.Replicas, Replica(r))
		}
		servers = append(servers, s)
	}
	return servers, explain(err)
}
