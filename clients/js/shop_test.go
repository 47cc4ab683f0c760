package js_test

import (
	"fmt"
	"html/template"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/clients/js"
	"github.com/dibs/dibs/internal/testing/testbed"
)

var orderPage = template.Must(template.ParseFiles("testdata/order.html"))

// tab is what a test can do in every browser.
type tab interface {
	Go(url string)
	Reload()
	Run(script string)
	Wait(expression string)
	Click(selector string)
	Type(selector, text string)
	Text(expression string) string
}

// shop is an application with one order that follows the manual, and one user at it.
// Set its exported fields before the first page loads.
type shop struct {
	*site
	tab

	Service          string
	Attributes, Body template.HTMLAttr
	Head, Extra      template.HTML
	NoStore          bool

	guard sync.Mutex
	row   url.Values
	user  string
	posts int
}

func newShop(s *site, t tab) *shop {
	sh := &shop{
		site: s, tab: t, user: "ada", Service: "/locks", Attributes: `version="version" src="/shop/order" ttl="3600"`,
		row: url.Values{"version": {"1"}, "address": {"Mill Lane"}, "note": {""}, "speed": {"slow"}, "pay": {"card"}},
	}
	s.mux.HandleFunc("GET /shop/list", func(w http.ResponseWriter, _ *http.Request) { sh.draw(w, http.StatusOK, nil) })
	s.mux.HandleFunc("GET /shop/order", func(w http.ResponseWriter, _ *http.Request) { sh.draw(w, http.StatusOK, sh.saved()) })
	s.mux.HandleFunc("POST /shop/order", sh.save)
	s.mux.HandleFunc("GET /shop/dibs.js", script(js.Module))
	s.mux.HandleFunc("GET /shop/token", func(w http.ResponseWriter, _ *http.Request) {
		if user := sh.signedIn(); user != "" {
			fmt.Fprint(w, s.token(user, time.Hour))
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	return sh
}

// shop opens the application in Chromium.
func (s *site) shop() *shop { return newShop(s, s.open("ada", "")) }

func script(source string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		_, _ = io.WriteString(w, source)
	}
}

func (s *shop) draw(w http.ResponseWriter, status int, form url.Values) {
	if s.NoStore {
		w.Header().Set("Cache-Control", "no-store")
	}
	w.Header().Set("Content-Type", "text/html")
	w.WriteHeader(status)
	_ = orderPage.Execute(w, struct {
		*shop
		Form url.Values
	}{s, form})
}

func (s *shop) save(w http.ResponseWriter, r *http.Request) {
	fence, _ := strconv.ParseInt(r.FormValue("dibs_fence"), 10, 64)
	claim := []dibs.Option{dibs.Fence(fence), dibs.Tab(r.FormValue("dibs_tab"))}
	_, err := s.locks.Check(s.Context(), record, s.signedIn(), claim...)
	s.guard.Lock()
	s.posts++
	accepted := err == nil && len(r.PostForm["dibs_fence"]) == 1 && r.FormValue("version") == s.row.Get("version") && r.FormValue("address") != ""
	s.guard.Unlock()
	if !accepted {
		s.draw(w, http.StatusUnprocessableEntity, r.PostForm)
		return
	}
	s.change("address", strings.TrimSpace(r.FormValue("address")), "note", r.FormValue("note"), "speed", r.FormValue("speed"), "gift", r.FormValue("gift"), "pay", r.FormValue("pay"))
	_ = s.locks.Release(s.Context(), record, s.signedIn(), claim...)
	http.Redirect(w, r, "/shop/list", http.StatusSeeOther)
}

// change saves fields, given as names and values, as a colleague would.
func (s *shop) change(fields ...string) {
	s.guard.Lock()
	defer s.guard.Unlock()
	for i := 0; i < len(fields); i += 2 {
		s.row.Set(fields[i], fields[i+1])
	}
	s.row.Set("version", strconv.Itoa(must(strconv.Atoi(s.row.Get("version")))+1))
}

func (s *shop) saved() url.Values {
	s.guard.Lock()
	defer s.guard.Unlock()
	return maps.Clone(s.row)
}

func (s *shop) signedIn() string {
	s.guard.Lock()
	defer s.guard.Unlock()
	return s.user
}

func (s *shop) signIn(user string) {
	s.guard.Lock()
	defer s.guard.Unlock()
	s.user = user
}

// visit loads the order, and waits for the state.
func (s *shop) visit(state string) {
	s.Helper()
	s.Go(s.url + "/shop/order")
	s.shows(state, "true")
}

// Run settles which of the test and the tab is meant.
func (s *shop) Run(script string) {
	s.Helper()
	s.tab.Run(script)
}

// shows waits until the element has the state and the condition holds.
func (s *shop) shows(state, condition string) {
	s.Helper()
	s.Wait(fmt.Sprintf("claim.state === %q && (%s)", state, condition))
}

func (s *shop) says(text string) {
	s.Helper()
	s.Wait(bannerSays(text))
}

func (s *shop) choose(button string) {
	s.Helper()
	s.Wait(fmt.Sprintf("(b => !b.hidden && (b.click(), true))(claim.shadowRoot.querySelector('[name=%s]'))", button))
}

// goAway follows a link, and waits until the record is free.
func (s *shop) goAway() {
	s.Helper()
	s.Click("#away")
	s.Wait("window.list && !claim")
	s.awaitLock(0, 0)
}

// submit saves the form, and wants the row to have these names and values.
func (s *shop) submit(fields ...string) {
	s.Helper()
	s.shows("held", "true") // a draft and its clashes show before the form is unlocked
	s.Click("#save")
	s.Wait("window.list && !claim")
	s.has(fields...)
}

func (s *shop) has(fields ...string) {
	s.Helper()
	for i, row := 0, s.saved(); i < len(fields); i += 2 {
		if row.Get(fields[i]) != fields[i+1] {
			s.Fatalf("the row is %q, want %q", row, fields)
		}
	}
}

// occupy gives the record to Bob, until the function that it returns is called.
func (s *shop) occupy() func() {
	must(s.locks.Claim(s.Context(), record, "bob", dibs.TTL(time.Hour)))
	return func() {
		if err := s.locks.Release(s.Context(), record, "bob"); err != nil {
			s.Fatal(err)
		}
	}
}

// awaitBehind has someone join the queue.
func (s *shop) awaitBehind(owner string) {
	s.Helper()
	locks, waiting, done := s.client(), s.lock().Waiting, make(chan struct{})
	go func() {
		defer close(done)
		_, _ = locks.Claim(s.Context(), record, owner, dibs.Wait(time.Hour)) // the test's end cuts it short
	}()
	s.Cleanup(func() { <-done })
	s.awaitLock(1, waiting+1)
}

func (s *shop) awaitHolder(owner string) {
	s.Helper()
	testbed.Eventually(s, owner+" holds the record", func() bool {
		holders := s.lock().Holders
		return len(holders) == 1 && holders[0].Owner == owner
	})
}
