package cli

import (
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

const defaultListen = "127.0.0.1:7380"

// listenFlags say where the service listens.
type listenFlags struct {
	addresses   []string
	socketGroup string
	cert, key   string
}

// endpoint is a listener, and the URL by which a client on this host reaches it.
type endpoint struct {
	net.Listener
	url string
}

func (l *listenFlags) add(f *pflag.FlagSet) {
	f.StringSliceVar(&l.addresses, "listen", []string{defaultListen}, "`HOST:PORT` to listen on, or unix:PATH for a socket that needs no token; may be repeated")
	f.StringVar(&l.socketGroup, "socket-group", "", "let the members of this `GROUP` use the socket, and not only this user")
	f.StringVar(&l.cert, "https-cert", "", "serve HTTPS with the certificate chain in this PEM `FILE`")
	f.StringVar(&l.key, "https-key", "", "PEM `FILE` of its key")
}

func isSocket(address string) bool { return strings.HasPrefix(address, socketScheme) }

func (l *listenFlags) hasPort() bool {
	return slices.ContainsFunc(l.addresses, func(address string) bool { return !isSocket(address) })
}

// listen gives the ports first, and then the sockets. They are closed before exit.
func (l *listenFlags) listen(a *app) ([]endpoint, error) {
	switch {
	case len(l.addresses) == 0:
		return nil, invalid("listen", "must be HOST:PORT or unix:PATH, and is empty")
	case l.socketGroup != "" && !slices.ContainsFunc(l.addresses, isSocket):
		return nil, invalid("socket-group", "needs --listen unix:PATH")
	}
	var ports, sockets []endpoint
	for _, address := range l.addresses {
		open, kind := l.listenOnPort, &ports
		if isSocket(address) {
			open, kind = l.listenOnSocket, &sockets
		}
		opened, err := open(a, address)
		if err != nil {
			return nil, err
		}
		a.closers = append(a.closers, opened)
		*kind = append(*kind, opened)
	}
	return append(ports, sockets...), nil
}

func (l *listenFlags) listenOnPort(a *app, text string) (endpoint, error) {
	secure, err := l.tlsSettings()
	if err != nil {
		return endpoint{}, err
	}
	address, err := hostPort("listen", text)
	if err != nil {
		return endpoint{}, err
	}
	listener, err := net.Listen("tcp", address.String())
	if err != nil {
		return endpoint{}, fmt.Errorf("%w (choose another address with --listen)", err)
	}
	reachable := *listener.Addr().(*net.TCPAddr)
	if reachable.IP.IsUnspecified() {
		reachable.IP = net.IPv4(127, 0, 0, 1)
	}
	if secure != nil {
		return endpoint{tls.NewListener(listener, secure), "https://" + reachable.String()}, nil
	}
	if !address.IP.IsLoopback() {
		a.logger.Warn("tokens cross the network in the clear unless a proxy adds TLS: see --https-cert", "listen", text)
	}
	return endpoint{listener, "http://" + reachable.String()}, nil
}

// tlsSettings gives nil for plain HTTP.
func (l *listenFlags) tlsSettings() (*tls.Config, error) {
	switch {
	case l.cert == "" && l.key == "":
		return nil, nil
	case l.cert == "" || l.key == "":
		return nil, invalid("https-cert", "give both --https-cert and --https-key, or neither")
	}
	pair, err := tls.LoadX509KeyPair(l.cert, l.key)
	if err != nil {
		return nil, invalid("https-cert", "%v", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}}, nil
}

func hostPort(flag, text string) (*net.TCPAddr, error) {
	// An empty port or address would resolve, to one that nobody asked for.
	_, port, _ := net.SplitHostPort(text)
	if port == "" {
		return nil, invalid(flag, "must be HOST:PORT, such as 127.0.0.1:8080, got %q", text)
	}
	address, err := net.ResolveTCPAddr("tcp", text)
	if err != nil {
		return nil, invalid(flag, "%v", err)
	}
	return address, nil
}
