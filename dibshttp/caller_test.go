package dibshttp_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// handMade signs claims as they are written, after an expiry that they may replace.
func handMade(claims string) string {
	encode := base64.RawURLEncoding.EncodeToString
	text := encode([]byte(`{"alg":"HS256"}`)) + "." + encode(fmt.Appendf(nil, `{"exp":%d,%s}`, time.Now().Unix()+3600, claims))
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(text))
	return text + "." + encode(mac.Sum(nil))
}

// everyRoute asks each route that takes a name about this one.
func (c client) everyRoute(name string) []answer {
	answers := []answer{
		c.get("/v1/locks?name=order/1&name=" + name), c.get("/v1/locks?prefix=" + name), c.get("/v1/events?name=order/1&name=" + name),
		c.post("claim-all", `"names":["order/1",%q]`, name), c.post("claim-any", `"names":["order/1",%q]`, name),
		c.post("take-over", `"name":%q,"fence":1,"reason":"r"`, name), c.post("break", `"name":%q,"force":true`, name),
		c.get("/v1/history?name=" + name), c.get("/v1/history?prefix=" + name), c.post("release-owner", `"prefix":%q`, name),
	}
	for _, route := range []string{"claim", "acquire", "renew", "check", "release"} {
		answers = append(answers, c.post(route, `"name":%q`, name))
	}
	return answers
}

func TestEveryRouteNeedsAToken(t *testing.T) {
	s := start(t)
	for _, a := range append(s.nobody().everyRoute("a"), s.nobody().get("/v1/me"), s.nobody().get("/v1/overview")) {
		contains(t, a.refused(401, "unauthorized", "Authorization: Bearer").header.Get("WWW-Authenticate"), "Bearer")
	}
}

func TestBadTokensAreRefusedWithTheCause(t *testing.T) {
	s := start(t)
	signed := func(method jwt.SigningMethod, key any, claims jwt.MapClaims) string {
		token, err := jwt.NewWithClaims(method, claims).SignedString(key)
		noError(t, err)
		return token
	}
	good := jwt.MapClaims{"sub": "ada", "exp": time.Now().Unix() + 3600}
	for token, cause := range map[string]string{
		"nonsense": "malformed",
		signed(jwt.SigningMethodHS256, []byte(secret+"x"), good):                    "signature",
		signed(jwt.SigningMethodHS512, []byte(secret), good):                        "HS512",
		signed(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, good):       "none",
		signed(jwt.SigningMethodHS256, []byte(secret), jwt.MapClaims{"sub": "ada"}): "exp",
		handMade(`"sub":"ada","exp":1`):                                             "expired",
		handMade(`"sub":"ada","exp":4000000000000`):                                 "milliseconds",
		handMade(`"sub":"ada","nbf":99999999999`):                                   "not valid yet",
		handMade(`"name":"Ada"`):                                                    "sub",
		handMade(`"sub":["ada"]`):                                                   "sub",
		handMade(`"sub":"ada\ud800"`):                                               "UTF-8",
		handMade(`"sub":"ada","name":"a\nb"`):                                       "control",
		handMade(`"sub":"ada","role":"root"`):                                       "role",
		handMade(`"sub":"ada","prefixes":"order/"`):                                 "list",
		handMade(`"sub":"ada","prefixes":[null]`):                                   "list",
		handMade(`"sub":"ada","prefixes":[""]`):                                     "prefix",
	} {
		refusal := s.bearing(token).get("/v1/me").refused(401, "unauthorized", cause)
		equal(t, strings.Contains(refusal.body, token), false)
	}
	s.bearing(handMade(`"sub":7,"name":null,"role":null,"prefixes":null,"jti":5`)).get("/v1/me").ok().
		has("owner", "7").has("role", "user").has("prefixes", "<nil>")
}

func TestTokensCarryACaller(t *testing.T) {
	t.Parallel()
	expires := time.Unix(time.Now().Unix()+3600, 0)
	for _, prefixes := range [][]string{nil, {}, {"a/", "订单/"}} {
		want := dibshttp.Caller{Owner: "7", Name: "Ada", Role: dibshttp.RoleService, Prefixes: prefixes, Expires: expires}
		got, err := tokens.Verify(sign(t, want))
		noError(t, err)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v, want %#v", got, want)
		}
	}
	_, err := tokens.Sign(dibshttp.Caller{Owner: "ada"})
	contains(t, fmt.Sprint(err), "expiry")
	_, err = dibshttp.NewTokens([]byte(secret[1:]))
	contains(t, fmt.Sprint(err), "at least 32 bytes")
}

func TestAUserCannotActAsAnother(t *testing.T) {
	s := start(t)
	fence := s.user("ada").post("claim", `"name":"a"`).ok().at("fence")
	bob := s.user("bob")
	for _, route := range []string{"claim", "acquire", "renew", "check", "release"} {
		bob.post(route, `"name":"a","owner":"ada"`).refused(403, "forbidden", "itself")
	}
	for _, route := range []string{"claim-all", "claim-any"} {
		bob.post(route, `"names":["b"],"owner":"ada"`).refused(403, "forbidden", "itself")
	}
	bob.post("take-over", `"name":"a","owner":"ada","fence":%s,"reason":"r"`, fence).refused(403, "forbidden", "itself")

	app := s.as(dibshttp.Caller{Owner: "app", Name: "The shop", Role: dibshttp.RoleService})
	app.post("renew", `"name":"a","owner":"ada"`).ok().has("fence", fence)
	app.post("claim", `"name":"b","owner":"ada"`).ok().has("owner", "ada").has("owner_name", "<nil>")
}

func TestPrefixesConfineEveryRoute(t *testing.T) {
	s := start(t)
	s.user("ada").post("claim-all", `"names":["offer/1","order/2","order/3","ordinal","pay/1","user/1"]`).ok()
	confined := func(prefixes ...string) client {
		return s.as(dibshttp.Caller{Owner: "root", Role: dibshttp.RoleAdmin, Prefixes: append([]string{}, prefixes...)})
	}
	for _, c := range []client{confined("order/", "user/"), confined()} {
		for _, a := range c.everyRoute("pay/1") {
			equal(t, strings.Contains(a.refused(403, "forbidden", "prefixes").body, "ada"), false)
		}
	}
	for query, want := range map[string]string{
		"locks": "order/2 order/3 user/1", "locks?prefix=": "order/2 order/3 user/1", "locks?owner=ada": "order/2 order/3 user/1",
		"locks?prefix=o": "order/2 order/3", "locks?prefix=order/3": "order/3",
		"overview": "order/2 order/3 user/1", "overview?search=pay": "",
	} {
		awaitView(s.admin())
		equal(t, confined("order/", "user/").get("/v1/"+query).names(), want)
	}
	confined("order/").get("/v1/overview").has("held", "2")
	confined().get("/v1/overview").ok().has("held", "0").has("locks.#", "0")
	confined().get("/v1/locks").refused(403, "forbidden")
}

func TestOtherSitesCannotUseACookie(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	s := serve(t, server, server.Client(), byCookie, dibshttp.AllowOrigins("https://Shop.example:443/"))
	ada := s.nobody().with("Cookie", "user=ada")
	for _, other := range []client{
		ada.with("Origin", "https://other.example"),
		ada.with("Origin", "null"),
		ada.with("Origin", "https://shop.example.other.example").with("Sec-Fetch-Site", "cross-site"),
		ada.with("Sec-Fetch-Site", "same-site"),
	} {
		for _, a := range append(other.everyRoute("a"), other.do(http.MethodOptions, "/v1/claim", "")) {
			equal(t, a.refused(403, "forbidden", "origin").header.Get("Access-Control-Allow-Origin"), "")
		}
	}
	// What a form can send, from a browser too old to say where it is.
	for _, contentType := range []string{"", "text/plain", "application/x-www-form-urlencoded"} {
		ada.with("Content-Type", contentType).post("claim", `"name":"a"`).refused(415, "invalid")
	}
	equal(t, len(server.Keys("*")), 0)

	ada.with("Origin", s.web.URL).post("claim", `"name":"a"`).ok()
	shop := ada.with("Origin", "https://shop.example").with("Sec-Fetch-Site", "cross-site")
	preflight := shop.with("Cookie", "").do(http.MethodOptions, "/v1/claim", "")
	equal(t, preflight.status, http.StatusNoContent)
	contains(t, preflight.header.Get("Access-Control-Allow-Headers"), "Authorization", "Content-Type")
	for _, a := range []answer{preflight, shop.post("claim", `"name":"a"`).ok(), shop.get("/dibs.js").ok(), shop.with("Cookie", "").get("/v1/me")} {
		equal(t, a.header.Get("Access-Control-Allow-Origin"), "https://shop.example")
	}
}

func TestTheApplicationsAuthenticationFailsClosed(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	ask := func(c dibshttp.Caller, err error) answer {
		return serve(t, server, server.Client(), func(*http.Request) (dibshttp.Caller, error) { return c, err }).nobody().get("/v1/locks")
	}
	ask(dibshttp.Caller{}, nil).refused(401, "unauthorized", "owner")
	ask(dibshttp.Caller{Owner: "ada", Role: "Admin"}, nil).refused(401, "unauthorized", "role")
	ask(dibshttp.Caller{Owner: "ada", Expires: time.Unix(1, 0)}, nil).refused(401, "unauthorized", "expired")
	ask(dibshttp.Caller{Owner: "ada"}, fmt.Errorf("%w: the sessions are away", dibs.ErrUnavailable)).refused(503, "unavailable", "sessions")
}
