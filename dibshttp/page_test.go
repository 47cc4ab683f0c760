package dibshttp_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
	"github.com/dibs/dibs/internal/testing/browser"
)

var grace = dibshttp.Caller{Owner: "grace", Name: "Grace H.", Role: dibshttp.RoleAdmin}

// toSearch goes to the search field. Unlike a keyboard, chromedp types the slash although the page prevents it.
const toSearch = "/" + kb.Backspace

type pageTests map[string]func(*testing.T, *browser.Browser)

// run lets the tests take turns, since a page costs more processor time than it waits.
// With DIBS_TEST_SCREENSHOTS set to a directory, they save a picture of each state.
func (tests pageTests) run(t *testing.T) {
	t.Parallel()
	chromium := browser.Start(t)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { test(t, chromium.User(t)) })
	}
}

func TestPage(t *testing.T) {
	pageTests{
		"signs in and out":                             pageSignsIn,
		"keeps nothing of the last user":               pageForgetsTheLastUser,
		"opens a link in a new tab":                    pageOpensInANewTab,
		"stays signed in after a bad link":             pageOutlastsABadLink,
		"goes Back to the row":                         pageGoesBackToTheRow,
		"says what is odd about a claim or a reason":   pageQuestionsOddInput,
		"follows the application's cookie":             pageGoesByCookie,
		"speaks Chinese":                               pageSpeaksChinese,
		"shows markup as text":                         pageShowsMarkupAsText,
		"shows every kind of lock":                     pageShowsEveryKind,
		"finds names, hosts, waiters and one owner":    pageFinds,
		"pages through 10,000 locks":                   pagePages,
		"claims and releases by keyboard":              pageClaimsByKeyboard,
		"releases nothing on a double click":           pageIgnoresDoubleClicks,
		"keeps the row under the pointer":              pageKeepsTheRowUnderThePointer,
		"lets the user choose among shared holders":    pageBreaksTheChosenHolder,
		"breaks only the hold that was seen":           pageBreaksWhatWasSeen,
		"reports a cancelled claim and the next one":   pageReportsEachClaim,
		"shows a queue's rules, and cancels a waiter":  pageShowsAQueuesRules,
		"follows a lock's holder and a queue of 25":    pageFollowsALock,
		"tells who shipped order 9 twice":              pageTellsWhoShippedTwice,
		"tells a take-over from an owner who goes on":  pageTellsTakeOversApart,
		"tells why last night's job did not run":       pageTellsWhyAJobDidNotRun,
		"shows who leads, and what is most waited for": pageShowsLeadersAndWaits,
	}.run(t)
}

// These mostly wait, so they run beside the others.
func TestPageInProduction(t *testing.T) {
	pageTests{
		"shows nothing old as live":              pageShowsOutages,
		"drops the rows of an emptied Redis":     pageDropsDeadRows,
		"works behind nginx with HTTPS":          pageWorksBehindNginx,
		"carries on through a Sentinel failover": pageOutlastsAFailover,
	}.run(t)
}

// These watch a view over many refreshes, and so mostly wait too.
func TestPageStaysTrue(t *testing.T) {
	pageTests{
		"counts eight goroutines that wait together":   pageCountsLikeWaiters,
		"keeps a success whose minimum hold is broken": pageKeepsABrokenMinimumApart,
		"says what became of each run":                 pageSaysWhatBecameOfEachRun,
		"forgets the past that Redis has lost":         pageForgetsWhatRedisLost,
		"says that Redis is full":                      pageSaysRedisIsFull,
	}.run(t)
}

func (s *service) visit(user *browser.Browser, path string) *browser.Tab {
	tab := user.Open(s.url + path)
	tab.Resize(1200, 760)
	s.t.Cleanup(func() { equal(s.t, fmt.Sprint(tab.Faults()), "[]") })
	return tab
}

// visitAs opens a sign-in link, which may go on to a place such as "&view=jobs".
func (s *service) visitAs(user *browser.Browser, c dibshttp.Caller, place ...string) *browser.Tab {
	return s.visit(user, "/#token="+sign(s.t, c)+strings.Join(place, ""))
}

// gate stands in front of a service, and can hold requests back.
type gate struct {
	front  *httptest.Server
	mu     sync.Mutex
	suffix string
	opened chan struct{}
}

func (s *service) addGate() *gate {
	g := &gate{}
	g.front = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		opened, held := g.opened, g.opened != nil && strings.HasSuffix(r.URL.Path, g.suffix)
		g.mu.Unlock()
		if held {
			<-opened
		}
		s.web.Config.Handler.ServeHTTP(w, r)
	}))
	s.t.Cleanup(g.front.Close)
	s.url = g.front.URL + mount
	return g
}

// shut holds back the requests whose path ends in suffix, until open is called.
func (g *gate) shut(t testing.TB, suffix string) (open func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	opened := make(chan struct{})
	g.suffix, g.opened = suffix, opened
	open = sync.OnceFunc(func() { close(opened) })
	t.Cleanup(open)
	return open
}

func row(name, part string) string { return fmt.Sprintf("tr[data-name=%q] %s", name, part) }

// textsOf gives a script for the texts of what the selector picks, with spaces between.
func textsOf(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%s)].map(e => e.textContent).join(" ").replace(/[\u2068\u2069]/g, "")`, browser.Quote(selector))
}

func awaitTexts(tab *browser.Tab, selector, texts string) {
	tab.Wait(textsOf(selector) + " === " + browser.Quote(texts))
}

// stays waits for these texts, and then requires them after each of several more refreshes,
// which must come to be live.
func stays(t *testing.T, tab *browser.Tab, selector, texts string) {
	t.Helper()
	awaitTexts(tab, selector, texts)
	for range 4 {
		// A page that becomes visible refreshes at once, which spares the test a second each time.
		tab.Run(`performance.clearResourceTimings(); document.dispatchEvent(new Event("visibilitychange"))`)
		tab.Wait(`(asked => asked.length >= 2 && asked.every(a => a.responseEnd < performance.now() - 50))(performance.getEntriesByType("resource"))`)
		equal(t, browser.Eval[string](tab, textsOf(selector)), texts)
	}
	awaitLive(tab)
}

func awaitRows(tab *browser.Tab, names string) { awaitTexts(tab, "tbody .name", names) }
func awaitLive(tab *browser.Tab)               { awaitTexts(tab, "#pulse", "Live") }

func awaitFocus(tab *browser.Tab, selector string) {
	tab.Wait("document.activeElement.matches(" + browser.Quote(selector) + ")")
}

// middleOf gives the place of an element on the screen.
func middleOf(tab *browser.Tab, selector string) (x, y float64) {
	tab.Wait("document.querySelector(" + browser.Quote(selector) + ")")
	at := browser.Eval[[2]float64](tab, "(r => [r.x + r.width / 2, r.y + r.height / 2])(document.querySelector("+browser.Quote(selector)+").getBoundingClientRect())")
	return at[0], at[1]
}

// looks checks that the state fits a desk and a phone, and that no name is cut short.
func looks(t *testing.T, tab *browser.Tab, state string) {
	t.Helper()
	for _, screen := range []struct {
		name          string
		width, height int64
	}{{"phone", 375, 760}, {"desk", 1200, 760}} {
		tab.Resize(screen.width, screen.height)
		const cut = `[document.documentElement, ...document.querySelectorAll("dialog[open], .card, td, .name")]
			.filter(e => e.scrollWidth > e.offsetWidth + 1).map(e => e.tagName + "." + e.className).join()`
		if wide := browser.Eval[string](tab, cut); wide != "" {
			t.Errorf("%s is too wide for a %s: %s", state, screen.name, wide)
		}
		for _, scheme := range []string{"dark", "light"} {
			tab.Scheme(scheme)
			tab.Screenshot("page-" + state + "-" + screen.name + "-" + scheme)
		}
	}
}

// looksInBothLanguages is looks for a view, which is drawn once the selector picks something.
func looksInBothLanguages(t *testing.T, tab *browser.Tab, state, selector string) {
	t.Helper()
	for _, name := range []string{state, "zh-" + state} {
		looks(t, tab, name)
		tab.Click("#language")
		tab.Wait("document.querySelector(" + browser.Quote(selector) + ")")
	}
}

func byCookie(r *http.Request) (dibshttp.Caller, error) {
	cookie, err := r.Cookie("user")
	if err != nil {
		return dibshttp.Caller{}, err
	}
	return dibshttp.Caller{Owner: cookie.Value}, nil
}

func hold(t testing.TB, locks *dibs.Client, name, owner string, opts ...dibs.Option) dibs.Hold {
	t.Helper()
	h, err := locks.Claim(bg, name, owner, append([]dibs.Option{dibs.TTL(10 * time.Minute)}, opts...)...)
	noError(t, err)
	return h
}

// fill claims order/1 to order/n, a thousand for each owner.
func fill(t testing.TB, locks *dibs.Client, n int) {
	t.Helper()
	for first := 0; first < n; first += 1000 {
		var names []string
		for i := first; i < min(first+1000, n); i++ {
			names = append(names, fmt.Sprint("order/", i+1))
		}
		_, err := locks.ClaimAll(bg, names, fmt.Sprint("clerk-", first/1000), dibs.TTL(time.Hour))
		noError(t, err)
	}
}
