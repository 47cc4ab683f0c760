package testbed

import (
	"context"
	"fmt"
	"net"
	"testing"
)

// Network is one client's way to a deployment: a proxy for each server. Sentinels
// and Cluster nodes name real addresses, so the client dials through [Routes].
type Network struct{ proxies map[string]*Proxy }

// StartNetwork starts a proxy for each of the servers.
func StartNetwork(t testing.TB, servers ...*Server) *Network {
	t.Helper()
	n := &Network{map[string]*Proxy{}}
	for _, s := range servers {
		n.proxies[s.Addr] = StartProxy(t, s.Addr)
	}
	return n
}

// To gives the proxy for one server.
func (n *Network) To(s *Server) *Proxy { return n.proxies[s.Addr] }

// Each calls f for every proxy, as in Each((*Proxy).Cut).
func (n *Network) Each(f func(*Proxy)) {
	for _, p := range n.proxies {
		f(p)
	}
}

// Routes has the address of the proxy for each server's address.
type Routes map[string]string

// Routes gives the routes, which another process can use too.
func (n *Network) Routes() Routes {
	routes := Routes{}
	for addr, p := range n.proxies {
		routes[addr] = p.Addr
	}
	return routes
}

// Dial is a Dialer for go-redis.
func (r Routes) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	proxy, ok := r[addr]
	if !ok {
		return nil, fmt.Errorf("no proxy for %s", addr)
	}
	server, err := net.ResolveTCPAddr(network, addr)
	if err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, proxy)
	if err != nil {
		return nil, err
	}
	return routed{conn.(*net.TCPConn), server}, nil
}

// routed gives the server's address as its peer: after a failover, go-redis
// closes the connections whose peer is not the new primary.
type routed struct {
	*net.TCPConn
	server net.Addr
}

func (c routed) RemoteAddr() net.Addr { return c.server }
