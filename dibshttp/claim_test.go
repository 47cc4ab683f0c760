package dibshttp_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
)

func TestClaimRenewCheckRelease(t *testing.T) {
	s := start(t)
	ada, bob := s.as(dibshttp.Caller{Owner: "ada", Name: "Ada L."}), s.user("bob")
	hold := ada.post("claim", `"name":"order/9","note":"refund","ttl_ms":300000`).ok().
		has("name", "order/9").has("owner", "ada").has("owner_name", "Ada L.").has("note", "refund")
	fence := hold.at("fence")

	bob.post("claim", `"name":"order/9"`).refused(409, "busy", "ada").has("holders.0.fence", fence)
	ada.post("claim", `"name":"order/9","tab":"2"`).refused(409, "busy").has("elsewhere", "true")
	for _, route := range []string{"renew", "check", "release"} {
		bob.post(route, `"name":"order/9"`).refused(409, "lost")
		ada.post(route, `"name":"order/9","fence":1`).refused(409, "lost")
	}
	renewed := ada.post("renew", `"name":"order/9","fence":%s,"ttl_ms":900000`, fence).ok().has("since", hold.at("since"))
	equal(t, renewed.number("ttl_ms") > 300000, true)
	ada.post("check", `"name":"order/9"`).ok().has("fence", fence).has("waiters.#", "0")

	ada.post("release", `"name":"order/9","fence":%s`, fence).ok()
	ada.post("release", `"name":"order/9"`).ok()
	ada.post("renew", `"name":"order/9"`).refused(409, "lost")
	bob.get("/v1/locks?name=order/9").ok().has("locks.0.holders.#", "0")
}

func TestSeveralNames(t *testing.T) {
	s := start(t)
	ada, bob := s.user("ada"), s.user("bob")
	ada.post("claim-all", `"names":["a","b"]`).ok().has("holds.#", "2").has("holds.1.name", "b")
	bob.post("claim-all", `"names":["b","c"]`).refused(409, "busy").has("holders.0.name", "b")
	bob.post("claim-any", `"names":["a","b"]`).refused(409, "busy").has("none_free", "true")
	bob.post("claim-any", `"names":["a","c","d"],"wait_ms":0`).ok().has("name", "c")
	equal(t, bob.get("/v1/locks").names(), "a b c")
}

func TestAnyInstanceServesAClaim(t *testing.T) {
	first := start(t)
	fence := first.user("ada").post("claim", `"name":"a","tab":"t"`).ok().at("fence")
	first.handler.Close()
	noError(t, first.locks.Close())
	second := serve(t, first.redis, first.redis.Client(), tokens.Authenticate)
	second.user("ada").post("renew", `"name":"a","tab":"t"`).ok().has("fence", fence)
}

func TestAWaiterIsNamedToTheHolderAndGetsTheLock(t *testing.T) {
	s := start(t)
	ada := s.user("ada")
	ada.post("claim", `"name":"a"`).ok()
	s.user("cy").post("claim", `"name":"a","wait_ms":1500`).refused(409, "busy", "wait ran out")
	waiting := s.as(dibshttp.Caller{Owner: "bob", Name: "Bob"}).later("claim", `"name":"a","wait_ms":60000`)
	s.awaitWaiting("a", 1)
	ada.post("renew", `"name":"a"`).ok().has("waiters.0.owner", "bob").has("waiters.0.owner_name", "Bob")
	ada.post("release", `"name":"a"`).ok()
	receive(t, waiting).ok().has("owner", "bob")
}

func TestAWaiterThatDisconnectsLeavesTheQueue(t *testing.T) {
	s := start(t)
	ada, bob := s.user("ada"), s.user("bob")
	ada.post("claim", `"name":"a"`).ok()
	ctx, disconnect := context.WithCancel(bg)
	bob.ctx = ctx
	waiting := bob.later("claim", `"name":"a","wait_ms":600000`)
	s.awaitWaiting("a", 1)
	disconnect()
	receive(t, waiting)
	s.awaitWaiting("a", 0)
	ada.post("release", `"name":"a"`).ok()
	ada.get("/v1/locks?name=a").ok().has("locks.0.holders.#", "0")
}

func TestAWaitOutlastsTheServersTimeouts(t *testing.T) {
	s := start(t)
	s.user("ada").post("claim", `"name":"a"`).ok()
	s.web = httptest.NewUnstartedServer(s.handler)
	s.web.Config.ReadTimeout, s.web.Config.WriteTimeout = 2*time.Second, 2*time.Second
	s.web.Start()
	defer s.web.Close()
	s.url = s.web.URL
	s.user("bob").post("claim", `"name":"a","wait_ms":3000`).refused(409, "busy")
}

func TestCloseEndsWaitsAndStreams(t *testing.T) {
	s := start(t)
	ada, bob := s.user("ada"), s.user("bob")
	ada.post("claim", `"name":"a"`).ok()
	waiting, stream := bob.later("claim", `"name":"a","wait_ms":600000`), bob.follow("name=a")
	s.awaitWaiting("a", 1)
	s.nobody().get("/readyz").ok()

	s.handler.Close()
	receive(t, waiting).refused(503, "unavailable", "shutting down")
	stream.awaitEnd()
	s.awaitWaiting("a", 0)
	bob.get("/v1/events?name=a").refused(503, "unavailable", "shutting down")
	s.nobody().get("/readyz").refused(503, "unavailable", "shutting down")
	ada.post("release", `"name":"a"`).ok()
}

func TestAnOutageIsUnavailableOnEveryRoute(t *testing.T) {
	s, proxy := startBehindProxy(t)
	root := s.admin()
	fence := root.post("claim", `"name":"a"`).ok().at("fence")
	proxy.Cut()
	answers := make(chan answer)
	asks := []func() answer{
		func() answer { return root.post("claim", `"name":"a","tab":"2"`) },
		func() answer { return root.post("claim", `"name":"a","tab":"2","wait_ms":1500`) },
		func() answer { return root.post("claim-any", `"names":["a"]`) },
		func() answer { return root.post("renew", `"name":"a"`) },
		func() answer { return root.post("check", `"name":"a"`) },
		func() answer { return root.post("release", `"name":"b"`) },
		func() answer { return root.post("take-over", `"name":"a","fence":%s,"reason":"r"`, fence) },
		func() answer { return root.post("break", `"name":"b","force":true`) },
	}
	for _, path := range []string{"/v1/locks", "/v1/locks?name=a", "/v1/overview", "/v1/events?name=a", "/readyz"} {
		asks = append(asks, func() answer { return root.get(path) })
	}
	for _, ask := range asks {
		go func() { answers <- ask() }()
	}
	for range asks {
		equal(t, receive(t, answers).refused(503, "unavailable").header.Get("Retry-After"), "1")
	}
	s.nobody().get("/healthz").ok()
	contains(t, s.log.String(), `"msg":"break","outcome":"unavailable"`)
}

func TestTakeOverTellsTheOldHolderAndIsLogged(t *testing.T) {
	s := start(t)
	ada := s.user("ada")
	old := ada.post("claim", `"name":"a"`).ok().number("fence")
	taken := s.admin().post("take-over", `"name":"a","fence":%d,"reason":"at lunch\nlevel=ERROR"`, old).ok().has("owner", "root")
	equal(t, taken.number("fence") > old, true)
	for _, route := range []string{"check", "renew", "release"} {
		ada.post(route, `"name":"a","fence":%d`, old).refused(409, "lost").
			has("taken_by", "root").has("taken_by_name", "Grace").has("reason", "at lunch\nlevel=ERROR")
	}
	equal(t, strings.Count(s.log.String(), "\n"), 1)
	answer{t: t, body: s.log.String()}.has("msg", "take-over").has("outcome", "done").
		has("name", "a").has("by", "root").has("from.0", "ada").has("reason", "at lunch\nlevel=ERROR")
}

func TestOnlyAnAdminTakesOverFromOthers(t *testing.T) {
	s := start(t)
	ada, app := s.user("ada"), s.as(dibshttp.Caller{Owner: "app", Role: dibshttp.RoleService})
	const takeOver = `"name":%q,"fence":%d,"reason":"reload","tab":%q`
	first := ada.post("claim", `"name":"a","tab":"1"`).ok().number("fence")
	s.user("bob").post("take-over", takeOver, "a", first, "").refused(403, "forbidden", "admin")
	app.post("take-over", takeOver, "a", first, "").refused(403, "forbidden", "admin")

	second := ada.post("take-over", takeOver, "a", first, "2").ok().number("fence")
	ada.post("release", `"name":"a","tab":"1"`).refused(409, "lost")
	ada.post("take-over", takeOver, "a", first, "1").refused(409, "lost").has("taken_by", "ada")
	app.post("take-over", takeOver+`,"owner":"ada"`, "a", second, "4").ok().has("owner", "ada")

	lease, err := s.locks.Acquire(bg, "job", dibs.Owner("ada"))
	noError(t, err)
	ada.post("take-over", takeOver, "job", lease.Fence(), "").refused(403, "forbidden", "lease")
}

func TestBreak(t *testing.T) {
	s := start(t)
	ada, root := s.user("ada"), s.admin()
	old := ada.post("claim", `"name":"a"`).ok().at("fence")
	ada.post("break", `"name":"a","fence":%s`, old).refused(403, "forbidden", "admin")
	s.as(dibshttp.Caller{Owner: "app", Role: dibshttp.RoleService}).post("break", `"name":"a","force":true`).refused(403, "forbidden")
	root.post("break", `"name":"a"`).refused(400, "invalid", "fence", "force")
	root.post("break", `"name":"a","fence":%s,"force":true`, old).refused(400, "invalid")
	root.post("break", `"name":"a","fence":%s,"reason":"stuck"`, old).ok().has("holds.0.owner", "ada")
	ada.post("renew", `"name":"a","fence":%s`, old).refused(409, "lost").has("reason", "stuck")
	contains(t, s.log.String(), `"msg":"break","outcome":"done","name":"a","by":"root","role":"admin","from":["ada"],"reason":"stuck"`)

	s.user("bob").post("claim", `"name":"a"`).ok()
	root.post("break", `"name":"a","fence":%s`, old).refused(409, "lost").has("holders.0.owner", "bob")

	s.redis.Do("SET", "dibs:lock:other", "token")
	ada.post("claim", `"name":"other"`).refused(409, "busy").has("holders.0.owner", "<nil>")
	root.post("break", `"name":"other","force":true`).ok().has("holds.0.kind", "foreign")
	ada.post("claim", `"name":"other"`).ok()
}

func TestWaitsAndStreamsAreLimited(t *testing.T) {
	s := start(t, dibshttp.MaxOpen(2), dibshttp.MaxWait(time.Minute))
	ada, bob, cy := s.user("ada"), s.user("bob"), s.user("cy")
	ada.post("claim", `"name":"a","wait_ms":60001`).refused(400, "invalid", "wait_ms", "60000")
	ada.follow("name=a")
	ada.get("/v1/events?name=a").refused(http.StatusTooManyRequests, "too_many", "1 waits and streams")
	ada.post("claim", `"name":"a"`).ok()

	waiting := bob.later("claim", `"name":"a","wait_ms":60000`)
	s.awaitWaiting("a", 1)
	cy.post("claim", `"name":"a","wait_ms":60000`).refused(503, "unavailable", "limit of 2")
	ada.post("release", `"name":"a"`).ok()
	receive(t, waiting).ok()
	cy.follow("name=a")
}
