package link

import (
	"context"
	"crypto/tls"
	"net"
)

// Route makes plain connections in place of a [net.Dialer].
type Route func(ctx context.Context, network, addr string) (net.Conn, error)

// RouteSentinels has the sentinels reached by the route, unless it is nil.
func (s *Source) RouteSentinels(route Route) { s.route = route }

// RouteAll has the servers reached by it too.
func (s *Source) RouteAll(route Route) {
	if s.route = route; route != nil {
		s.options.Dialer = route.secured(s.options.TLSConfig)
	}
}

// secured adds TLS where there are settings for it, which go-redis leaves to a dialer.
func (route Route) secured(settings *tls.Config) Route {
	if route == nil || settings == nil {
		return route
	}
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		plain, err := route(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		named := settings.Clone()
		if named.ServerName == "" {
			named.ServerName, _, _ = net.SplitHostPort(addr) // without a name, the handshake says so
		}
		conn := tls.Client(plain, named)
		if err := conn.HandshakeContext(ctx); err != nil {
			_ = plain.Close()
			return nil, err
		}
		return conn, nil
	}
}
