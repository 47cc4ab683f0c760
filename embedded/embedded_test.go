package embedded_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/embedded"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var ctx = context.Background()

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func start(t *testing.T) (*embedded.Store, *dibs.Client) {
	store := must(embedded.Start())
	locks := must(dibs.New(store.Client()))
	t.Cleanup(func() {
		if err := errors.Join(locks.Close(), store.Close(), store.Close()); err != nil {
			t.Error(err)
		}
	})
	return store, locks
}

func Example() {
	store, err := embedded.Start()
	if err != nil {
		panic(err)
	}
	defer func() { _ = store.Close() }()
	locks, err := dibs.New(store.Client())
	if err != nil {
		panic(err)
	}
	defer func() { _ = locks.Close() }()

	_, err = locks.Claim(ctx, "order/9", "ada")
	fmt.Println(err)
	_, err = locks.Claim(ctx, "order/9", "bob")
	fmt.Println(errors.Is(err, dibs.ErrBusy))
	// Output:
	// <nil>
	// true
}

func TestTimePasses(t *testing.T) {
	store, locks := start(t)
	lease := must(locks.Acquire(ctx, "renewed", dibs.TTL(2*time.Second)))
	hold := must(locks.Claim(ctx, "lapses", "ada", dibs.TTL(2500*time.Millisecond)))
	next := must(locks.Claim(ctx, "lapses", "bob", dibs.Wait(time.Minute)))
	if next.Since.Before(hold.Expires) || next.Fence <= hold.Fence || lease.Context().Err() != nil {
		t.Fatalf("%+v follows %+v; the lease: %v", next, hold, context.Cause(lease.Context()))
	}
	store.Client().Set(ctx, "plain", 1, 50*time.Millisecond)
	testbed.Eventually(t, "a plain key expires", func() bool { return store.Client().Exists(ctx, "plain").Val() == 0 })
}

func TestQueuePoolsAndListsWork(t *testing.T) {
	store, locks := start(t)
	const text = "订单 \"9\" \\ <&> [*]"
	hold := must(locks.Claim(ctx, text, text, dibs.Note("a\nb\x00")))
	readers := make(chan *dibs.Lease)
	for range 2 {
		go func() { readers <- must(locks.Acquire(ctx, text, dibs.Shared())) }()
	}
	testbed.Eventually(t, "both wait", func() bool { return len(must(locks.Renew(ctx, text, text)).Waiters) == 2 })
	must(locks.TakeOver(ctx, text, "boss", hold.Fence, "why"))
	_, err := locks.Check(ctx, text, text)
	if lost, _ := errors.AsType[*dibs.LostError](err); lost == nil || lost.TakenBy != "boss" {
		t.Fatalf("got %v", err)
	}
	if freed := must(locks.ReleaseOwner(ctx, "boss")); len(freed) != 1 {
		t.Fatalf("freed %v", freed)
	}
	one, two := <-readers, <-readers
	if page, _, err := locks.Page(ctx, dibs.Filter{Prefix: text}, ""); err != nil || len(page) != 1 || page[0].Held != 2 {
		t.Fatalf("listed %+v, %v", page, err)
	}
	if err := errors.Join(one.Release(ctx), locks.Break(ctx, text, two.Fence(), "")); err != nil {
		t.Fatal(err)
	}
	<-two.Context().Done()

	store.Client().HSet(ctx, "dibs:lock:hash", "a", 1)
	store.Client().Set(ctx, "dibs:lock:token", "{x", 0)
	if _, err := locks.AcquireAny(ctx, []string{"hash", "token"}); !errors.Is(err, dibs.ErrNoneFree) {
		t.Fatalf("got %v", err)
	}
}

func TestAddressInUseIsAnError(t *testing.T) {
	store, _ := start(t)
	if _, err := embedded.Listen(strings.TrimPrefix(store.URL(), "redis://")); err == nil {
		t.Fatal("listened twice")
	}
}

func TestExpireEndsALeaseAndWakesItsWaiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, locks := start(t)
		lease := must(locks.Acquire(ctx, "job", dibs.TTL(time.Hour), dibs.Limit(1)))
		next := make(chan *dibs.Lease)
		go func() { next <- must(locks.Acquire(ctx, "job")) }()
		synctest.Wait()
		began := time.Now()
		must(locks.Claim(ctx, "old:lock:other", "ada"))
		if !store.Expire("job") || store.Expire("other") {
			t.Fatal("Expire does not say what was held")
		}
		<-lease.Context().Done()
		if <-next; !errors.Is(context.Cause(lease.Context()), dibs.ErrLost) || time.Since(began) > 0 {
			t.Fatalf("%v after %v", context.Cause(lease.Context()), time.Since(began))
		}
		var outcomes []dibs.Outcome
		for e, err := range locks.History(ctx, dibs.Query{Name: "job"}) {
			outcomes = append(outcomes, must(e, err).Outcome)
		}
		if fmt.Sprint(outcomes) != "[ expired]" {
			t.Fatalf("the history has %q", outcomes)
		}
	})
}

func TestCutOffEndsALeaseAtItsDeadlineInVirtualTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, locks := start(t)
		lease := must(locks.Acquire(ctx, "job"))
		time.Sleep(65 * time.Second)
		store.CutOff()
		deadline := lease.Deadline()
		<-lease.Context().Done()
		if _, err := locks.Claim(ctx, "job", "ada"); !errors.Is(err, dibs.ErrUnavailable) || time.Since(deadline) > 5*time.Second {
			t.Fatalf("got %v, %v after the deadline", err, time.Since(deadline))
		}
		store.Reconnect()
		must(locks.Claim(ctx, "job", "ada", dibs.Wait(time.Second)))
	})
}

func TestLongPipelinesPass(t *testing.T) {
	_, locks := start(t)
	names := make([]string, 600)
	for i := range names {
		names[i] = fmt.Sprint("order/", i)
	}
	if all := must(locks.Get(ctx, names...)); len(all) != len(names) {
		t.Fatalf("read %d", len(all))
	}
}
