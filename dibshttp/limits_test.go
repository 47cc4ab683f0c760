package dibshttp_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs/dibshttp"
)

// manyNames is the member "names" of a request.
func manyNames(prefix string, n int) string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf(`"%s%d"`, prefix, i)
	}
	return `"names":[` + strings.Join(names, ",") + `]`
}

func TestAUserMayHoldForADayAtMost(t *testing.T) {
	s := start(t)
	ada := s.user("ada")
	fence := ada.post("claim", `"name":"a","ttl_ms":86400000`).ok().at("fence")
	for route, members := range map[string]string{
		"claim": `"name":"b"`, "acquire": `"name":"b"`, "claim-all": `"names":["b"]`, "claim-any": `"names":["b"]`, "renew": `"name":"a"`,
		"take-over": `"name":"a","tab":2,"reason":"r","fence":` + fence,
	} {
		ada.post(route, `%s,"ttl_ms":86400001`, members).refused(400, "invalid", "86400000", "role user").has("field", "ttl_ms")
	}
	s.admin().post("claim", `"name":"b","ttl_ms":9936000000`).ok()
}

func TestTheDefaultTTLKeepsToAUsersLimit(t *testing.T) {
	s := start(t, dibshttp.MaxTTL(20*time.Second))
	equal(t, s.user("ada").post("claim", `"name":"a"`).ok().number("ttl_ms") <= 20_000, true)
	equal(t, s.user("ada").post("acquire", `"name":"c"`).ok().number("ttl_ms") <= 20_000, true)
	equal(t, s.admin().post("claim", `"name":"b"`).ok().number("ttl_ms") > 20_000, true)
}

func TestAUsersHoldsAreCountedAcrossInstances(t *testing.T) {
	s := start(t, dibshttp.MaxClaims(3))
	ada, elsewhere := s.user("ada"), s.another(dibshttp.MaxClaims(3)).user("ada")
	fence := ada.post("claim-all", `"names":["a","b"]`).ok().at("holds.0.fence")
	elsewhere.post("claim-all", `"names":["c","d"]`).refused(429, "too_many", "3")
	lease := elsewhere.post("acquire", `"name":"c"`).ok().at("lease")
	ada.post("claim", `"name":"d"`).refused(429, "too_many")
	ada.post("claim-any", `"names":["d","e"]`).refused(429, "too_many")
	ada.post("acquire", `"name":"d","shared":true`).refused(429, "too_many")

	// What adds no hold goes on, and so do others.
	ada.post("claim", `"name":"b"`).ok()
	ada.post("take-over", `"name":"a","tab":2,"reason":"r","fence":%s`, fence).ok()
	s.user("bob").post("claim", `"name":"e"`).ok()
	s.admin().post("claim-all", "%s", manyNames("n", 4)).ok()

	ada.post("release", `"name":"c","lease":%q`, lease).ok()
	elsewhere.post("claim", `"name":"d"`).ok()
}

func TestByDefaultOneUserCannotFillRedis(t *testing.T) {
	s := start(t)
	var flood []<-chan answer
	for i := range 20 {
		flood = append(flood, s.user("careless").later("claim-all", manyNames(fmt.Sprint(i, "/"), 500)+`,"ttl_ms":86400000`))
	}
	s.user("ada").post("claim", `"name":"a"`).ok()
	for _, done := range flood {
		if a := receive(t, done); a.status != http.StatusOK {
			a.refused(429, "too_many")
		}
	}
	equal(t, len(s.redis.Keys("dibs:lock:*/*")), dibshttp.DefaultMaxClaims)
}

func TestOneUsersFloodCostsTheOthersNothing(t *testing.T) {
	for name, members := range map[string]string{
		"names": manyNames("n", 20), "bytes": `"names":["n"]` + strings.Repeat(" ", 100_000),
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, dibshttp.MaxRate(10))
			var flood []<-chan answer
			for range 40 {
				flood = append(flood, s.user("careless").later("claim-all", members))
			}
			for i := range 10 {
				s.user("ada").post("claim", `"name":%d`, i).ok()
				s.admin().post("claim-all", "%s", manyNames("admin", 100)).ok()
			}
			refused := 0
			for _, done := range flood {
				if a := receive(t, done); a.status != http.StatusOK {
					equal(t, a.refused(429, "too_many", "10 requests").header.Get("Retry-After"), "1")
					refused++
				}
			}
			equal(t, refused > 0, true)
		})
	}
}

func TestAUserWhoSendsOneRequestAtATimeIsNeverRefused(t *testing.T) {
	ada := start(t, dibshttp.MaxRate(10)).user("ada")
	ada.post("claim-all", "%s", manyNames("n", 500)).ok()
	ada.get("/v1/locks").ok()
}

func TestTheLogNamesARefusedOrigin(t *testing.T) {
	s := start(t, dibshttp.AllowOrigins("https://shop.example"))
	from := func(origin string) client { return s.nobody().with("Origin", origin) }
	from("https://shop.example").get("/dibs.js").ok()
	from(s.web.URL).get("/dibs.js").ok()
	s.nobody().with("Sec-Fetch-Site", "cross-site").get("/").ok() // by a link
	equal(t, s.log.String(), "")

	from("https://admin.example").do(http.MethodOptions, "/v1/claim", "").refused(403, "forbidden")
	from("https://staging.example").get("/dibs.js")
	contains(t, s.log.String(), `"origin":"https://admin.example"`, `"origin":"https://staging.example"`, "--allow-origin")
}
