package dibshttp_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/dibs/dibs/dibshttp"
)

func TestBadBodiesNameTheCauseAndWriteNothing(t *testing.T) {
	s := start(t)
	root := s.admin()
	for _, c := range []struct{ route, body, field, cause string }{
		{"claim", ``, "body", "not JSON"},
		{"claim", `name=a`, "body", "not JSON"},
		{"claim", `{"name":"a"} {}`, "body", "not JSON"},
		{"claim", `["a"]`, "body", "object"},
		{"claim", `null`, "body", "object"},
		{"claim", `{}`, "name", "required"},
		{"claim", `{"name":null}`, "name", "required"},
		{"claim", `{"name":""}`, "name", "empty"},
		{"claim", `{"name":true}`, "name", "string"},
		{"claim", `{"name":["a"]}`, "name", "string"},
		{"claim", `{"name":"a\u0000"}`, "name", "control"},
		{"claim", "{\"name\":\"a\xff\"}", "name", "UTF-8"},
		{"claim", `{"name":"a\ud83d"}`, "name", "surrogate"},
		{"claim", `{"name":"a\ud83d\\\ude00"}`, "name", "surrogate"},
		{"claim", `{"name":"a","note":"\ude00\ud83d"}`, "note", "surrogate"},
		{"claim", `{"name":"` + strings.Repeat("é", 257) + `"}`, "name", "512"},
		{"claim", `{"name":"a","ttl":5}`, "ttl", "ttl_ms"},
		{"claim", `{"name":"a","Owner":"x"}`, "Owner", "unknown"},
		{"claim", `{"name":"a","ttl_ms":0}`, "ttl_ms", "from 100 to 9936000000"},
		{"claim", `{"name":"a","ttl_ms":-1}`, "ttl_ms", "from 100"},
		{"claim", `{"name":"a","ttl_ms":1500.5}`, "ttl_ms", "whole"},
		{"claim", `{"name":"a","ttl_ms":"5000"}`, "ttl_ms", "number"},
		{"claim", `{"name":"a","ttl_ms":18446744074710}`, "ttl_ms", "9936000000"}, // a second, once it has overflowed
		{"claim", `{"name":"a","ttl_ms":1e999}`, "ttl_ms", "9936000000"},
		{"claim", `{"name":"a","ttl_ms":1000,"ttl_ms":1e30}`, "ttl_ms", "9936000000"},
		{"claim", `{"name":"a","wait_ms":-1}`, "wait_ms", "from 0"},
		{"claim", `{"name":"a","wait_ms":600001}`, "wait_ms", "from 0 to 600000"},
		{"claim", `{"name":"a","request_id":"guessable"}`, "request_id", "from 22"},
		{"claim", `{"name":"a","wait_ms":5000,"poll_ms":1000}`, "poll_ms", "needs request_id"},
		{"claim", `{"name":"a","priority":1.5}`, "priority", "whole"},
		{"acquire", `{}`, "name", "required"},
		{"acquire", `{"name":"a","names":["b"]}`, "names", "combined"},
		{"acquire", `{"name":"a","limit":2,"take":3}`, "take", "limit"},
		{"acquire", `{"name":"a","key":"v1","every":"1d"}`, "key", "either"},
		{"acquire", `{"name":"a","key":""}`, "key", "empty"},
		{"acquire", `{"name":"a","key":"v1","tz":"UTC"}`, "every", "required"},
		{"acquire", `{"name":"a","every":"daily"}`, "every", "1d"},
		{"acquire", `{"name":"a","every":"1d","at":"today"}`, "at", "RFC 3339"},
		{"acquire", `{"name":"a","every":"1d","tz":"Local"}`, "tz", "Europe/Berlin"},
		{"release", `{"names":["a"]}`, "names", "needs lease"},
		{"cancel", `{"name":"a"}`, "owner", "required"},
		{"claim", `{"name":"a","owner":""}`, "owner", "empty"},
		{"claim", `{"name":"a","owner":1.0e+25}`, "owner", "exponent"},
		{"claim", `{"name":"a","note":7}`, "note", "string"},
		{"claim", `{"name":"a","note":"` + strings.Repeat("x", 1025) + `"}`, "note", "1024"},
		{"claim-all", `{"names":[]}`, "names", "1 to 1000"},
		{"claim-all", `{"names":["a",null]}`, "names", "strings"},
		{"claim-all", `{"names":[` + strings.Repeat("1,", 1000) + `1]}`, "names", "1000"},
		{"take-over", `{"name":"a","fence":1,"reason":"r","wait_ms":5}`, "wait_ms", "from 0 to 0"},
		{"renew", `{"name":"a","ttl_ms":0}`, "ttl_ms", "from 100"},
		{"release", `{"name":"a","fence":0}`, "fence", "from 1"},
		{"check", `{"name":"a","fence":9007199254740993}`, "fence", "9007199254740991"},
		{"take-over", `{"name":"a","reason":"r"}`, "fence", "required"},
		{"take-over", `{"name":"a","fence":1}`, "reason", "required"},
		{"break", `{"name":"a","fence":0,"force":true}`, "fence", "from 1"},
		{"break", `{"name":"a","force":"yes"}`, "force", "boolean"},
	} {
		root.do(http.MethodPost, "/v1/"+c.route, c.body).refused(400, "invalid", c.field, c.cause).has("field", c.field)
	}
	equal(t, len(s.redis.Keys("*")), 0)
}

func TestBadQueriesNameTheCause(t *testing.T) {
	ada := start(t).user("ada")
	for query, cause := range map[string]string{
		"locks?names=a":             "names: unknown parameter",
		"locks?name=":               "name: must not be empty",
		"locks?name=%ff":            "UTF-8",
		"locks?name=%zz":            "escape",
		"locks?name=a;b":            "semicolon",
		"locks?name=a&prefix=b":     "cannot be combined",
		"locks?prefix=a&prefix=b":   "once",
		"locks?cursor=nonsense":     "cursor",
		"events":                    "name: is required",
		"events?name=a%00":          "control",
		"events?name=a&token=x.y.z": "token: unknown parameter",
		"overview?offset=-1":        "offset",
		"overview?only=theirs":      "only",
	} {
		ada.get("/v1/"+query).refused(400, "invalid", cause)
	}
}

func TestEveryErrorIsAProblem(t *testing.T) {
	ada := start(t).user("ada")
	ada.get("/v1/locks/order/9").refused(404, "invalid", "/v1/locks/order/9")
	ada.get("/docs").refused(404, "invalid")
	equal(t, ada.get("/v1/claim").refused(405, "invalid", "POST").header.Get("Allow"), "POST")
	ada.post("claim", `"name":"%s"`, strings.Repeat("a", 1<<20)).refused(413, "invalid", "1048576")
	ada.with("Content-Type", "application/xml").post("claim", `"name":"a"`).refused(415, "invalid", "application/json")
}

func TestInputAsPeopleSendIt(t *testing.T) {
	ada := start(t).user("ada")
	for _, contentType := range []string{"", "application/x-www-form-urlencoded", "Application/JSON; charset=utf-8"} {
		ada.with("Content-Type", contentType).post("claim", `"name":"a"`).ok()
	}
	hold := ada.post("claim", `"name":"b","ttl_ms":null,"wait_ms":null,"tab":null,"note":null,"owner":null`).ok().has("owner", "ada")
	equal(t, hold.number("ttl_ms") > 30_000, true)
	ada.post("renew", `"name":"b","fence":null,"ttl_ms":9.0e5`).ok()
	ada.post("claim", `"name":"\ud83d\ude00 \\ud83d \ufffd \/"`).ok().has("name", "😀 \\ud83d \ufffd /")
	ada.post("claim", `"name":"a,b c+d"`).ok()
	equal(t, ada.get("/v1/locks?name=a,b+c%2Bd").has("locks.0.holders.0.owner", "ada").names(), "a,b c+d")
}

func TestNumbersAreIdsToTheLastDigit(t *testing.T) {
	s := start(t)
	app := s.as(dibshttp.Caller{Owner: "app", Role: dibshttp.RoleService})
	const owner, neighbour = "12345678901234567890123", "12345678901234567890124"
	name := strings.Repeat("9", 512)
	app.post("claim-all", `"names":[%s,-7],"owner":%s,"tab":9007199254740993`, name, owner).ok().
		has("holds.0.name", name).has("holds.0.owner", owner).has("holds.1.name", "-7")
	app.post("check", `"name":%q,"owner":%q,"tab":"9007199254740993"`, name, owner).ok()
	app.post("check", `"name":%s,"owner":%s,"tab":9007199254740992`, name, owner).refused(409, "lost")

	s.bearing(handMade(`"sub":`+neighbour)).post("release", `"name":-7,"tab":9007199254740993`).refused(409, "lost")
	s.bearing(handMade(`"sub":`+owner)).post("release", `"name":-7,"tab":9007199254740993,"owner":%q`, owner).ok()
}
