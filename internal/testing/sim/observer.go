package sim

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// observer has a view of who the primaries are, which may be out of date. It is the name
// server behind a fixed address, a sentinel, or a node of a Cluster.
type observer struct {
	world *World
	addr  string
	on    *Host   // nil for the name server, which nothing cuts off
	node  *Server // in a Cluster
	named []appointment
	// hears is the soonest that it learns of the latest promotion.
	hears time.Time
	// greeted is when it last sent hellos, which had this epoch.
	greeted      time.Time
	greetedEpoch int
}

type appointment struct {
	server  *Server
	process string
	epoch   int
	// heard is when the server last answered.
	heard time.Time
}

func (w *World) addObservers() {
	switch w.Topology {
	case Address:
		w.observers = []*observer{{addr: fixedAddr}}
	case Sentinel, Balancer: // each beside a server, as far as there are any
		for i := range 3 {
			o := &observer{addr: fmt.Sprintf("sentinel%d.invalid:26379", i), on: w.serverHost()}
			if servers := w.Shards[0].Servers; i < len(servers) {
				o.on = servers[i].Host
			}
			w.observers, w.listeners[o.addr] = append(w.observers, o), o
		}
	case Cluster:
		for _, sh := range w.Shards {
			for _, s := range sh.Servers {
				w.observers = append(w.observers, &observer{addr: s.name + ":6379", on: s.Host, node: s})
			}
		}
	}
	for _, o := range w.observers {
		o.world, o.named = w, make([]appointment, len(w.Shards))
	}
}

func (w *World) observerOf(s *Server) *observer {
	for _, o := range w.observers {
		if o.node == s {
			return o
		}
	}
	return &observer{world: w}
}

// listen brings the view up to date, as far as it can be.
func (o *observer) listen() {
	for i, sh := range o.world.Shards {
		p := sh.primary
		if s := o.named[i].server; s != nil && s.id != "" && !s.Frozen && o.reaches(s) {
			o.named[i].heard = time.Now()
		}
		if time.Now().Before(o.hears) && o.named[i].server != p || !o.reaches(p) {
			continue
		}
		if p.id != "" {
			o.named[i] = appointment{p, p.id, sh.promotions, o.named[i].heard}
		}
		if s := o.node; s != nil && s.shard == sh && s != p && s.primary == nil && !s.Frozen {
			s.follow(p)
		}
	}
}

func (o *observer) reaches(s *Server) bool { return o.on == nil || o.world.way(o.on, s.Host) == Open }

// slots answers CLUSTER SLOTS.
func (o *observer) slots() any {
	if o.node == nil {
		return refusal("ERR This instance has cluster support disabled")
	}
	var ranges []any
	for i, sh := range o.world.Shards {
		describe := func(s *Server) []any { return []any{s.name, 6379, "id-" + s.name} }
		entry := []any{sh.first, sh.last, describe(o.named[i].server)}
		for _, s := range sh.Servers {
			if s != o.named[i].server {
				entry = append(entry, describe(s))
			}
		}
		ranges = append(ranges, entry)
	}
	return ranges
}

func (o *observer) host() *Host     { return o.on }
func (o *observer) process() string { return o.addr }
func (*observer) frozen() bool      { return false }

// answer is a sentinel's.
func (o *observer) answer(_ *conn, args []string) any {
	if named := o.named[0]; args[0] == "sentinel" {
		switch args[1] {
		case "get-master-addr-by-name":
			return []any{named.server.name, "6379"}
		case "myid":
			return o.addr
		case "sentinels":
			var others []any
			for _, other := range o.world.observers {
				if ip, port, _ := strings.Cut(other.addr, ":"); other != o {
					others = append(others, []any{"ip", ip, "port", port})
				}
			}
			return others
		case "master":
			return []any{
				"ip", named.server.name, "port", "6379", "runid", named.process,
				"flags", "master", "last-ok-ping-reply", strconv.FormatInt(time.Since(named.heard).Milliseconds(), 10),
				"config-epoch", strconv.Itoa(named.epoch), "num-other-sentinels", strconv.Itoa(len(o.world.observers) - 1),
			}
		}
	}
	return unknown(args)
}
