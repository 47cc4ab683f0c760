package testbed

import (
	"context"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
)

// Host is a machine of a [Net].
type Host struct {
	// Source is where its connections come from.
	Source Source
	// Clock is that of its servers.
	Clock *Clock

	net          *Net
	number       int
	ip           string
	servers      []*Server
	serves, lost atomic.Bool
}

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
		s.openDoor(net.JoinHostPort(h.ip, port), h.net.hostOf)
	}
	h.servers = append(h.servers, s)
	h.serves.Store(true)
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
