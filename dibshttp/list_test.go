package dibshttp_test

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dibs/dibs/internal/testing/testbed"
)

func awaitCensus(c client) {
	c.t.Helper()
	// A walk gives way to all else, so on a busy machine only a standstill is a failure.
	for view := c.get("/v1/overview").ok(); view.at("list_age_ms") == "<nil>"; {
		held := view.at("held")
		testbed.Eventually(c.t, "the first walk gets on", func() bool {
			view = c.get("/v1/overview").ok()
			return view.at("held") != held || view.at("list_age_ms") != "<nil>"
		})
	}
}

// listAll follows the cursors.
func (c client) listAll() string {
	c.t.Helper()
	var names []string
	for query := ""; query != "?cursor=%3Cnil%3E"; {
		page := c.get("/v1/locks" + query)
		names = append(names, strings.Fields(page.names())...)
		query = "?cursor=" + url.QueryEscape(page.at("next_cursor"))
	}
	return strings.Join(names, " ")
}

func (s *service) addOtherKeys(n int) {
	for first := 0; first < n; first += 5000 {
		s.redis.Do("EVAL", "for i = ARGV[1], ARGV[2] do redis.call('SET', 'other:' .. i, i) end", 0, first+1, min(first+5000, n))
	}
}

// stat gives a figure, such as "calls" or "usec", of one of Redis's commands.
func (s *service) stat(command, figure string) float64 {
	_, rest, _ := strings.Cut(s.redis.Admin.InfoMap(bg, "commandstats").Item("Commandstats", "cmdstat_"+command), figure+"=")
	number, _, _ := strings.Cut(rest, ",")
	n, _ := strconv.ParseFloat(number, 64)
	return n
}

func TestAShortListAndAReadByNameAreAlwaysFresh(t *testing.T) {
	s := start(t)
	ada := s.user("ada")
	for range 3 {
		equal(t, ada.listAll(), "")
		hold(t, s.locks, "a", "bob")
		equal(t, ada.listAll(), "a")
		equal(t, ada.get("/v1/locks?owner=ada").names(), "")
		ada.get("/v1/locks?name=a").has("locks.0.holders.0.owner", "bob")
		noError(t, s.locks.Release(bg, "a", "bob"))
		ada.get("/v1/locks?name=a").has("locks.0.holders.#", "0")
	}
}

func TestLongListsShowWhatWasJustDone(t *testing.T) {
	s := start(t)
	s.addOtherKeys(25_000)
	ada := s.user("ada")
	awaitCensus(ada)
	for range 2 {
		equal(t, ada.listAll(), "")
		equal(t, ada.get("/v1/overview").names(), "")
		ada.post("claim", `"name":"a"`).ok()
		equal(t, ada.listAll(), "a")
		equal(t, ada.get("/v1/overview").has("mine", "1").names(), "a")
		ada.post("release", `"name":"a"`).ok()
	}
}

func TestCallersShareALongList(t *testing.T) {
	s := start(t)
	s.addOtherKeys(25_000)
	hold(t, s.locks, "a", "bob")
	const callers, stepsInAWalk = 40, 25
	began := time.Now()
	var all sync.WaitGroup
	for i := range callers {
		all.Go(func() {
			if names := s.user(strconv.Itoa(i)).listAll(); names != "a" {
				t.Errorf("listed %q", names)
			}
		})
	}
	all.Wait()
	if walks := s.stat("scan", "calls") / stepsInAWalk; walks > 2+time.Since(began).Seconds()/2 {
		t.Errorf("%d callers caused %.1f walks in %v", callers, walks, time.Since(began))
	}
}

func TestTheOverviewsLoadDoesNotGrowWithItsCallers(t *testing.T) {
	s, proxy := startBehindProxy(t)
	s.addOtherKeys(5000)
	fill(t, s.locks, 100)
	ada := s.user("ada")
	awaitCensus(ada)
	const stepsInAWalk = 6
	began, scans, scripts := time.Now(), s.stat("scan", "calls"), proxy.Scripts()
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			for range 10 {
				if a := ada.get("/v1/overview"); a.status != 200 {
					t.Error(a.body)
				}
			}
		})
	}
	all.Wait()
	// Each second may see a walk, with a read for each step, and a reading of the rows.
	most := (time.Since(began).Seconds() + 2) * (stepsInAWalk + 2)
	if scans, scripts := s.stat("scan", "calls")-scans, proxy.Scripts()-scripts; scans > most || float64(scripts) > most {
		t.Errorf("200 looks in %v caused %.0f scans and %d scripts", time.Since(began), scans, scripts)
	}
}

func TestTheOverviewFollowsWhatOthersDo(t *testing.T) {
	s := start(t)
	ada := s.user("ada")
	fill(t, s.locks, 120)
	awaitCensus(ada)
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

// BenchmarkPageLoad measures what open pages cost a Redis that has a million other
// keys and 10,000 locks. Each page shows other rows, up to the 200 pages that there are.
func BenchmarkPageLoad(b *testing.B) {
	for _, pages := range []int{0, 1, 10, 100, 1000} {
		b.Run(fmt.Sprint(pages, " pages"), func(b *testing.B) {
			s := startAlone(b)
			s.addOtherKeys(1_000_000)
			fill(b, s.locks, 10_000)
			ada := s.user("ada")
			cpu := func() (seconds float64) {
				for _, field := range []string{"used_cpu_sys", "used_cpu_user"} {
					n, _ := strconv.ParseFloat(s.redis.Info(field), 64)
					seconds += n
				}
				return seconds
			}
			before, scans := cpu(), s.stat("scan", "calls")
			for b.Loop() {
				ctx, cancel := context.WithTimeout(bg, time.Minute)
				var all sync.WaitGroup
				for i := range pages {
					all.Go(func() {
						time.Sleep(time.Second * time.Duration(i) / time.Duration(pages))
						for tick := time.Tick(time.Second); ctx.Err() == nil; <-tick {
							if a := ada.get(fmt.Sprint("/v1/overview?offset=", i%200*50)); a.status != 200 {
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
			b.ReportMetric((s.stat("scan", "calls")-scans)/b.Elapsed().Seconds(), "scans/s")
		})
	}
}
