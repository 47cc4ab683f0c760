package dibshttp_test

import (
	"bufio"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
	"github.com/dibs/dibs/internal/testing/testbed"
)

const oldOwnerLock = `{"localTime":1798691137,"uid":3}`

// startWithPHP gives a service that also has the PHP keys, with named locks under "lock_".
func startWithPHP(t *testing.T, redisArgs ...string) *service {
	t.Helper()
	t.Parallel()
	server := testbed.Start(t, redisArgs...)
	open := func(opts ...dibs.ClientOption) (*dibs.Client, error) {
		locks, err := dibs.New(server.Client(), append(opts, dibs.NoRestartPause(), dibs.Logger(slog.New(slog.DiscardHandler)))...)
		t.Cleanup(func() { _ = locks.Close() })
		return locks, err
	}
	return serve(t, server, server.Client(), tokens.Authenticate, dibshttp.PHP(open, "lock_", "lock_a"))
}

func (s *service) exists(key string) bool { return s.redis.Client().Exists(bg, key).Val() == 1 }

// listed follows a listing to its end.
func (c client) listed(query string) string {
	var names []string
	for cursor := ""; cursor != "<nil>"; {
		page := c.get("/v1/locks?" + query + "&cursor=" + url.QueryEscape(cursor))
		names, cursor = append(names, strings.Fields(page.names())...), page.at("next_cursor")
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

func TestOneServiceHasThePHPKeysAndItsOwnNames(t *testing.T) {
	s := startWithPHP(t)
	ada := s.user("ada")
	for name, key := range map[string]string{
		"str_exlock_order_9": "str_exlock_order_9", "str_lock_order_9": "str_lock_order_9", "lock_a1": "lock_a1", "invoice/1": "dibs:lock:invoice/1",
	} {
		fence := ada.post("claim", `"name": %q`, name).ok().at("fence")
		equal(t, s.exists(key), true)
		ada.post("renew", `"name": %q`, name).ok().has("name", name)
		fence = s.admin().post("take-over", `"name": %q, "fence": %s, "reason": "x"`, name, fence).ok().at("fence")
		s.admin().post("check", `"name": %q`, name).ok()
		s.admin().post("break", `"name": %q, "fence": %s`, name, fence).ok()
		ada.post("claim-any", `"names": [%q]`, name).ok()
		ada.post("release", `"name": %q`, name).ok()
		equal(t, s.exists(key), false)
		ada.post("claim", `"name": %q`, name).ok()
	}
	equal(t, ada.listed("prefix="), "invoice/1 lock_a1 str_exlock_order_9 str_lock_order_9")
	equal(t, ada.listed("prefix=str"), "str_exlock_order_9 str_lock_order_9")
	equal(t, ada.listed("prefix=lock_a"), "lock_a1")
	equal(t, ada.get("/v1/locks?name=lock_a1&name=free&name=lock_2&name=invoice/1").names(), "lock_a1 free lock_2 invoice/1")
	testbed.Eventually(t, "the page has them all", func() bool { return ada.get("/v1/overview").ok().at("held") == "4" })

	ada.post("claim-all", `"names": ["lock_2", "invoice/2"]`).refused(400, "invalid", "cannot mix")
	ada.get("/v1/locks?cursor=9.0").refused(400, "invalid", "cursor")
}

func TestAListOfBothKindsOfNameGoesOnOverManyPages(t *testing.T) {
	s := startWithPHP(t)
	for _, prefix := range []string{"a/", "b/", "str_exlock_a_", "str_exlock_b_", "lock_"} {
		var names []string
		for i := range 700 {
			names = append(names, fmt.Sprintf(`"%s%d"`, prefix, 1000*len(prefix)+i))
		}
		s.admin().post("claim-all", `"names": [%s]`, strings.Join(names, ",")).ok()
	}
	equal(t, len(strings.Fields(s.admin().listed("prefix="))), 3500)
}

func TestOneStreamFollowsBothKindsOfName(t *testing.T) {
	s := startWithPHP(t)
	res, err := s.user("ada").open(http.MethodGet, "/v1/events?name=str_exlock_order_9&name=invoice/1", "")
	noError(t, err)
	defer func() { _ = res.Body.Close() }()
	s.redis.Do("SET", "str_exlock_order_9", oldOwnerLock)
	s.user("grace").post("claim", `"name": "invoice/1"`).ok()
	var seen string
	for lines := bufio.NewScanner(res.Body); !strings.Contains(seen, `"owner":"3"`) || !strings.Contains(seen, `"owner":"grace"`); seen += lines.Text() {
		equal(t, lines.Scan(), true)
	}
}

func TestAServiceWithThePHPKeysReachesNoOtherKey(t *testing.T) {
	s := startWithPHP(t)
	for _, key := range []string{"session:1", "str_cache_1", "lock"} {
		s.redis.Do("SET", key, oldOwnerLock)
		s.admin().get("/v1/locks?name="+key).has("locks.0.held", "0")
		s.admin().post("break", `"name": %q, "force": true`, key).ok()
		s.admin().post("php/unlock", `"name": %q`, key).ok().has("holds.#", "0")
		s.admin().post("release", `"name": %q, "owner": 3`, key).ok()
		s.admin().post("php/lock", `"name": %q`, key).refused(400, "invalid", "--php-named")
		equal(t, s.exists(key), true)
	}
	equal(t, s.admin().listed("prefix="), "")
}

func TestARecordThatPHPHoldsIsNotGrantedUnderAnotherName(t *testing.T) {
	s := startWithPHP(t)
	ada := s.user("ada")
	fence := ada.post("claim", `"name": "order/9"`).ok().at("fence")
	s.redis.Do("SET", "str_exlock_order_9", oldOwnerLock)
	s.redis.Do("SET", "str_lock_job_1", time.Now().Unix(), "EX", 600)
	for name, key := range map[string]string{"order/9": "str_exlock_order_9", "order_9": "str_exlock_order_9", "job_1": "str_lock_job_1"} {
		for _, route := range []string{"claim", "renew", "check"} {
			ada.post(route, `"name": %q`, name).refused(400, "invalid", key)
		}
		ada.post("claim-any", `"names": ["other", %q]`, name).refused(400, "invalid", key)
		s.admin().post("take-over", `"name": %q, "fence": %s, "reason": "x"`, name, fence).refused(400, "invalid", key)
	}
	ada.post("claim", `"name": "str_exlock_order_9"`).refused(409, "busy").has("holders.0.owner", "3")
	ada.post("claim", `"name": "job/1"`).ok() // an owner lock is no plain lock, in PHP either
}

func TestARecordThatPHPTakesDuringAWaitIsNotGranted(t *testing.T) {
	s := startWithPHP(t)
	for i, route := range []string{"claim", "acquire"} {
		name := fmt.Sprint("order/", i)
		s.user("ada").post("claim", `"name": %q`, name).ok()
		waiting := s.user("grace").later(route, fmt.Sprintf(`"name": %q, "wait_ms": 60000`, name))
		s.awaitWaiting(name, 1)
		s.redis.Do("SET", fmt.Sprint("str_exlock_order_", i), oldOwnerLock)
		s.user("ada").post("release", `"name": %q`, name).ok()
		receive(t, waiting).refused(400, "invalid", "str_exlock_order_")
		equal(t, s.exists("dibs:lock:"+name), false)
	}
}

func TestOneHistoryHasBothKindsOfNameInOrder(t *testing.T) {
	s := startWithPHP(t)
	var want, got []string
	for i := range 130 {
		name := fmt.Sprint([]string{"order/", "str_exlock_invoice_", "lock_"}[i%3], i)
		s.admin().post("claim", `"name": %q`, name).ok()
		s.admin().post("release", `"name": %q`, name).ok()
		want = slices.Insert(want, 0, name)
		time.Sleep(2 * time.Millisecond) // the order goes by milliseconds
	}
	s.admin().post("acquire", `"name": "lock_lasting"`).ok()
	equal(t, s.exists("lock_lasting"), true)
	for cursor := ""; cursor != "<nil>"; {
		page := s.admin().get("/v1/history?cursor=" + url.QueryEscape(cursor)).ok()
		for i := range page.number("holds.#") {
			got = append(got, page.at(fmt.Sprintf("holds.%d.name", i)))
		}
		cursor = page.at("next_cursor")
	}
	equal(t, strings.Join(got, " "), "lock_lasting "+strings.Join(want, " "))
	s.admin().get("/v1/history?prefix=lock_").has("holds.#", "44")
	s.admin().get("/v1/history?cursor=typo").refused(400, "invalid", "cursor")
}

func TestAServiceWithThePHPKeysIsNotReadyOnARedisThatEvictsThem(t *testing.T) {
	s := startWithPHP(t, "--maxmemory", "100mb", "--maxmemory-policy", "volatile-lru")
	s.nobody().get("/readyz").refused(503, "unavailable")
	s.user("ada").post("claim", `"name": "str_exlock_order_9"`).refused(503, "unavailable", "volatile-lru")
}

func TestThePHPRoutesNeedTheOptionAndARole(t *testing.T) {
	s := start(t)
	s.admin().post("claim", `"name": "str_exlock_order_9"`).refused(400, "invalid", "--php")
	s.admin().post("php/lock", `"name": "lock_1"`).refused(400, "invalid", "--php")
	s.admin().post("php/lock-ex", `"name": "str_exlock_order_9", "ttl_ms": 1000`).refused(400, "invalid", "--php")
	for _, route := range []string{"php/lock", "php/check", "php/release", "php/unlock"} {
		s.user("ada").post(route, `"name": "a"`).refused(403, "forbidden", "role")
		s.as(dibshttp.Caller{Owner: "ada", Role: dibshttp.RoleAdmin, Prefixes: []string{"b"}}).post(route, `"name": "a"`).refused(403, "forbidden", "prefixes")
	}
}
