package dibs_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/embedded"
)

// trial gives a client on a store inside the process. A real program calls dibs.Open,
// or passes its go-redis client to dibs.New.
func trial(opts ...dibs.ClientOption) (ctx context.Context, locks *dibs.Client, stop func()) {
	store, err := embedded.Start()
	check(err)
	locks, err = dibs.New(store.Client(), opts...)
	check(err)
	return context.Background(), locks, func() { check(errors.Join(locks.Close(), store.Close())) }
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleClient_Do() {
	ctx, locks, stop := trial()
	defer stop()

	err := locks.Do(ctx, "stock/42", func(ctx context.Context, fence int64) error {
		// Pass ctx to whatever must stop when the lock is lost, and fence to the storage.
		fmt.Println("working under a fence:", fence > 0)
		return ctx.Err()
	})
	fmt.Println(err)
	// Output:
	// working under a fence: true
	// <nil>
}

func ExampleClient_TryAcquire() {
	ctx, locks, stop := trial()
	defer stop()

	lease, err := locks.Acquire(ctx, "import", dibs.Owner("worker-1"), dibs.Note("March invoices"))
	check(err)
	_, err = locks.TryAcquire(ctx, "import")
	if busy, ok := errors.AsType[*dibs.BusyError](err); ok {
		holder := busy.Locks[0].Holders[0]
		fmt.Println(holder.Owner, "is on", holder.Note)
	}
	check(lease.Release(ctx))
	// Output: worker-1 is on March invoices
}

func ExampleMinHold() {
	ctx, locks, stop := trial()
	defer stop()

	// Three hosts start the same cron job at about the same time.
	for _, host := range []string{"a", "b", "c"} {
		err := locks.Do(ctx, "cron/report", func(context.Context, int64) error {
			fmt.Println(host, "runs it")
			return nil
		}, dibs.Wait(0), dibs.MinHold(time.Minute))
		if !errors.Is(err, dibs.ErrBusy) {
			check(err)
		}
	}
	// Output: a runs it
}

func ExampleMaxHold() {
	ctx, locks, stop := trial()
	defer stop()

	err := locks.Do(ctx, "import", func(ctx context.Context, _ int64) error {
		<-ctx.Done() // work that hangs
		return nil
	}, dibs.MaxHold(100*time.Millisecond))
	fmt.Println(err)
	// Output: the lease reached its maximum hold
}

func ExampleShared() {
	ctx, locks, stop := trial()
	defer stop()

	for range 2 {
		_, err := locks.TryAcquire(ctx, "catalogue", dibs.Shared())
		fmt.Println("a reader gets it:", err == nil)
	}
	_, err := locks.TryAcquire(ctx, "catalogue")
	fmt.Println("a writer gets it:", err == nil)
	// Output:
	// a reader gets it: true
	// a reader gets it: true
	// a writer gets it: false
}

func ExampleLimit() {
	ctx, locks, stop := trial()
	defer stop()

	for job := range 4 {
		if _, err := locks.TryAcquire(ctx, "encoder", dibs.Limit(3)); errors.Is(err, dibs.ErrBusy) {
			fmt.Println("job", job+1, "has to wait")
		}
	}
	// Output: job 4 has to wait
}

func ExampleClient_AcquireAll() {
	ctx, locks, stop := trial()
	defer stop()

	lease, err := locks.AcquireAll(ctx, []string{"account/7", "account/3"})
	check(err)
	for _, hold := range lease.Holds() {
		fmt.Println(hold.Name)
	}
	check(lease.Release(ctx))
	// Output:
	// account/7
	// account/3
}

func ExampleClient_Claim() {
	ctx, locks, stop := trial()
	defer stop()
	order := dibs.Record("order", "9")

	hold, err := locks.Claim(ctx, order, "ada", dibs.TTL(5*time.Minute))
	check(err)
	_, err = locks.Claim(ctx, order, "bob")
	if busy, ok := errors.AsType[*dibs.BusyError](err); ok {
		fmt.Println(order, "is open at", busy.Locks[0].Holders[0].Owner)
	}

	// Later requests may reach any server.
	hold, err = locks.Renew(ctx, order, "ada", dibs.Fence(hold.Fence))
	check(err)
	fmt.Println(hold.Left, "left")
	check(locks.Release(ctx, order, "ada"))
	// Output:
	// order/9 is open at ada
	// 5m0s left
}

func ExampleClient_ClaimAll() {
	ctx, locks, stop := trial()
	defer stop()

	_, err := locks.Claim(ctx, "order/2", "bob")
	check(err)
	_, err = locks.ClaimAll(ctx, []string{"order/1", "order/2", "order/3"}, "shipping")
	if busy, ok := errors.AsType[*dibs.BusyError](err); ok {
		fmt.Println(busy.Locks[0].Name, "is in the way")
	}

	batch, err := locks.ClaimAll(ctx, []string{"order/1", "order/3"}, "shipping")
	check(err)
	batch, err = locks.RenewAll(ctx, batch)
	check(err)
	fmt.Println("shipped", len(batch))
	check(locks.ReleaseAll(ctx, batch))
	// Output:
	// order/2 is in the way
	// shipped 2
}

func ExampleClient_ClaimAny() {
	ctx, locks, stop := trial()
	defer stop()

	for _, reviewer := range []string{"ada", "ada", "bob", "eve"} {
		hold, err := locks.ClaimAny(ctx, []string{"order/1", "order/2"}, reviewer)
		if errors.Is(err, dibs.ErrNoneFree) {
			fmt.Println(reviewer, "has nothing to do")
			continue
		}
		check(err)
		fmt.Println(reviewer, "reviews", hold.Name)
	}
	// Output:
	// ada reviews order/1
	// ada reviews order/1
	// bob reviews order/2
	// eve has nothing to do
}

func ExampleClient_TakeOver() {
	ctx, locks, stop := trial()
	defer stop()

	seen, err := locks.Claim(ctx, "order/9", "ada")
	check(err)
	_, err = locks.TakeOver(ctx, "order/9", "supervisor", seen.Fence, "the customer is on the phone")
	check(err)

	_, err = locks.Renew(ctx, "order/9", "ada")
	if lost, ok := errors.AsType[*dibs.LostError](err); ok {
		fmt.Println(lost.TakenBy, "took it:", lost.Reason)
	}
	// Output: supervisor took it: the customer is on the phone
}

func ExampleClient_Break() {
	ctx, locks, stop := trial()
	defer stop()

	lease, err := locks.Acquire(ctx, "import")
	check(err)
	check(locks.Break(ctx, "import", lease.Fence(), "it hangs", dibs.Owner("operator")))

	<-lease.Context().Done()
	fmt.Println(errors.Is(context.Cause(lease.Context()), dibs.ErrLost))
	// Output: true
}

func ExampleClient_List() {
	ctx, locks, stop := trial()
	defer stop()

	_, err := locks.ClaimAll(ctx, []string{"order/9", "invoice/4"}, "ada")
	check(err)
	for lock, err := range locks.List(ctx, dibs.Filter{Prefix: "order/"}) {
		check(err)
		fmt.Println(lock.Name, lock.Holders[0].Owner, lock.Waiting)
	}
	// Output: order/9 ada 0
}

func ExampleClient_ReleaseOwner() {
	ctx, locks, stop := trial()
	defer stop()

	_, err := locks.ClaimAll(ctx, []string{"order/9", "invoice/4"}, "ada")
	check(err)
	freed, err := locks.ReleaseOwner(ctx, "ada")
	check(err)
	fmt.Println("logging out frees", len(freed))
	// Output: logging out frees 2
}

func ExampleClient_Watch() {
	ctx, locks, stop := trial()
	defer stop()

	for lock, err := range locks.Watch(ctx, "order/9") {
		check(err)
		if lock.Held > 0 {
			fmt.Println("held by", lock.Holders[0].Owner)
			break
		}
		fmt.Println("free")
		_, err = locks.Claim(ctx, "order/9", "ada")
		check(err)
	}
	// Output:
	// free
	// held by ada
}

func ExampleObserve() {
	ctx, locks, stop := trial(dibs.Observe(func(e dibs.Event) { fmt.Println(e.Type, e.Kind, e.Name) }))
	defer stop()

	check(locks.Do(ctx, "job", func(context.Context, int64) error { return nil }))
	// Output:
	// granted lease job
	// released lease job
}

func ExamplePHPName() {
	ctx, locks, stop := trial(dibs.KeyPrefix("str_exlock_"), dibs.NumericOwners())
	defer stop()

	name, err := dibs.PHPName("audit_narrator", "9")
	check(err)
	hold, err := locks.Claim(ctx, name, "3") // as lockEx('audit_narrator', 9, 3)
	check(err)
	fmt.Println(hold.Name)
	// Output: audit_narrator_9
}

func ExampleOpen() {
	store, err := embedded.Start()
	check(err)
	locks, err := dibs.Open(store.URL())
	check(err)
	fmt.Println(locks.Ready(context.Background()))
	check(errors.Join(locks.Close(), store.Close()))
	// Output: <nil>
}

func ExampleClient_Once() {
	ctx, locks, stop := trial()
	defer stop()

	for range 2 {
		ran, err := locks.Once(ctx, "migrate", "v1.4", func(context.Context, int64) error { return nil }, dibs.Remember(time.Hour))
		fmt.Println(ran, err)
	}
	// Output:
	// true <nil>
	// false <nil>
}

func ExampleClient_OncePer() {
	ctx, locks, stop := trial()
	defer stop()

	_, err := locks.OncePer(ctx, "report", 24*time.Hour, func(context.Context, int64) error {
		fmt.Println("today's report")
		return nil
	})
	check(err)
	// Output: today's report
}

func ExamplePeriod() {
	fmt.Println(dibs.Period(time.Date(2026, time.March, 29, 9, 41, 0, 0, time.UTC), time.Hour))
	// Output: 2026-03-29T09:00:00Z
}

func ExampleClient_Elect() {
	ctx, locks, stop := trial()
	defer stop()

	ctx, resign := context.WithCancel(ctx)
	err := locks.Elect(ctx, "scheduler", func(ctx context.Context, term int64) error {
		defer resign()
		leader, _, err := locks.Leader(ctx, "scheduler")
		fmt.Println(leader.Note, "leads:", leader.Fence == term)
		return err
	}, dibs.Note("host-a"))
	fmt.Println(err)
	// Output:
	// host-a leads: true
	// context canceled
}

func ExampleReentrant() {
	ctx, locks, stop := trial()
	defer stop()

	check(locks.Do(ctx, "stock/42", func(ctx context.Context, _ int64) error {
		outer, _ := dibs.LeaseFrom(ctx)
		return locks.Do(ctx, "stock/42", func(_ context.Context, fence int64) error {
			fmt.Println("the same fence:", fence == outer.Fence())
			return nil
		}, dibs.Reentrant())
	}))
	// Output: the same fence: true
}

func ExampleClient_AcquireDetached() {
	ctx, locks, stop := trial()
	defer stop()

	_, secret, err := locks.AcquireDetached(ctx, "import", "worker", dibs.Quota(10))
	check(err)
	_, _, err = locks.AcquireDetached(ctx, "import", "worker")
	fmt.Println("the same owner is refused:", errors.Is(err, dibs.ErrBusy))
	check(locks.Release(ctx, "import", "worker", dibs.Secret(secret)))
	// Output: the same owner is refused: true
}

func ExampleClient_History() {
	ctx, locks, stop := trial()
	defer stop()

	hold, err := locks.Claim(ctx, "order/9", "ada")
	check(err)
	check(locks.Break(ctx, "order/9", hold.Fence, "gone home", dibs.Owner("boss")))
	for e, err := range locks.History(ctx, dibs.Query{Name: "order/9"}) {
		check(err)
		fmt.Printf("%s: %s by %s (%s)\n", e.Owner, e.Outcome, e.By, e.Reason)
	}
	// Output: ada: broken by boss (gone home)
}

func ExampleClient_Follow() {
	ctx, locks, stop := trial()
	defer stop()

	began := time.Now()
	_ = locks.Do(ctx, "report", func(context.Context, int64) error { return errors.New("no data") }, dibs.Job())
	for e, err := range locks.Follow(ctx, dibs.Query{Jobs: true, Since: began.Add(-time.Second)}) {
		check(err)
		fmt.Println(e.Name, "exited with", *e.ExitStatus)
		break // a log shipper would go on, and keep e.Cursor for its next start
	}
	// Output: report exited with 1
}

func ExampleClient_WatchPrefix() {
	ctx, locks, stop := trial()
	defer stop()

	_, err := locks.Claim(ctx, "order/9", "ada")
	check(err)
	for lock, err := range locks.WatchPrefix(ctx, "order/") {
		if check(err); lock.Name == "" {
			break // that was all for now
		}
		fmt.Println(lock.Name, lock.Holders[0].Owner)
	}
	// Output: order/9 ada
}
