package scenario

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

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
	// peers are the other nodes of a Cluster.
	peers []*testbed.Server
	// url is set where the client under test comes from dibs.Open.
	url string
	rdb func(from testbed.Source) redis.UniversalClient
	// failOver waits until a replica has replaced the primary, which has gone.
	// beginHandOver sets that off while the primary runs.
	failOver, beginHandOver func()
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
	steadilyReplicated = map[string]layout{
		"address": steady(behindAddress()), "sentinel": steady(underSentinel(true)), "cluster": steady(inCluster(true)),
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

// steady is a layout whose primary is replaced only when the test says so.
func steady(start layout) layout {
	return func(t *testing.T) *site {
		s := start(t)
		s.giveUpAfter(time.Minute)
		return s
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
		s.primary = s.net.Host().Start(args...).Mature()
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
		s.beginHandOver = s.failOver
		return s
	}
}

func underSentinel(opened bool) layout {
	return func(t *testing.T) *site {
		s := &site{T: t, net: testbed.NewNet(t)}
		d := s.net.StartSentinel(2)
		if opened {
			s.url = d.URL()
		}
		s.rdb = func(from testbed.Source) redis.UniversalClient {
			return redis.NewFailoverClient(&redis.FailoverOptions{MasterName: testbed.MasterName, SentinelAddrs: d.Addrs(), Dialer: from.Dial})
		}
		s.watchedBy(d)
		s.primary.Mature()
		return s
	}
}

func (s *site) watchedBy(d *testbed.Sentinel) {
	s.primary, s.replicas, s.sentinels = d.Servers[0], d.Servers[1:], d.Sentinels
	logOnFailure(s.T, d)
	// Only the second can find a quorum and stand for election. On a busy machine, two split the vote again and again.
	for _, voter := range []*testbed.Server{d.Sentinels[0], d.Sentinels[2]} {
		voter.Do("sentinel", "set", testbed.MasterName, "quorum", len(d.Sentinels)+1)
	}
	replaced := func() bool { return slices.Contains(s.replicas, d.Elected()) }
	s.failOver = func() { testbed.Eventually(s, "a replica is elected", replaced) }
	s.beginHandOver = func() {
		testbed.Eventually(s, "a sentinel begins a failover", func() bool {
			return d.Sentinels[0].Admin.Do(s.Context(), "sentinel", "failover", testbed.MasterName).Err() == nil
		})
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
		s.peers = slices.DeleteFunc(slices.Clone(c.Servers), func(node *testbed.Server) bool { return node == s.primary })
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
		s.beginHandOver = func() { replica.Do("cluster", "failover", "force") }
		return s
	}
}

func (s *site) handOver() {
	s.beginHandOver()
	s.failOver()
}

// giveUpAfter sets how long sentinels, or a Cluster's nodes, wait for a server before they replace it.
// With a short time, a busy machine can cause a failover of its own.
func (s *site) giveUpAfter(d time.Duration) {
	for _, sentinel := range s.sentinels {
		sentinel.Do("sentinel", "set", testbed.MasterName, "down-after-milliseconds", d.Milliseconds())
	}
	if s.peers == nil {
		return
	}
	for _, node := range append(s.peers, s.primary) {
		_ = node.Admin.Do(s.Context(), "config", "set", "cluster-node-timeout", 2*d.Milliseconds()).Err() // the primary may be dead
	}
}

// crash kills the primary, and waits until it is replaced.
func (s *site) crash() {
	s.primary.Kill()
	s.replaceDead()
}

func (s *site) replaceDead() {
	s.giveUpAfter(time.Second)
	s.failOver()
	s.giveUpAfter(time.Minute)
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

// briefly makes calls with a new client, as a run of the command does.
func (s *site) briefly(call func(*dibs.Client) error) (err error) {
	var locks *dibs.Client
	if s.url != "" {
		locks, err = dibs.Open(s.url, s.logger())
	} else {
		rdb := s.rdb(s.net.Home.Source)
		defer func() { _ = rdb.Close() }()
		locks, err = dibs.New(rdb, s.logger())
	}
	if err != nil {
		return err
	}
	defer func() { _ = locks.Close() }()
	return call(locks)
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

// cutReplication is leaveBehind for replication alone: sentinels on the replicas' hosts still reach the primary.
func (s *site) cutReplication() {
	var acks []*testbed.Late
	for _, replica := range s.replicas {
		acks = append(acks, replica.Host.Link(s.primary).HoldBack("REPLCONF"))
	}
	for _, ack := range acks {
		testbed.Eventually(s, "the replica's connection is stuck", ack.Caught)
	}
}
