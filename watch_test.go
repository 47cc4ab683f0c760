package dibs_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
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
	var reads int
	_, err := fmt.Fscanf(strings.NewReader(server.Info("cmdstat_get")), "calls=%d", &reads)
	noError(t, err)
	if most := 10 + 6*int(time.Since(began).Seconds()+1); reads > most {
		t.Fatalf("200 watchers of 2 names made %d reads", reads)
	}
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
