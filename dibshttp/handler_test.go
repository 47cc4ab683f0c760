package dibshttp_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"

	"github.com/dibs/dibs/clients/js"
	"github.com/dibs/dibs/dibshttp"
)

func TestTheDocumentDescribesEveryRouteAndNeedsNoToken(t *testing.T) {
	spec := start(t).nobody().get("/openapi.json").ok().has("servers.0.url", ".")
	for _, route := range []string{"claim", "claim-all", "claim-any", "renew", "check", "release", "take-over", "break", "acquire", "release-owner"} {
		spec.has("paths./v1/"+route+".post.requestBody.content.application/json.schema.additionalProperties", "false")
	}
	for _, route := range []string{"locks", "events", "history", "overview", "me"} {
		spec.has("paths./v1/"+route+".get.responses.default.content.application/problem+json.schema.$ref", "#/components/schemas/Problem")
	}
	spec.has("paths./v1/claim.post.requestBody.content.application/json.schema.properties.priority.maximum", "1000")
	spec.has("components.schemas.Checked.properties.fence.type", "[integer null]")
	spec.has("components.schemas.", "<nil>") // a type with no name
	equal(t, strings.Contains(spec.body, "$schema"), false)
}

func TestFilesAreServedStrictlyAndRevalidated(t *testing.T) {
	nobody := start(t).nobody()
	contains(t, nobody.get("/").ok().header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	module := nobody.get("/dibs.js").ok()
	equal(t, module.body, js.Module)
	contains(t, module.header.Get("Content-Type"), "text/javascript")
	equal(t, nobody.with("If-None-Match", module.header.Get("ETag")).get("/dibs.js").status, http.StatusNotModified)
}

func TestAnyMountWorks(t *testing.T) {
	s := start(t)
	for _, c := range []struct{ strip, path, location string }{
		{"", "/", ""}, {"/a", "/a/", ""}, {"/a/", "/a/", ""}, {"/a/", "/a/healthz", ""}, {"/a/b", "/a/b", "./b/"},
	} {
		w := httptest.NewRecorder()
		http.StripPrefix(c.strip, s.handler).ServeHTTP(w, httptest.NewRequest(http.MethodGet, c.path, nil))
		equal(t, w.Header().Get("Location"), c.location)
		equal(t, w.Code == http.StatusOK, c.location == "")
	}
}

// Not parallel, since it sets what belongs to the whole process.
func TestTheApplicationsHumaIsItsOwn(t *testing.T) {
	original := huma.NewError
	defer func() { huma.NewError = original }()
	huma.NewError = func(int, string, ...error) huma.StatusError { return original(http.StatusTeapot, "the application's") }
	startAlone(t).user("ada").post("claim", `"name":"a","ttl_ms":0`).refused(400, "invalid", "ttl_ms")
	equal(t, huma.Error400BadRequest("").GetStatus(), http.StatusTeapot)
}

func TestBadOptionsAreRefused(t *testing.T) {
	s := start(t)
	refused := func(opt dibshttp.Option, cause string) {
		_, err := dibshttp.New(s.locks, tokens.Authenticate, opt)
		contains(t, fmt.Sprint(err), cause)
	}
	for _, origin := range []string{"", "*", "null", "shop.example", "https://*.example", "https://shop.example/admin"} {
		refused(dibshttp.AllowOrigins(origin), "an origin must be")
	}
	refused(dibshttp.MaxWait(-1), "wait")
	refused(dibshttp.MaxOpen(0), "at least 1")
	refused(dibshttp.MaxClaims(0), "holds")
	refused(dibshttp.MaxTTL(0), "TTL")
	refused(dibshttp.MaxRate(0), "a second")
	_, err := dibshttp.New(s.locks, nil)
	contains(t, fmt.Sprint(err), "authentication")
}
