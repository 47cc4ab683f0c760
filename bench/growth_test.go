package bench

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// eachOwner calls do for the owners of n names, who have a hundred each.
func eachOwner(n int, do func(owner string, names []string)) {
	const workers = 8
	var wg sync.WaitGroup
	for first := range workers {
		wg.Go(func() {
			for owner := first; owner < n/100; owner += workers {
				names := make([]string, 100)
				for i := range names {
					names[i] = fmt.Sprintf("shop%d/order/%d", owner, i)
				}
				do(fmt.Sprint("user", owner), names)
			}
		})
	}
	wg.Wait()
}

// growth gives a column of the table, for n claims on names that are all new.
func growth(b *testing.B, n int) (column []string) {
	server := testbed.Start(b).Mature()
	locks, servers := newDibs(b, server.Client()), []*testbed.Server{server}
	// timed wants read to find that many.
	timed := func(rounds, want int, read func() int) {
		times := make([]time.Duration, rounds)
		for i := range times {
			began := time.Now()
			if found := read(); found != want {
				b.Fatalf("found %d, want %d", found, want)
			}
			times[i] = time.Since(began)
		}
		column = append(column, fmt.Sprintf("%.1f ms", 1000*median(times, time.Duration.Seconds)))
	}
	list := func(filter dibs.Filter) func() int {
		return func() (found int) {
			for _, err := range locks.List(bg, filter) {
				found += must(1, err)
			}
			return found
		}
	}
	history := func(q dibs.Query, most int) func() int {
		return func() (found int) {
			for _, err := range locks.History(bg, q) {
				if found += must(1, err); found == most {
					break
				}
			}
			return found
		}
	}

	empty := total(servers, "used_memory")
	eachOwner(n, func(owner string, names []string) { must(locks.ClaimAll(bg, names, owner, dibs.TTL(time.Hour))) })
	timed(11, 100, list(dibs.Filter{Prefix: "shop7/"}))
	timed(11, 100, list(dibs.Filter{Owner: "user7"}))
	timed(1, n, list(dibs.Filter{}))
	column = append(column, count((total(servers, "used_memory")-empty)/float64(n))+" B")

	eachOwner(n, func(owner string, _ []string) { must(locks.ReleaseOwner(bg, owner)) })
	if err := locks.Release(bg, "last", "ada", dibs.Fence(must(locks.Claim(bg, "last", "ada")).Fence)); err != nil {
		b.Fatal(err)
	}
	timed(11, 100, history(dibs.Query{}, 100))
	timed(11, 1, history(dibs.Query{Name: "last"}, -1))
	return append(column, fmt.Sprintf("%.1f MB", (total(servers, "used_memory")-empty)/1e6))
}

func BenchmarkGrowth(b *testing.B) {
	t, columns := newTable("Claims", count(10_000), count(100_000)), [][]string{growth(b, 10_000), growth(b, 100_000)}
	for i, what := range []string{
		"Listing 100 of them by prefix", "Listing 100 of them by owner", "Listing all", "Redis memory for each",
		"Once all are released: the newest 100 of the history", "The whole history of one name", "Redis memory in all",
	} {
		t.add(what, columns[0][i], columns[1][i])
	}
	publish(b, "growth", t)
}
