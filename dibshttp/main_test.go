package dibshttp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	secret = "0123456789abcdef0123456789abcdef"
	mount  = "/back/office"
)

var (
	bg        = context.Background()
	tokens, _ = dibshttp.NewTokens([]byte(secret))
)

// service is a handler that is mounted below the root, as an application would have it.
type service struct {
	t       testing.TB
	redis   *testbed.Server
	locks   *dibs.Client
	handler *dibshttp.Handler
	web     *httptest.Server
	url     string
	log     *testbed.Transcript
}

// start gives a parallel test a Redis and a service of its own.
func start(t *testing.T, opts ...dibshttp.Option) *service {
	t.Helper()
	t.Parallel()
	return startAlone(t, opts...)
}

func startAlone(t testing.TB, opts ...dibshttp.Option) *service {
	t.Helper()
	server := testbed.Start(t)
	return serve(t, server, server.Client(), tokens.Authenticate, opts...)
}

// startBehindProxy is start with a link to Redis that can be made to fail.
func startBehindProxy(t *testing.T) (*service, *testbed.Proxy) {
	t.Helper()
	t.Parallel()
	server := testbed.Start(t)
	proxy := testbed.StartProxy(t, server.Addr)
	return serve(t, server, proxy.Client(), tokens.Authenticate), proxy
}

func connect(t testing.TB, rdb *redis.Client, opts ...dibs.ClientOption) *dibs.Client {
	t.Helper()
	locks, err := dibs.New(rdb, append(opts, dibs.NoRestartPause(), dibs.Logger(slog.New(slog.DiscardHandler)))...)
	noError(t, err)
	t.Cleanup(func() { _ = locks.Close() })
	return locks
}

func serve(t testing.TB, server *testbed.Server, rdb *redis.Client, auth func(*http.Request) (dibshttp.Caller, error), opts ...dibshttp.Option) *service {
	t.Helper()
	return serveClient(t, server, connect(t, rdb), auth, opts...)
}

func serveClient(t testing.TB, server *testbed.Server, locks *dibs.Client, auth func(*http.Request) (dibshttp.Caller, error), opts ...dibshttp.Option) *service {
	t.Helper()
	s := &service{t: t, redis: server, locks: locks, log: &testbed.Transcript{}}
	var err error
	s.handler, err = dibshttp.New(s.locks, auth, append(opts, dibshttp.Logger(slog.New(slog.NewJSONHandler(s.log, nil))))...)
	noError(t, err)
	s.web = httptest.NewServer(http.StripPrefix(mount, s.handler))
	s.url = s.web.URL + mount
	t.Cleanup(s.web.Close)
	t.Cleanup(s.handler.Close)
	return s
}

// another is a second instance on the same Redis.
func (s *service) another(opts ...dibshttp.Option) *service {
	return serve(s.t, s.redis, s.redis.Client(), tokens.Authenticate, opts...)
}

// client sends requests with the same headers.
type client struct {
	*service
	ctx    context.Context
	header http.Header
}

func sign(t testing.TB, c dibshttp.Caller) string {
	t.Helper()
	if c.Expires.IsZero() {
		c.Expires = time.Now().Add(time.Hour)
	}
	token, err := tokens.Sign(c)
	noError(t, err)
	return token
}

func (s *service) nobody() client {
	return client{s, bg, http.Header{"Content-Type": {"application/json"}}}
}

func (s *service) bearing(token string) client {
	return s.nobody().with("Authorization", "Bearer "+token)
}
func (s *service) as(c dibshttp.Caller) client { return s.bearing(sign(s.t, c)) }
func (s *service) user(owner string) client    { return s.as(dibshttp.Caller{Owner: owner}) }

func (s *service) admin() client {
	return s.as(dibshttp.Caller{Owner: "root", Name: "Grace", Role: dibshttp.RoleAdmin})
}

func (s *service) awaitWaiting(name string, n int) {
	s.t.Helper()
	testbed.Eventually(s.t, "the queue has its length", func() bool {
		locks, err := s.locks.Get(bg, name)
		return err == nil && locks[0].Waiting == n
	})
}

// with sets a header, or removes it.
func (c client) with(name, value string) client {
	c.header = c.header.Clone()
	if c.header.Del(name); value != "" {
		c.header.Set(name, value)
	}
	return c
}

func (c client) open(method, path, body string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(c.ctx, method, c.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = c.header.Clone()
	return c.web.Client().Do(req)
}

func (c client) do(method, path, body string) answer {
	res, err := c.open(method, path, body)
	if err != nil {
		return answer{t: c.t, body: err.Error()}
	}
	defer func() { _ = res.Body.Close() }()
	text, _ := io.ReadAll(res.Body)
	return answer{c.t, res.StatusCode, res.Header, string(text)}
}

func (c client) get(path string) answer { return c.do(http.MethodGet, path, "") }

// post sends the members of a JSON object to a route under /v1.
func (c client) post(route, members string, args ...any) answer {
	return c.do(http.MethodPost, "/v1/"+route, "{"+fmt.Sprintf(members, args...)+"}")
}

func (c client) later(route, members string) <-chan answer {
	done := make(chan answer, 1)
	go func() { done <- c.post(route, "%s", members) }()
	return done
}

type answer struct {
	t      testing.TB
	status int
	header http.Header
	body   string
}

func (a answer) ok() answer {
	a.t.Helper()
	if a.status != http.StatusOK {
		a.t.Fatalf("got %d %.500s, want 200", a.status, a.body)
	}
	return a
}

// refused checks that the answer is a problem, and that its detail has the parts.
func (a answer) refused(status int, code string, parts ...string) answer {
	a.t.Helper()
	if a.status != status || a.header.Get("Content-Type") != "application/problem+json" {
		a.t.Fatalf("got %d %s %.500s, want a %d problem", a.status, a.header.Get("Content-Type"), a.body, status)
	}
	contains(a.t, a.at("detail"), parts...)
	return a.has("code", code).has("status", strconv.Itoa(status))
}

// at gives the JSON value at a path such as "holders.0.owner", as text. "#" is a length.
func (a answer) at(path string) string {
	a.t.Helper()
	var v any
	decoder := json.NewDecoder(strings.NewReader(a.body))
	decoder.UseNumber()
	noError(a.t, decoder.Decode(&v))
	for step := range strings.SplitSeq(path, ".") {
		switch within := v.(type) {
		case map[string]any:
			v = within[step]
		case []any:
			if i, err := strconv.Atoi(step); err != nil {
				v = len(within)
			} else if v = nil; i < len(within) {
				v = within[i]
			}
		}
	}
	return fmt.Sprint(v)
}

func (a answer) has(path, want string) answer {
	a.t.Helper()
	if got := a.at(path); got != want {
		a.t.Fatalf("%s is %q, want %q, in %.500s", path, got, want, a.body)
	}
	return a
}

func (a answer) number(path string) int64 {
	a.t.Helper()
	n, err := strconv.ParseInt(a.at(path), 10, 64)
	noError(a.t, err)
	return n
}

// names gives the names in a list of locks, with spaces between.
func (a answer) names() string {
	a.t.Helper()
	var list struct{ Locks []struct{ Name string } }
	noError(a.t, json.Unmarshal([]byte(a.ok().body), &list))
	var names []string
	for _, lock := range list.Locks {
		names = append(names, lock.Name)
	}
	return strings.Join(names, " ")
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%.1000q lacks %q", text, part)
		}
	}
}

func receive[T any](t testing.TB, ch <-chan T) T {
	t.Helper()
	select {
	case v := <-ch:
		return v
	case <-time.After(30 * time.Second):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}
