package dibshttp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dibs/dibs/dibshttp"
)

const (
	requestID = "only-its-sender-knows-this"
	withID    = `"request_id":"` + requestID + `"`
)

func (s *service) worker(owner string) client {
	return s.as(dibshttp.Caller{Owner: owner, Role: dibshttp.RoleService})
}

func TestARequestThatIsSentAgainFindsItsGrantAndNobodyElseDoes(t *testing.T) {
	s := start(t)
	const request = `"name":"a","owner":"job","ttl_ms":600000,` + withID
	first := s.worker("app").post("acquire", request).ok()
	again := s.another().worker("app").post("acquire", request+`,"wait_ms":5000`).ok()
	again.has("fence", first.at("fence")).has("lease", first.at("lease"))

	s.worker("other").post("acquire", request).refused(409, "busy")
	s.worker("app").post("acquire", request+`,"note":"another request"`).refused(409, "busy")
	s.worker("app").post("claim", request).refused(409, "busy")
	s.worker("app").post("release", `"name":"a","owner":"job","lease":%q`, requestID).refused(409, "lost")

	shown := first.body + s.admin().get("/v1/locks").ok().body + s.admin().get("/v1/history").ok().body + s.log.String()
	for _, key := range s.redis.Keys("*") {
		shown += fmt.Sprint(key, s.redis.Do("DUMP", key))
	}
	equal(t, strings.Contains(shown, requestID), false)
}

func TestARequestWithAnIDKeepsItsPlaceWhenItsInstanceStops(t *testing.T) {
	for _, route := range []string{"acquire", "claim"} {
		t.Run(route, func(t *testing.T) {
			s := start(t)
			stopping := s.another()
			s.user("ada").post("claim", `"name":"a","ttl_ms":600000`).ok()
			const request = `"name":"a","wait_ms":60000,` + withID
			first := stopping.user("first").later(route, request)
			s.awaitWaiting("a", 1)
			second := s.user("second").later(route, `"name":"a","wait_ms":60000`)
			s.awaitWaiting("a", 2)

			stopping.handler.Close()
			receive(t, first).refused(503, "unavailable")
			s.awaitWaiting("a", 1)
			first = s.user("first").later(route, request)
			s.awaitWaiting("a", 2)
			s.user("ada").post("release", `"name":"a"`).ok()
			receive(t, first).ok()
			s.admin().post("break", `"name":"a","force":true`).ok()
			receive(t, second).ok()
		})
	}
}

func TestPollsMakeAWaitOfAnyLength(t *testing.T) {
	s := start(t)
	ada, bo := s.user("ada"), s.user("bo")
	ada.post("claim", `"name":"a","ttl_ms":600000`).ok()
	bo.post("acquire", `"name":"a","wait_ms":86400000,`+withID).refused(400, "invalid", "600000", "poll_ms")

	const request = `"name":"a","wait_ms":86400000,"poll_ms":100,` + withID
	bo.post("acquire", request).refused(409, "waiting")
	s.awaitWaiting("a", 1)
	ada.post("release", `"name":"a"`).ok()
	bo.post("acquire", request+`,"poll_ms":60000`).ok()
}

func TestARequestWhoseWaitRunsOutLeavesTheQueueAtOnce(t *testing.T) {
	s := start(t)
	ada := s.user("ada")
	ada.post("claim-all", `"names":["a","b"],"ttl_ms":600000`).ok()
	for _, names := range []string{`"name":"a"`, `"names":["a","b"]`, `"names":["a","b"],"any":true`} {
		s.user("bo").post("acquire", `%s,"wait_ms":1000,%s`, names, withID).refused(409, "busy")
		ada.get("/v1/locks?name=a&name=b").has("locks.0.waiting", "0").has("locks.1.waiting", "0")
	}
}

func TestWaitersGoAheadReplaceEachOtherAndAreCappedOrCancelled(t *testing.T) {
	for _, route := range []string{"acquire", "claim"} {
		t.Run(route, func(t *testing.T) {
			s := start(t)
			s.user("ada").post("claim", `"name":"a","ttl_ms":600000`).ok()
			stale := s.worker("stale").later(route, `"name":"a","wait_ms":60000,"supersede":true`)
			s.awaitWaiting("a", 1)
			newest := s.worker("newest").later(route, `"name":"a","wait_ms":60000,"supersede":true`)
			receive(t, stale).refused(409, "busy", "newest").has("cause", "superseded").has("by", "newest")
			hotfix := s.worker("hotfix").later(route, `"name":"a","wait_ms":60000,"priority":5`)
			s.awaitWaiting("a", 2)
			s.admin().get("/v1/locks?name=a").has("locks.0.waiters.0.owner", "hotfix").has("locks.0.waiters.0.priority", "5")
			s.user("late").post(route, `"name":"a","wait_ms":60000,"max_queue":2`).refused(409, "busy").has("cause", "queue-full")

			s.admin().post("cancel", `"name":"a","owner":"newest","reason":"not today"`).ok().has("cancelled", "1")
			receive(t, newest).refused(409, "busy").has("cause", "cancelled").has("by", "root").has("reason", "not today")
			s.admin().post("cancel", `"name":"a","owner":"newest"`).ok().has("cancelled", "0")
			contains(t, s.log.String(), `"msg":"cancel"`, `"reason":"not today"`)
			s.user("ada").post("release", `"name":"a"`).ok()
			receive(t, hotfix).ok()
		})
	}
}

func TestAUserNeitherGoesAheadOfOthersNorRemovesThem(t *testing.T) {
	s := start(t)
	s.user("ada").post("claim", `"name":"a","ttl_ms":600000`).ok()
	bo, eve := s.user("bo"), s.user("eve")
	waiting := bo.later("claim", `"name":"a","wait_ms":60000,"priority":-1`)
	s.awaitWaiting("a", 1)
	for _, rule := range []string{`"priority":1`, `"supersede":true`} {
		for route, name := range map[string]string{"acquire": `"name":"a"`, "claim": `"name":"a"`, "claim-all": `"names":["a"]`, "claim-any": `"names":["a"]`} {
			eve.post(route, "%s,%s", name, rule).refused(403, "forbidden")
		}
	}
	eve.post("acquire", `"name":"a","every":"1d"`).refused(403, "forbidden")
	eve.post("cancel", `"name":"a","owner":"bo"`).refused(403, "forbidden")
	s.as(dibshttp.Caller{Owner: "root", Role: dibshttp.RoleAdmin, Prefixes: []string{"b"}}).post("cancel", `"name":"a","owner":"bo"`).refused(403, "forbidden")

	bo.post("cancel", `"name":"a","owner":"bo"`).ok().has("cancelled", "1")
	receive(t, waiting).refused(409, "busy")
}

func TestClaimAnyWaitsForTheFirstThatIsFree(t *testing.T) {
	s := start(t)
	s.user("ada").post("claim-all", `"names":["a","b"],"ttl_ms":600000`).ok()
	waiting := s.user("bo").later("claim-any", `"names":["a","b"],"wait_ms":60000`)
	s.awaitWaiting("b", 1)
	s.user("ada").post("release", `"name":"b"`).ok()
	receive(t, waiting).ok().has("name", "b")
}
