package js_test

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
	"github.com/dibs/dibs/internal/testing/browser"
)

func TestPeopleAtRecords(t *testing.T) {
	inChromium(t,
		aVanishedHolderLapsesWithItsSinceUnchanged,
		aFailedRequestCostsTheHolderNothing,
		closingASecondTabFreesNothing,
		aSecondTabCanContinue,
		aReloadContinuesTheSameHold,
		anotherRecordAtTheSamePathFreesTheFirst,
		aTakeOverSaysWhoAndWhy,
		aHoldThatWasReplacedIsNeitherBrokenNorTaken,
		anIdleTabIsWarnedAndThenLetsGo,
		typingInAFrameIsUse,
		theFocusInAFrameOfAnotherOriginIsUse,
		aWaiterIsNamedAndIsNext,
		aDoubleClickOnWaitDoesNotStopTheWait,
		aWaiterOutlastsTheIdleLimit,
		aWaiterDoesNotQueueBehindItsOwnUser,
		anotherInstanceRenews,
		aWaiterWhoLeavesHoldsNothing,
		namesAndReasonsStayText,
	)
}

func (p page) takeOver(reason string) {
	p.site.Helper()
	p.choose("takeOver")
	p.Press(reason + kb.Enter)
}

func aVanishedHolderLapsesWithItsSinceUnchanged(s *site) {
	ada := s.edit("ada", "held")
	first := s.holder("ada")
	bob := s.open("bob", "name="+record+"&row="+record)
	bob.says("Ada is editing this.")
	bob.Wait("document.querySelector('dibs-holder[state=held]')")
	bob.expect("!claim.shadowRoot.querySelector('[name=takeOver]').checkVisibility()")
	ada.renew()
	ada.renew()
	if now := s.holder("ada"); !now.Since.Equal(first.Since) || now.Fence != first.Fence || !now.Expires.After(first.Expires) {
		s.Errorf("after two renewals the hold is %+v, and was %+v", now, first)
	}
	for _, renewal := range s.answered("renew") {
		if renewal.Fence != first.Fence {
			s.Errorf("a renewal had the fence %d, want %d", renewal.Fence, first.Fence)
		}
	}
	ada.shoot("held")
	bob.shoot("busy")

	ada.Run("window.throttled = true")
	s.lapse()
	bob.reaches("free")
	bob.Wait("document.querySelector('dibs-holder[state=free]')")
	for lock, err := range s.locks.List(s.Context(), dibs.Filter{}) {
		s.Errorf("the list has %+v, %v", lock, err)
	}
	bob.shoot("free")
	bob.choose("edit")
	bob.reaches("held")
}

func aFailedRequestCostsTheHolderNothing(s *site) {
	// The claim is granted, its answer is lost, and asking again fails too.
	s.divert("claim", func(w http.ResponseWriter, r *http.Request) {
		s.serveLocks(httptest.NewRecorder(), r)
		badGateway(w, r)
	})
	ada := s.edit("ada", "claiming")
	ada.says("cannot be reached")
	ada.shoot("claiming")
	ada.retry()
	s.awaitAnswers("claim", 2)
	first := s.holder("ada")
	s.divert("claim", nil)
	ada.retry()
	ada.reaches("held")
	if s.holder("ada").Fence != first.Fence {
		s.Error("asking again made a new hold")
	}
	s.edit("bob", "busy")
}

func closingASecondTabFreesNothing(s *site) {
	first := s.edit("ada", "held")
	hold := s.holder("ada")

	// A duplicated tab starts with a copy of the session storage.
	second := s.open("ada", "")
	second.Run("Object.assign(sessionStorage, " + browser.Eval[string](first.Tab, "JSON.stringify(sessionStorage)") + ")")
	second.Go(s.url + "/page?user=ada&name=" + record)
	second.says("You have this open elsewhere.")
	second.shoot("elsewhere")
	second.Reload()
	second.reaches("elsewhere")
	second.leave()

	s.edit("bob", "busy")
	if s.holder("ada").Fence != hold.Fence || len(s.answered("release")) > 0 {
		s.Errorf("the second tab touched the claim: %+v", s.answered("release"))
	}
	first.leave()
	s.awaitLock(0, 0)
	s.awaitAnswers("release", 1)
	if got := s.answered("release")[0].Fence; got != hold.Fence {
		s.Errorf("the release had the fence %d, want %d", got, hold.Fence)
	}
}

func aSecondTabCanContinue(s *site) {
	first, second := s.edit("ada", "held"), s.edit("ada", "elsewhere")
	second.choose("continueHere")
	second.reaches("held")
	first.renew()
	first.reaches("lost")
	first.says("You continued elsewhere.")
	first.shoot("moved")
}

func aReloadContinuesTheSameHold(s *site) {
	ada := s.edit("ada", "held")
	first := s.holder("ada")
	ada.Reload()
	ada.reaches("held")
	ada.expect("states.join() === 'claiming,held' && !claim.stale")

	// A page that crashes is not told that it ends.
	ada.Run("window.crashed = true")
	ada.Reload()
	ada.reaches("held")
	ada.Run("skip(5)")
	ada.settle()
	if s.holder("ada").Fence != first.Fence || len(s.answered("release")) > 0 {
		s.Errorf("the hold is %+v, and was %+v", s.holder("ada"), first)
	}
}

func anotherRecordAtTheSamePathFreesTheFirst(s *site) {
	ada := s.edit("ada", "held")
	ada.Run("location = '/page?user=ada&name=other'")
	s.awaitLock(0, 0)
}

func aTakeOverSaysWhoAndWhy(s *site) {
	ada, sam := s.edit("ada", "held"), s.edit("sam", "busy")
	ada.Type("#text", "half a thought")
	old := s.holder("ada")
	sam.says("Take over")
	sam.shoot("busy-admin")
	sam.choose("takeOver")
	sam.Press("the van is leaving")
	sam.shoot("why")
	sam.Press(kb.Enter)
	sam.reaches("held")
	sam.expect("claim.shadowRoot.activeElement?.checkVisibility()")
	if s.holder("sam").Fence <= old.Fence {
		s.Error("the new fence is not higher")
	}

	ada.Run(`window.refusals = import("/locks/dibs.js").then(({ Client }) => {
		const client = new Client({ token: document.querySelector("[name=dibs-token]").content });
		const body = { name: "order/9", tab: claim.form.dibs_tab.value, fence: Number(claim.form.dibs_fence.value) };
		return Promise.all(["check", "renew", "release"].map((verb) => client.post(verb, body).catch((error) => error.problem)));
	})`)
	ada.expect(`(await refusals).every(p => p.code === "lost" && p.taken_by === "sam" && p.reason === "the van is leaving")`)
	ada.Run("hide(false)") // coming back to the tab is enough to find out
	ada.reaches("lost")
	ada.says("Sam took this over.\nReason: “the van is leaving”\nWhat you typed is still here.")
	ada.shoot("lost")
	ada.expect("text.value === 'half a thought'")
	ada.expect("claim.form.dispatchEvent(new SubmitEvent('submit', { cancelable: true })) === false")

	if err := s.locks.Break(s.Context(), record, s.holder("sam").Fence, "closing time", dibs.Owner("ops")); err != nil {
		s.Fatal(err)
	}
	sam.renew()
	sam.says("ops ended your editing.")
	sam.expect("!claim.shadowRoot.textContent.includes('What you typed')") // a reason is not part of the form
	sam.shoot("broken")
}

func aHoldThatWasReplacedIsNeitherBrokenNorTaken(s *site) {
	seen := must(s.locks.Claim(s.Context(), record, "ada"))
	s.divert("locks", badGateway) // so that Sam does not see the change
	sam := s.edit("sam", "busy")
	must(s.locks.TakeOver(s.Context(), record, "bob", seen.Fence, "next shift"))
	sam.Run(`window.refusal = import("/locks/dibs.js").then(({ Client }) => new Client({ token: document.querySelector("[name=dibs-token]").content })
		.post("break", { name: "order/9", fence: ` + strconv.FormatInt(seen.Fence, 10) + ` })).catch((error) => error.code)`)
	sam.expect("await refusal === 'lost'")
	sam.says("cannot be reached")
	sam.takeOver("Ada has gone home")
	sam.says("bob is editing this.")
	s.holder("bob")
}

func anIdleTabIsWarnedAndThenLetsGo(s *site) {
	ada := s.open("ada", "name="+record+"&idle=600&ttl=3600")
	ada.reaches("held")
	ada.Type("#text", "draft")
	ada.Run("skip(541)")
	ada.says("Still there?")
	ada.shoot("warning")
	ada.choose("keepEditing")
	ada.says("You are editing this.")
	ada.Run("skip(541)")
	ada.says("Still there?")
	s.holder("ada")
	ada.Run("skip(60)")
	ada.reaches("idle")
	ada.shoot("idle")
	s.awaitLock(0, 0)
	ada.expect("text.value === 'draft'")
	s.edit("bob", "held")
}

func typingInAFrameIsUse(s *site) {
	ada := s.open("ada", "name="+record+"&idle=600&ttl=3600")
	ada.reaches("held")
	// As editors do it: late, in a shadow tree, and written again over the same document.
	ada.Run(`const host = claim.form.appendChild(document.createElement("div")).attachShadow({ mode: "open" });
		window.editor = host.appendChild(document.createElement("iframe")).contentDocument`)
	for range 2 {
		ada.Run(`editor.open(); editor.write("<body contenteditable>"); editor.close(); editor.defaultView.focus(); editor.body.focus(); skip(541)`)
		ada.says("Still there?")
		ada.Press("draft")
		ada.says("You are editing this.")
	}
	ada.Run("skip(601)")
	ada.reaches("idle")
	ada.says("What you typed is still here.")
}

func theFocusInAFrameOfAnotherOriginIsUse(s *site) {
	ada := s.open("ada", "name="+record+"&idle=600&ttl=3600")
	ada.reaches("held")
	ada.keepFocus()
	ada.Run(`window.editor = Object.assign(document.createElement("iframe"), { sandbox: "", srcdoc: "<textarea></textarea>" });
		editor.onload = () => (window.loaded = true);
		claim.form.append(editor)`)
	ada.Wait("loaded && !editor.contentDocument")
	ada.Run("editor.focus()")
	for range 2 {
		ada.Run("skip(541)")
		ada.settle()
	}
	ada.reaches("held")
	ada.Run("text.focus(); skip(541)")
	ada.says("Still there?")
}

func aWaiterIsNamedAndIsNext(s *site) {
	ada, bob := s.edit("ada", "held"), s.edit("bob", "busy")
	bob.choose("wait")
	bob.says("Waiting for Ada")
	s.awaitLock(1, 1)
	sam := s.edit("sam", "busy")
	sam.choose("wait")
	s.awaitLock(1, 2)
	bob.Run("skip(120)") // longer than a claim lasts
	ada.renew()
	ada.says("Waiting: Bob and Sam.")
	ada.shoot("awaited")
	sam.shoot("waiting")

	ada.leave()
	bob.reaches("held")
	bob.says("It may have changed")
	bob.shoot("stale")
	sam.says("Waiting for Bob")
	bob.choose("reload")
	bob.Wait("states.join() === 'claiming,held'")
	s.holder("bob")
}

func aDoubleClickOnWaitDoesNotStopTheWait(s *site) {
	ada, bob := s.edit("ada", "held"), s.edit("bob", "busy")
	bob.choose("wait")
	bob.choose("stopWaiting", chromedp.ClickCount(2)) // it has taken the place of "Wait"
	bob.expect("claim.state === 'waiting'")
	ada.leave()
	bob.reaches("held")
}

func aWaiterOutlastsTheIdleLimit(s *site) {
	ada, bob := s.edit("ada", "held"), s.open("bob", "name="+record+"&idle=60")
	bob.choose("wait")
	s.awaitLock(1, 1)
	bob.Run("skip(120)")
	bob.settle()
	ada.leave()
	bob.reaches("held")
	bob.expect("!states.includes('idle')")
}

func aWaiterDoesNotQueueBehindItsOwnUser(s *site) {
	ada, first, second, third := s.edit("ada", "held"), s.edit("bob", "busy"), s.edit("bob", "busy"), s.edit("bob", "busy")
	for i, tab := range []page{first, second} {
		tab.choose("wait")
		s.awaitLock(1, i+1)
	}
	ada.leave()
	first.reaches("held")
	second.reaches("elsewhere")
	third.reaches("elsewhere")
	s.awaitLock(1, 0)
}

func anotherInstanceRenews(s *site) {
	ada, bob := s.edit("ada", "held"), s.edit("bob", "busy")
	bob.choose("wait")
	s.awaitLock(1, 1)
	first := s.holder("ada")
	s.replaceInstance(dibshttp.MaxWait(time.Minute))
	ada.renew()
	if now := s.holder("ada"); now.Fence != first.Fence || !now.Expires.After(first.Expires) {
		s.Errorf("the hold is %+v, and was %+v", now, first)
	}
	s.awaitAnswers("claim", 3) // Ada's, Bob's, and the wait that the old instance ended
	bob.retry()
	s.awaitLock(1, 1)
	ada.Run("claim.release()")
	ada.reaches("released")
	ada.shoot("released")
	bob.reaches("held")
}

func aWaiterWhoLeavesHoldsNothing(s *site) {
	ada, bob := s.edit("ada", "held"), s.edit("bob", "busy")
	for _, leave := range []func(){func() { bob.choose("stopWaiting") }, bob.Close} {
		bob.choose("wait")
		s.awaitLock(1, 1)
		leave()
		s.awaitLock(1, 0)
	}
	ada.leave()
	s.awaitLock(0, 0)
}

func namesAndReasonsStayText(s *site) {
	ada, other := s.edit("ada", "held"), s.edit("html", "busy")
	other.takeOver("<b>mine</b>")
	other.reaches("held")
	ada.renew()
	ada.says(markup + " took this over.\nReason: “<b>mine</b>”")
	bob := s.open("bob", "name="+record+"&row="+record)
	bob.says(markup + " is editing this.")
	bob.Wait("document.querySelector('dibs-holder').shadowRoot.textContent.includes(" + browser.Quote(markup) + ")")
	for _, p := range []page{ada, bob} {
		p.expect("[...document.querySelectorAll('dibs-claim, dibs-holder')].every(e => !e.shadowRoot.querySelector('img, b'))")
	}
}
