package js_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/clients/js"
	"github.com/dibs/dibs/dibshttp"
	"github.com/dibs/dibs/internal/testing/browser"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestWhatBrowsersDo(t *testing.T) {
	inChromium(t,
		tenTabsLeaveConnectionsForRenewals,
		aTabThatSleptDoesNotTakeTheRecordAgain,
		aHiddenTabOutlastsItsThrottledTimers,
		anOutageLocksTheFormBeforeTheClaimLapses,
		aProxysAnswerDoesNotEndAClaim,
		aLateFirstGrantWarnsOfOldValues,
		aBadNameIsTheOnlyOneUnknown,
		theFirstVersionsScriptOpensBeforeItSaves,
		anExpiredTokenIsReplaced,
		aSaveIsNotOvertakenByARelease,
		goingBackClaimsAgain,
		aPageOfAnotherOriginClaimsAndReleases,
		anOriginThatIsNotAllowedStaysLocked,
		aLongListSharesItsRequests,
		textsFollowTheLanguage,
		aChangedNameMovesTheClaim,
		badAttributesAreExplained,
	)
}

func tenTabsLeaveConnectionsForRenewals(s *site) {
	holding := s.edit("ada", "held")
	var names []string
	var tabs []page
	for i := range 9 {
		names = append(names, dibs.Record("invoice", strconv.Itoa(i)))
		must(s.locks.Claim(s.Context(), names[i], "bob", dibs.TTL(time.Hour)))
		tabs = append(tabs, s.open("ada", "name="+names[i]))
		tabs[i].reaches("busy")
		tabs[i].Run("claim.wait()")
	}
	testbed.Eventually(s, "the first three tabs alone to be queued", func() bool {
		var queues string
		for _, lock := range must(s.locks.Get(s.Context(), names...)) {
			queues += strconv.Itoa(lock.Waiting)
		}
		return queues == "111000000"
	})
	holding.renew()
	holding.reaches("held")

	// A tab with no place in the queue gets its record too.
	for _, i := range []int{8, 0} {
		if err := s.locks.Release(s.Context(), names[i], "bob"); err != nil {
			s.Fatal(err)
		}
		tabs[i].retry()
		tabs[i].reaches("held")
	}
	tabs[3].retry()
	testbed.Eventually(s, "the fourth tab to be queued", func() bool { return must(s.locks.Get(s.Context(), names[3]))[0].Waiting == 1 })
}

func aTabThatSleptDoesNotTakeTheRecordAgain(s *site) {
	ada := s.edit("ada", "held")
	ada.Type("#text", "before lunch")
	ada.Run("window.throttled = true")
	s.lapse()
	s.edit("bob", "held").leave()
	s.awaitLock(0, 0)

	// A save that comes before any timer has fired is stopped as well.
	ada.expect("(skip(3600), claim.form.dispatchEvent(new SubmitEvent('submit', { cancelable: true })) === false)")
	ada.Run("window.throttled = false")
	ada.reaches("expired")
	ada.settle()
	ada.shoot("expired")
	if claims := s.answered("claim"); len(claims) != 2 || s.lock().Held != 0 {
		s.Errorf("the tab asked again: %+v", claims)
	}
	ada.choose("edit")
	ada.reaches("held")
	ada.expect("text.value === 'before lunch' && claim.stale && claim.form.dibs_fence.value === '" + fmt.Sprint(s.holder("ada").Fence) + "'")
}

func aHiddenTabOutlastsItsThrottledTimers(s *site) {
	ada := s.edit("ada", "held")
	ada.Run("window.before = claim.hold; hide(true)")
	for range 3 {
		ada.Wait("claim.hold !== before")
		if left := s.holder("ada").Left; left < 2*time.Minute {
			s.Fatalf("%v is left, which one missed timer would use up", left)
		}
		ada.Run("window.before = claim.hold; skip(61)")
	}
	ada.expect("states.join() === 'claiming,held'")
}

func anOutageLocksTheFormBeforeTheClaimLapses(s *site) {
	ada := s.open("ada", "name="+record+"&ttl=600")
	ada.reaches("held")
	ada.Type("#text", "unsaved")
	hold := s.holder("ada")
	s.divert("renew", badGateway)
	ada.Run("skip(201)")
	ada.says("cannot be reached")
	ada.reaches("held")
	ada.shoot("failing")
	ada.Run("skip(280)")
	ada.reaches("unconfirmed")
	ada.shoot("unconfirmed")

	s.divert("renew", nil)
	ada.retry()
	ada.reaches("held")
	ada.expect("text.value === 'unsaved' && document.activeElement === text && !claim.stale")
	if s.holder("ada").Fence != hold.Fence {
		s.Error("the outage cost the claim")
	}
}

func aProxysAnswerDoesNotEndAClaim(s *site) {
	ada := s.open("ada", "name="+record+"&ttl=600")
	ada.reaches("held")
	for _, proxy := range []http.HandlerFunc{
		answer(http.StatusNotFound, "<h1>Not Found</h1>"),
		answer(http.StatusForbidden, "<h1>Forbidden</h1>"),
		answer(http.StatusBadRequest, `{"code": "BadRoute", "detail": "no upstream"}`),
		answer(http.StatusOK, `{"maintenance": true}`),
	} {
		s.divert("renew", proxy)
		ada.Run("window.before = claim.hold; skip(201)")
		ada.says("cannot be reached")
		s.divert("renew", nil)
		ada.retry()
		ada.Wait("claim.hold !== before")
	}
	ada.expect("states.join() === 'claiming,held' && !claim.stale")

	s.divert("renew", answer(http.StatusUnauthorized, "<h1>Sign in</h1>"))
	ada.Run("skip(201)")
	ada.says("Your sign-in has expired.")
	s.divert("renew", answer(http.StatusForbidden, `{"code": "forbidden", "detail": "outside the prefixes"}`))
	ada.retry()
	ada.reaches("error")
}

func aLateFirstGrantWarnsOfOldValues(s *site) {
	s.divert("claim", badGateway)
	ada := s.edit("ada", "claiming")
	ada.says("cannot be reached")
	s.divert("claim", nil)
	ada.retry()
	ada.reaches("held")
	ada.says("It may have changed")

	// Nothing fails here, but the page sleeps while it asks.
	letArrive := s.delay("claim")
	ada.Run(`claim.setAttribute("name", "other"); skip(20)`)
	ada.expect("!claim.stale")
	letArrive()
	ada.reaches("held")
	ada.says("It may have changed")
}

func aBadNameIsTheOnlyOneUnknown(s *site) {
	must(s.locks.Claim(s.Context(), record, "ada"))
	rows := url.Values{"row": {"order/1", "invoice/1", record, "order/\t", "", "order/" + strings.Repeat("x", 600), "order/2"}}
	olga := s.open("olga", rows.Encode())
	const states = "[...document.querySelectorAll('dibs-holder')].map(e => e.getAttribute('state')).join()"
	olga.Wait(states + " === 'free,unknown,held,unknown,unknown,unknown,free'")

	// An invalid name is searched for once.
	s.divert("locks", func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.RawQuery, "%09") {
			s.Error("the page asked for the invalid name again")
		}
		s.serveLocks(w, r)
	})
	s.lapse()
	olga.Wait(states + " === 'free,unknown,free,unknown,unknown,unknown,free'")
}

func theFirstVersionsScriptOpensBeforeItSaves(s *site) {
	ada := s.edit("ada", "held")
	s.divert("open", badGateway)
	ada.Run(`claim.form.action = "/orders/9"; text.name = "note"; window.alert = () => (window.alerted = true);
		claim.form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "was_note" }))`)
	ada.Run(string(must(os.ReadFile("testdata/edit.js"))))
	const submits = "claim.form.dispatchEvent(new SubmitEvent('submit', { cancelable: true }))"
	ada.expect("!" + submits)
	ada.Wait("alerted")

	s.divert("open", func(w http.ResponseWriter, r *http.Request) {
		fence, _ := strconv.ParseInt(r.FormValue("dibs_fence"), 10, 64)
		if _, err := s.locks.Check(s.Context(), record, "ada", dibs.Fence(fence), dibs.Tab(r.FormValue("dibs_tab"))); err != nil {
			s.Error(err)
		}
		fmt.Fprint(w, `{"note": "Bob's"}`)
	})
	ada.expect("!" + submits)
	ada.Wait(`text.value === "Bob's" && !claim.stale`)
	ada.Type("#text", "!")
	ada.expect("new FormData(claim.form).get('dibs_fence') === String(claim.hold.fence)")
	ada.expect(submits)
}

func anExpiredTokenIsReplaced(s *site) {
	s.divert("token", badGateway)
	ada := s.open("ada", "name="+record+"&token=-1s")
	ada.says("Your sign-in has expired.")
	ada.shoot("signed-out")
	s.divert("token", nil)
	ada.retry()
	ada.reaches("held")

	// The page cannot see this coming, and learns of it from a refusal.
	s.mu.Lock()
	s.tokens = must(dibshttp.NewTokens([]byte(strings.Repeat("another secret ", 3))))
	s.mu.Unlock()
	s.replaceInstance()
	ada.renew()
	ada.expect("states.join() === 'claiming,held'")
}

func aSaveIsNotOvertakenByARelease(s *site) {
	ada := s.edit("ada", "held")
	forms := make(chan url.Values, 1)
	handled, handle := context.WithCancel(s.Context())
	defer handle()
	s.divert("save", func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		forms <- r.PostForm
		<-handled.Done()
		w.WriteHeader(http.StatusNoContent)
	})
	ada.Run("setTimeout(() => save.click())")
	form := <-forms
	ada.leave()

	s.edit("bob", "busy")
	fence := must(strconv.ParseInt(form.Get("dibs_fence"), 10, 64))
	if err := s.locks.Release(s.Context(), record, "ada", dibs.Tab(form.Get("dibs_tab")), dibs.Fence(fence)); err != nil {
		s.Errorf("the handler of the form %v cannot release: %v", form, err)
	}
	if releases := s.answered("release"); len(releases) > 0 {
		s.Errorf("the page released: %+v", releases)
	}
}

func goingBackClaimsAgain(s *site) {
	ada := s.edit("ada", "held")
	ada.Type("#text", "kept")
	ada.Run("location = '/page?user=ada'")
	s.awaitLock(0, 0)
	ada.Wait("!claim && document.readyState === 'complete'")
	ada.Run("history.back()")
	ada.reaches("held")
	ada.expect("text.value === 'kept' && claim.stale && claim.form.dibs_fence.value === '" + fmt.Sprint(s.holder("ada").Fence) + "'")

	// Whether the cache kept that page was the browser's choice. This is what it does when it keeps one.
	ada.Run("dispatchEvent(new PageTransitionEvent('pagehide', { persisted: true }))")
	s.awaitLock(0, 0)
	s.edit("bob", "held")
	ada.Run("dispatchEvent(new PageTransitionEvent('pageshow', { persisted: true }))")
	ada.reaches("busy")
}

func aPageOfAnotherOriginClaimsAndReleases(s *site) {
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><script type="module" src="%s/locks/dibs.js"></script>
			<dibs-claim name=%q token=%q for="order"></dibs-claim><form id="order"></form>`, s.url, record, s.token("ada", time.Hour))
	}))
	s.Cleanup(shop.Close)
	s.replaceInstance(dibshttp.AllowOrigins(shop.URL))
	ada := s.open("ada", "")
	ada.Go(shop.URL)
	ada.Wait("order.dibs_fence.value")
	s.holder("ada")
	ada.leave()
	s.awaitLock(0, 0)
}

func anOriginThatIsNotAllowedStaysLocked(s *site) {
	mux := http.NewServeMux()
	mux.Handle("/dibs.js", script(js.Module))
	mux.Handle("/{$}", answer(http.StatusOK, fmt.Sprintf(`<!doctype html><script type="module" src="/dibs.js"></script>
		<meta name="dibs-service" content="%s/locks"><meta name="dibs-token" content=%q>
		<form><dibs-claim id="claim" name=%q></dibs-claim><input id="note"></form><dibs-holder id="holder" name="other">Free</dibs-holder>`,
		s.url, s.token("ada", time.Hour), record)))
	shop := httptest.NewServer(mux)
	s.Cleanup(shop.Close)
	ada := s.chromium.User(s.T).Open(shop.URL) // not with s.open, to which the browser's report of each refusal is a fault
	ada.Wait(bannerSays("cannot be reached") + " && note.ariaDisabled && holder.matches('[state=unknown]')")
	s.replaceInstance(dibshttp.AllowOrigins(shop.URL))
	ada.Wait("claim.state === 'held' && !note.ariaDisabled && holder.matches('[state=free]')")
}

func aLongListSharesItsRequests(s *site) {
	rows := url.Values{}
	for i := range 1200 {
		rows.Add("row", dibs.Record("订单", strconv.Itoa(i)))
	}
	must(s.locks.Claim(s.Context(), "订单/1199", "ada", dibs.OwnerName("Ada")))
	bob := s.open("bob", rows.Encode())
	bob.Wait("document.querySelectorAll('[state=free]').length === 1199")
	bob.expect("document.querySelector('[state=held]').lock.name === '订单/1199'")
	if n := browser.Eval[int](bob.Tab, "firstReading"); n > 20 {
		s.Errorf("1,200 rows took %d requests", n)
	}
	s.divert("locks", badGateway)
	bob.Wait("document.querySelectorAll('[state=unknown]').length === 1200")
	bob.shoot("unknown")
}

func textsFollowTheLanguage(s *site) {
	s.edit("ada", "held")
	bob := s.open("bob", "lang=zh-CN&name="+record)
	bob.says("Ada 正在编辑。")
	bob.Run(`import("/locks/dibs.js").then(({ texts }) => { texts.de = { busy: "{who} ist dran." }; claim.lang = "de-AT" })`)
	bob.says("Ada ist dran.")
	bob.says("Wait")
	bob.Run(`claim.lang = "not a language"`)
	bob.says("Ada is editing this.")
}

func aChangedNameMovesTheClaim(s *site) {
	ada := s.open("ada", "name=other")
	ada.reaches("held")
	ada.Run(`claim.setAttribute("name", "order/9")`)
	ada.reaches("held")
	s.holder("ada")
	testbed.Eventually(s, "the first record to be free", func() bool { return must(s.locks.Get(s.Context(), "other"))[0].Held == 0 })
	ada.Run("claim.remove()")
	s.awaitLock(0, 0)
	ada.expect("!locked(text) && !text.form.dibs_fence")
}

func badAttributesAreExplained(s *site) {
	ada := s.open("ada", "")
	for query, cause := range map[string]string{
		"name=a&ttl=1m":                    "ttl must be a number of seconds",
		"name=a&idle=0":                    "idle must be a number of seconds",
		"name=" + strings.Repeat("x", 513): "at most 512 bytes",
	} {
		ada.Go(s.url + "/page?user=ada&" + query)
		ada.reaches("error")
		ada.says(cause)
	}
	ada.shoot("error")
}
