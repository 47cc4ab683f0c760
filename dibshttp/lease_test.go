package dibshttp_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/dibs/dibs/dibshttp"
)

func TestWorkersWithOneTokenExcludeEachOther(t *testing.T) {
	worker := start(t).user("worker")
	granted := 0
	for _, done := range []<-chan answer{worker.later("acquire", `"name":"a"`), worker.later("acquire", `"name":"a"`), worker.later("acquire", `"name":"a"`)} {
		if a := receive(t, done); a.status == http.StatusOK {
			a.has("kind", "lease").has("owner", "worker")
			granted++
		} else {
			a.refused(409, "busy")
		}
	}
	equal(t, granted, 1)
}

func TestOnlyItsSecretActsOnALeaseThroughAnyInstance(t *testing.T) {
	s := start(t)
	worker, elsewhere := s.user("worker"), s.another().user("worker")
	hold := worker.post("acquire", `"name":"a","note":"importing"`).ok().has("note", "importing")
	lease := hold.at("lease")
	for _, route := range []string{"renew", "check", "release"} {
		worker.post(route, `"name":"a"`).refused(409, "lost")
		worker.post(route, `"name":"a","lease":%q`, strings.Repeat("A", len(lease))).refused(409, "lost")
		s.user("bob").post(route, `"name":"a","lease":%q`, lease).refused(409, "lost")
		worker.post(route, `"name":"a","lease":""`).refused(400, "invalid").has("field", "lease")
		worker.post(route, `"name":"a","lease":%q,"tab":1`, lease).refused(400, "invalid", "tab")
	}
	renewed := elsewhere.post("renew", `"name":"a","lease":%q,"ttl_ms":600000`, lease).ok().has("fence", hold.at("fence"))
	equal(t, renewed.number("ttl_ms") > 500_000, true)
	for _, a := range []answer{renewed, worker.get("/v1/locks").ok(), worker.get("/v1/history").ok(), worker.post("claim", `"name":"a"`).refused(409, "busy")} {
		equal(t, strings.Contains(a.body, lease), false)
	}
	elsewhere.post("release", `"name":"a","lease":%q`, lease).ok()

	next := worker.post("acquire", `"name":"a"`).ok()
	equal(t, next.at("lease") != lease && next.number("fence") > hold.number("fence"), true)
	worker.post("renew", `"name":"a","lease":%q`, lease).refused(409, "lost")
	s.admin().post("break", `"name":"a","force":true,"reason":"stuck"`).ok()
	worker.post("renew", `"name":"a","lease":%q`, next.at("lease")).refused(409, "lost").has("reason", "stuck")
}

func TestLeasesCanBeSharedOrLimited(t *testing.T) {
	worker := start(t).user("worker")
	for range 2 {
		worker.post("acquire", `"name":"shared","shared":true`).ok().has("shared", "true")
		worker.post("acquire", `"name":"pool","limit":2`).ok().has("limit", "2")
	}
	worker.post("acquire", `"name":"shared"`).refused(409, "busy").has("holders.#", "2")
	worker.post("acquire", `"name":"pool","limit":2`).refused(409, "busy")
	worker.post("acquire", `"name":"a","limit":2,"shared":true`).refused(400, "invalid", "shared")
	worker.post("acquire", `"name":"a","limit":0`).refused(400, "invalid", "limit")
	worker.post("acquire", `"name":"a","tab":1`).refused(400, "invalid", "unknown field")
}

func TestLeasesWaitInTurnAndOneThatLeavesHoldsNothing(t *testing.T) {
	s := start(t)
	worker := s.as(dibshttp.Caller{Owner: "worker", Role: dibshttp.RoleService})
	first := worker.post("acquire", `"name":"a","ttl_ms":600000`).ok()
	worker.post("acquire", `"name":"a","wait_ms":1500`).refused(409, "busy", "wait ran out")
	s.awaitWaiting("a", 0)

	leaver := worker
	ctx, leave := context.WithCancel(bg)
	leaver.ctx = ctx
	left := leaver.later("acquire", `"name":"a","wait_ms":60000`)
	s.awaitWaiting("a", 1)
	second := worker.later("acquire", `"name":"a","wait_ms":60000,"owner":"second"`)
	s.awaitWaiting("a", 2)
	leave()
	receive(t, left)
	s.awaitWaiting("a", 1)

	worker.post("release", `"name":"a","lease":%q`, first.at("lease")).ok()
	handed := receive(t, second).ok()
	equal(t, handed.number("ttl_ms") > 10_000, true)
	worker.post("check", `"name":"a","owner":"second","lease":%q`, handed.at("lease")).ok()
}

func TestALeaseTakesSeveralNamesTheFirstFreeOrSeveralSlots(t *testing.T) {
	worker := start(t).user("worker")
	both := worker.post("acquire", `"names":["a","b"],"ttl_ms":60000`).ok().has("name", "a").has("holds.1.name", "b")
	worker.post("acquire", `"names":["c","b"]`).refused(409, "busy")
	worker.post("acquire", `"names":["b","c"],"any":true`).ok().has("name", "c").has("holds.#", "1")
	worker.post("acquire", `"names":["b","c"],"any":true`).refused(409, "busy").has("none_free", "true")

	worker.post("renew", `"names":["a","b"],"lease":%q,"ttl_ms":600000`, both.at("lease")).ok()
	equal(t, worker.post("check", `"name":"b","lease":%q`, both.at("lease")).ok().number("ttl_ms") > 60_000, true)
	worker.post("release", `"names":["a","b"],"lease":%q`, both.at("lease")).ok()
	worker.get("/v1/locks?name=a&name=b").has("locks.0.held", "0").has("locks.1.held", "0")

	worker.post("acquire", `"name":"gpus","limit":4,"take":3`).ok().has("slots", "[0 1 2]")
	worker.post("acquire", `"name":"gpus","limit":4,"take":2`).refused(409, "busy")
	worker.post("acquire", `"name":"gpus","limit":4`).ok().has("slots", "[3]")
}

func TestALeaseOnSeveralNamesIsLostWithAnyOfThemAndStillFreesTheRest(t *testing.T) {
	s := start(t)
	worker := s.user("worker")
	lease := worker.post("acquire", `"names":["a","b","c"],"ttl_ms":600000`).ok().at("lease")
	s.admin().post("break", `"name":"b","force":true,"reason":"stuck"`).ok()
	for _, route := range []string{"renew", "check", "release"} {
		worker.post(route, `"names":["a","b","c"],"lease":%q`, lease).refused(409, "lost").has("reason", "stuck")
	}
	worker.get("/v1/locks?name=a&name=c").has("locks.0.held", "0").has("locks.1.held", "0")
}

func TestEveryAnswerToAHolderSaysHowLongItMayBeTrusted(t *testing.T) {
	s := start(t)
	ada := s.user("ada")
	lease := ada.post("acquire", `"name":"a","ttl_ms":600000`).ok()
	for _, a := range []answer{
		lease, ada.post("renew", `"name":"a","lease":%q`, lease.at("lease")), ada.post("check", `"name":"a","lease":%q`, lease.at("lease")),
		ada.post("claim", `"name":"b","ttl_ms":600000`), ada.post("renew", `"name":"b"`), ada.post("claim-any", `"names":["b"]`),
	} {
		trust := a.ok().number("trust_ms")
		equal(t, trust > 500_000 && trust <= a.number("ttl_ms"), true)
	}
}
