package link

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestMain(m *testing.M) {
	lookUpHost = lookUpTestHost
	testbed.Main(m)
}

// increment is an operation that counts its runs in Redis.
type increment struct {
	Op
	key, server string
	done        chan struct{}
}

func (i *increment) Finish() { close(i.done) }

type counter struct {
	link    **Link
	node    *Node
	batches *atomic.Int64
}

func (counter) Tick() {}

func (c counter) Attempt(ops []*Op) {
	c.batches.Add(1)
	conn, err := c.node.Take()
	var cmds []*redis.Cmd
	if err == nil {
		defer c.node.Put(conn)
		for _, op := range ops {
			cmds = append(cmds, Command("incr", op.Body.(*increment).key))
		}
		err = conn.Exec(0, cmds...)
	}
	for i, op := range ops {
		if op.Err = err; err == nil {
			op.Err, op.Body.(*increment).server = cmds[i].Err(), conn.Facts.ID
		}
		if op.Err != nil {
			op.Err, op.MayHaveRun = (*c.link).Classify(op.Err), op.MayHaveRun || conn != nil && err != nil
		}
	}
}

type rig struct {
	*Link
	t       *testing.T
	batches atomic.Int64
	notices chan string
}

func open(t *testing.T, url string) *rig {
	return openSource(t, sourceOf(t, url, nil))
}

func sourceOf(t *testing.T, url string, secure *tls.Config) *Source {
	source, err := FromURL(url, secure)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func openSource(t *testing.T, source *Source) *rig {
	r, err := connect(t, source)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func connect(t *testing.T, source *Source) (*rig, error) {
	r := &rig{t: t, notices: make(chan string, 100)}
	r.Link = New(source, Config{
		NewSender: func(n *Node) Sender { return counter{&r.Link, n, &r.batches} }, Logger: slog.Default(), Channel: "news", Probe: "test:",
		OnMessage: func(payload string) { r.notices <- payload }, OnSubscribed: func() { r.notices <- "subscribed" },
	})
	t.Cleanup(r.Close)
	connected := make(chan error, 1)
	r.Connect(func(err error) { connected <- err })
	return r, <-connected
}

func (r *rig) incr(key string, slot int) *increment {
	i := &increment{key: key, done: make(chan struct{})}
	i.Slot, i.Body = slot, i
	r.Send(false, &i.Op)
	<-i.done
	return i
}

// servedBy checks that an operation reaches this server.
func (r *rig) servedBy(s *testbed.Server, key string, slot int) {
	r.t.Helper()
	if i := r.incr(key, slot); i.Err != nil || i.server != s.Info("run_id") {
		r.t.Fatalf("served by %q, not by %s: %v", i.server, s.Addr, i.Err)
	}
}

func TestOperationsGatherWhileOthersTravel(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	proxy := testbed.StartProxy(t, server.Addr)
	r := open(t, proxy.URL())
	proxy.Delay(50 * time.Millisecond)
	var wg sync.WaitGroup
	for range 500 {
		wg.Go(func() { r.incr("n", 0) })
	}
	wg.Wait()
	if n := server.Do("get", "n"); n != "500" || r.batches.Load() > 100 {
		t.Fatalf("%v runs in %d batches", n, r.batches.Load())
	}
}

func TestOperationWithoutAnAnswerIsResentAndInDoubt(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	proxy := testbed.StartProxy(t, server.Addr)
	r := open(t, proxy.URL())
	proxy.DropReplyTo("incr")
	if i := r.incr("n", 0); i.Err != nil || !i.MayHaveRun || server.Do("get", "n") != "2" {
		t.Fatalf("%v, doubt %t, %v runs", i.Err, i.MayHaveRun, server.Do("get", "n"))
	}
	server.Do("set", "text", "a")
	if before, i := r.batches.Load(), r.incr("text", 0); i.Err == nil || i.MayHaveRun || r.batches.Load() != before+1 {
		t.Fatalf("a refusal gives %v after %d attempts", i.Err, r.batches.Load()-before)
	}
}

func TestCloseInterruptsWhatIsUnderWay(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	r := open(t, server.URL())
	server.Freeze()
	stuck := make(chan error)
	go func() { stuck <- r.incr("n", 0).Err }()
	testbed.Eventually(t, "it is under way", func() bool { return r.batches.Load() > 0 })
	r.Close()
	if during, after := <-stuck, r.incr("n", 0).Err; !errors.Is(during, lock.ErrClosed) || !errors.Is(after, lock.ErrClosed) {
		t.Fatal(during, after)
	}
}

func TestWitnessOfAnAddressIsANewConnection(t *testing.T) {
	t.Parallel()
	first, second := testbed.Start(t), testbed.Start(t)
	address := testbed.StartProxy(t, first.Addr)
	r := open(t, address.URL())
	r.Listen()
	<-r.notices
	if err := r.single.Witness(first.Info("run_id")); err != nil {
		t.Fatal(err)
	}
	address.MoveTo(second.Addr)
	r.servedBy(first, "n", 0)
	if err := r.single.Witness(first.Info("run_id")); !errors.Is(err, ErrDeposed) {
		t.Fatal(err)
	}
	r.servedBy(second, "n", 0)
	<-r.notices
	if second.Do("publish", "news", "moved"); <-r.notices != "moved" {
		t.Fatal("the subscription has not followed")
	}
}

func TestConnectionToAServerThatBecameAReplicaIsDropped(t *testing.T) {
	t.Parallel()
	first, second := testbed.Start(t), testbed.Start(t)
	address := testbed.StartProxy(t, first.Addr)
	r := open(t, address.URL())
	first.Do("replicaof", "127.0.0.1", second.Port())
	address.MoveTo(second.Addr)
	r.servedBy(second, "n", 0)
}

func TestWitnessUnderSentinelIsAMajority(t *testing.T) {
	t.Parallel()
	d := testbed.StartSentinel(t, 1)
	hidden, _ := FromClient(d.Client())
	rigs := []*rig{open(t, d.Sentinels[0].URL()+"?master_name="+testbed.MasterName), openSource(t, hidden)}
	id := d.Primary().Info("run_id")
	for _, r := range rigs {
		testbed.Eventually(t, "the others have been found", func() bool { return r.single.Witness(id) == nil })
		if err := r.single.Witness("another process"); !errors.Is(err, ErrDeposed) {
			t.Fatal(err)
		}
	}
	d.Sentinels[1].Freeze()
	for _, r := range rigs {
		testbed.Eventually(t, "two of three will do", func() bool { return r.single.Witness(id) == nil })
	}
	d.Sentinels[2].Kill()
	for _, r := range rigs {
		if err := r.single.Witness(id); err == nil || errors.Is(err, ErrDeposed) || r.single.NoWitness() != "" {
			t.Fatalf("one of three gives %v, and %q", err, r.single.NoWitness())
		}
	}
}

func TestSentinelsThatWantAPasswordAreNoWitnessForAFailoverClient(t *testing.T) {
	t.Parallel()
	d := testbed.StartSentinel(t, 1)
	for _, s := range d.Sentinels {
		s.Do("acl", "setuser", "default", "resetpass", ">pw")
	}
	rdb := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: testbed.MasterName, SentinelAddrs: d.Addrs(), SentinelPassword: "pw"})
	t.Cleanup(func() { _ = rdb.Close() })
	source, _ := FromClient(rdb)
	r := openSource(t, source)
	testbed.Eventually(t, "it says so, with the fix", func() bool { return strings.Contains(r.single.NoWitness(), "dibs.Open") })
	opened := open(t, strings.Replace(d.URL(), "//", "//:pw@", 1))
	testbed.Eventually(t, "the fix works", func() bool { return opened.single.Witness(d.Servers[0].Info("run_id")) == nil })
}

func TestClusterIsFollowedAndItsMajorityIsTheWitness(t *testing.T) {
	t.Parallel()
	c := testbed.StartCluster(t, 0)
	for _, s := range c.Servers {
		s.Do("config", "set", "cluster-node-timeout", 60000)
	}
	r := open(t, c.URL())
	const key, slot = "a", 15495
	r.servedBy(c.Servers[2], key, slot)
	c.MoveSlot(slot, c.Servers[0], nil)
	r.servedBy(c.Servers[0], key, slot)

	node := r.PrimaryOf(slot)
	c.Servers[1].Freeze()
	testbed.Eventually(t, "two of three will do", func() bool { return node.Witness("") == nil })
	c.Servers[2].Freeze()
	if err := node.Witness(""); err == nil || errors.Is(err, ErrDeposed) {
		t.Fatalf("one of three gives %v", err)
	}
}

func TestWhichReplicasInfoLists(t *testing.T) {
	f := readInfo("role:master\r\nrepl_backlog_active:1\r\n"+
		"slave0:ip=10.0.0.1,port=6379,state=online,offset=7,lag=0\r\n"+
		"slave1:ip=10.0.0.1,port=6379,state=online,offset=5,lag=9\r\n"+
		"slave2:ip=::1,port=6380,state=wait_bgsave,offset=0,lag=0\r\n"+
		"slave3:ip=10.0.0.9,port=0,state=online,offset=0,lag=0\r\nslave_expires_tracked_keys:0\r\n", time.Time{})
	if got := fmt.Sprint(f.Replicas, f.MayHide); got != "[{10.0.0.1:6379 7 false 0} {10.0.0.1:6379' 5 true 9} {[::1]:6380 0 true 0}] false" {
		t.Fatal(got)
	}
	if !readInfo("role:master\r\nrepl_backlog_active:1\r\n", time.Time{}).MayHide || readInfo("repl_backlog_active:0\r\n", time.Time{}).MayHide {
		t.Fatal("a backlog without replicas is the sign of hidden ones")
	}
}

func TestValkeyReplicaWithTwoChannelsIsOne(t *testing.T) {
	// As Valkey lists it during a full sync, and after.
	const replica = "ip=127.0.0.1,port=23403,"
	for _, lines := range []string{
		"slave0:" + replica + "state=wait_bgsave,offset=0,lag=0,type=rdb-channel\r\nslave1:" + replica + "state=bg_transfer,offset=0,lag=0,type=main-channel\r\n",
		"slave0:" + replica + "state=online,offset=0,lag=0,type=replica\r\n",
	} {
		if got := readInfo("role:master\r\n"+lines, time.Time{}).Replicas; len(got) != 1 || got[0].Addr != "127.0.0.1:23403" {
			t.Fatal(got)
		}
	}
}
