package dibshttp_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/browser"
)

// office fills a service with one of each kind of lock.
func office(s *service) {
	s.lease("backup/nightly", "cron", dibs.Note("pg_dump orders"))
	s.lease("catalog", "search-indexer", dibs.Shared(), dibs.Note("Reading all products"))
	s.lease("catalog", "price-feed", dibs.Shared())
	for i := range 3 {
		s.lease("export/slots", fmt.Sprint("worker-", i+1), dibs.Limit(4), dibs.Note("Monthly statements"))
	}
	hold(s.t, s.locks, "customer/311", "grace", dibs.OwnerName("Grace H."), dibs.Note("Merging duplicates"), dibs.TTL(36*time.Hour-time.Minute))
	hold(s.t, s.locks, "order/9", "ada", dibs.OwnerName("Ada L."), dibs.Note("Checking the refund"), dibs.TTL(5*time.Minute))
	hold(s.t, s.locks, "order/27", "alan", dibs.OwnerName("Alan T."), dibs.Note("Changing the address"))
	hold(s.t, s.locks, "order/104", "lin", dibs.OwnerName("小林"), dibs.Note("审核中"))
	s.queue("order/9", "alan", "lin")
}

func pageShowsEveryKind(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	office(s)
	tab := s.visitAs(user, grace)
	const all = "backup/nightly catalog customer/311 export/slots order/9 order/27 order/104"
	awaitRows(tab, all)
	tab.WaitText(row("order/9", ".queue"), "2 waiting")
	tab.WaitText(row("customer/311", ".left"), "1d 11h")
	tab.WaitText(row("export/slots", ".badge"), "3 of 4")
	looks(t, tab, "list")

	tab.Click("#only [value=queued]")
	awaitRows(tab, "order/9")
	tab.Type("#search", "ORDER address")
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
}

func pageFinds(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	host, err := os.Hostname()
	noError(t, err)
	hold(t, s.locks, "archive/order/9", "user10")
	hold(t, s.locks, "order/9", "user1")
	hold(t, s.locks, "order/90", "user10")
	s.lease("report", "cron")
	s.queue("report", "margaret")
	tab := s.visitAs(user, grace)
	search := func(text string) {
		awaitLive(tab)
		tab.Run("document.activeElement.blur()")
		tab.Press(toSearch + text)
	}
	search("order/9")
	awaitRows(tab, "order/9 archive/order/9 order/90")
	search("margaret")
	awaitRows(tab, "report")
	search("user1")
	awaitRows(tab, "order/9 archive/order/9 order/90")
	tab.Reload()
	awaitRows(tab, "order/9 archive/order/9 order/90")
	equal(t, browser.Eval[string](tab, `document.querySelector("#search").value`), "user1")
	looks(t, tab, "search")

	tab.Click("#only-owner")
	awaitRows(tab, "order/9")
	tab.Reload()
	awaitRows(tab, "order/9")
	looks(t, tab, "owner")
	tab.Click("#any-owner")
	tab.Click(row("order/90", ".who"))
	awaitRows(tab, "archive/order/9 order/90")
	tab.Click("#any-owner")
	tab.WaitText("#range", "4 locks")
	search(host)
	awaitTexts(tab, "tbody tr:first-child .name", "report")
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

	for i := range 101 {
		noError(t, s.locks.Release(bg, fmt.Sprint("order/", i+1), "clerk-0"))
	}
	tab.Click("[data-view=history]")
	awaitTexts(tab, ".hold:is(:first-child, :last-child) .name", "order/101 order/2")
	tab.Click("#older")
	awaitTexts(tab, ".hold .name", "order/1")
	tab.Click("#newest")
	tab.WaitText(".hold .name", "order/101")
}
