package main

import (
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/browser"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func linesAre(lines string) string {
	return opened + " && [...lines.querySelectorAll('select, input')].map((control) => control.value).join(' ') === " + browser.Quote(lines)
}

func setQuantity(tab *browser.Tab, row, quantity string) {
	field := "#lines li:nth-child(" + row + ") input"
	tab.Run("(input => (input.focus(), input.select()))(document.querySelector(" + browser.Quote(field) + "))")
	tab.Press(quantity)
}

// device signs in and waits for the list.
func device(t *testing.T, user *browser.Browser, url, account string, width int64) *browser.Tab {
	tab := user.Open(url)
	tab.Resize(width, 860)
	tab.Click("[value=" + account + "]")
	tab.Wait("window.next")
	t.Cleanup(func() {
		if faults := tab.Faults(); len(faults) > 0 {
			t.Errorf("%s's pages had faults: %q", account, faults)
		}
	})
	return tab
}

// These take turns in one browser, which leaves the processor to the embedded store of the other tests.
func TestTwoPeopleAtTheirDevices(t *testing.T) {
	chromium := browser.Start(t)
	t.Run("noWrongLinesAreSaved", func(t *testing.T) { noWrongLinesAreSaved(t, chromium) })
	t.Run("reviewNextIsOneHoldAndCanBeSkipped", func(t *testing.T) { reviewNextIsOneHoldAndCanBeSkipped(t, chromium.User(t)) })
	t.Run("switchingAccountFreesOneDevice", func(t *testing.T) { switchingAccountFreesOneDevice(t, chromium) })
}

func noWrongLinesAreSaved(t *testing.T, chromium *browser.Browser) {
	url := start(t, testbed.Start(t).URL())
	ada, bo := device(t, chromium.User(t), url, "ada", 380), device(t, chromium.User(t), url, "bo", 960)
	order := url + "/orders/1001"

	// Lines that came and went are back after a reload, while Bo waits.
	ada.Go(order)
	ada.Wait(opened)
	bo.Go(order)
	choose(bo, "wait")
	says(ada, "Waiting:")
	ada.Click("#lines li:last-child button")
	ada.Click("#add")
	ada.Press(kb.End) // the last product
	setQuantity(ada, "2", "50")
	ada.Reload()
	ada.Wait(linesAre("lamp 1 candle 50 blanket 1"))
	ada.Screenshot("lines-restored-phone")
	bo.Screenshot("lines-waiting")

	// She leaves, and he removes the first line. Her 50 must not move to the board.
	ada.Run("location = '/'")
	bo.Wait(opened)
	bo.Click("#lines li button")
	bo.Click("#save")
	bo.WaitText("#notice", "#1001")
	ada.Run("history.back()")
	ada.Wait(linesAre("candle 12 board 1"))
	says(ada, "Beeswax candle × 50")
	ada.Screenshot("lines-aside-phone")
	ada.Resize(960, 860)
	ada.Screenshot("lines-aside")
	setQuantity(ada, "1", "50")
	choose(ada, "discard")

	// He waits with the old lines on his screen, and gets hers.
	bo.Go(order)
	choose(bo, "wait")
	says(ada, "Waiting:")
	ada.Run("save.click()")
	bo.Wait(linesAre("candle 50 board 1"))
	bo.Screenshot("lines-redrawn")
	ada.WaitText("#order-1001", "Beeswax candle × 50, Oak cutting board × 1")
	ada.Screenshot("lines-list")

	// Back from an order that is not saved does not repeat the last notice.
	ada.Run("location = '/orders/1002'")
	ada.Wait(opened)
	ada.Run("history.back()")
	ada.Wait("window.next && !window.notice")
}

func reviewNextIsOneHoldAndCanBeSkipped(t *testing.T, user *browser.Browser) {
	redis := testbed.Start(t)
	ada := device(t, user, start(t, redis.URL()), "ada", 960)
	ada.Click("#next")
	ada.Wait(opened + " && location.pathname === '/orders/1001'")
	ada.Reload()
	ada.Wait(opened)
	// A second tab at the same address must not share the claim.
	second := user.Open(ada.Text("location.href"))
	second.Wait(claim + ".state === 'elsewhere'")
	second.Close()
	ada.Click("#skip")
	ada.Wait(opened + " && location.pathname === '/orders/1002'")

	locks, err := dibs.Open(redis.URL(), dibs.Namespace("reviewdesk"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = locks.Close() }()
	var ended []dibs.Entry
	testbed.Eventually(t, "the skipped order is free", func() bool {
		ended = nil
		for entry, err := range locks.History(t.Context(), dibs.Query{Name: lockName(1001), Ended: true}) {
			if err == nil {
				ended = append(ended, entry)
			}
		}
		return len(ended) > 0
	})
	if len(ended) != 1 || ended[0].By != "" {
		t.Errorf("the history has %+v, want one hold that was released", ended)
	}
}

func switchingAccountFreesOneDevice(t *testing.T, chromium *browser.Browser) {
	url := start(t, testbed.Start(t).URL())
	desktop, phone := device(t, chromium.User(t), url, "ada", 960), device(t, chromium.User(t), url, "ada", 380)
	for tab, id := range map[*browser.Tab]string{desktop: "1001", phone: "1002"} {
		tab.Go(url + "/orders/" + id)
		tab.Wait(opened)
	}
	phone.Click("[action='/account'] button")
	phone.Wait("document.querySelector('[value=bo]')")
	phone.Click("[value=bo]")
	phone.Wait(opened)
	desktop.Click("#save")
	desktop.WaitText("#notice", texts["saved"].en)
}
