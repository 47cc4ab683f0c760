package dibshttp_test

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
	"github.com/dibs/dibs/internal/testing/browser"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func pageClaimsByKeyboard(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	hold(t, s.locks, "order/1", "7", dibs.OwnerName("Bob"))
	tab := s.visitAs(user, dibshttp.Caller{Owner: "ada", Prefixes: []string{"order/"}})
	awaitRows(tab, "order/1")
	tab.Press(toSearch + kb.Tab + kb.Tab + kb.Enter + "order/1" + kb.Enter)
	tab.WaitText("#claim-dialog .error", "Bob")
	looks(t, tab, "claim")
	tab.Press("0" + kb.Tab + "refund" + kb.Enter)
	tab.WaitText(row("order/10", ".note"), "refund")
	equal(t, s.holders("order/10"), "ada")
	awaitFocus(tab, "#claim")

	// The focus outlasts the refreshes, and stays in the table when its row goes.
	tab.Press(strings.Repeat(kb.Tab, 5))
	hold(t, s.locks, "order/2", "ada", dibs.Tab("another"))
	awaitRows(tab, "order/1 order/2 order/10")
	awaitFocus(tab, row("order/10", "[data-action=release]"))
	tab.Press(kb.Enter)
	tab.WaitText("#release-dialog", "order/10")
	looks(t, tab, "release")
	tab.Press(kb.Tab + kb.Enter)
	awaitRows(tab, "order/1 order/2")
	awaitFocus(tab, "#locks")

	tab.Press(strings.Repeat(kb.Tab, 5) + kb.Enter + kb.Tab + kb.Enter)
	tab.WaitText("#elsewhere-dialog", "another tab")
	tab.Press(kb.Tab + kb.Enter)
	awaitRows(tab, "order/1")
	awaitFocus(tab, "#locks")
}

func pageIgnoresDoubleClicks(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	for _, name := range []string{"a", "b", "c"} {
		hold(t, s.locks, name, "grace")
	}
	tab := s.visitAs(user, grace)
	click := func(selector string, count int) {
		x, y := middleOf(tab, selector)
		tab.Do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(count)))
	}
	// Each second click lands on the worst thing that could have come under the pointer.
	click(row("a", "[data-action=release]"), 1)
	click("#release-dialog .primary", 2)
	equal(t, browser.Eval[bool](tab, `document.querySelector("#release-dialog form").ariaBusy === null`), true)
	equal(t, s.holders("a"), "grace")

	click("#release-dialog .primary", 1)
	awaitRows(tab, "b c")
	click(row("b", "[data-action=release]"), 2)
	equal(t, browser.Eval[int](tab, `document.querySelectorAll("dialog[open]").length`), 0)
	equal(t, s.holders("a")+"|"+s.holders("b")+"|"+s.holders("c"), "|grace|grace")
}

func pageKeepsTheRowUnderThePointer(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	for _, name := range []string{"b", "c", "d"} {
		hold(t, s.locks, name, "grace")
	}
	tab := s.visitAs(user, grace)
	x, y := middleOf(tab, row("c", "[data-action=release]"))
	tab.Do(chromedp.MouseEvent("mouseMoved", x, y))
	noError(t, s.locks.Release(bg, "b", "grace"))
	tab.WaitText(row("b", ".holder"), "No longer in this list")
	hold(t, s.locks, "a", "grace")
	awaitRows(tab, "b c a d")
	tab.Screenshot("page-kept-rows")
	tab.Do(chromedp.MouseClickXY(x, y))
	awaitTexts(tab, "#release-dialog h2", "Release “c”?")
	tab.Click("#release-dialog .primary")
	awaitRows(tab, "a d")
}

func pageBreaksTheChosenHolder(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	for _, owner := range []string{"first", "second", "third"} {
		s.lease("catalog", owner, dibs.Shared())
	}
	tab := s.visitAs(user, grace)
	tab.Click(row("catalog", "[data-action=break]"))
	tab.Type("[name=reason]", "Stuck"+kb.Enter)
	awaitFocus(tab, "[name=hold]:invalid")
	equal(t, s.holders("catalog"), "first second third")
	tab.Click("[name=hold][value='1']")
	looks(t, tab, "break-one-of-many")
	tab.Click("#break-dialog .danger")
	tab.WaitText("#toast", "second")
	equal(t, s.holders("catalog"), "first third")

	tab.Click(row("catalog", ".name"))
	tab.Click("[data-owner=third] [data-action=break]")
	tab.WaitText("#break-dialog .effect", "third")
	tab.Press("Stuck" + kb.Enter)
	awaitTexts(tab, "#holders .who", "first")
}

func pageBreaksWhatWasSeen(t *testing.T, user *browser.Browser) {
	server := testbed.Start(t)
	s := serveClient(t, server, connect(t, server.Client(), dibs.KeyPrefix("app:")), tokens.Authenticate)
	hold(t, s.locks, "claimed", "ada")
	for _, name := range []string{"foreign", "left-over"} {
		server.Do("SET", "app:"+name, time.Now().Unix()-7200, "EX", 300)
	}
	tab := s.visitAs(user, grace)
	for name, end := range map[string]func(){
		"claimed": func() { noError(t, s.locks.Release(bg, "claimed", "ada")) },
		"foreign": func() { server.Do("DEL", "app:foreign") },
	} {
		tab.Click(row(name, "[data-action=break]"))
		end()
		hold(t, s.locks, name, "bob")
		tab.WaitText(row(name, ".who"), "bob")
		tab.Press("Stuck" + kb.Enter)
		tab.WaitText("#break-dialog .error", "already ended")
		equal(t, s.holders(name), "bob")
		tab.Press(kb.Escape)
	}
	tab.WaitText(row("left-over", ".age"), "2h 0")
	tab.Click(row("left-over", "[data-action=break]"))
	tab.WaitText("#break-dialog", "Another program")
	tab.Press("Left over" + kb.Enter)
	tab.WaitText("#range", "2 locks")
}

func pageReportsEachClaim(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	gate := s.addGate()
	hold(t, s.locks, "taken", "bob")
	tab := s.visitAs(user, grace)
	open := gate.shut(t, "/claim")
	for _, name := range []string{"free", "taken"} {
		tab.Click("#claim")
		tab.Press(name + kb.Enter)
		tab.Click("#claim-dialog [data-close]")
		tab.WaitText("#toast .pending:last-child", name)
	}
	tab.Click("#claim")
	tab.Press("third" + kb.Enter)
	// A report of success goes after some seconds, so they are collected as they come.
	browser.Eval[bool](tab, `window.reports = "";
		new MutationObserver(() => { reports += toast.textContent }).observe(toast, {childList: true}), true`)
	open()
	awaitRows(tab, "free taken third")
	for _, report := range []string{"You have “\u2068free", "You have “\u2068third", "Claim “\u2068taken\u2069”: \u2068bob\u2069 has it"} {
		tab.Wait("reports.includes(" + browser.Quote(report) + ")")
	}
	awaitTexts(tab, "#toast .pending, dialog", "")
	looks(t, tab, "reports")
}
