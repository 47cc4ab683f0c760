package link

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// chorus plays three sentinels on a server, which repeat their hellos as often as they can without passing for a burst.
type chorus struct {
	// primary is whom they name, and voices how many of them speak.
	primary atomic.Pointer[string]
	voices  atomic.Int64
	stop    func()
}

func watchedBy(t *testing.T, s *testbed.Server, primary string) *chorus {
	c := &chorus{}
	c.primary.Store(&primary)
	c.voices.Store(3)
	ctx, cancel := context.WithCancel(t.Context())
	subscriber := s.Admin.Subscribe(ctx, helloChannel)
	if _, err := subscriber.Receive(ctx); err != nil {
		t.Fatal(err)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ; ctx.Err() == nil; time.Sleep(burstTime + 200*time.Millisecond) {
			host, port, _ := net.SplitHostPort(*c.primary.Load())
			for _, id := range []string{"a", "b", "c"}[:c.voices.Load()] {
				s.Admin.Publish(ctx, helloChannel, strings.Join([]string{"127.0.0.1", "26379", id, "1", "main", host, port, "1"}, ","))
			}
		}
	}()
	c.stop = func() {
		cancel()
		<-done
		_ = subscriber.Close()
	}
	t.Cleanup(c.stop)
	return c
}

// confirms waits until the witness confirms the server.
func (r *rig) confirms(s *testbed.Server) {
	r.t.Helper()
	testbed.Eventually(r.t, "the server is confirmed", func() bool { return r.single.StrongWitness(s.Info("run_id")) == nil })
}

// hasHeard waits until the server's memo has the text.
func (r *rig) hasHeard(s *testbed.Server, text string) {
	r.t.Helper()
	testbed.Eventually(r.t, "the memo has "+text, func() bool {
		r.confirms(s)
		return strings.Contains(s.Admin.Get(r.t.Context(), r.memoKey()).Val(), text)
	})
}

func TestAHealthyServerIsUsedWithoutWaitingForSentinels(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	server.Replica()
	watchedBy(t, server, server.Addr).voices.Store(0)
	var dials atomic.Int64
	source := sourceOf(t, server.URL(), nil)
	source.RouteAll(func(ctx context.Context, network, addr string) (net.Conn, error) {
		dials.Add(1)
		return new(net.Dialer).DialContext(ctx, network, addr)
	})
	began := time.Now()
	openSource(t, source).servedBy(server, "n", 0)
	if n := dials.Load(); n != 1 && time.Since(began) < listenAfter {
		t.Fatalf("%d connections", n)
	}
}

func TestAServerThatTheSentinelsDoNotNameAnswersNothing(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	sentinels := watchedBy(t, server, "primary.test:"+server.Port())
	r := open(t, server.URL())
	r.hasHeard(server, `"sentinels":3`)
	conn, err := r.single.Take()
	if err != nil {
		t.Fatal(err)
	}
	defer r.single.Put(conn)

	sentinels.primary.Store(new("127.0.0.9:6379"))
	testbed.Eventually(t, "an open connection no longer counts", func() bool { return errors.Is(r.single.Current(conn), ErrDeposed) })
	ofWitness := r.single.Witness(conn.Facts.ID)
	_, ofNewClient := connect(t, sourceOf(t, server.URL(), nil))
	for _, err := range []error{ofWitness, ofNewClient} {
		if !errors.Is(err, ErrDeposed) || !strings.Contains(err.Error(), "leads to two servers") || !strings.Contains(err.Error(), "127.0.0.9:6379") {
			t.Fatal(err)
		}
	}
	sentinels.primary.Store(&server.Addr)
	r.confirms(server)
	r.servedBy(server, "n", 0)
}

func TestANewClientKnowsThatAServerIsCutOffFromItsSentinels(t *testing.T) {
	t.Parallel()
	for name, cut := range map[string]func(*chorus){"all": func(c *chorus) { c.stop() }, "most": func(c *chorus) { c.voices.Store(1) }} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testbed.Start(t)
			replica := server.Replica()
			sentinels := watchedBy(t, server, server.Addr)
			first := open(t, server.URL())
			first.hasHeard(server, `"sentinels":3,"replicas":1`)
			first.Close()
			replica.Kill()
			cut(sentinels)
			time.Sleep(300 * time.Millisecond) // for the last round of hellos
			err := open(t, server.URL()).single.Witness(server.Info("run_id"))
			if err == nil || !strings.Contains(err.Error(), "of the 2 sentinels") {
				t.Fatal(err)
			}
		})
	}
}

func TestSentinelsAreForgottenOnceTheyLeaveAServerWithAllItsReplicas(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	server.Replica()
	sentinels := watchedBy(t, server, server.Addr)
	r := open(t, server.URL())
	r.hasHeard(server, `"replicas":1`)
	sentinels.stop()
	testbed.Eventually(t, "the memo is gone", func() bool {
		r.confirms(server)
		return server.Do("get", r.memoKey()) == nil && r.single.Appointer() == server.Addr
	})
}

func TestSentinelsWithTranslatedAddressesLeaveTheAddressAsTheWitness(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	replica := server.Replica()
	watchedBy(t, server, "127.0.0.9:6379")
	r := open(t, server.URL())
	r.hasHeard(server, `"translated":true`)
	replica.Kill()
	for _, r := range []*rig{r, open(t, server.URL())} {
		r.confirms(server)
		if sentinels, weakness := r.single.Examine(); sentinels != 0 || !strings.Contains(weakness, "not under its own address") {
			t.Fatal(sentinels, weakness)
		}
	}
}

func TestAnAddressMayMoveAwayFromItsSentinels(t *testing.T) {
	t.Parallel()
	first, second := testbed.Start(t), testbed.Start(t)
	watchedBy(t, first, first.Addr)
	address := testbed.StartProxy(t, first.Addr)
	r := open(t, address.URL())
	r.confirms(first)
	address.MoveTo(second.Addr)
	testbed.Eventually(t, "it is followed", func() bool { return errors.Is(r.single.Witness(first.Info("run_id")), ErrDeposed) })
	r.servedBy(second, "n", 0)
}

func TestWhatAMemoMakesOfAServer(t *testing.T) {
	now := time.Now()
	known := memo{Address: "a", Sentinels: 3, Replicas: 1, Process: "p"}
	since := func(d time.Duration) memo { return memo{Process: "p", Other: "b", Since: now.Add(-d).UnixMilli()} }
	other := hello{primary: "b", epoch: 1}
	for name, c := range map[string]struct {
		memo  memo
		sight sight
		want  standing
	}{
		"restarted empty":                     {memo{}, sight{heard: 1, newest: other}, unnamed},
		"left, with a replica still attached": {known, sight{heard: 1, newest: other, replicas: 1}, unnamed},
		"restarted with its data":             {memo{Address: "a", Process: "earlier"}, sight{}, unheard},
		"promoted, and not announced yet":     {memo{Address: "b"}, sight{heard: 3, newest: hello{primary: "b"}, uptime: time.Hour}, unnamed},
		"unnamed for a while":                 {since(15 * time.Second), sight{heard: 3, newest: other}, unnamed},
		"never demoted":                       {since(time.Minute), sight{heard: 3, newest: other}, translated},
		"never named, with a replica":         {memo{}, sight{heard: 1, newest: other, replicas: 1}, translated},
		"never named, before any failover":    {memo{}, sight{heard: 1, newest: hello{primary: "b"}, uptime: time.Hour}, translated},
		"named after all":                     {memo{Translated: true}, sight{heard: 1, newest: hello{namesServer: true}}, named},
		"cut off":                             {known, sight{outnumbered: time.Minute}, named},
		"left alone for good":                 {known, sight{outnumbered: authority.ForgetAfter, subscribers: 9}, unheard},
	} {
		c.sight.now, c.sight.address, c.sight.process = now, "a", "p"
		if got := c.memo.after(c.sight).standing(c.sight); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
