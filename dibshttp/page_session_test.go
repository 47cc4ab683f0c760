package dibshttp_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
	"github.com/dibs/dibs/internal/testing/browser"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func pageSignsIn(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	tab := s.visit(user, "#view=jobs") // without the final slash
	tab.WaitText("#sign-in", "paste a token")
	tab.Press("nonsense é" + kb.Enter)
	tab.WaitText("#sign-in .error", "was not accepted")
	looks(t, tab, "signed-out")
	tab.Press(sign(t, grace) + kb.Enter)
	tab.WaitText("#no-jobs", "No job") // the link outlasts signing in

	tab.Go(s.url + "/#token=" + sign(t, grace))
	tab.WaitText("#empty", "Nobody has dibs")
	equal(t, browser.Eval[string](tab, "location.href"), s.url+"/")
	tab.Reload()
	tab.WaitText("#empty", "Nobody has dibs")
	looks(t, tab, "empty")
	tab.Click("#sign-out")
	tab.Reload()
	tab.WaitText("#sign-in", "paste a token")

	tab.Go(s.url + "/#token=" + sign(t, dibshttp.Caller{Owner: "ada", Expires: time.Now().Add(2 * time.Second)}))
	awaitTexts(tab, "#sign-in .error, #sign-in details", "Your sign-in has expired. Sign in again to go on where you were.")
}

func pageForgetsTheLastUser(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	gate := s.addGate()
	hold(t, s.locks, "payroll/1", "bob")
	hold(t, s.locks, "payroll/2", "bob")
	hold(t, s.locks, "order/1", "bob")
	tab := s.visitAs(user, grace)
	tab.Click(row("payroll/1", ".name"))
	tab.WaitText("h2", "payroll/1")
	tab.Click("[data-view=locks]")
	tab.Type("#search", "payroll")
	awaitRows(tab, "payroll/1 payroll/2")
	open := gate.shut(t, "/break")
	tab.Click(row("payroll/1", "[data-action=break]"))
	tab.Press("Gone home" + kb.Enter + kb.Escape)
	tab.WaitText("#toast", "payroll/1")
	tab.Click(row("payroll/2", "[data-action=break]"))
	tab.WaitText("#break-dialog", "payroll/2")

	tab.Go(s.url + "/#token=" + sign(t, dibshttp.Caller{Owner: "ada", Prefixes: []string{"order/"}}))
	clean := func() {
		t.Helper()
		awaitRows(tab, "order/1")
		awaitTexts(tab, "#me, #count-held", "ada 1")
		const all = `location.href + document.documentElement.outerHTML + document.querySelector("#search").value`
		if page := browser.Eval[string](tab, all); strings.Contains(page, "payroll") || strings.Contains(page, "Grace") {
			t.Fatalf("the admin has left traces in %s", page)
		}
	}
	clean()
	open()
	for range 2 { // to the admin's search, and then to the admin's lock
		browser.Eval[bool](tab, `new Promise(done => { addEventListener("hashchange", () => done(true)); addEventListener("popstate", () => setTimeout(done, 100, true)); history.back() })`)
		clean()
	}
}

func pageOpensInANewTab(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	hold(t, s.locks, "order/9", "ada")
	first := s.visit(user, "/#lock=order/9")
	first.WaitText("#sign-in", "paste a token")
	first.Go(s.url + "/#token=" + sign(t, grace))
	awaitTexts(first, "h2, #holders .who", "order/9 ada") // the sign-in link has no place of its own

	second := s.visit(user, "/#lock=order/9")
	awaitTexts(second, "#me, h2", "Grace H. order/9")

	second.Click("#sign-out")
	first.WaitText("#sign-in", "paste a token")
	second.Reload()
	second.WaitText("#sign-in", "paste a token")
}

func pageOutlastsABadLink(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	tab := s.visitAs(user, grace, "&lock=order/9")
	awaitTexts(tab, "#me, h2", "Grace H. order/9")
	tab.Go(s.url + "/#token=nonsense")
	tab.WaitText("#toast", "was not accepted")
	awaitTexts(tab, "#me, h2", "Grace H. order/9")

	// The same when the link loads the page anew.
	tab.Go(s.url + "/?from=mail#token=nonsense&lock=order/10")
	tab.WaitText("#toast", "was not accepted")
	tab.Reload()
	awaitTexts(tab, "#me, h2", "Grace H. order/10")
}

func pageGoesBackToTheRow(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	fill(t, s.locks, 120)
	tab := s.visitAs(user, grace, "&offset=50")
	link := row("order/85", ".name")
	tab.WaitText(link, "order/85")
	tab.Run(`document.querySelector(` + browser.Quote(link) + `).scrollIntoView({block: "center"})`)
	_, before := middleOf(tab, link)
	tab.Click(link)
	tab.WaitText("#holders", "clerk-0")
	s.as(dibshttp.Caller{Owner: "clerk-0"}).post("release", `"name":"order/60"`).ok()
	tab.Run("history.back()")
	awaitFocus(tab, link)
	if _, after := middleOf(tab, link); after < before-2 || after > before+2 {
		t.Errorf("the row was at %v, and is at %v", before, after)
	}
}

func pageGoesByCookie(t *testing.T, user *browser.Browser) {
	server := testbed.Start(t)
	s := serve(t, server, server.Client(), byCookie)
	hold(t, s.locks, "order/1", "bob")
	tab := s.visit(user, "/")
	tab.WaitText("#sign-in", "sign in there")
	tab.Run(`document.cookie = "user=ada"`)
	tab.Reload()
	tab.Click("#claim")
	tab.Type("[name=lock]", "order/2"+kb.Enter)
	awaitRows(tab, "order/1 order/2")
	awaitTexts(tab, "[data-action], #sign-out", "Release…")

	// Another user signs in to the application just before this one submits.
	tab.Type("#search", "ada")
	tab.Click("#claim")
	tab.Type("[name=lock]", "order/3")
	tab.Run(`document.cookie = "user=lin"; document.querySelector("dialog form").requestSubmit()`)
	tab.WaitText("#me", "lin")
	awaitRows(tab, "order/1 order/2")
	awaitTexts(tab, "[data-action], dialog, #toast p", "")
	equal(t, s.holders("order/3"), "")

	tab.Run(`document.cookie = "user=; max-age=0"`)
	tab.WaitText("#sign-in .error", "no longer signed in")
}

func pageSpeaksChinese(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	office(s)
	tab := s.visitAs(user, grace)
	awaitLive(tab)
	_, err := chromedp.Call(tab.Context, emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: "Chromium", AcceptLanguage: "fr,zh-CN,en"})
	noError(t, err)
	tab.Reload()
	awaitTexts(tab, "#pulse", "实时")
	equal(t, browser.Eval[string](tab, "document.documentElement.lang"), "zh")
	tab.WaitText(row("customer/311", ".left"), "1天11小时")
	looks(t, tab, "zh-list")
	s.runJob("invoices", func() error { return exitStatus(3) })
	for _, view := range []struct{ name, part, text string }{{"jobs", "#jobs", "失败"}, {"top", "#top", "等待"}, {"history", ".hold", "失败"}} {
		tab.Click("[data-view=" + view.name + "]")
		tab.WaitText(view.part, view.text)
		looks(t, tab, "zh-"+view.name)
	}
	tab.Click("[data-view=locks]")
	tab.Click(row("order/9", ".name"))
	tab.Click("#holders [data-action=break]")
	tab.WaitText("#break-dialog", "将立即失去此锁")
	looks(t, tab, "zh-break")
	tab.Press("已下班" + kb.Enter)
	tab.WaitText("#history", "强制解除")
	looks(t, tab, "zh-lock")

	// The type check sees to it that no text is missing, and this that none lacks a value.
	const mismatched = `Promise.all([import("./page/en.js"), import("./page/zh.js")]).then(([{en}, {zh}]) => {
		const blanks = (text) => String(text.match(/\{\w+\}/g)?.sort());
		return Object.keys(en).filter((phrase) => blanks(en[phrase]) !== blanks(zh[phrase])).join();
	})`
	equal(t, browser.Eval[string](tab, mismatched), "")

	tab.Click("#language")
	awaitLive(tab)
	tab.Reload()
	tab.WaitText("#history", "Broken by")
}

func pageShowsMarkupAsText(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	const markup = `<img src=x onerror="window.run=1"><b class="injected">&amp;{who}$&#token=%</b>`
	noError(t, s.locks.Do(bg, markup+markup, func(context.Context, int64) error { return nil }, dibs.Job(), dibs.Owner(markup)))
	hold(t, s.locks, markup+markup, markup, dibs.OwnerName(markup), dibs.Note(markup+markup))
	tab := s.visitAs(user, dibshttp.Caller{Owner: "x", Name: markup, Role: dibshttp.RoleAdmin})
	shows := func(state string, parts ...string) {
		t.Helper()
		for _, part := range parts {
			tab.WaitText(part, markup)
		}
		looks(t, tab, "long-"+state)
		equal(t, browser.Eval[bool](tab, `Boolean(window.run || document.querySelector(".injected"))`), false)
	}
	shows("list", ".name", ".who", ".where", ".note", "#me")
	tab.Click("[data-view=jobs]")
	shows("jobs", "#jobs .name", ".now", ".success")
	tab.Click(".name")
	shows("lock", "h2", "#holders .who", "#holders .about", "#history .note")
	tab.Click("[data-action=break]")
	shows("break", "dialog h2", "dialog .effect")
	tab.Press(markup + kb.Enter)
	shows("broken", "#toast", ".reason", ".outcome .pill")
}
