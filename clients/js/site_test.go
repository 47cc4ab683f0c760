package js_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
	"github.com/dibs/dibs/internal/testing/browser"
	"github.com/dibs/dibs/internal/testing/testbed"
)

const record = "order/9"

var (
	quiet  = slog.New(slog.DiscardHandler)
	layout = template.Must(template.ParseFiles("testdata/page.html"))
	people = map[string]dibshttp.Caller{
		"ada":  {Owner: "ada", Name: "Ada"},
		"bob":  {Owner: "bob", Name: "Bob"},
		"sam":  {Owner: "sam", Name: "Sam", Role: dibshttp.RoleAdmin},
		"olga": {Owner: "olga", Name: "Olga", Prefixes: []string{"order/"}},
		"html": {Owner: "html", Name: markup, Role: dibshttp.RoleAdmin},
	}
)

const markup = `<img src=x onerror="alert(1)"> $& {reason}`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// site is an application's pages and the service, on one HTTP/1.1 origin.
type site struct {
	*testing.T
	url      string
	mux      *http.ServeMux
	redis    *testbed.Server
	locks    *dibs.Client
	chromium *browser.Browser
	users    map[string]*browser.Browser
	pauses   bool // whether new clients keep the pause after a restart, as they do by default

	mu     sync.Mutex
	tokens *dibshttp.Tokens
	api    *dibshttp.Handler
	faults map[string]http.HandlerFunc // by the last part of the path
	calls  []call
}

// call is a request that the site has answered.
type call struct {
	verb  string
	Tab   string
	Fence int64
}

func newSite(t *testing.T, chromium *browser.Browser) *site {
	s := &site{T: t, redis: testbed.Start(t), chromium: chromium, users: map[string]*browser.Browser{}, faults: map[string]http.HandlerFunc{}}
	s.locks = s.client()
	s.tokens = must(dibshttp.NewTokens([]byte("a secret for the browser client's tests")))
	mux := http.NewServeMux()
	mux.HandleFunc("/locks/", s.serveLocks)
	mux.Handle("/testdata/", http.FileServer(http.Dir(".")))
	mux.HandleFunc("/page", s.servePage)
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) { fmt.Fprintln(w, s.token(r.FormValue("user"), time.Hour)) })
	server := httptest.NewServer(s.intercept(mux))
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	s.url, s.mux = server.URL, mux
	s.replaceInstance()
	return s
}

func (s *site) client() *dibs.Client {
	opts := []dibs.ClientOption{dibs.Logger(quiet)}
	if !s.pauses {
		opts = append(opts, dibs.NoRestartPause())
	}
	locks := must(dibs.New(s.redis.Client(), opts...))
	s.Cleanup(func() { _ = locks.Close() })
	return locks
}

// replaceInstance stops the service, and starts another that shares only Redis with it.
func (s *site) replaceInstance(opts ...dibshttp.Option) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.api != nil {
		s.api.Close()
	}
	s.api = must(dibshttp.New(s.client(), s.tokens.Authenticate, append(opts, dibshttp.Logger(quiet))...))
	s.Cleanup(s.api.Close)
}

func (s *site) serveLocks(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	api := s.api
	s.mu.Unlock()
	http.StripPrefix("/locks", api).ServeHTTP(w, r)
}

func (s *site) intercept(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		c := call{verb: path.Base(r.URL.Path)}
		_ = json.Unmarshal(body, &c) // pages have no JSON
		s.mu.Lock()
		fault := s.faults[c.verb]
		s.mu.Unlock()
		if fault == nil {
			fault = next.ServeHTTP
		}
		fault(w, r)
		s.mu.Lock()
		s.calls = append(s.calls, c)
		s.mu.Unlock()
	})
}

// divert has a handler answer a verb in place of the site; nil undoes that.
func (s *site) divert(verb string, handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[verb] = handler
}

// delay holds a verb's requests back until the function that it returns is called.
func (s *site) delay(verb string) func() {
	arrive, letArrive := context.WithCancel(s.Context())
	s.divert(verb, func(w http.ResponseWriter, r *http.Request) {
		<-arrive.Done()
		s.serveLocks(w, r)
	})
	return letArrive
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status); fmt.Fprint(w, body) }
}

func badGateway(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "<h1>Bad Gateway</h1>", http.StatusBadGateway)
}

func (s *site) answered(verb string) []call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.calls), func(c call) bool { return c.verb != verb })
}

func (s *site) awaitAnswers(verb string, n int) {
	s.Helper()
	testbed.Eventually(s, fmt.Sprintf("%d answers to %s", n, verb), func() bool { return len(s.answered(verb)) >= n })
}

func (s *site) token(user string, life time.Duration) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	caller := people[user]
	caller.Expires = time.Now().Add(life)
	return must(s.tokens.Sign(caller))
}

func (s *site) servePage(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	data := map[string]any{
		"User": q.Get("user"), "Lang": cmp.Or(q.Get("lang"), "en"), "Name": q.Get("name"), "TTL": q.Get("ttl"), "Idle": q.Get("idle"),
		"Token": s.token(q.Get("user"), must(time.ParseDuration(cmp.Or(q.Get("token"), "1h")))), "Rows": q["row"],
	}
	w.Header().Set("Content-Security-Policy", "default-src 'self'")
	_ = layout.Execute(w, data) // the browser may have gone
}

// open loads a page in a new tab of the user's browser.
func (s *site) open(user, query string) page {
	s.Helper()
	if s.users[user] == nil {
		s.users[user] = s.chromium.User(s.T)
	}
	p := page{s.users[user].Open(s.url + "/page?user=" + user + "&" + query), s}
	s.Cleanup(func() {
		if faults := p.Faults(); len(faults) > 0 {
			s.Errorf("%s's page had faults: %q", user, faults)
		}
	})
	return p
}

// edit opens the record, and waits for the state.
func (s *site) edit(user, state string) page {
	s.Helper()
	p := s.open(user, "name="+record)
	p.reaches(state)
	return p
}

func (s *site) lock() dibs.Lock { return must(s.locks.Get(s.Context(), record))[0] }

// holder gives the record's hold, which must be the owner's.
func (s *site) holder(owner string) dibs.Hold {
	s.Helper()
	holders := s.lock().Holders
	if len(holders) != 1 || holders[0].Owner != owner {
		s.Fatalf("the record is held by %+v, want %s", holders, owner)
	}
	return holders[0]
}

func (s *site) awaitLock(held, waiting int) {
	s.Helper()
	testbed.Eventually(s, fmt.Sprintf("%d holding and %d waiting", held, waiting), func() bool {
		lock := s.lock()
		return lock.Held == held && lock.Waiting == waiting
	})
}

// lapse has the record's claim run out now.
func (s *site) lapse() {
	s.Helper()
	s.redis.Do("PEXPIRE", "dibs:lock:"+record, 1)
	s.awaitLock(0, 0)
}
