package link

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/testing/testbed"
)

var testHosts = map[string][]string{"three.test": {"127.0.0.2", "127.0.0.3", "127.0.0.4"}, "primary.test": {"127.0.0.1"}}

func lookUpTestHost(_ context.Context, host string) ([]string, error) {
	if net.ParseIP(host) != nil {
		return []string{host}, nil
	}
	return testHosts[host], nil
}

func TestThePrimaryIsFoundAmongANamesAddresses(t *testing.T) {
	t.Parallel()
	primary := testbed.Start(t)
	servers := map[string]*testbed.Server{"127.0.0.2:6379": primary.Replica(), "127.0.0.3:6379": primary.Replica(), "127.0.0.4:6379": primary}
	source := sourceOf(t, "redis://three.test", nil)
	source.RouteAll(func(ctx context.Context, network, addr string) (net.Conn, error) {
		addr = strings.Replace(addr, "three.test", "127.0.0.2", 1)
		conn, err := new(net.Dialer).DialContext(ctx, network, servers[addr].Addr)
		return namedConn{conn, addr}, err
	})
	r := openSource(t, source)
	r.servedBy(primary, "n", 0)
	if err := r.single.Witness(primary.Info("run_id")); err != nil {
		t.Fatal(err)
	}
	heir := servers["127.0.0.3:6379"]
	heir.Do("replicaof", "no", "one")
	primary.Follow(heir)
	r.servedBy(heir, "n", 0)
}

func TestAServerWithTooManyClientsSaysSo(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	server.Do("config", "set", "maxclients", 1)
	for _, query := range []string{"", "?addr=" + server.Addr} {
		t.Run(query, func(t *testing.T) {
			t.Parallel()
			if _, err := connect(t, sourceOf(t, server.URL()+query, nil)); err == nil || !strings.Contains(err.Error(), "maxclients") {
				t.Fatal(err)
			}
		})
	}
}

func TestAServerInProtectedModeSaysSo(t *testing.T) {
	t.Parallel()
	source := sourceOf(t, "redis://protected.test", nil)
	source.RouteAll(func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			_, _ = server.Read(make([]byte, 1000))
			_, _ = io.WriteString(server, "-DENIED Redis is running in protected mode because protected mode is enabled\r\n")
			_ = server.Close()
		}()
		return client, nil
	})
	if _, err := connect(t, source); !errors.Is(err, lock.ErrMisconfigured) || !strings.Contains(err.Error(), "protected mode") {
		t.Fatal(err)
	}
}

// relay passes the listener's connections on to a server, and closes each at a line that is one of the words.
func relay(t *testing.T, listener net.Listener, to string, words ...string) {
	var tasks sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		tasks.Wait()
	})
	serve := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		server, err := net.Dial("tcp", to)
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		tasks.Go(func() { _, _ = io.Copy(client, server) })
		for lines := bufio.NewScanner(client); lines.Scan(); {
			for _, word := range words {
				if strings.EqualFold(lines.Text(), word) {
					return
				}
			}
			_, _ = io.WriteString(server, lines.Text()+"\r\n")
		}
	}
	tasks.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			tasks.Go(func() { serve(client) })
		}
	})
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func TestAProxyThatHangsUpAtACommandIsNamed(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	for _, command := range []string{"INFO", "HELLO"} {
		proxy := listen(t)
		relay(t, proxy, server.Addr, command)
		_, err := connect(t, sourceOf(t, proxy.Addr().String(), nil))
		if !errors.Is(err, lock.ErrMisconfigured) || !strings.Contains(err.Error(), "closes the connection at "+command) || errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
	}
	proxy := listen(t)
	relay(t, proxy, server.Addr, "PUBSUB") // which dibs can do without
	open(t, proxy.Addr().String()).servedBy(server, "n", 0)
}

// secure puts TLS in front of each server, with a certificate for the name that the function gives.
// The source reaches each by its port, whatever the host.
func secure(t *testing.T, url string, servers []*testbed.Server, nameOf func(i int) string, settings *tls.Config) *Source {
	fronts := map[string]string{}
	settings.RootCAs = x509.NewCertPool()
	for i, s := range servers {
		template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), DNSNames: []string{nameOf(i)}}
		if ip := net.ParseIP(nameOf(i)); ip != nil {
			template.DNSNames, template.IPAddresses = nil, []net.IP{ip}
		}
		public, private, _ := ed25519.GenerateKey(nil)
		der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
		if err != nil {
			t.Fatal(err)
		}
		certificate, _ := x509.ParseCertificate(der)
		settings.RootCAs.AddCert(certificate)
		front := listen(t)
		fronts[s.Port()] = front.Addr().String()
		relay(t, tls.NewListener(front, &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}), s.Addr)
	}
	source := sourceOf(t, url, settings)
	source.RouteAll(func(ctx context.Context, network, addr string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(addr)
		return new(net.Dialer).DialContext(ctx, network, fronts[port])
	})
	return source
}

func TestACertificateIsForItsHostOrForTheURLs(t *testing.T) {
	t.Parallel()
	d := testbed.StartSentinel(t, 0)
	url, servers := "rediss://entry.test:"+d.Sentinels[0].Port()+"?master_name="+testbed.MasterName, append(d.Sentinels, d.Servers...)
	ownNames := func(i int) string { return []string{"entry.test", "127.0.0.1"}[min(i, 1)] }
	for _, nameOf := range []func(int) string{ownNames, func(int) string { return "entry.test" }} {
		r := openSource(t, secure(t, url, servers, nameOf, &tls.Config{}))
		r.servedBy(d.Servers[0], "n", 0)
		testbed.Eventually(t, "the other sentinels are reached", func() bool { return r.single.Witness(d.Servers[0].Info("run_id")) == nil })
	}
	for name, source := range map[string]*Source{
		"a stranger's name":                  secure(t, url, servers, func(i int) string { return []string{"entry.test", "other.test"}[min(i, 1)] }, &tls.Config{}),
		"not the name that the user has set": secure(t, url, servers, ownNames, &tls.Config{ServerName: "entry.test"}),
	} {
		if _, err := connect(t, source); !errors.Is(err, lock.ErrMisconfigured) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestEachNodeOfAClusterMayHaveACertificateOfItsOwn(t *testing.T) {
	t.Parallel()
	c := testbed.StartCluster(t, 0)
	seed := "rediss://localhost:" + c.Servers[0].Port()
	r := openSource(t, secure(t, seed, c.Servers, func(i int) string { return []string{"localhost", "127.0.0.1"}[min(i, 1)] }, &tls.Config{}))
	r.servedBy(c.Servers[2], "a", 15495)
	r.servedBy(c.Servers[0], "b", 3300)
}
