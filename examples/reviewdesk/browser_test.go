package main

import (
	"os"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/dibs/dibs/internal/testing/browser"
	"github.com/dibs/dibs/internal/testing/testbed"
)

const (
	claim  = "document.querySelector('dibs-claim')"
	opened = claim + ".state === 'held'"
)

func choose(tab *browser.Tab, button string) {
	tab.Wait("(b => b.checkVisibility() && (b.click(), true))(" + claim + ".shadowRoot.querySelector('[name=" + button + "]'))")
}

func says(tab *browser.Tab, text string) {
	tab.Wait("document.querySelector('dibs-claim, dibs-draft').shadowRoot.firstChild.innerText.includes(" + browser.Quote(text) + ")")
}

// look has a list read its locks now, and not in 3 s.
func look(tab *browser.Tab) {
	browser.Eval[bool](tab, "document.dispatchEvent(new Event('visibilitychange'))")
}

func TestADayAtTheDesk(t *testing.T) {
	t.Parallel()
	chromium := browser.Start(t)
	if os.Getenv("DIBS_TEST_SCREENSHOTS") != "" {
		t.Run("zh", func(t *testing.T) { day(t, chromium, "zh", "dark") })
	}
	t.Run("en", func(t *testing.T) { day(t, chromium, "en", "light") })
}

func day(t *testing.T, chromium *browser.Browser, lang, scheme string) {
	url, p := start(t, testbed.Start(t).URL()), page{Lang: lang}
	shoot := func(tab *browser.Tab, name string) { tab.Screenshot("desk-" + name + "-" + lang) }
	signIn := func(account string) *browser.Tab {
		tab := chromium.User(t).Open(url + "/static/desk.css")
		tab.Run("document.cookie = " + browser.Quote(languageCookie+"="+lang+"; path=/"))
		tab.Resize(960, 680)
		tab.Scheme(scheme)
		tab.Go(url)
		shoot(tab, "accounts")
		tab.Click("[value=" + account + "]")
		tab.WaitText("h1", p.T("orders"))
		return tab
	}
	ada, sam := signIn("ada"), signIn("sam")

	// "Review next" hands its claim to the page, also after a click whose answer was not awaited.
	browser.Eval[bool](ada, "(f => fetch(f.action, { method: 'POST', body: new URLSearchParams(new FormData(f)) }))(next.form).then(r => r.ok)")
	ada.Click("#next")
	ada.Wait(opened + " && location.pathname === '/orders/1001'")
	ada.Type("[name=note]", "Address checked by phone.")
	shoot(ada, "editing")
	look(sam)
	sam.Wait("document.querySelector('#order-1001 [state=held]')")
	shoot(sam, "list")
	sam.Click("#order-1001 a")
	sam.Wait(claim + ".shadowRoot.querySelector('[name=takeOver]').checkVisibility()")
	shoot(sam, "busy")

	// Ada's tab hears nothing more, and Sam has opened the order but not saved it.
	ada.Run("window.fetch = () => new Promise(() => {})")
	choose(sam, "takeOver")
	sam.Press("The van leaves at noon" + kb.Enter)
	sam.Wait(opened)
	ada.Run("review.submit()")
	ada.WaitText("#notice", p.T("taken"))
	ada.WaitText("#notice", "Sam: The van leaves at noon")
	ada.Wait(claim + ".state === 'busy' && review.note.value === 'Address checked by phone.'")
	shoot(ada, "refused")

	// Sam's save passes the order to Ada, who gets his change and keeps her own.
	choose(ada, "wait")
	sam.Type("[name=address]", "Back door, ")
	sam.Run("review.status.value = 'approved'")
	sam.Click("#save")
	sam.WaitText("#notice", p.T("saved"))
	ada.Wait(opened + " && review.address.value.includes('Back door') && review.status.value === 'approved' && !" + claim + ".stale")

	// Her save is refused again, this time after another's. She keeps her change and gets his.
	ada.Run("window.fetch = () => new Promise(() => {})")
	sam.Click("#order-1001 a")
	choose(sam, "takeOver")
	sam.Press("One more thing" + kb.Enter)
	sam.Wait(opened)
	sam.Run("review.address.value = 'Side gate'")
	sam.Click("#save")
	sam.WaitText("#notice", p.T("saved"))
	ada.Run("review.submit()")
	ada.Wait(opened + " && review.address.value === 'Side gate' && review.note.value === 'Address checked by phone.' && !" + claim + ".stale")

	sam.Click("#order-1001 input")
	sam.Click("#order-1005 input")
	sam.Click("#ship")
	sam.WaitText("#notice", "1001 (Ada)")
	sam.Wait("document.querySelector('#order-1001 [state=held]')")
	shoot(sam, "batch")
	ada.Resize(380, 760)
	shoot(ada, "phone")
	ada.Click("#save")
	ada.WaitText("#notice", p.T("saved"))
	shoot(ada, "phone-list")
	sam.Reload() // the order is free by now, and must not be shipped by this
	sam.WaitText("#order-1005 .status", p.T("approved"))
	sam.Wait("!window.notice") // nor is anyone blamed for the old refusal
	sam.Click("#ship")
	sam.WaitText("#notice", p.T("sent"))
	sam.Click("#order-1001 a")
	sam.WaitText("#saved-note", "Address checked by phone.")
	sam.WaitText("#saved-address", "Side gate")
	sam.WaitText("#saved-status", p.T("shipped"))
	shoot(sam, "shipped")

	if faults := append(ada.Faults(), sam.Faults()...); len(faults) > 0 {
		t.Errorf("the pages had faults: %q", faults)
	}
}

func TestTryingToLoseAnEdit(t *testing.T) {
	t.Parallel()
	url, chromium := start(t, testbed.Start(t).URL()), browser.Start(t)
	const note = "review.note.value === 'Leave it with the neighbour at number 14.'"

	// Both follow a link while signed out. Ada is on a phone.
	phone := chromium.User(t)
	ada, sam := phone.Open(url+"/orders/1002"), chromium.User(t).Open(url+"/orders/1002")
	ada.Resize(380, 900)
	sam.Resize(960, 760)
	ada.Click("[value=ada]")
	ada.Wait(opened)
	sam.Click("[value=sam]")
	ada.Type("[name=note]", "Leave it with the neighbour at number 14.")
	for _, lang := range []string{"zh", "en"} {
		ada.Click("[value=" + lang + "]")
		ada.Wait("document.documentElement.lang === '" + lang + "' && " + opened + " && " + note)
	}
	ada.Screenshot("lose-restored")

	// She signs out in another tab, and saves before this one has noticed.
	other := phone.Open(url)
	other.Click("[action='/account'] button")
	other.Wait("document.querySelector('[value=ada]')")
	ada.Run("review.submit()")
	ada.WaitText("#notice", texts["signedOut"].en)
	ada.Wait(note)
	ada.Screenshot("lose-signed-out")
	other.Click("[value=ada]")
	ada.Wait(opened + " && " + note)
	ada.Go(url + "/orders/1002")
	ada.Wait(opened + " && " + note)

	// Sam takes over, and changes the same field.
	sam.Reload()
	choose(sam, "takeOver")
	sam.Press("The customer rang" + kb.Enter)
	sam.Wait(opened)
	ada.Wait(claim + ".state === 'lost' && " + note)
	ada.Screenshot("lose-taken")
	sam.Type("[name=note]", "Leave it in the shed at number 14.")
	sam.Run("review.status.value = 'approved'")
	sam.Click("#save")
	sam.WaitText("#notice", texts["saved"].en)
	choose(ada, "edit")
	ada.Wait(opened + " && review.status.value === 'approved' && " + note)
	says(ada, "in the shed")
	ada.Screenshot("lose-clash-phone")
	ada.Resize(960, 820)
	ada.Screenshot("lose-clash")
	ada.Scheme("dark")
	choose(ada, "keepYours")

	// She lets go, and the order is shipped before she comes back.
	ada.Run(claim + ".release()")
	sam.Reload()
	sam.Wait("document.querySelector('#order-1002 [state=free]')")
	sam.Click("#order-1002 input")
	sam.Click("#ship")
	sam.WaitText("#notice", texts["sent"].en)
	choose(ada, "edit")
	ada.WaitText("#closed", texts["closed"].en)
	says(ada, "with the neighbour")
	ada.Screenshot("lose-leftover")

	if faults := append(ada.Faults(), sam.Faults()...); len(faults) > 0 {
		t.Errorf("the pages had faults: %q", faults)
	}
}
