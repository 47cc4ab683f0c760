package dibshttp_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func awaitView(c client) {
	c.t.Helper()
	// On a busy machine only a standstill is a failure.
	for view := c.get("/v1/overview"); view.at("list_age_ms") == "<nil>"; {
		held := view.at("held")
		testbed.Eventually(c.t, "the first listing gets on", func() bool {
			view = c.get("/v1/overview")
			return view.at("held") != held || view.at("list_age_ms") != "<nil>"
		})
	}
}

// until asks again until the answer has this value at the path.
func (c client) until(route, path, want string) (a answer) {
	c.t.Helper()
	testbed.Eventually(c.t, fmt.Sprintf("%s of %s is %q", path, route, want), func() bool {
		a = c.get(route)
		return a.at(path) == want
	})
	return a
}

func TestTheOverviewShowsAtOnceWhatItsCallerDid(t *testing.T) {
	s := start(t)
	ada := s.user("ada")
	awaitView(ada)
	for range 5 {
		equal(t, ada.get("/v1/overview").names(), "")
		ada.post("claim", `"name":"a"`).ok()
		equal(t, ada.get("/v1/overview").has("mine", "1").names(), "a")
		ada.post("release", `"name":"a"`).ok()
	}
}

func TestTheOverviewKeepsNoHoldThatEndedElsewhere(t *testing.T) {
	s := start(t)
	ada := s.user("ada")
	awaitView(ada)
	const offPage = "/v1/overview?search=nothing" // so that no row is read again by name
	ada.post("claim", `"name":"released"`).ok()
	ada.post("claim", `"name":"expired","ttl_ms":1000`).ok()
	ada.get(offPage).ok()
	noError(t, s.locks.Release(bg, "released", "ada"))
	ada.until(offPage, "held", "0")
}

func TestTheOverviewFollowsWhatOthersDo(t *testing.T) {
	s := start(t)
	ada := s.user("ada")
	fill(t, s.locks, 120)
	awaitView(ada)
	ada.get("/v1/overview?offset=50").has("found", "120").has("locks.#", "50").has("locks.0.name", "order/51")
	ada.get("/v1/overview?offset=9223372036854775807").has("offset", "100").has("locks.#", "20")

	noError(t, s.locks.Release(bg, "order/1", "clerk-0"))
	noError(t, s.locks.Release(bg, "order/120", "clerk-0"))
	hold(t, s.locks, "invoice/1", "bob")
	testbed.Eventually(t, "the list has changed", func() bool {
		view := ada.get("/v1/overview")
		return view.at("found") == "119" && strings.HasPrefix(view.names(), "invoice/1 order/2 ")
	})
}

func TestTheOverviewFollowsRenewals(t *testing.T) {
	s := start(t)
	ada := s.user("ada")
	hold(t, s.locks, "a", "bob")
	awaitView(ada)
	renewed, err := s.locks.Renew(bg, "a", "bob", dibs.TTL(time.Hour))
	noError(t, err)
	testbed.Eventually(t, "the page has the new expiry", func() bool {
		// Redis's clock runs on during a script, so two readings of one expiry can differ.
		shown, _ := time.Parse(time.RFC3339, ada.get("/v1/overview").at("locks.0.holders.0.expires_at"))
		return shown.Sub(renewed.Expires).Abs() < time.Minute
	})
}

func TestTheOverviewPutsTheHolderThatWasAskedForFirst(t *testing.T) {
	s := start(t)
	for i := range 25 {
		s.lease("catalog", fmt.Sprint("reader-", i), dibs.Shared())
	}
	ada := s.user("ada")
	awaitView(ada)
	for query, first := range map[string]string{"": "reader-0", "search=catalog": "reader-0", "search=reader-24": "reader-24", "owner=reader-2": "reader-2"} {
		ada.get("/v1/overview?"+query).has("locks.0.holders.0.owner", first).has("locks.0.holders.#", "20").has("locks.0.held", "25")
	}
	ada.get("/v1/overview?owner=reader").has("found", "0").has("held", "1")
}

func TestTheOverviewIsRefusedWhileRedisHangs(t *testing.T) {
	s := start(t)
	ada := s.user("ada")
	awaitView(ada) // an empty list has no rows whose reading would fail
	ada.until("/v1/jobs", "found", "0")
	s.redis.Freeze()
	for _, route := range []string{"/v1/overview", "/v1/jobs", "/v1/top"} {
		ada.until(route, "code", "unavailable")
	}
	s.redis.Thaw()
	ada.until("/v1/overview", "held", "0")
	ada.until("/v1/jobs", "found", "0")
}

func TestTheOverviewsLoadDoesNotGrowWithItsCallers(t *testing.T) {
	s, proxy := startBehindProxy(t)
	fill(t, s.locks, 100)
	admin := s.admin()
	awaitView(admin)
	began, before := time.Now(), proxy.Scripts()
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			for range 20 {
				admin.get("/v1/overview")
			}
		})
	}
	all.Wait()
	// A second has some readings for the feed, and one of the rows.
	if scripts := proxy.Scripts() - before; float64(scripts) > 15*(time.Since(began).Seconds()+1) {
		t.Errorf("400 looks in %v caused %d scripts", time.Since(began), scripts)
	}
}

// BenchmarkPageLoad measures what open pages cost a Redis that has a million other
// keys and 10,000 locks. Each page shows other rows.
func BenchmarkPageLoad(b *testing.B) {
	for _, pages := range []int{1, 10, 100} {
		b.Run(fmt.Sprint(pages, " pages"), func(b *testing.B) {
			s := startAlone(b)
			s.addOtherKeys(1_000_000)
			fill(b, s.locks, 10_000)
			admin := s.admin()
			awaitView(admin)
			cpu := func() (seconds float64) {
				for _, field := range []string{"used_cpu_sys", "used_cpu_user"} {
					n, _ := strconv.ParseFloat(s.redis.Info(field), 64)
					seconds += n
				}
				return seconds
			}
			before := cpu()
			for b.Loop() {
				ctx, cancel := context.WithTimeout(bg, 20*time.Second)
				var all sync.WaitGroup
				for i := range pages {
					all.Go(func() {
						time.Sleep(time.Second * time.Duration(i) / time.Duration(pages))
						for tick := time.Tick(time.Second); ctx.Err() == nil; <-tick {
							if a := admin.get(fmt.Sprint("/v1/overview?offset=", i*50)); a.status != 200 {
								b.Error(a.body)
							}
						}
					})
				}
				<-ctx.Done()
				cancel()
				all.Wait()
			}
			b.ReportMetric(100*(cpu()-before)/b.Elapsed().Seconds(), "%redis-cpu")
		})
	}
}
