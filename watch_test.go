package dibs_test

import (
	"context"
	"iter"
	"strconv"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// watch passes on what Watch yields until the test ends.
func watch(t *testing.T, locks *dibs.Client, names ...string) <-chan outcome[dibs.Lock] {
	ctx, cancel := context.WithCancel(bg)
	t.Cleanup(cancel)
	states := make(chan outcome[dibs.Lock], 1000)
	go func() {
		defer close(states)
		for lock, err := range locks.Watch(ctx, names...) {
			states <- got(lock, err)
		}
	}()
	return states
}

func TestWatchShowsEachChangeWithinASecond(t *testing.T) {
	server, locks := start(t)
	states := watch(t, connect(t, server.Client()), "order/9")
	expect := func(want string, changed time.Time) {
		t.Helper()
		next := receive(t, states)
		equal(t, "holders", owners(next.must(t)), want)
		between(t, "delay", next.at.Sub(changed), -time.Second, time.Second)
	}
	equal(t, "at first", receive(t, states).must(t).Held, 0)

	hold := got(locks.Claim(bg, "order/9", "ada")).must(t)
	expect("ada", time.Now())
	got(locks.Renew(bg, "order/9", "ada")).must(t)
	hold = got(locks.TakeOver(bg, "order/9", "boss", hold.Fence, "why", dibs.TTL(time.Second))).must(t)
	expect("boss", time.Now())
	expect("", hold.Expires)
	server.Do("set", "dibs:lock:order/9", `{"localTime":1798691137,"uid":3}`)
	expect("3", time.Now())
	server.Do("del", "dibs:lock:order/9")
	expect("", time.Now())
}

func TestWatchShowsHoldsTooShortToBeSeen(t *testing.T) {
	_, locks := start(t)
	states := watch(t, locks, "job")
	receive(t, states)
	for i := range 20 {
		noError(t, got(locks.Acquire(bg, "job", dibs.Owner(strconv.Itoa(i)))).must(t).Release(bg))
	}
	for i := 0; i < 20; {
		if seen := owners(receive(t, states).must(t)); seen != "" {
			equal(t, "holder", seen, strconv.Itoa(i))
			i++
		}
	}
	equal(t, "at last", receive(t, states).must(t).Held, 0)
}

func TestWatchersShareTheirReads(t *testing.T) {
	server, locks := start(t)
	var all []<-chan outcome[dibs.Lock]
	for range 200 {
		all = append(all, watch(t, locks, "a", "b"))
	}
	for _, states := range all {
		receive(t, states)
		receive(t, states)
	}
	server.Do("config", "resetstat")
	began := time.Now()
	got(locks.Claim(bg, "b", "ada")).must(t)
	for _, states := range all {
		equal(t, "holder", owners(receive(t, states).must(t)), "ada")
	}
	if n, most := calls(server, "evalsha"), 10+6*int(time.Since(began).Seconds()+1); n > most {
		t.Fatalf("200 watchers of 2 names made %d script calls", n)
	}
}

func TestIdleNamesAreNeitherReadOneByOneNorWritten(t *testing.T) {
	server, locks := start(t)
	states := watch(t, locks, numbered("idle/", 1000)...)
	for range 1000 {
		receive(t, states)
	}
	polls := calls(server, "mget")
	testbed.Eventually(t, "the first readings are over", func() bool { return calls(server, "mget") > polls+20 })
	server.Do("config", "resetstat")
	began := time.Now()
	testbed.Eventually(t, "some polls have passed", func() bool { return calls(server, "mget") > 6 })
	seconds := int(time.Since(began).Seconds()) + 1
	if writes, reads := calls(server, "zadd")+calls(server, "set")+calls(server, "pexpire"), calls(server, "get"); writes > 4*seconds || reads > 200*seconds {
		t.Fatalf("%d writes and %d reads in %d s", writes, reads, seconds)
	}
}

func TestWatchPrefixListsAndThenFollows(t *testing.T) {
	onServerAndCluster(t, func(t *testing.T, client func() *dibs.Client) {
		locks := client()
		got(locks.Claim(bg, "order/1", "ada")).must(t)
		got(locks.Claim(bg, "user/1", "ada")).must(t)
		next, stop := iter.Pull2(client().WatchPrefix(within(t, time.Minute), "order/"))
		defer stop()
		expect := func(want string) {
			t.Helper()
			for {
				l, err, ok := next()
				if noError(t, err); l.Name != "" || want == ":" || !ok {
					equal(t, "next", l.Name+":"+owners(l), want)
					return
				}
			}
		}
		expect("order/1:ada")
		expect(":")
		got(locks.Claim(bg, "user/2", "bob")).must(t)
		got(locks.Claim(bg, "order/2", "bob", dibs.TTL(time.Second))).must(t)
		expect("order/2:bob")
		expect("order/2:")
		noError(t, locks.Release(bg, "order/1", "ada"))
		expect("order/1:")
		expect(":")
	})
}

func TestWatchPrefixShowsWhatAFlushTook(t *testing.T) {
	server, locks := start(t)
	got(locks.Claim(bg, "order/1", "ada")).must(t)
	flushed := false
	for l, err := range locks.WatchPrefix(within(t, time.Minute), "") {
		if noError(t, err); l.Name == "" && !flushed {
			flushed = server.Do("flushall") == "OK"
		} else if l.Name != "" && flushed {
			equal(t, "holders", l.Held, 0)
			return
		}
	}
	t.Fatal("the lock stayed")
}

func TestWatchReportsAnOutageOnceAndCatchesUp(t *testing.T) {
	server, other := start(t)
	proxy, locks := behindProxy(t, server)
	states := watch(t, locks, "a")
	receive(t, states)
	proxy.Cut()
	receive(t, states).fails(t, dibs.ErrUnavailable)
	got(other.Claim(bg, "a", "ada")).must(t)
	time.Sleep(time.Second)
	proxy.Heal()
	equal(t, "holder", owners(receive(t, states).must(t)), "ada")

	noError(t, locks.Close())
	receive(t, states).fails(t, dibs.ErrClosed, dibs.ErrUnavailable)
	receive(t, watch(t, other, "")).fails(t, dibs.ErrInvalid)
	testbed.Eventually(t, "the watch leaves no keys", func() bool { return len(server.Keys("dibs:sys:{*")) == 0 })
}
