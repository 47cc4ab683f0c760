package js_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/testing/browser"
)

// mainCases run in every browser.
var mainCases = []func(*shop){
	aReloadKeepsEveryKindOfField,
	backKeepsTheTextAndTakesInASave,
	backKeepsTheTextWithoutThePageCache,
	backAfterASaveKeepsAColleaguesChange,
	backToAnOldCopyAfterAMergeUndoesNothing,
	aClashShowsBothAndWaitsForAChoice,
	aRefusedSaveIsDrawnAgain,
	aTakeOverIsSeenWithoutARenewal,
}

func TestDraftsInChromium(t *testing.T) {
	inShops(t, append(mainCases,
		aFormWithNoVersionKeepsItsDraft,
		aDraftIsItsUsersAlone,
		aSavedDraftIsGone,
		aRedirectToSignInLosesNothing,
		aRewrittenSaveIsOfferedAndBlocksNothing,
		aRefusedSaveWithNoDraftAsks,
		aRefusedSaveOutranksAnOlderDraft,
		reloadingARefusedSaveKeepsTheNewerText,
		newWorkIsNotOfferedForDiscarding,
		aSaveThatAClashStopsShowsWhy,
		aSaveOfUnknownOutcomeUndoesNothing,
		anErrorPageLosesNothing,
		lineEndsAreNoChange,
		anotherPageIsNotMerged,
		aFailedRefreshStopsNoSave,
		aFullStorageIsReported,
	)...)
}

func TestDraftsInFirefox(t *testing.T) {
	inRemote(t, browser.Firefox(t), reloadingARefusalPostsNothing)
}

func inRemote(t *testing.T, remote *browser.Remote, more ...func(*depot)) {
	for _, scenario := range mainCases {
		t.Run(nameOf(scenario), func(t *testing.T) { scenario(newShop(newSite(t, nil), remote.Tab(t))) })
	}
	for _, scenario := range append(more, mainDepotCases...) {
		t.Run(nameOf(scenario), func(t *testing.T) { scenario(newDepot(newShop(newSite(t, nil), remote.Tab(t)))) })
	}
	for seed := *firstSeed; seed < *firstSeed+max(1, *seeds/4); seed++ {
		t.Run(fmt.Sprint("aRandomForm,seed=", seed), func(t *testing.T) { walkThrough(newDepot(newShop(newSite(t, nil), remote.Tab(t))), seed) })
	}
}

func aReloadKeepsEveryKindOfField(s *shop) {
	s.visit("held")
	s.Type("#note", "half a thought")
	s.Type("#pin", "hunter2")
	s.Click("#gift")
	s.Click("#cash")
	s.Run(`speed.value = "fast"; pin.type = "text"`)
	s.Reload()
	s.shows("held", `note.value === "half a thought" && gift.checked && cash.checked && speed.value === "fast" && !JSON.stringify(sessionStorage).includes("hunter2")`)
	s.says("Your unsaved changes are back")
	s.choose("discardDraft")
	s.Reload()
	s.shows("held", `note.value === "" && !gift.checked && card.checked && speed.value === "slow"`)
}

func backKeepsTheTextAndTakesInASave(s *shop) {
	s.visit("held")
	s.Type("#note", "mine")
	s.goAway()
	s.change("address", "Quay 4", "gift", "on", "pay", "cash", "speed", "fast")
	s.Run("history.back()")
	s.shows("held", `note.value === "mine" && address.value === "Quay 4" && !claim.stale`)
	s.submit("note", "mine", "address", "Quay 4", "gift", "on", "pay", "cash", "speed", "fast")
}

const noPageCache = `<script>addEventListener("unload", () => {}); navigator.locks.request("no cache", { mode: "shared" }, () => new Promise(() => {}))</script>`

func backKeepsTheTextWithoutThePageCache(s *shop) {
	s.NoStore, s.Head = true, noPageCache
	backKeepsTheTextAndTakesInASave(s)
}

func backToAnOldCopyAfterAMergeUndoesNothing(s *shop) {
	s.Head = noPageCache
	s.Attributes = `version="version" src="/shop/order?fresh"` // so that the browser keeps the old copy
	s.visit("held")
	s.change("address", "Quay 4")
	s.Run("claim.release(); claim.claim()")
	s.shows("held", `address.value === "Quay 4"`)
	s.goAway()
	s.Run("history.back()")
	s.shows("held", `address.value === "Quay 4" && claim.form.version.value === "2"`)
	s.submit("address", "Quay 4")
}

func backAfterASaveKeepsAColleaguesChange(s *shop) {
	s.visit("held")
	s.Click("#gift")
	s.Type("#note", "first")
	s.submit("gift", "on")
	s.Wait(`!Object.keys(sessionStorage).some((key) => key.startsWith("dibs:draft"))`)
	s.change("address", "Quay 4", "gift", "")
	s.Run("history.back()")
	s.shows("held", `address.value === "Quay 4" && note.value === "first"`)
	s.Click("#cash")
	s.submit("note", "first", "address", "Quay 4", "gift", "", "pay", "cash")
}

func aClashShowsBothAndWaitsForAChoice(s *shop) {
	s.visit("held")
	s.Type("#note", "Ring twice")
	s.Run(`address.value = "Back door"; claim.release()`)
	s.change("note", markup, "address", "Quay 4")
	s.choose("edit")
	for _, again := range []func(){func() {}, func() { s.Run("claim.release(); claim.claim()") }, s.Reload} {
		again()
		s.shows("held", `claim.form.version.value === "1" && !claim.shadowRoot.querySelector("img")`)
		s.says("Ring twice")
		s.says(markup)
	}
	s.Click("#save")
	s.Wait(`claim.shadowRoot.activeElement.part.contains("choices")`)
	s.choose("useTheirs")
	s.shows("held", `address.value === "Quay 4" && claim.form.version.value === "1"`)
	s.choose("keepYours")
	s.submit("note", "Ring twice", "address", "Quay 4", "version", "3")
}

func aRefusedSaveIsDrawnAgain(s *shop) {
	s.visit("held")
	s.Type("#note", "mine")
	s.change("address", "Quay 4") // by a writer that takes no claim
	s.Click("#save")
	s.shows("held", `note.value === "mine" && address.value === "Quay 4"`)
	s.submit("note", "mine", "address", "Quay 4")
}

func aTakeOverIsSeenWithoutARenewal(s *shop) {
	s.visit("held")
	s.Type("#note", "mine")
	must(s.locks.TakeOver(s.Context(), record, "sam", s.holder("ada").Fence, "urgent"))
	s.shows("lost", `locked(note, save) && note.value === "mine"`)
	if renewals := s.answered("renew"); len(renewals) > 0 {
		s.Errorf("it took a renewal: %+v", renewals)
	}
}

func aFormWithNoVersionKeepsItsDraft(s *shop) {
	s.Attributes = ""
	s.visit("held")
	s.Run(`address.value = "set by the page's script"`)
	s.Type("#note", "mine")
	s.Reload()
	s.shows("held", `note.value === "mine" && address.value === "Mill Lane"`)

	s.Run(`address.value = ""`)
	s.Click("#save") // and is refused
	s.shows("held", `location.search && note.value === "mine"`)
	s.change("note", "Bob's")
	s.visit("held")
	s.says("Bob's")
	s.choose("keepYours")
	s.submit("note", "mine")
	s.visit("held")
	s.shows("held", `!JSON.stringify(sessionStorage).includes("mine")`)
}

func aDraftIsItsUsersAlone(s *shop) {
	s.visit("held")
	s.Type("#note", "Ada's")
	s.signIn("bob")
	s.Run("skip(3)")
	s.awaitHolder("bob")
	s.shows("held", `note.value === "Ada's"`) // nothing is wiped from the screen
	s.goAway()
	s.visit("held")
	s.shows("held", `note.value === ""`)
	s.goAway()
	s.signIn("ada")
	s.visit("held")
	s.shows("held", `note.value === "Ada's"`)
}

func aSavedDraftIsGone(s *shop) {
	s.visit("held")
	s.Run(`address.value = " trimmed by the server "`)
	s.submit("address", "trimmed by the server")
	s.Wait(`!JSON.stringify(sessionStorage).includes("trimmed")`)
	s.change("address", "Mill Lane")
	s.visit("held")
	s.shows("held", `address.value === "Mill Lane" && !claim.shadowRoot.querySelector("fieldset")`)
}

// redirectSaves answers a save as a success is answered, after doing something else.
func (s *shop) redirectSaves(instead func()) {
	s.divert("order", func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			s.mux.ServeHTTP(w, r)
			return
		}
		instead()
		http.Redirect(w, r, "/shop/list", http.StatusSeeOther)
	})
}

func aRedirectToSignInLosesNothing(s *shop) {
	s.visit("held")
	s.Type("#note", "mine")
	s.redirectSaves(func() {})
	s.submit("note", "")
	s.awaitLock(0, 0) // though the server released nothing
	s.visit("held")
	s.shows("held", `note.value === "mine"`)
}

func aRewrittenSaveIsOfferedAndBlocksNothing(s *shop) {
	s.visit("held")
	s.Type("#note", "mine")
	s.redirectSaves(func() { s.change("note", "<p>mine</p>") })
	s.submit()
	s.visit("held")
	s.shows("held", `note.value === "<p>mine</p>" && claim.form.version.value === "2"`)
	s.choose("putBack")
	s.shows("held", `note.value === "mine"`)
}

func aRefusedSaveWithNoDraftAsks(s *shop) {
	s.visit("held")
	s.Type("#note", "mine")
	s.change("address", "Quay 4")
	s.Run(`addEventListener("pagehide", () => sessionStorage.removeItem(Object.keys(sessionStorage).find((key) => key.startsWith("dibs:draft"))))`)
	s.Click("#save")
	s.shows("held", `note.value === "mine" && claim.shadowRoot.querySelectorAll("fieldset").length === 2`)
	s.choose("useTheirs")
	s.choose("keepYours")
	s.submit("note", "mine", "address", "Quay 4")
}

func aRefusedSaveOutranksAnOlderDraft(s *shop) {
	s.visit("held")
	s.Type("#note", "early")
	s.Run(`const { setItem } = Storage.prototype;
		Storage.prototype.setItem = function (key, value) { if (value.includes("late")) throw new Error("full"); setItem.call(this, key, value) };
		note.value = "late"`)
	s.change("address", "Quay 4")
	s.Click("#save")
	s.shows("held", `note.value === "late" && claim.form.version.value === "1"`)
	s.says("Quay 4")
}

func reloadingARefusedSaveKeepsTheNewerText(s *shop) {
	s.visit("held")
	s.Run(`note.value = "posted"; address.value = ""`)
	s.Click("#save")
	s.shows("held", "location.search")
	s.Run(`note.value = "typed since"; address.value = "Quay 4"`)
	s.Reload()
	s.shows("held", `note.value === "typed since" && address.value === "Quay 4" && !claim.shadowRoot.querySelector("fieldset")`)
	s.submit("note", "typed since", "address", "Quay 4")
}

func newWorkIsNotOfferedForDiscarding(s *shop) {
	const hidden = "claim.shadowRoot.querySelector('[name=discardDraft]').hidden"
	s.visit("held")
	s.Type("#note", "a start")
	s.Reload()
	s.shows("held", "!"+hidden)
	s.Type("#note", "and much more")
	s.shows("held", hidden)
}

func aSaveThatAClashStopsShowsWhy(s *shop) {
	const marked = "getComputedStyle(claim.shadowRoot.querySelector('[part=choices]')).outlineStyle === 'solid'"
	s.visit("held")
	s.tab.(page).keepFocus()
	s.Type("#note", "mine")
	s.change("note", "Bob's")
	s.Reload()
	s.says("Bob's")
	s.shows("held", "!("+marked+")")
	s.Click("#save")
	s.shows("held", marked)
}

func aSaveOfUnknownOutcomeUndoesNothing(s *shop) {
	s.visit("held")
	s.Click("#gift")
	s.Run(`claim.form.onsubmit = () => false; save.click()`) // as if a script saved it
	s.change("gift", "on")
	s.change("gift", "")
	for range 2 { // the question outlasts the refresh, and another reload
		s.Reload()
		s.shows("held", `claim.form.version.value === "1"`)
		s.says("Not ticked")
	}
	s.choose("useTheirs")
	s.submit("gift", "")
}

func anErrorPageLosesNothing(s *shop) {
	s.visit("held")
	s.Type("#note", "mine")
	s.change("address", "Quay 4")
	s.divert("order", answer(http.StatusInternalServerError, "<!doctype html><p id=oops>Oops"))
	s.Click("#save")
	s.Wait("oops")
	s.divert("order", nil)
	s.Run("history.back()")
	s.shows("held", `note.value === "mine" && address.value === "Quay 4"`)
	s.submit("note", "mine", "address", "Quay 4")
}

func lineEndsAreNoChange(s *shop) {
	s.change("note", "\r\none\r\ntwo")
	s.visit("held")
	s.Type("#note", "!")
	s.Run("claim.release()")
	s.change("address", "Quay 4")
	s.choose("edit")
	s.shows("held", `address.value === "Quay 4" && note.value.includes("!") && claim.form.version.value === "3"`)
}

func anotherPageIsNotMerged(s *shop) {
	s.visit("held")
	for _, other := range []string{
		`<form><input name="note" value="Sign in"></form>`,
		`<form><dibs-claim name="order/10"></dibs-claim><input name="version" value="7"><input name="note" value="Ten's"></form>`,
	} {
		s.divert("order", answer(http.StatusOK, "<!doctype html>"+other))
		s.Run("claim.release(); claim.claim()")
		s.says("could not be compared")
		s.shows("held", `note.value === "" && claim.form.version.value === "1"`)
	}
	s.divert("order", nil)
	s.change("note", "Bob's")
	s.choose("retry")
	s.shows("held", `note.value === "Bob's"`)
}

func aFailedRefreshStopsNoSave(s *shop) {
	s.Attributes = `version="version" src="/shop/broken"`
	s.divert("broken", badGateway)
	s.visit("held")
	s.says("could not be read")
	s.Type("#note", "mine")
	s.submit("note", "mine")
}

func aFullStorageIsReported(s *shop) {
	s.visit("held")
	s.Run(`for (let size = 1 << 22, i = 0; size; ) try { sessionStorage.setItem(i++, "x".repeat(size)) } catch { size >>= 1 }`)
	s.Type("#note", strings.Repeat("m", 5))
	s.says("cannot keep a draft")
	s.submit("note", "mmmmm")
}
