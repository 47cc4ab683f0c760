package testbed

import (
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

// Net is hosts that can be parted from each other. Each has two loopback
// addresses: its servers are found at one, and its connections come from the other.
// What one host sends to a server passes through a [Proxy] of their own, the link.
// Only [Server.Admin] goes straight to its server.
type Net struct {
	// Home is the host of every client that does not dial through another.
	Home *Host

	t            testing.TB
	clockLibrary string
	sentinels    []*Server

	mu    sync.Mutex
	hosts []*Host
	doors []*door
	links map[route]*Proxy
	rift  Rift
	apart []*Host
	// sparesClients keeps the rift between hosts that have servers.
	sparesClients bool
}

type route struct {
	from, to *Host
	port     string
}

// Rift is the way in which a network fails.
type Rift string

// The rifts.
const (
	// Silent keeps connections open, and delivers what was sent on them after it heals.
	Silent Rift = "silent"
	// Reset closes connections, also new ones.
	Reset Rift = "reset"
	// Mute is Silent for what the hosts that are apart send, and Deaf for what is sent to them.
	Mute Rift = "mute"
	Deaf Rift = "deaf"
)

// NewNet gives a network with no host but Home.
func NewNet(t testing.TB) *Net {
	t.Helper()
	n := &Net{t: t, clockLibrary: compileClock(t), links: map[route]*Proxy{}}
	n.Home = n.Host()
	n.Home.Source = "127.0.0.1"
	t.Cleanup(func() {
		for _, d := range n.doors {
			d.refuse()
		}
		n.Partition(Reset)
		for _, d := range n.doors {
			d.tasks.Wait()
		}
		for _, link := range n.links {
			link.tasks.Wait()
		}
	})
	return n
}

// Host adds a host.
func (n *Net) Host() *Host {
	number := len(n.hosts) + 1
	h := &Host{net: n, number: number, Clock: newClock(n.t, n.clockLibrary), ip: fmt.Sprint("127.1.0.", number), Source: Source(fmt.Sprint("127.2.0.", number))}
	n.mu.Lock()
	n.hosts = append(n.hosts, h)
	n.mu.Unlock()
	for _, sentinel := range n.sentinels {
		n.openAlias(sentinel, h)
	}
	return h
}

// Partition parts these hosts from all the others, in place of any earlier
// partition. With none named, nothing passes at all.
func (n *Net) Partition(rift Rift, apart ...*Host) { n.part(rift, apart, false) }

// Isolate parts the host from all others that have servers. Clients reach both sides.
func (n *Net) Isolate(rift Rift, h *Host) { n.part(rift, []*Host{h}, true) }

func (n *Net) part(rift Rift, apart []*Host, sparesClients bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.rift, n.apart, n.sparesClients = rift, apart, sparesClients
	for r, link := range n.links {
		link.part(n.riftOn(r))
	}
}

// Heal ends the partition.
func (n *Net) Heal() { n.Partition("") }

func (n *Net) riftOn(r route) Rift {
	if n.sparesClients && !r.from.serves.Load() {
		return ""
	}
	fromApart := slices.Contains(n.apart, r.from)
	switch {
	case len(n.apart) > 0 && fromApart == slices.Contains(n.apart, r.to):
		return ""
	case n.rift == Mute && !fromApart: // to a link, those two are about the host that dials
		return Deaf
	case n.rift == Deaf && !fromApart:
		return Mute
	}
	return n.rift
}

func (n *Net) link(r route) *Proxy {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.links[r] == nil {
		n.links[r] = newProxy(n.t, net.JoinHostPort(r.to.ip, r.port), net.JoinHostPort("127.0.0.1", r.port))
		n.links[r].part(n.riftOn(r))
		if !r.from.serves.Load() {
			n.links[r].rewrite = showAddresses(r)
		}
	}
	return n.links[r]
}

// hostOf gives the host that a connection comes from.
func (n *Net) hostOf(conn net.Conn) *Host {
	source := Source(conn.RemoteAddr().(*net.TCPAddr).IP.String())
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.hosts[max(0, slices.IndexFunc(n.hosts, func(h *Host) bool { return h.Source == source }))]
}

// openDoor opens an address that leads to the same port of the server.
func (s *Server) openDoor(addr string, from func(net.Conn) *Host) {
	_, port, _ := net.SplitHostPort(addr)
	s.doors = append(s.doors, s.Host.net.openDoor(addr, func(conn net.Conn) route { return route{from(conn), s.Host, port} }))
}

// openDoor hands each connection to the link of its route.
func (n *Net) openDoor(addr string, routeOf func(net.Conn) route) *door {
	d := &door{t: n.t, addr: addr, serve: func(conn net.Conn) { n.link(routeOf(conn)).serve(conn) }}
	d.open()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.doors = append(n.doors, d)
	return d
}

// Address is a fixed address that leads to one server at a time, as a hosted Redis has.
type Address struct {
	Addr   string
	server atomic.Pointer[Server]
}

// Address gives an address that leads to the server, over the same links as its own.
func (n *Net) Address(s *Server) *Address {
	a := &Address{Addr: FreeAddr(n.t)}
	a.MoveTo(s)
	n.openDoor(a.Addr, func(conn net.Conn) route {
		to := a.Server()
		return route{n.hostOf(conn), to.Host, to.Port()}
	})
	return a
}

// MoveTo sends new connections to another server. Those that are open stay with theirs.
func (a *Address) MoveTo(s *Server) { a.server.Store(s) }

// Server gives the server that new connections reach.
func (a *Address) Server() *Server { return a.server.Load() }

// URL gives the address's redis:// URL.
func (a *Address) URL() string { return "redis://" + a.Addr }
