package link

import (
	"context"
	"net"
	"slices"

	"github.com/redis/go-redis/v9"
)

// address dials one address.
type address struct{ options *redis.Options }

func (a address) dial(ctx context.Context) (net.Conn, error) {
	return a.options.Dialer(ctx, a.options.Network, a.options.Addr)
}

func (address) forbidden() string { return "" }

// dialIP connects to one of the IP addresses of the address's name.
func (a address) dialIP(ctx context.Context, ip string) (net.Conn, error) {
	dial := Route(a.options.Dialer)
	if settings := a.options.TLSConfig; settings != nil && settings.ServerName == "" {
		settings = settings.Clone()
		settings.ServerName, _, _ = net.SplitHostPort(a.options.Addr)
		dial = Route(new(net.Dialer).DialContext).secured(settings)
	}
	return dial(ctx, a.options.Network, ip)
}

// dialPrimary connects to the address. If that leads to a replica, and its name has other IP
// addresses, it looks for a primary among those. Failing that, it gives the replica.
func (f *fixed) dialPrimary(n *Node) (*Conn, error) {
	first, err := f.dialSurveyed(n, n.dialer(f.dial))
	if err != nil {
		return nil, err
	}
	// Any node of a Cluster shows the way to the others.
	if first.Facts.Mode == "cluster" || !first.Facts.IsReplica && f.refusal(n, first.Facts.ID) == nil {
		return first, nil
	}
	for _, ip := range f.otherIPs(n.link.ctx, first.peer) {
		c, err := f.dialSurveyed(n, n.dialer(func(ctx context.Context) (net.Conn, error) { return f.dialIP(ctx, ip) }))
		switch {
		case err != nil:
		case c.Facts.IsReplica:
			c.close()
		default:
			f.putAside(n, first)
			first = c
			if f.refusal(n, c.Facts.ID) == nil {
				return c, nil
			}
		}
	}
	return first, nil
}

// otherIPs gives none if the dialer has a way of its own to the name, such as a tunnel.
func (a address) otherIPs(ctx context.Context, tried string) []string {
	if host, _, _ := net.SplitHostPort(tried); net.ParseIP(host) == nil {
		return nil
	}
	ips := lookUp(ctx, a.options.Addr)
	i := slices.Index(ips, tried)
	if i < 0 {
		return nil
	}
	return slices.Delete(ips, i, i+1)
}

// putAside closes a connection that no call will use, unless the sentinels are to be heard on it.
func (f *fixed) putAside(n *Node, c *Conn) {
	if c.Facts.IsReplica {
		c.close()
	} else {
		f.listen(n, c)
	}
}

// lookUpHost is replaced in tests, which have no name server.
var lookUpHost = func(ctx context.Context, host string) ([]string, error) {
	return net.DefaultResolver.LookupHost(ctx, host)
}

// lookUp gives addr with each IP address of its host, or nothing if those cannot be found.
func lookUp(ctx context.Context, addr string) (addrs []string) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, witnessTime)
	defer cancel()
	ips, _ := lookUpHost(ctx, host)
	for _, ip := range ips {
		addrs = append(addrs, net.JoinHostPort(ip, port))
	}
	return addrs
}
