package testbed

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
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

	mu    sync.Mutex
	hosts []*Host
	doors []*door
	links map[route]*Proxy
	rift  Rift
	apart []*Host
}

// Host is a machine of a [Net].
type Host struct {
	// Source is where its connections come from.
	Source Source
	// Clock is that of its servers.
	Clock *Clock

	net     *Net
	ip      string
	servers []*Server
	lost    atomic.Bool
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
	n.mu.Lock()
	defer n.mu.Unlock()
	number := len(n.hosts) + 1
	h := &Host{net: n, Clock: newClock(n.t, n.clockLibrary), ip: fmt.Sprint("127.1.0.", number), Source: Source(fmt.Sprint("127.2.0.", number))}
	n.hosts = append(n.hosts, h)
	return h
}

// Partition parts these hosts from all the others, in place of any earlier
// partition. With none named, nothing passes at all.
func (n *Net) Partition(rift Rift, apart ...*Host) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.rift, n.apart = rift, apart
	for r, link := range n.links {
		link.part(n.riftOn(r))
	}
}

// Heal ends the partition.
func (n *Net) Heal() { n.Partition("") }

func (n *Net) riftOn(r route) Rift {
	if len(n.apart) == 0 || slices.Contains(n.apart, r.from) != slices.Contains(n.apart, r.to) {
		return n.rift
	}
	return ""
}

func (n *Net) link(r route) *Proxy {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.links[r] == nil {
		n.links[r] = newProxy(n.t, net.JoinHostPort(r.to.ip, r.port), net.JoinHostPort("127.0.0.1", r.port))
		n.links[r].part(n.riftOn(r))
	}
	return n.links[r]
}

// openDoor hands each connection to the link between its host and the port that to gives.
func (n *Net) openDoor(addr string, to func() (*Host, string)) *door {
	d := &door{t: n.t, addr: addr, serve: func(conn net.Conn) {
		source := Source(conn.RemoteAddr().(*net.TCPAddr).IP.String())
		n.mu.Lock()
		from := n.hosts[max(0, slices.IndexFunc(n.hosts, func(h *Host) bool { return h.Source == source }))]
		n.mu.Unlock()
		host, port := to()
		n.link(route{from, host, port}).serve(conn)
	}}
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
	n.openDoor(a.Addr, func() (*Host, string) {
		to := a.Server()
		return to.Host, to.Port()
	})
	return a
}

// MoveTo sends new connections to another server. Those that are open stay with theirs.
func (a *Address) MoveTo(s *Server) { a.server.Store(s) }

// Server gives the server that new connections reach.
func (a *Address) Server() *Server { return a.server.Load() }

// URL gives the address's redis:// URL.
func (a *Address) URL() string { return "redis://" + a.Addr }

// Source is a local IP address. Another process can use it too.
type Source string

// Dial is a Dialer for go-redis.
func (s Source) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	return (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(string(s))}}).DialContext(ctx, network, addr)
}

// Link gives the proxy for what this host sends to the server, and for the replies.
// A replica's is that to its primary.
func (h *Host) Link(to *Server) *Proxy { return h.net.link(route{h, to.Host, to.Port()}) }

// Start is [Start] on this host.
func (h *Host) Start(args ...string) *Server {
	h.net.t.Helper()
	return h.newServer().start(append([]string{"--replica-announce-ip", h.ip, "--cluster-announce-ip", h.ip}, args...))
}

func (h *Host) newServer() *Server {
	s := newServer(h.net.t)
	s.Host, s.Addr = h, net.JoinHostPort(h.ip, s.Port())
	// Redis 6.2 dials from the first address that it listens on, and later ones are told.
	s.args = slices.Insert(s.args, slices.Index(s.args, "--bind")+1, string(h.Source))
	if !s.isRedis6() {
		s.args = append(s.args, "--bind-source-addr", string(h.Source))
	}
	s.env = h.Clock.env()
	number, _ := strconv.Atoi(s.Port())
	for _, port := range []string{s.Port(), strconv.Itoa(number + busOffset)} {
		s.doors = append(s.doors, h.net.openDoor(net.JoinHostPort(h.ip, port), func() (*Host, string) { return h, port }))
	}
	h.servers = append(h.servers, s)
	return s
}

// Lose kills the host's servers and tells nobody: connections to them stay open,
// and an attempt at a new one gets no answer. It is a partition, so it replaces another.
func (h *Host) Lose() {
	h.net.Partition(Silent, h)
	h.lost.Store(true)
	for _, s := range h.servers {
		for _, d := range s.doors {
			d.ignore()
		}
		s.Kill()
	}
}

// Return undoes Lose, but for the servers, which are still to be restarted.
func (h *Host) Return() {
	h.lost.Store(false)
	for _, s := range h.servers {
		s.Kill()
	}
	h.net.Partition(Reset, h) // what the host had sent is gone with it
	h.net.Heal()
}
