package js_test

import (
	"fmt"
	"os"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/dibs/dibs/internal/testing/browser"
)

type page struct {
	*browser.Tab
	site *site
}

func (p page) expect(condition string) {
	p.site.Helper()
	if !browser.Eval[bool](p.Tab, "(async () => Boolean("+condition+"))()") {
		p.site.Fatalf("not so: %s; the states were %s", condition, browser.Eval[string](p.Tab, "states.join()"))
	}
}

// reaches waits for the state, and checks that the form is usable in "held" alone.
func (p page) reaches(state string) {
	p.site.Helper()
	p.Wait(fmt.Sprintf("claim.state === %q", state))
	p.expect(fmt.Sprintf("[text, box, save].every(control => locked(control) === %t) && fixed.disabled", state != "held"))
}

func bannerSays(text string) string {
	return fmt.Sprintf(`claim.shadowRoot.firstChild.innerText.replace(/[\u2068\u2069]/g, "").includes(%s)`, browser.Quote(text))
}

func (p page) says(text string) {
	p.site.Helper()
	p.Wait(bannerSays(text))
}

// choose clicks one of the element's buttons with the mouse.
func (p page) choose(name string, how ...chromedp.MouseOption) {
	p.site.Helper()
	p.clickOn(fmt.Sprintf("claim.shadowRoot.querySelector('[name=%s]')", name), how...)
}

// Click needs no node from chromedp, which loses track of a page that comes out of the page cache.
func (p page) Click(selector string) {
	p.site.Helper()
	p.clickOn("document.querySelector(" + browser.Quote(selector) + ")")
}

func (p page) clickOn(element string, how ...chromedp.MouseOption) {
	p.site.Helper()
	p.Wait(element + ".checkVisibility()")
	box := browser.Eval[struct{ X, Y, Width, Height float64 }](p.Tab, "(e => (e.scrollIntoView({ block: 'nearest' }), e.getBoundingClientRect().toJSON()))("+element+")")
	p.Do(chromedp.MouseClickXY(box.X+box.Width/2, box.Y+box.Height/2, how...))
}

// keepFocus makes the page believe that its window has the focus, whatever other tests open.
func (p page) keepFocus() {
	must(chromedp.Call(p.Context, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}))
}

// renew moves the page's clock on to its next renewal, and waits for the answer. A hold that
// has ended may have been noticed before that.
func (p page) renew() {
	p.site.Helper()
	p.Run("window.before = claim.hold; skip(21)")
	p.Wait("!claim.hold || claim.hold !== before")
}

// retry moves the page's clock past its pause between requests.
func (p page) retry() {
	p.site.Helper()
	p.Run("skip(3)")
}

// settle lets the element's timer fire twice, so that what it was going to do has begun.
func (p page) settle() {
	p.site.Helper()
	p.Wait(fmt.Sprintf("ticks >= %d", browser.Eval[int](p.Tab, "ticks")+2))
}

// leave closes the tab as a user does, so that its page is told.
func (p page) leave() {
	p.site.Helper()
	_, _ = chromedp.Call(p.Context, cdppage.Close, cdp.Empty{}) // the tab may go before it answers
}

// shoot saves the page in English and light, and in Chinese and dark, if screenshots are wanted.
func (p page) shoot(name string) {
	p.site.Helper()
	if os.Getenv("DIBS_TEST_SCREENSHOTS") == "" {
		return
	}
	p.Resize(640, 190)
	for _, look := range [][2]string{{"zh", "dark"}, {"en", "light"}} {
		p.Scheme(look[1])
		p.Run(fmt.Sprintf("document.documentElement.lang = %q; hide(false)", look[0]))
		p.Wait("!claim || ticks > " + browser.Eval[string](p.Tab, "String(ticks)"))
		p.Screenshot("element-" + name + "-" + look[0])
	}
}
