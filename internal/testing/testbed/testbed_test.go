package testbed_test

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// A fault that did nothing would let every test that uses it pass.

func TestMain(m *testing.M) { testbed.Main(m) }

// impatient makes a client with one connection, which gives up soon and resends nothing.
func impatient(t *testing.T, from testbed.Source, addr string) *redis.Client {
	return testbed.Client(t, &redis.Options{Addr: addr, Dialer: from.Dial, PoolSize: 1, MaxRetries: -1, ReadTimeout: 2 * time.Second})
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func TestAPartitionPartsServersAndClients(t *testing.T) {
	t.Parallel()
	for _, rift := range []testbed.Rift{testbed.Silent, testbed.Reset} {
		t.Run(string(rift), func(t *testing.T) {
			t.Parallel()
			n, ctx := testbed.NewNet(t), t.Context()
			primary := n.Host().Start()
			replica := primary.Replica()
			near, far := impatient(t, n.Home.Source, primary.Addr), impatient(t, replica.Host.Source, primary.Addr)
			expect(t, "before", far.Ping(ctx).Err(), nil)

			n.Partition(rift, primary.Host, n.Home)
			expect(t, "a write on the primary's side", near.Set(ctx, "near", 1, 0).Err(), nil)
			expect(t, "one from the other side fails", far.Set(ctx, "far", 1, 0).Err() != nil, true)
			expect(t, "keys on the replica", len(replica.Keys("*")), 0)

			n.Heal()
			want := map[testbed.Rift]int{testbed.Silent: 2, testbed.Reset: 1}[rift]
			testbed.Eventually(t, "the replica has what was not lost", func() bool { return len(replica.Keys("*")) == want })
		})
	}
}

func TestALostHostAnswersNothing(t *testing.T) {
	t.Parallel()
	n := testbed.NewNet(t)
	s := n.Host().Start()
	rdb := impatient(t, n.Home.Source, s.Addr)
	expect(t, "before", rdb.Ping(t.Context()).Err(), nil)
	s.Host.Lose()
	expect(t, "an open connection times out", errors.Is(rdb.Ping(t.Context()).Err(), os.ErrDeadlineExceeded), true)
	_, err := net.DialTimeout("tcp", s.Addr, 200*time.Millisecond)
	expect(t, "a new one does", os.IsTimeout(err), true)
	s.Host.Return()
	s.Restart()
	expect(t, "after", rdb.Ping(t.Context()).Err(), nil)
}

func TestAnAddressMovesWithoutItsConnections(t *testing.T) {
	t.Parallel()
	n := testbed.NewNet(t)
	first, second := n.Host().Start(), n.Host().Start()
	address := n.Address(first)
	old := impatient(t, n.Home.Source, address.Addr)
	old.Ping(t.Context())
	address.MoveTo(second)
	old.Set(t.Context(), "old", 1, 0)
	impatient(t, n.Home.Source, address.Addr).Set(t.Context(), "new", 1, 0)
	expect(t, "keys", strings.Join(append(first.Keys("*"), second.Keys("*")...), ","), "old,new")
}

func TestARequestArrivesAfterALaterOne(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t)
	proxy := testbed.StartProxy(t, s.Addr)
	rdb, late := impatient(t, "127.0.0.1", proxy.Addr), proxy.HoldBack("first")
	expect(t, "it fails", rdb.Append(t.Context(), "order", "first").Err() != nil && late.Caught(), true)
	expect(t, "the next", rdb.Append(t.Context(), "order", "second,").Err(), nil)
	late.Deliver()
	testbed.Eventually(t, "it has run", func() bool { return s.Do("get", "order") == "second,first" })
}

func TestInfoIsEdited(t *testing.T) {
	t.Parallel()
	proxy := testbed.StartProxy(t, testbed.Start(t).Addr)
	proxy.EditInfo(func(info string) string { return strings.Replace(info, "role:master", "role:something else", 1) })
	for _, protocol := range []int{2, 3} {
		pipe := testbed.Client(t, &redis.Options{Addr: proxy.Addr, Protocol: protocol}).Pipeline()
		info, echo := pipe.InfoMap(t.Context(), "all"), pipe.Echo(t.Context(), "role:master")
		_, err := pipe.Exec(context.Background())
		expect(t, "error", err, nil)
		expect(t, "replies", info.Item("Replication", "role")+","+echo.Val(), "something else,role:master")
	}
}

func TestAClockSteps(t *testing.T) {
	t.Parallel()
	clock := testbed.NewClock(t)
	s := clock.Start()
	for _, ahead := range []time.Duration{time.Hour, -time.Hour, 0} {
		clock.Set(ahead)
		testbed.Eventually(t, "the server has the new time", func() bool {
			return time.Until(s.Admin.Time(t.Context()).Val()).Round(time.Hour) == ahead
		})
	}
}

func TestLoadsAreSlow(t *testing.T) {
	t.Parallel()
	s := testbed.Start(t)
	s.SaveSlow(time.Second)
	began := time.Now()
	s.Restart()
	expect(t, "the load took its time", time.Since(began) > 900*time.Millisecond, true)
	s.LoadingReplica(20 * time.Second)
	testbed.Eventually(t, "it is called online", func() bool { return strings.Contains(s.Info("slave0"), "state=online") })
	s.Do("set", "a", 1)
	expect(t, "acknowledgements", s.Do("wait", 1, 200), any(int64(0)))
}

func TestAPrimaryThatIsCutOffIsReplaced(t *testing.T) {
	t.Parallel()
	replaced := func(t *testing.T, n *testbed.Net, primary, replica *testbed.Server, settle func()) {
		n.Partition(testbed.Silent, primary.Host)
		testbed.Eventually(t, "the replica is promoted", func() bool { return replica.Info("role") == "master" })
		expect(t, "the old primary", primary.Info("role"), "master")
		n.Heal()
		testbed.Eventually(t, "the old primary follows", func() bool { settle(); return primary.Info("role") == "slave" })
	}
	t.Run("sentinel", func(t *testing.T) {
		t.Parallel()
		n := testbed.NewNet(t)
		d := n.StartSentinel(1)
		replaced(t, n, d.Servers[0], d.Servers[1], d.Settle)
	})
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		n := testbed.NewNet(t)
		c := n.StartCluster(1)
		replaced(t, n, c.Servers[0], c.Servers[3], c.Settle)
	})
}

func TestASentinelThatAClientLearnsOfIsDialledFromItsHost(t *testing.T) {
	t.Parallel()
	n := testbed.NewNet(t)
	d, host := n.StartSentinel(1), n.Host()
	known := redis.NewSentinelClient(&redis.Options{Addr: d.Sentinels[0].Addr, Dialer: host.Source.Dial})
	defer func() { _ = known.Close() }()
	other := known.Sentinels(t.Context(), testbed.MasterName).Val()[0]
	learnt := impatient(t, n.Home.Source, net.JoinHostPort(other["ip"], other["port"]))
	n.Partition(testbed.Reset, n.Home)
	expect(t, "with Home cut off", learnt.Ping(t.Context()).Err(), nil)
	n.Partition(testbed.Reset, host)
	expect(t, "it fails with its host cut off", learnt.Ping(t.Context()).Err() != nil, true)
}
