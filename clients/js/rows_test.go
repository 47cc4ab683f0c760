package js_test

import (
	"html/template"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// mainDepotCases run in every browser.
var mainDepotCases = []func(*depot){
	aRemovedRowIsToldAndNeverDoubled,
	aQuantityNeverMovesToAnotherProduct,
	aReloadKeepsTheRecordFromAWaiter,
	aScriptsSubmitCarriesTheClaim,
}

func TestRowsAndRedrawing(t *testing.T) {
	runAll(t, (*site).depot, append(mainDepotCases,
		aQuantityStaysPutWhenARefusalNumbersTheLinesAnew,
		aQuantityGoesBackIntoRowsThatAreUnchanged,
		aWaiterGetsThePageAsItIsNow,
		anAddedRowIsKeptUntilItIsSaved,
		aHookTakesRowsBack,
		aChosenFileStopsTheRedrawing,
		aPageThatStaysOldIsDrawnAgainOnce,
		aDependentSelectGetsItsChoiceBack,
		reloadingARefusalPostsNothing,
		aLockedFormTakesNoInputAndPostsTheSame,
		aRowWithANameOfItsOwnIsToldWhenRemoved,
		whatThePagesScriptFillsInIsNotTheUsers,
		aRowThatIsHiddenCountsAsRemoved,
		aClosedDialogHoldsNothing,
		aLongClashShowsItsDifference,
		aFieldInATableRowStaysWithItsProduct,
	))
}

func aRemovedRowIsToldAndNeverDoubled(d *depot) {
	d.open("true")
	d.Click(".line button")
	d.reload(linesAre("Apple,1 Bread,1 Cheese,1"))
	d.says("Yours\nBread 1\nCheese 1")
	d.saves("[{Apple 1} {Bread 1} {Cheese 1}]")
}

func aQuantityNeverMovesToAnotherProduct(d *depot) {
	d.Naming, d.AsText = numbered, true
	d.open("true")
	d.Run(`fill(line("Bread").querySelector(".qty"), 50); fill(title, "Mine")`)
	d.goAway()
	d.colleague(removeApple)
	d.Run("history.back()")
	d.awaitForm(linesAre("Bread,1 Cheese,1") + ` && title.value === "Mine"`)
	d.says("Bread 50")
	d.saves("[{Bread 1} {Cheese 1}]")
}

func aReloadKeepsTheRecordFromAWaiter(d *depot) {
	d.open("true")
	d.awaitBehind("bob")
	d.says("Waiting: bob")
	d.reload("true")
	d.Run("window.leaving = true")
	d.Click("#german")
	d.awaitForm("location.pathname.startsWith('/de/')")
	d.holder("ada")
	d.Click("#away")
	d.awaitHolder("bob")
}

func aQuantityStaysPutWhenARefusalNumbersTheLinesAnew(d *depot) {
	d.Naming = numbered
	d.open("true")
	d.Run(`fill(line("Bread").querySelector(".qty"), 50); line("Apple").querySelector("button").click()`)
	d.refused(linesAre("Bread,50 Cheese,1") + " && " + nothingAside)
	d.saves("[{Bread 50} {Cheese 1}]")
}

func aQuantityGoesBackIntoRowsThatAreUnchanged(d *depot) {
	d.AsText = true
	d.open("true")
	d.Run(`fill(line("Bread").querySelector(".qty"), 50)`)
	d.reload(linesAre("Apple,1 Bread,50 Cheese,1"))
	d.colleague(func(o *order) { o.Title = "Bob's" })
	d.reload(linesAre("Apple,1 Bread,50 Cheese,1") + " && " + nothingAside)
	d.saves("[{Apple 1} {Bread 50} {Cheese 1}]")
}

// waitsWhile has the user wait for the order while a colleague changes it.
func (d *depot) waitsWhile(meanwhile func()) {
	d.Helper()
	free := d.occupy()
	d.Go(d.url + "/depot/order")
	d.shows("busy", "window.ready")
	d.choose("wait")
	d.awaitLock(1, 1)
	meanwhile()
	free()
}

func aWaiterGetsThePageAsItIsNow(d *depot) {
	d.AsText = true
	d.waitsWhile(func() {
		d.awaitBehind("sam")
		d.colleague(func(o *order) { o.Lines = []line{{"Bread", "2"}, {"Cheese", "3"}, {"Date", "4"}} })
	})
	d.awaitForm(linesAre("Bread,2 Cheese,3 Date,4") + ` && lines.innerText.includes("Date") && ` + nothingAside)
	d.says("what was saved meanwhile")
	d.holder("ada")
}

func anAddedRowIsKeptUntilItIsSaved(d *depot) {
	d.Naming = numbered
	add := func(product string) {
		d.Run(`window.product = "` + product + `"; add.click(); fill(line(product).querySelector(".qty"), 7)`)
	}
	d.open("true")
	for _, product := range []string{"Date", "Egg"} {
		add(product)
		d.reload("true")
	}
	d.says("Date 7")
	d.says("Egg 7")
	d.choose("discard")
	d.choose("discard")
	add("Fig")
	d.saves("[{Apple 1} {Bread 1} {Cheese 1} {Fig 7}]")
	d.open(nothingAside)
}

func aHookTakesRowsBack(d *depot) {
	d.Naming, d.AsText, d.Hooks = numbered, true, true
	d.open("true")
	d.Run(`line("Apple").querySelector("button").click(); window.product = "Date"; add.click(); fill(line("Date").querySelector(".qty"), 7)`)
	d.colleague(func(o *order) { o.Title = "Bob's" })
	d.reload(linesAre("Bread,1 Cheese,1 Date,7") + " && " + nothingAside)
	d.saves("[{Bread 1} {Cheese 1} {Date 7}]")
	d.open(nothingAside)
}

func aChosenFileStopsTheRedrawing(d *depot) {
	d.Extra = `<input id="scan" type="file" name="scan">`
	d.open("true")
	d.tab.(page).Do(chromedp.SetUploadFiles(chromedp.CSS("#scan"), []string{must(filepath.Abs("LICENSE"))}))
	d.colleague(removeApple)
	d.Run("claim.release(); claim.claim()")
	d.says("loses chosen files")
	d.shows("held", `scan.files.length === 1 && claim.form.version.value === "1"`)
	d.choose("reload")
	d.awaitForm(linesAre("Bread,1 Cheese,1"))
}

func aPageThatStaysOldIsDrawnAgainOnce(d *depot) {
	// As behind a cache, which the element's own request gets past.
	d.Extra = `<script>document.forms[0].version.value = 1</script>`
	d.colleague(removeApple)
	d.Go(d.url + "/depot/order")
	d.shows("held", "!claim.shadowRoot.querySelector('[name=reload]').hidden && document.referrer.includes('depot')")
	d.locked(func() {
		if d.draws != 2 {
			d.Errorf("the page was loaded %d times, want 2", d.draws)
		}
	})
}

func aDependentSelectGetsItsChoiceBack(d *depot) {
	d.Extra = `<select id="city" name="city"><option>Paris<option>Lyon</select> <select id="country" name="country"><option>France<option>Italy</select>
		<script>country.onchange = () => setTimeout(() => city.replaceChildren(new Option("Rome"), new Option("Pisa")), 900)</script>`
	const chosen = `country.value === "Italy" && city.value === "Pisa" && ` + nothingAside
	d.open("true")
	d.Type("#country", "I")
	d.Wait(`city.value === "Rome"`)
	d.Type("#city", "P")
	d.reload(chosen)
	d.goAway()
	d.Run("history.back()")
	d.awaitForm(chosen)
}

func reloadingARefusalPostsNothing(d *depot) {
	d.open("true")
	d.Run(`fill(title, "Mine")`)
	for _, again := range []func(){d.Reload, func() { d.Run("window.leaving = true; claim.reload()") }} {
		d.refused("true")
		again()
		d.awaitForm(`title.value === "Mine" && ` + nothingAside)
	}
	d.locked(func() {
		if d.posts != 2 {
			d.Errorf("the form was posted %d times, want 2", d.posts)
		}
	})
}

func aLockedFormTakesNoInputAndPostsTheSame(d *depot) {
	const data = "String(new URLSearchParams(new FormData(document.forms[0])))"
	d.Widget = "plain"
	d.Extra = `<select id="city" name="city"><option>Paris<option>Lyon</select> <input id="count" name="count" type="number" value="1">
		<script>window.first = ` + data + `</script>`
	d.occupy()
	d.Go(d.url + "/depot/order")
	d.shows("busy", "window.ready")
	for _, field := range []string{"#title", "#plain", "#city", "#count"} {
		d.Type(field, "L1\u0304") // and the up arrow
	}
	for _, button := range []string{"#urgent", "#add", ".line button", "#save"} {
		d.Click(button)
	}
	d.Wait(data + ` === first && plain.textContent === "Old text" && !claim.form.querySelector(":disabled, [readonly], [inert]") && !Object.hasOwn(claim.form, "submit")`)
}

func aScriptsSubmitCarriesTheClaim(d *depot) {
	d.open("true")
	d.Run("setTimeout(() => claim.form.submit())")
	d.Wait("window.list")
}

func aRowWithANameOfItsOwnIsToldWhenRemoved(d *depot) {
	d.Extra = `<p><label>Salt <input id="salt" name="extra[salt]" value="1"></label> <button id="less" type="button" onclick="this.parentElement.remove()">Remove</button></p>`
	d.open("true")
	d.Click("#less")
	d.reload(`salt.value === "1"`)
	d.says("Salt\nYours\n(removed)")
}

func whatThePagesScriptFillsInIsNotTheUsers(d *depot) {
	const late = `<input id="city" name="city"><script>addEventListener("dibs-change", () => claim.state === "held" && (city.value ||= "Paris"))</script>`
	d.Extra = late
	d.open(`city.value === "Paris"`)
	d.Type("#title", "!")
	d.colleague(func(*order) { d.Extra = template.HTML(strings.Replace(late, "Paris", "Rome", 1)) })
	d.reload(`city.value === "Rome" && title.value.includes("!") && ` + nothingAside)
}

func aRowThatIsHiddenCountsAsRemoved(d *depot) {
	d.Extra = `<p id="salt"><input name="extra[0][name]" value="Salt"><input id="gone" type="hidden" name="extra[0][_destroy]"></p>
		<button id="less" type="button" onclick="salt.hidden = gone.value = true">Remove</button>`
	d.open("true")
	d.Click("#less")
	d.reload(`claim.shadowRoot.querySelector("mark")?.textContent === "Salt"`)
}

func aClosedDialogHoldsNothing(d *depot) {
	d.Extra = `<script>addEventListener("readystatechange", () => {
		window.dialog = document.body.appendChild(document.createElement("dialog"));
		dialog.append(document.forms[0]);
	}, { capture: true, once: true })</script>`
	d.Go(d.url + "/depot/order")
	d.shows("released", "window.ready && ticks > 3")
	if claims := d.answered("claim"); len(claims) > 0 {
		d.Errorf("the page asked for the record: %+v", claims)
	}
	for range 2 {
		d.Run("dialog.showModal()")
		d.awaitForm("true")
		d.Run("dialog.close()")
		d.awaitLock(0, 0)
	}
}

func aLongClashShowsItsDifference(d *depot) {
	long := strings.Repeat("Much the same words. ", 60)
	d.tab.(page).Resize(380, 800)
	d.open("true")
	d.Run(`fill(body, "` + long + `Mine.")`)
	d.colleague(func(o *order) { o.Body = long + "Theirs." })
	d.Reload()
	d.shows("held", `[...claim.shadowRoot.querySelectorAll("mark")].filter((mark) => {
		const [inner, outer] = [mark, mark.parentElement].map((element) => element.getBoundingClientRect());
		return inner.top >= outer.top && inner.bottom <= outer.bottom;
	}).length === 2`)
}

func aFieldInATableRowStaysWithItsProduct(d *depot) {
	const row = `<table><tr><td>Apple<td><input id="amount" name="amount" value="1"></table>`
	d.Extra = row
	d.open("true")
	d.Run("fill(amount, 50)")
	d.colleague(func(*order) { d.Extra = template.HTML(strings.Replace(row, "Apple", "Bread", 1)) })
	d.reload(`amount.value === "1" && !claim.shadowRoot.querySelector("[name=putBack]")`)
	d.says("50")
}

func TestWidgets(t *testing.T) {
	needModules(t)
	runAll(t, (*site).depot, []func(*depot){
		tinyMCEWithoutAHookIsSafe, tinyMCEWithItsHook, trixWithoutAHookIsSafe, trixWithItsHook, tomSelectWithoutAHookIsSafe, tomSelectWithItsHook,
	})
}

// editor is a rich-text widget: the selector to click, and the expression for its text.
type editor struct{ name, area, text string }

var (
	tinyMCE = editor{"tinymce", "iframe", `tinymce.activeEditor.getBody().textContent`}
	trix    = editor{"trix", "trix-editor", `trix.textContent`}
)

func (e editor) has(text string) string { return e.text + `.includes("` + text + `")` }

func (d *depot) typeInto(e editor, text string) {
	d.Helper()
	d.Click(e.area)
	d.tab.(page).Press(text)
}

func tinyMCEWithoutAHookIsSafe(d *depot) { d.isSafeWithoutAHook(tinyMCE) }
func trixWithoutAHookIsSafe(d *depot)    { d.isSafeWithoutAHook(trix) }
func tinyMCEWithItsHook(d *depot)        { d.takesADraftBack(tinyMCE) }
func trixWithItsHook(d *depot)           { d.takesADraftBack(trix) }

func (d *depot) isSafeWithoutAHook(e editor) {
	d.Widget = e.name
	d.tab.(page).keepFocus()
	d.waitsWhile(func() {
		d.typeInto(e, "locked")
		d.Wait("!" + e.has("locked"))
		d.colleague(func(o *order) { o.Body = "<p>Her text</p>" })
	})
	d.awaitForm(e.has("Her text") + " && " + nothingAside)
	d.Type("#title", "!")
	d.reload(nothingAside)
	if saved := d.saves("[{Apple 1} {Bread 1} {Cheese 1}]"); !strings.Contains(saved.Body, "Her text") {
		d.Fatalf("her save was undone: %+v", saved)
	}

	d.open(nothingAside)
	d.typeInto(e, "unsaved")
	d.Wait(e.has("unsaved"))
	d.reload("!" + e.has("unsaved"))
	d.says("unsaved")
}

func (d *depot) takesADraftBack(e editor) {
	d.Widget, d.Hooks = e.name, true
	d.tab.(page).keepFocus()
	d.open("true")
	d.typeInto(e, "mine")
	d.Wait(e.has("mine"))
	d.reload(e.has("mine") + " && " + nothingAside)

	d.colleague(func(o *order) { o.Body = "<p>Her <strong>bold</strong> text</p>" })
	d.Run("claim.release(); claim.claim()")
	d.says("Her bold text")
	d.says("Description")
	d.shows("held", "!"+bannerSays("<"))
	d.choose("keepYours")
	if saved := d.saves("[{Apple 1} {Bread 1} {Cheese 1}]"); !strings.Contains(saved.Body, "mine") {
		d.Fatalf("saved %+v", saved)
	}
	d.open(e.has("mine") + " && " + nothingAside)
}

func (d *depot) picksUrgent() {
	d.Helper()
	d.Widget = "tomselect"
	d.tab.(page).keepFocus()
	d.waitsWhile(func() {}) // so it starts while the form is locked
	d.awaitForm("true")
	d.Click(".ts-control input")
	d.Click(".option[data-value=urgent]")
}

func (d *depot) savesTags(want ...string) {
	d.Helper()
	saved := d.saves("[{Apple 1} {Bread 1} {Cheese 1}]")
	if len(saved.Tags) != len(want) || !saved.Tags[want[0]] {
		d.Fatalf("saved %v, want %v", saved.Tags, want)
	}
}

func tomSelectWithoutAHookIsSafe(d *depot) {
	d.picksUrgent()
	d.reload(`String(tags.tomselect.getValue()) === "gift"`)
	d.says("urgent")
	d.savesTags("gift")
}

func tomSelectWithItsHook(d *depot) {
	d.Hooks = true
	d.picksUrgent()
	d.reload(`String(tags.tomselect.getValue()) === "gift,urgent" && ` + nothingAside)
	d.savesTags("urgent", "gift")
	d.open(nothingAside)
}

func TestTheManualShowsTheHooks(t *testing.T) {
	manual := string(must(os.ReadFile("../../docs/browser.md")))
	for _, file := range must(filepath.Glob("testdata/hooks/*.js")) {
		_, example, _ := strings.Cut(string(must(os.ReadFile(file))), "\n\n")
		if example == "" || !strings.Contains(manual, example) {
			t.Errorf("the manual lacks the example of %s", file)
		}
	}
}
