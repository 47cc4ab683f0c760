package link

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// Route makes plain connections in place of a [net.Dialer].
type Route func(ctx context.Context, network, addr string) (net.Conn, error)

// RouteSentinels has the sentinels reached by the route, unless it is nil.
func (s *Source) RouteSentinels(route Route) { s.route = route }

// RouteAll has the servers reached by it too.
func (s *Source) RouteAll(route Route) {
	s.route = route
	s.options.Dialer = s.urlDialer()
}

// urlDialer gives the way to each server and sentinel of a source that was read from a URL.
func (s *Source) urlDialer() Route {
	route, settings := s.route, s.options.TLSConfig
	if route == nil {
		route = redis.NewDialer(&redis.Options{DialTimeout: s.options.DialTimeout})
	}
	if settings == nil || s.oneTLSName {
		return route.secured(settings)
	}
	return route.securedForEachHost(settings)
}

// securedForEachHost takes a certificate that is for the host dialled, or for the one in the
// settings. Some deployments have one for each host. Others have one for the name that clients
// are given, while their nodes announce IP addresses.
func (route Route) securedForEachHost(settings *tls.Config) Route {
	unnamed := settings.Clone()
	unnamed.ServerName = ""
	asGiven, asDialled := route.secured(settings), route.secured(unnamed)
	// Whichever has had to step in goes first from then on.
	var swapped atomic.Bool
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		host, _, _ := net.SplitHostPort(addr)
		if host == settings.ServerName {
			return asGiven(ctx, network, addr)
		}
		first, second, wasSwapped := asDialled, asGiven, swapped.Load()
		if isIP := net.ParseIP(host) != nil; isIP != wasSwapped {
			first, second = second, first
		}
		conn, err := first(ctx, network, addr)
		if _, otherName := errors.AsType[x509.HostnameError](err); !otherName {
			return conn, err
		}
		conn, err = second(ctx, network, addr)
		if err == nil {
			swapped.Store(!wasSwapped)
		}
		return conn, err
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
