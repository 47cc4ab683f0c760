package dibshttp_test

import (
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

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

func TestAListAndAReadByNameAreAlwaysFresh(t *testing.T) {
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

func TestCallersWhoListTogetherShareAReading(t *testing.T) {
	s, proxy := startBehindProxy(t)
	hold(t, s.locks, "a", "bob")
	equal(t, s.admin().listAll(), "a")
	before := proxy.Scripts()
	equal(t, s.admin().listAll(), "a")
	alone := proxy.Scripts() - before

	proxy.Delay(200 * time.Millisecond)
	const callers = 40
	before = proxy.Scripts()
	var all sync.WaitGroup
	for i := range callers {
		all.Go(func() {
			if names := s.user(strconv.Itoa(i)).listAll(); names != "a" {
				t.Errorf("listed %q", names)
			}
		})
	}
	all.Wait()
	if scripts := proxy.Scripts() - before; scripts > alone*callers/2 {
		t.Errorf("%d callers caused %d scripts, and one caused %d", callers, scripts, alone)
	}
}

func TestTheHistoryCanLeaveOutTheHoldsThatLast(t *testing.T) {
	s := start(t)
	ada := s.user("ada")
	hold(t, s.locks, "over", "bob")
	noError(t, s.locks.Release(bg, "over", "bob"))
	hold(t, s.locks, "lasting", "bob")
	ada.get("/v1/history").has("holds.#", "2")
	ada.get("/v1/history?ended=true").has("holds.#", "1").has("holds.0.name", "over")
	ada.get("/v1/history?ended=yes").refused(400, "invalid", "true or false")
}
