package testbed

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// MasterName is what the sentinels call their primary.
const MasterName = "dibs"

// Sentinel is a primary and its replicas under three sentinels.
type Sentinel struct {
	Servers   []*Server // the first starts as the primary
	Sentinels []*Server
	t         testing.TB
}

// StartSentinel starts a deployment that fails over a second after its primary goes.
func StartSentinel(t testing.TB, replicas int) *Sentinel {
	t.Helper()
	return startSentinel(Start(t), replicas)
}

// StartSentinel is [StartSentinel] with a host for each server. The first
// sentinel is on the host of the first server, and so on while there are servers.
func (n *Net) StartSentinel(replicas int) *Sentinel {
	n.t.Helper()
	return startSentinel(n.Host().Start(), replicas)
}

func startSentinel(primary *Server, replicas int) *Sentinel {
	t := primary.t
	t.Helper()
	d := &Sentinel{t: t, Servers: []*Server{primary}}
	for range replicas {
		d.Servers = append(d.Servers, primary.Replica())
	}
	config := fmt.Sprintf("sentinel monitor %[1]s %[2]s %[3]s 2\n"+
		"sentinel down-after-milliseconds %[1]s 1000\nsentinel failover-timeout %[1]s 3000\n", MasterName, primary.IP(), primary.Port())
	for i := range 3 {
		var s *Server
		switch {
		case primary.Host == nil:
			s = newServer(t)
		case i < len(d.Servers):
			s = d.Servers[i].Host.newServer()
		default:
			s = primary.Host.net.Host().newServer()
		}
		ip := s.IP()
		if s.Host != nil {
			ip = s.Host.net.announce(s)
		}
		file := filepath.Join(s.Dir, "sentinel.conf")
		if err := os.WriteFile(file, []byte(config+"sentinel announce-ip "+ip+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		s.args = append(slices.Insert(s.args, 1, file), "--sentinel")
		s.Restart()
		d.Sentinels = append(d.Sentinels, s)
	}
	for _, s := range d.Sentinels {
		Eventually(t, "the sentinels know everyone", func() bool {
			return strings.HasSuffix(s.Info("master0"), fmt.Sprintf("slaves=%d,sentinels=3", replicas))
		})
	}
	return d
}

// GiveUpAfter sets how long the sentinels wait for a server before they take it for dead.
func (d *Sentinel) GiveUpAfter(silence time.Duration) {
	d.t.Helper()
	for _, s := range d.Sentinels {
		s.Do("sentinel", "set", MasterName, "down-after-milliseconds", silence.Milliseconds())
	}
}

// Addrs gives the sentinels' addresses.
func (d *Sentinel) Addrs() []string { return addrs(d.Sentinels) }

func addrs(servers []*Server) []string {
	var all []string
	for _, s := range servers {
		all = append(all, s.Addr)
	}
	return all
}

// URL gives the deployment's URL, with all its sentinels.
func (d *Sentinel) URL() string {
	return d.Sentinels[0].URL() + "?master_name=" + MasterName + "&addr=" + strings.Join(d.Addrs()[1:], "&addr=")
}

// Client makes a client that follows the primary.
func (d *Sentinel) Client() *redis.Client {
	rdb := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: MasterName, SentinelAddrs: d.Addrs()})
	d.t.Cleanup(func() { _ = rdb.Close() })
	return rdb
}

// Primary gives the server that the first sentinel takes for the primary.
func (d *Sentinel) Primary() *Server {
	d.t.Helper()
	addr, err := d.Sentinels[0].Admin.Do(context.Background(), "sentinel", "get-master-addr-by-name", MasterName).StringSlice()
	if err != nil {
		d.t.Fatal(err)
	}
	return d.Servers[slices.Index(addrs(d.Servers), net.JoinHostPort(addr[0], addr[1]))]
}
