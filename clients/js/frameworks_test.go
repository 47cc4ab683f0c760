package js_test

import (
	"encoding/json"
	"html/template"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// modules is the folder in which Node finds the development packages, or empty if they are not installed.
var modules = sync.OnceValue(func() string {
	folder, _ := exec.Command("node", "-p", `path.join(require.resolve("react/package.json"), "../../")`).Output()
	return strings.TrimSpace(string(folder))
})

func needModules(t *testing.T) {
	if modules() == "" {
		testbed.Missing(t, "node_modules (npm ci)")
	}
}

func TestFrameworks(t *testing.T) {
	needModules(t)
	inShops(t, inReact, inVue, inTurbo, inHtmx2, inHtmx4,
		boxesThatShareAnArrayGetEveryTick, aListIsNeverMerged, anApplicationDrawsItsListAgain, aSaveIsNotOvertakenByTheNextRecord)
}

func inReact(s *shop) { drawsItsOwnForm(s, "testdata/react.tsx") }
func inVue(s *shop)   { drawsItsOwnForm(s, "testdata/vue.js") }

// serveApp serves a single-page application at /shop/app.
func (s *shop) serveApp(source string) {
	bundle := must(exec.Command(modules()+".bin/esbuild", source, "--bundle", "--format=esm", "--alias:vue=vue/dist/vue.esm-browser.js").Output())
	s.mux.HandleFunc("/shop/app.js", script(string(bundle)))
	s.mux.HandleFunc("/shop/app", answer(http.StatusOK, `<!doctype html><meta name="dibs-service" content="/locks"><meta name="dibs-token-url" content="/shop/token">
		<script src="/testdata/clock.js"></script><script type="module" src="/shop/app.js"></script><div id="app"></div>`))
}

// basket opens testdata/basket.js, whose record is window.stored.
func (s *shop) basket(query string) {
	s.serveApp("testdata/basket.js")
	s.Go(s.url + "/shop/app?" + query)
	s.shows("held", "true")
}

func boxesThatShareAnArrayGetEveryTick(s *shop) {
	s.basket("")
	s.Type("#note", "mine")
	s.Run(`Object.assign(stored, { version: 2, tags: ["a", "b", "c"], gift: true }); claim.release(); claim.claim()`)
	s.shows("held", `app.order.version === "2" && String(app.order.tags) === "a,b,c" && app.order.note === "mine" && app.order.gift`)
	s.Click("#gift")
	s.Wait(`String(new FormData(claim.form).getAll("gift")) === "0"`)
}

func aListIsNeverMerged(s *shop) {
	s.basket("list")
	s.Run(`Object.assign(stored, { version: 2, "items[]": ["Bread", "Cheese"] }); claim.release(); claim.claim()`)
	s.says("The record has changed")
	s.shows("held", `claim.form.version.value === "1" && String(new FormData(claim.form).getAll("items[]")) === "Apple,Bread"`)
}

func anApplicationDrawsItsListAgain(s *shop) {
	s.basket("list&redraw")
	s.Type("#note", "mine")
	s.Run(`Object.assign(stored, { version: 2, "items[]": ["Cheese"] }); claim.release(); claim.claim()`)
	s.says("what was saved meanwhile")
	s.shows("held", `app.order.version === 2 && app.order.note === "mine" && String(new FormData(claim.form).getAll("items[]")) === "Cheese"`)
}

func aSaveIsNotOvertakenByTheNextRecord(s *shop) {
	s.basket("")
	// With the page's timers at their true speed, which leaves a slow machine time.
	s.Run("window.setTimeout = realTimeout")
	arrive := make(chan struct{})
	s.divert("basket", func(_ http.ResponseWriter, r *http.Request) {
		<-arrive
		fence, _ := strconv.ParseInt(r.FormValue("dibs_fence"), 10, 64)
		if _, err := s.locks.Check(s.Context(), record, "ada", dibs.Fence(fence), dibs.Tab(r.FormValue("dibs_tab"))); err != nil {
			s.Errorf("the save was refused: %v", err)
		}
	})
	s.Type("#note", "mine")
	s.Click("#save")
	s.shows("held", `claim.hold.name === "order/10" && note.value === ""`)
	close(arrive)
	s.Wait(`!JSON.stringify(sessionStorage).includes("mine")`)
	s.awaitLock(0, 0)
}

func drawsItsOwnForm(s *shop, source string) {
	s.serveApp(source)
	s.mux.HandleFunc("/shop/order.json", func(w http.ResponseWriter, _ *http.Request) {
		row := s.saved()
		_ = json.NewEncoder(w).Encode(map[string]any{"version": row.Get("version"), "address": row.Get("address"), "note": row.Get("note"), "gift": row.Get("gift") != ""})
	})
	load := func(loading string) {
		s.Click("#toggle")
		s.Wait("toggle.textContent === '" + loading + "'")
	}

	// Each side's lock holds, whichever comes or goes first.
	free := s.occupy()
	s.Go(s.url + "/shop/app")
	s.shows("busy", "true")
	load("true")
	load("false")
	s.Wait("locked(note, gift, save)")
	load("true")
	free()
	s.choose("edit")
	s.shows("held", "note.readOnly && gift.disabled && save.disabled")
	load("false")
	s.Wait("!locked(note) && !note.readOnly && !gift.disabled && !save.disabled")

	// The draft and the merge reach the application's state.
	s.Type("#note", "mine")
	s.Reload()
	s.shows("held", `JSON.parse(model.textContent).note === "mine"`)
	s.Run("claim.release()")
	s.change("address", "Quay 4", "gift", "on")
	s.choose("edit")
	s.shows("held", `model.textContent === '{"address":"Quay 4","gift":true,"note":"mine","version":"2"}'`)
	s.submit("note", "mine", "address", "Quay 4", "gift", "on")
}

func inTurbo(s *shop) { swapsPages(s, "@hotwired/turbo/dist/turbo.es2017-umd.js", "") }
func inHtmx4(s *shop) { swapsPages(s, "htmx.org/dist/htmx.js", `hx-boost:inherited="true"`) }

func inHtmx2(s *shop) {
	s.Head = `<meta name="htmx-config" content='{"responseHandling": [{"code": "...", "swap": true}]}'>`
	swapsPages(s, "htmx2/dist/htmx.js", `hx-boost="true"`)
}

func swapsPages(s *shop, library string, body template.HTMLAttr) {
	s.mux.HandleFunc("/shop/library.js", script(string(must(os.ReadFile(modules()+library)))))
	s.Head, s.Body = s.Head+`<script src="/shop/library.js"></script>`, body
	s.Extra = `<input id="lamp" name="line[]" value="lamp"><input name="line[]" value="rug">`
	s.visit("held")
	s.Run("window.oneDocument = true")
	s.Type("#note", "mine")
	s.Run("lamp.remove()")
	s.goAway()
	s.Run("history.back()") // to the library's copy of the form
	s.shows("held", `oneDocument && note.value === "mine" && (!window.lamp || claim.shadowRoot.textContent.includes("rug"))`)
	s.goAway()
	s.change("address", "Quay 4")
	s.Run("history.back()")
	s.shows("held", `note.value === "mine" && address.value === "Quay 4" && document.getElementsByName("dibs_fence").length === 1`)

	s.says("rug")
	s.Wait(`String(new FormData(claim.form).getAll("line[]")) === "lamp,rug"`)

	// A save is refused, and its form takes the old one's place.
	s.change("speed", "fast")
	s.Run("window.before = claim")
	s.Click("#save")
	s.shows("held", `claim !== window.before && note.value === "mine" && speed.value === "fast"`)
	s.Run("window.oneDocument = true")
	s.choose("discard")
	s.submit("note", "mine", "address", "Quay 4", "speed", "fast")
	s.Click("#open")
	s.shows("held", `oneDocument && note.value === "mine" && !JSON.stringify(sessionStorage).includes("dibs:draft")`)
}
