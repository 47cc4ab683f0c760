package js_test

import (
	"context"
	"html/template"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestFormsAndTheirScripts(t *testing.T) {
	inShops(t,
		aDoubleClickSavesOnce,
		aSaveThatGetsNoPageCanBeRepeated,
		aCheckForChangesFindsNoneAndKeepsNothing,
		aRejectedSubmitKeepsNothing,
		aSaveByFetchGoesOnOrLetsGo,
		noFieldsNameChangesAnything,
		anotherSignInIsAnotherUser,
		anotherTokenIsAnotherUser,
		aServiceThatIsAwayLocksTheForm,
		aMovedFormKeepsItsClaim,
		anElementReplacedWhileItClaimsGetsTheRecord,
		aLaterVisitAfterAReloadDoesNotQueue,
	)
}

func aDoubleClickSavesOnce(s *shop) {
	s.visit("held")
	s.Type("#note", "once")
	answered, answer := context.WithCancel(s.Context())
	defer answer()
	// Scripts cannot be run from outside while a page is on its way, so the page clicks again by itself.
	s.divert("clicked", func(http.ResponseWriter, *http.Request) { answer() })
	s.divert("arrived", func(http.ResponseWriter, *http.Request) {
		testbed.Eventually(s, "the save is made", func() bool { return s.saved().Get("note") == "once" })
	})
	s.divert("list", func(w http.ResponseWriter, r *http.Request) { <-answered.Done(); s.mux.ServeHTTP(w, r) })
	s.Run(`setTimeout(async () => { save.click(); await fetch("/arrived"); save.click(); fetch("/clicked") })`)
	s.Wait("window.list")
	s.guard.Lock()
	defer s.guard.Unlock()
	if s.posts != 1 {
		s.Errorf("the form was posted %d times", s.posts)
	}
}

func aSaveThatGetsNoPageCanBeRepeated(s *shop) {
	s.visit("held")
	s.divert("order", answer(http.StatusNoContent, ""))
	before := len(s.answered("order"))
	s.Run("setTimeout(() => save.click())")
	s.awaitAnswers("order", before+1)
	s.divert("order", nil)
	s.Run("skip(30)")
	s.says("You are editing this.")
	s.submit("version", "2")
}

func (s *shop) closesAndFrees() {
	s.Helper()
	s.tab.(page).leave()
	s.awaitLock(0, 0)
}

func aCheckForChangesFindsNoneAndKeepsNothing(s *shop) {
	s.Head = `<script>window.data = () => String(new URLSearchParams(new FormData(document.forms[0])))</script>`
	s.Extra = `<script>window.first = data()</script>`
	free := s.occupy()
	s.visit("busy")
	s.Wait("data() === first")
	free()
	s.choose("edit")
	s.shows("held", "data() === first")
	s.Type("#note", "x")
	s.Wait(`data().includes("dibs_fence=" + claim.hold.fence)`)
	s.closesAndFrees()
}

func aRejectedSubmitKeepsNothing(s *shop) {
	s.visit("held")
	s.Run(`claim.form.onsubmit = () => !(window.rejected = true)`)
	s.Click("#save")
	s.Wait("rejected")
	s.closesAndFrees()
}

func aSaveByFetchGoesOnOrLetsGo(s *shop) {
	s.visit("held")
	s.divert("keep", func(_ http.ResponseWriter, r *http.Request) {
		if r.FormValue("dibs_fence") == "" || r.FormValue("version") != s.saved().Get("version") {
			s.Errorf("the page sent %q", r.Form)
		}
		s.change("note", strings.ReplaceAll(r.FormValue("note"), "mine", "<p>mine</p>"))
	})
	s.Run(`claim.form.onsubmit = () => (fetch("/keep", { method: "POST", body: new FormData(claim.form) }).then(() => claim.saved()), false)`)
	s.Click("#save")
	s.shows("held", `claim.form.version.value === "2" && claim.form.onsubmit`)
	s.Run(`note.value = "mine"`)
	s.Click("#save")
	s.shows("held", `claim.form.version.value === "3" && note.value === "<p>mine</p>" && !JSON.stringify(sessionStorage).includes("mine")`)
	s.goAway()
}

func noFieldsNameChangesAnything(s *shop) {
	for _, name := range []string{
		"action", "method", "target", "elements", "submit", "reset", "id", "name", "length", "append", "contains", "closest", "getAttribute", "setAttribute",
		"removeAttribute", "getRootNode", "querySelectorAll", "addEventListener", "ownerDocument", "lang", "constructor", "__proto__",
	} {
		s.Extra += template.HTML(`<input name="` + name + `" value="x">`)
	}
	backKeepsTheTextAndTakesInASave(s)
}

func anotherSignInIsAnotherUser(s *shop) {
	const offered = "!claim.shadowRoot.querySelector('[name=takeOver]').hidden"
	s.signIn("sam")
	free := s.occupy()
	s.visit("busy")
	s.Wait(offered)
	s.signIn("ada")
	s.Run(`claim.takeOver("as Sam")`)
	s.shows("busy", "!("+offered+")")
	s.holder("bob")

	free()
	s.choose("edit")
	s.awaitHolder("ada")
	s.signIn("olga")
	s.Run("claim.replaceWith(claim.cloneNode())") // as a router does
	s.awaitHolder("olga")
	s.shows("held", "true")

	s.Type("#note", "mine")
	s.signIn("")
	s.Run("skip(3)")
	s.says("Your sign-in has expired.")
	s.awaitLock(0, 0)
	s.signIn("olga")
	s.Run("skip(3)")
	s.shows("held", `note.value === "mine"`)
}

func anotherTokenIsAnotherUser(s *shop) {
	s.visit("held")
	fence := s.holder("ada").Fence
	use := func(user string) {
		s.Run(`claim.setAttribute("token-url", ""); claim.setAttribute("token", "` + s.token(user, 2*time.Hour) + `"); window.before = ticks`)
	}
	use("ada")
	s.Wait("ticks > before + 1")
	if s.holder("ada").Fence != fence {
		s.Error("a new token for the same user cost the claim")
	}
	letArrive := s.delay("release") // Bob's claim must not overtake it
	use("bob")
	s.Wait("ticks > before + 4")
	letArrive()
	s.awaitHolder("bob")
}

func aServiceThatIsAwayLocksTheForm(s *shop) {
	s.visit("held")
	s.Type("#note", "mine")
	s.goAway()
	s.divert("claim", badGateway)
	s.divert("locks", badGateway)
	s.Wait("document.querySelector('dibs-holder[state=unknown]').shadowRoot.querySelector('slot').hidden")
	s.visit("claiming")
	s.says("cannot be reached")
	s.shows("claiming", `locked(note, save) && note.value === "mine"`)
	s.divert("claim", nil)
	s.shows("held", "!locked(note)")
}

func aMovedFormKeepsItsClaim(s *shop) {
	s.visit("held")
	fence := s.holder("ada").Fence
	s.site.edit("bob", "busy").choose("wait")
	s.awaitLock(1, 1)
	s.Type("#note", "mine")
	for _, move := range []string{"document.body.prepend(claim.form)", "claim.form.replaceWith(claim.form.cloneNode(true))"} {
		s.Run(move + "; window.before = ticks")
		s.shows("held", `ticks > before + 2 && note.value === "mine" && !locked(note) && document.getElementsByName("dibs_fence").length === 1`)
	}
	if s.holder("ada").Fence != fence {
		s.Error("the claim is another")
	}
}

func anElementReplacedWhileItClaimsGetsTheRecord(s *shop) {
	s.divert("claim", func(_ http.ResponseWriter, r *http.Request) {
		s.serveLocks(httptest.NewRecorder(), r)
		<-r.Context().Done() // it is granted, and the answer is on its way
	})
	s.delay("release")
	s.visit("claiming")
	s.awaitHolder("ada")
	s.divert("claim", nil)
	s.Run("claim.replaceWith(claim.cloneNode())")
	s.shows("held", "!states.includes('elsewhere')")
}

func aLaterVisitAfterAReloadDoesNotQueue(s *shop) {
	s.visit("held")
	s.Reload()
	s.shows("held", "true")
	s.Run("window.view = claim.form; view.remove()")
	s.awaitLock(0, 0)
	s.occupy()
	s.Run("document.body.append(view)")
	s.shows("busy", "!states.includes('waiting')")
}
