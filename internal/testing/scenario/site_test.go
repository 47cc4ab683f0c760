package scenario

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// tag starts every name, so that in a Cluster they are all on one primary.
const tag = "{a}"

// site is a deployment, seen from the primary that has the test's locks.
type site struct {
	*testing.T
	net                 *testbed.Net
	primary             *testbed.Server
	replicas, sentinels []*testbed.Server
	// url is set where the client under test comes from dibs.Open.
	url string
	rdb func(from testbed.Source) redis.UniversalClient
	// failOver waits until a replica has replaced the primary, which has gone.
	// handOver has that happen while the primary runs.
	failOver, handOver func()
}

// A layout starts a site.
type layout func(*testing.T) *site

var (
	sentinels = map[string]layout{"sentinel, passed": underSentinel(false), "sentinel, opened": underSentinel(true)}
	clusters  = map[string]layout{"cluster, passed": inCluster(false), "cluster, opened": inCluster(true)}
	// replicated has each way of finding a primary.
	replicated = map[string]layout{
		"address": behindAddress(), "sentinel, passed": underSentinel(false), "sentinel, opened": underSentinel(true), "cluster": inCluster(false),
	}
)

func each(t *testing.T, layouts map[string]layout, test func(*site)) {
	t.Parallel()
	for name, start := range layouts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(start(t))
		})
	}
}

func alone(t *testing.T) *site {
	s := &site{T: t, net: testbed.NewNet(t)}
	s.primary = s.net.Host().Start()
	s.rdb = plain(s.primary.Addr)
	return s
}

func plain(addr string) func(testbed.Source) redis.UniversalClient {
	return func(from testbed.Source) redis.UniversalClient {
		return redis.NewClient(&redis.Options{Addr: addr, Dialer: from.Dial})
	}
}

// behindAddress is a primary and a replica with these arguments, as a provider runs them.
func behindAddress(args ...string) layout {
	return func(t *testing.T) *site {
		s := &site{T: t, net: testbed.NewNet(t)}
		s.primary = s.net.Host().Start(args...)
		replica, address := s.net.Host().Start(args...), s.net.Address(s.primary)
		replica.Follow(s.primary)
		s.primary.Do("set", "replicated", 1)
		testbed.Eventually(t, "the replica follows", func() bool { // without WAIT, which may be renamed
			n, _ := s.primary.Do("incr", "replicated").(int64)
			seen, _ := replica.Admin.Get(t.Context(), "replicated").Int64()
			return seen > 2 && seen >= n-1
		})
		s.replicas, s.rdb = []*testbed.Server{replica}, plain(address.Addr)
		s.failOver = func() {
			replica.Do("replicaof", "no", "one")
			address.MoveTo(replica)
		}
		s.handOver = s.failOver
		return s
	}
}

func underSentinel(opened bool) layout {
	return func(t *testing.T) *site {
		s := &site{T: t, net: testbed.NewNet(t)}
		d := s.net.StartSentinel(2)
		if s.primary, s.replicas, s.sentinels = d.Servers[0], d.Servers[1:], d.Sentinels; opened {
			s.url = d.URL()
		}
		s.rdb = func(from testbed.Source) redis.UniversalClient {
			return redis.NewFailoverClient(&redis.FailoverOptions{MasterName: testbed.MasterName, SentinelAddrs: d.Addrs(), Dialer: from.Dial})
		}
		logOnFailure(t, d)
		replaced := func() bool { return slices.Contains(s.replicas, d.Elected()) }
		s.failOver = func() { testbed.Eventually(t, "a replica is elected", replaced) }
		s.handOver = func() {
			testbed.Eventually(t, "a sentinel begins a failover", func() bool {
				return d.Sentinels[0].Admin.Do(t.Context(), "sentinel", "failover", testbed.MasterName).Err() == nil
			})
			s.failOver()
		}
		return s
	}
}

func logOnFailure(t *testing.T, d *testbed.Sentinel) {
	t.Cleanup(func() {
		for _, sentinel := range d.Sentinels {
			if log, _ := os.ReadFile(filepath.Join(sentinel.Dir, "redis.log")); t.Failed() {
				t.Logf("the log of the sentinel at %s:\n%s", sentinel.Addr, log)
			}
		}
	})
}

func inCluster(opened bool) layout {
	return func(t *testing.T) *site {
		s := &site{T: t, net: testbed.NewNet(t)}
		c := s.net.StartCluster(1)
		s.primary = c.PrimaryOf(testbed.SlotOf(tag))
		replica := c.Servers[3+slices.Index(c.Servers, s.primary)]
		if s.replicas = []*testbed.Server{replica}; opened {
			s.url = s.primary.URL()
		}
		s.rdb = func(from testbed.Source) redis.UniversalClient {
			return redis.NewClusterClient(&redis.ClusterOptions{Addrs: c.Addrs(), Dialer: from.Dial})
		}
		s.failOver = func() {
			testbed.Eventually(t, "the replica is promoted", func() bool { return replica.Info("role") == "master" })
		}
		s.handOver = func() {
			replica.Do("cluster", "failover", "force")
			s.failOver()
		}
		return s
	}
}

// client gives one of the kind under test, on the network's Home.
func (s *site) client() *dibs.Client {
	s.Helper()
	if s.url != "" {
		return s.ready(dibs.Open(s.url, s.logger()))
	}
	return s.on(s.net.Home)
}

// rival gives a client on a host of its own.
func (s *site) rival() *dibs.Client {
	s.Helper()
	return s.on(s.net.Host())
}

func (s *site) on(host *testbed.Host) *dibs.Client {
	s.Helper()
	rdb := s.rdb(host.Source)
	s.Cleanup(func() { _ = rdb.Close() })
	return s.ready(dibs.New(rdb, s.logger()))
}

func (s *site) logger() dibs.ClientOption {
	return dibs.Logger(slog.New(slog.NewTextHandler(s.Output(), nil)))
}

// ready waits out the pause of a server that is new to its locks.
func (s *site) ready(locks *dibs.Client, err error) *dibs.Client {
	s.Helper()
	s.must(err)
	s.Cleanup(func() { _ = locks.Close() })
	s.grant(locks)
	return locks
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// leaveBehind stops replication, and leaves the replicas online.
func (s *site) leaveBehind() {
	for _, replica := range s.replicas {
		replica.Host.Link(s.primary).Stall()
	}
}
