package dibshttp_test

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
	"github.com/dibs/dibs/internal/testing/browser"
	"github.com/dibs/dibs/internal/testing/testbed"
)

var grace = dibshttp.Caller{Owner: "grace", Name: "Grace H.", Role: dibshttp.RoleAdmin}

// The subtests take turns, since a page costs more processor time than it waits.
// With DIBS_TEST_SCREENSHOTS set to a directory, this saves a picture of each state.
func TestPage(t *testing.T) {
	t.Parallel()
	chromium := browser.Start(t)
	for name, test := range map[string]func(*testing.T, *browser.Browser){
		"signs in and out":                     pageSignsIn,
		"goes by the application's cookie":     pageGoesByCookie,
		"claims and releases by keyboard":      pageClaimsByKeyboard,
		"shows, searches and breaks":           pageShowsAndBreaks,
		"breaks only the hold that was seen":   pageBreaksWhatWasSeen,
		"shows markup as text":                 pageShowsMarkupAsText,
		"pages through 10,000 locks":           pagePages,
		"says when Redis or the service fails": pageShowsOutages,
	} {
		t.Run(name, func(t *testing.T) { test(t, chromium.User(t)) })
	}
}

func (s *service) visit(user *browser.Browser, path string) *browser.Tab {
	tab := user.Open(s.url + path)
	tab.Resize(1200, 760)
	s.t.Cleanup(func() { equal(s.t, fmt.Sprint(tab.Faults()), "[]") })
	return tab
}

func (s *service) visitAs(user *browser.Browser, c dibshttp.Caller) *browser.Tab {
	return s.visit(user, "/#token="+sign(s.t, c))
}

func row(name, part string) string { return fmt.Sprintf("tr[data-name=%q] %s", name, part) }

func awaitRows(tab *browser.Tab, names string) {
	tab.Wait(`[...document.querySelectorAll("tbody .name")].map(e => e.textContent).join(" ") === ` + browser.Quote(names))
}

// looks checks that the state fits a desk and a phone.
func looks(t *testing.T, tab *browser.Tab, state string) {
	t.Helper()
	for _, screen := range []struct {
		name          string
		width, height int64
	}{{"phone", 375, 760}, {"desk", 1200, 760}} {
		tab.Resize(screen.width, screen.height)
		if !browser.Eval[bool](tab, `[document.documentElement, ...document.querySelectorAll("dialog[open], .card")].every(e => e.scrollWidth <= e.offsetWidth)`) {
			t.Errorf("%s is too wide for a %s", state, screen.name)
		}
		for _, scheme := range []string{"dark", "light"} {
			tab.Scheme(scheme)
			tab.Screenshot("page-" + state + "-" + screen.name + "-" + scheme)
		}
	}
}

func pageSignsIn(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	tab := s.visit(user, "") // without the final slash
	tab.WaitText("#sign-in", "paste a token")
	looks(t, tab, "signed-out")
	tab.Type("#sign-in input", "nonsense é"+kb.Enter)
	tab.WaitText("#sign-in .error", "malformed")
	tab.Go(s.url + "/#token=" + sign(t, grace))
	tab.WaitText("#me", "Grace H.")
	equal(t, browser.Eval[string](tab, "location.href"), s.url+"/")
	tab.Reload()
	tab.WaitText("#empty", "Nobody has dibs")
	looks(t, tab, "empty")
	tab.Click("#sign-out")
	tab.Reload()
	tab.WaitText("#sign-in", "paste a token")

	tab.Go(s.url + "/#token=" + sign(t, dibshttp.Caller{Owner: "ada", Expires: time.Now().Add(3 * time.Second)}))
	tab.WaitText("#sign-in .error", "expired")
}

func pageGoesByCookie(t *testing.T, user *browser.Browser) {
	server := testbed.Start(t)
	s := serve(t, server, server.Client(), byCookie)
	hold(t, s.locks, "order/1", "bob")
	tab := s.visit(user, "/")
	tab.WaitText("#sign-in", "sign in there")
	browser.Eval[string](tab, `document.cookie = "user=ada"`)
	tab.Reload()
	tab.Click("#claim")
	tab.Type("[name=lock]", "order/2"+kb.Enter)
	awaitRows(tab, "order/1 order/2")
	equal(t, browser.Eval[int](tab, `[...document.querySelectorAll("[data-action=break], #sign-out")].filter(e => e.checkVisibility()).length`), 0)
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

func pageClaimsByKeyboard(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	hold(t, s.locks, "order/1", "7", dibs.OwnerName("Bob"))
	tab := s.visitAs(user, dibshttp.Caller{Owner: "ada", Prefixes: []string{"order/"}})
	awaitRows(tab, "order/1")
	tab.Press("/" + kb.Tab + kb.Tab + kb.Enter + "order/1" + kb.Enter)
	tab.WaitText("#claim-dialog .error", "Bob")
	looks(t, tab, "claim")
	tab.Press("0" + kb.Tab + "refund" + kb.Enter)
	tab.WaitText(row("order/10", ".note"), "refund")
	_, err := s.locks.Check(bg, "order/10", "ada")
	noError(t, err)

	// The focus outlasts the refreshes.
	tab.Press(kb.Tab + kb.Tab + kb.Tab)
	hold(t, s.locks, "order/2", "ada", dibs.Tab("another"))
	awaitRows(tab, "order/1 order/2 order/10")
	tab.Press(kb.Enter)
	awaitRows(tab, "order/1 order/2")

	tab.Click(row("order/2", "[data-action=release]"))
	tab.WaitText("#elsewhere-dialog", "another tab")
	looks(t, tab, "elsewhere")
	tab.Press(kb.Tab + kb.Enter)
	awaitRows(tab, "order/1")
}

// office fills a service with one of each kind of lock.
func office(t *testing.T, s *service) {
	ctx, leave := context.WithCancel(bg)
	var waits sync.WaitGroup
	t.Cleanup(func() { leave(); waits.Wait() })
	lease := func(name, owner string, opts ...dibs.Option) {
		_, err := s.locks.Acquire(bg, name, append(opts, dibs.Owner(owner))...)
		noError(t, err)
	}
	lease("backup/nightly", "cron", dibs.Note("pg_dump orders"))
	lease("catalog", "search-indexer", dibs.Shared())
	lease("catalog", "price-feed", dibs.Shared())
	for i := range 3 {
		lease("export/slots", fmt.Sprint("worker-", i+1), dibs.Limit(4), dibs.Note("Monthly statements"))
	}
	hold(t, s.locks, "customer/311", "grace", dibs.OwnerName("Grace H."), dibs.Note("Merging duplicates"), dibs.TTL(36*time.Hour))
	hold(t, s.locks, "order/9", "ada", dibs.OwnerName("Ada L."), dibs.Note("Checking the refund"), dibs.TTL(5*time.Minute))
	hold(t, s.locks, "order/27", "alan", dibs.OwnerName("Alan T."), dibs.Note("Changing the address"))
	hold(t, s.locks, "order/104", "lin", dibs.OwnerName("小林"), dibs.Note("审核中"))
	s.redis.Do("SET", "dibs:lock:stock_42", time.Now().Unix()-7200, "EX", 300)
	for i, owner := range []string{"alan", "lin"} {
		waits.Go(func() { _, _ = s.locks.Claim(ctx, "order/9", owner, dibs.Wait(dibs.Forever)) })
		s.awaitWaiting("order/9", i+1)
	}
}

func pageShowsAndBreaks(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	office(t, s)
	tab := s.visitAs(user, grace)
	const all = "backup/nightly catalog customer/311 export/slots order/9 order/27 order/104 stock_42"
	awaitRows(tab, all)
	tab.WaitText(row("order/9", ".queue"), "2 waiting")
	tab.WaitText(row("customer/311", ".left"), "1d 11h")
	tab.WaitText(row("stock_42", ".age"), "2h 0")
	tab.WaitText(row("export/slots", ".badge"), "3 of 4")
	looks(t, tab, "full")

	tab.Click(row("order/9", ".name"))
	tab.WaitText("#details-dialog ol:last-child", "lin")
	looks(t, tab, "details")
	tab.Press(kb.Escape)
	tab.Click("#only [value=queued]")
	awaitRows(tab, "order/9")
	tab.Type("#search", "ORDER alan")
	tab.WaitText("#no-match", "No held lock")
	looks(t, tab, "no-match")
	tab.Click("#only [value='']")
	awaitRows(tab, "order/27")
	tab.Type("#search", "x")
	tab.Click("#show-all")
	awaitRows(tab, all)

	tab.Click(row("order/9", "[data-action=break]"))
	tab.Press("Gone home")
	looks(t, tab, "break")
	tab.Press(kb.Enter)
	tab.WaitText(row("order/9", ".who"), "alan")
	s.user("ada").post("check", `"name":"order/9"`).refused(409, "lost").has("reason", "Gone home").has("taken_by", "grace")

	tab.Click(row("export/slots", "[data-action=break]"))
	looks(t, tab, "break-one-of-many")
	tab.Press("Stuck" + kb.Enter)
	tab.WaitText(row("export/slots", ".badge"), "2 of 4")
	tab.Click(row("stock_42", "[data-action=break]"))
	tab.WaitText("#break-dialog", "Another program")
	tab.Press("Left over" + kb.Enter)
	tab.WaitText("#range", "7 locks")
}

func pageBreaksWhatWasSeen(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	hold(t, s.locks, "a", "ada")
	tab := s.visitAs(user, grace)
	tab.Click(row("a", "[data-action=break]"))
	noError(t, s.locks.Release(bg, "a", "ada"))
	hold(t, s.locks, "a", "bob")
	tab.WaitText(row("a", ".who"), "bob")
	tab.Press("Stuck" + kb.Enter)
	tab.WaitText("#break-dialog .error", "already ended")
	s.user("bob").post("check", `"name":"a"`).ok()
}

func pageShowsMarkupAsText(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	const markup = `<img src=x onerror="document.title='run'"><b class="injected">&amp;</b>`
	hold(t, s.locks, markup+markup, markup, dibs.OwnerName(markup), dibs.Note(markup+markup))
	tab := s.visitAs(user, dibshttp.Caller{Owner: "x", Name: markup, Role: dibshttp.RoleAdmin})
	for _, part := range []string{".name", ".who", ".where", ".note", "#me"} {
		tab.WaitText(part, markup)
	}
	looks(t, tab, "long")
	for _, action := range []string{"details", "break"} {
		tab.Click("[data-action=" + action + "]")
		tab.WaitText("dialog[open]", markup)
		looks(t, tab, "long-"+action)
		tab.Press(kb.Escape)
	}
	equal(t, browser.Eval[string](tab, `document.title + document.querySelectorAll(".injected").length`), "dibs0")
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

func pagePages(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	fill(t, s.locks, 10_000)
	awaitView(s.admin())
	tab := s.visitAs(user, grace)
	tab.WaitText("#range", "1–50 of 10,000 locks")
	tab.Click("#next")
	tab.WaitText("tbody .name", "order/51")
	equal(t, browser.Eval[int](tab, `document.querySelectorAll("tbody tr").length`), 50)
	looks(t, tab, "10000")
	tab.Type("#search", "clerk-9")
	tab.WaitText("#range", "1–50 of 1,000 locks")
	tab.Type("#search", " 9999")
	awaitRows(tab, "order/9999")
}

func pageShowsOutages(t *testing.T, user *browser.Browser) {
	server := testbed.Start(t)
	proxy := testbed.StartProxy(t, server.Addr)
	s := serve(t, server, proxy.Client(), tokens.Authenticate)
	hold(t, s.locks, "order/9", "ada", dibs.Note("Checking the refund"))
	tab := s.visitAs(user, grace)
	awaitRows(tab, "order/9")
	proxy.Cut()
	tab.WaitText("#trouble", "Redis is not answering")
	awaitRows(tab, "order/9")
	looks(t, tab, "redis-away")
	proxy.Heal()
	tab.Wait(`document.querySelector("#trouble").hidden`)
	s.web.Close()
	tab.WaitText("#trouble", "The service gave no answer")
}
