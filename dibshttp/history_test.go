package dibshttp_test

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
)

// holdNames gives the names in a list of holds.
func (a answer) holdNames() (names []string) {
	a.t.Helper()
	var list struct{ Holds []struct{ Name string } }
	noError(a.t, json.Unmarshal([]byte(a.ok().body), &list))
	for _, hold := range list.Holds {
		names = append(names, hold.Name)
	}
	return names
}

func sorted(names []string) string { return strings.Join(slices.Sorted(slices.Values(names)), " ") }

func TestTheHistorySaysWhoHeldALockAndHowItEnded(t *testing.T) {
	s := start(t)
	s.user("ada").post("claim", `"name":"order/9"`).ok()
	s.admin().post("break", `"name":"order/9","force":true,"reason":"<b>Gone home</b>"`).ok()
	s.user("bob").post("claim", `"name":"order/9"`).ok()
	s.user("bob").post("release", `"name":"order/9"`).ok()
	s.user("eve").post("claim-all", `"names":["order/9","order/90"]`).ok()

	ada := s.another().user("ada")
	ada.get("/v1/history?name=order/9").ok().has("holds.#", "3").has("next_cursor", "<nil>").
		has("holds.0.owner", "eve").has("holds.0.outcome", "<nil>").has("holds.0.ended_at", "<nil>").
		has("holds.1.owner", "bob").has("holds.1.outcome", "released").
		has("holds.2.owner", "ada").has("holds.2.outcome", "broken").has("holds.2.by", "root").has("holds.2.reason", "<b>Gone home</b>")
	ada.get("/v1/history?owner=bob&since=7d").ok().has("holds.#", "1")
	ada.get("/v1/history?owner=bob&since="+url.QueryEscape(time.Now().Add(time.Hour).Format(time.RFC3339))).ok().has("holds.#", "0")
	for query, field := range map[string]string{"since=yesterday": "since", "since=-1h": "since", "name=": "name", "name=a&prefix=a": "name", "cursor=nonsense": "cursor"} {
		ada.get("/v1/history?"+query).refused(400, "invalid").has("field", field)
	}
}

func TestTheHistorySaysHowFarBackItReaches(t *testing.T) {
	s := start(t)
	s.user("ada").post("claim", `"name":"a"`).ok()
	for _, kind := range []string{"claims", "leases", "jobs", "breaks"} {
		from, err := time.Parse(time.RFC3339, s.user("ada").get("/v1/history").ok().at("reach."+kind))
		noError(t, err)
		equal(t, time.Since(from) >= 0 && time.Since(from) < time.Hour, true) // this Redis is new
	}
	noError(t, s.locks.SetRetention(bg, dibs.Retention{}))
	s.user("ada").get("/v1/history").ok().has("reach", "<nil>")
}

func TestTheHistoryIsPagedWithinTheCallersPrefixes(t *testing.T) {
	s := start(t)
	var want []string
	for _, prefix := range []string{"order/", "pay/", "user/"} {
		held := s.admin().post("claim-all", "%s", manyNames(prefix, 120)).holdNames()
		s.admin().post("release-owner", `"prefix":"%s1"`, prefix).ok()
		if prefix != "pay/" {
			want = append(want, held...)
		}
	}
	confined := s.as(dibshttp.Caller{Owner: "ada", Prefixes: []string{"order/", "user/"}})
	var got []string
	for cursor := ""; cursor != "<nil>"; {
		page := confined.get("/v1/history?cursor=" + url.QueryEscape(cursor))
		equal(t, len(page.holdNames()) <= 100, true)
		got, cursor = append(got, page.holdNames()...), page.at("next_cursor")
	}
	equal(t, sorted(got), sorted(want))
}

func TestReleaseOwnerFreesOneOwnersClaimsWithinThePrefixes(t *testing.T) {
	s := start(t)
	ada := s.user("ada")
	ada.post("claim-all", `"names":["draft/1","order/1","pay/1","user/1"]`).ok()
	ada.post("claim", `"name":"order/2","tab":2`).ok()
	s.user("bob").post("claim", `"name":"order/3"`).ok()

	s.user("bob").post("release-owner", `"owner":"ada"`).refused(403, "forbidden", "itself")
	s.admin().post("release-owner", `"owner":""`).refused(400, "invalid", "owner")
	equal(t, sorted(ada.post("release-owner", `"prefix":"draft/"`).holdNames()), "draft/1")
	shop := s.as(dibshttp.Caller{Owner: "shop", Role: dibshttp.RoleService, Prefixes: []string{"order/", "order/1", "user/"}})
	equal(t, sorted(shop.post("release-owner", `"owner":"ada"`).holdNames()), "order/1 order/2 user/1")
	contains(t, s.log.String(), `"msg":"release-owner","outcome":"done","owner":"ada","by":"shop"`, `"released":3`)
	equal(t, ada.get("/v1/locks").names(), "order/3 pay/1")
	equal(t, sorted(ada.post("release-owner", "").holdNames()), "pay/1")
	ada.post("release-owner", "").ok().has("holds", "[]")
}
