package js_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/testing/browser"
)

var (
	firstSeed = flag.Uint64("forms.seed", 1, "the first seed of the random forms")
	seeds     = flag.Uint64("forms.seeds", 4, "how many random forms to try")
)

const stepsOfAWalk = 24

func TestARandomFormSavesOnlyTheRecordAndItsUsersEdits(t *testing.T) {
	chromium, running := browser.Start(t), make(chan struct{}, 3)
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			running <- struct{}{}
			t.Cleanup(func() { <-running })
			walkThrough(newSite(t, chromium).depot(), seed)
		})
	}
}

// facts is an order as independent values: its title, its body, each tag, and each product's quantity.
func facts(o order) map[string]string {
	all := map[string]string{"title": o.Title, "body": o.Body}
	for tag := range o.Tags {
		all["tag "+tag] = "on"
	}
	for _, l := range o.Lines {
		all["line "+l.Product] += "×" + l.Quantity // so a doubled row is a value that nobody gave
	}
	return all
}

// differences gives the keys of the facts in which two orders differ.
func differences(a, b map[string]string) []string {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(key string) bool { return a[key] == b[key] })
}

type edit struct{ key, value string }

// walk is one user's random work on one random form. Every text that anyone enters is unique.
type walk struct {
	*depot
	*rand.Rand
	log     []string
	counter int
	// edits has the user's edits, each with the version that the user had seen.
	edits map[edit]int
	// changedIn has the version in which a colleague last changed a fact.
	changedIn map[string]int
	// owed are the texts that the user has typed, and has not saved, replaced or discarded.
	owed map[string]bool
}

// view is what the user sees.
type view struct {
	Version          int
	Lines            [][2]string
	Title, Body, All string
	Buttons          []string
}

func walkThrough(d *depot, seed uint64) {
	w := &walk{depot: d, Rand: rand.New(rand.NewPCG(seed, 0)), edits: map[edit]int{}, changedIn: map[string]int{}, owed: map[string]bool{}}
	d.Naming, d.AsText = pick(w, listed, repeated, numbered), w.IntN(2) == 0
	d.Widget, d.Hooks = pick(w, "", "plain", "plain"), w.IntN(3) == 0
	d.accepted = w.judge
	d.Cleanup(func() {
		if d.Failed() {
			d.Logf("%+v, as text %t, widget %q, hooks %t:\n%s", d.Naming, d.AsText, d.Widget, d.Hooks, strings.Join(w.log, "\n"))
		}
	})
	w.visit()
	for range stepsOfAWalk {
		pick(w, w.typeText, w.typeText, w.setQuantity, w.setQuantity, w.addLine, w.removeLine, w.tick,
			w.reloadPage, w.reloadPage, w.leaveAndReturn, w.loseAndRegain, w.colleagueSaves, w.saveIsRefused, w.saveForm, w.answer)()
		w.checkNothingIsLost()
	}
	for range 2 { // the first may be refused for its version
		w.saveForm()
	}
}

func pick[T any](w *walk, choices ...T) T { return choices[w.IntN(len(choices))] }

func (w *walk) note(format string, args ...any) {
	w.locked(func() { w.log = append(w.log, fmt.Sprintf(format, args...)) })
}

func (w *walk) unique() string {
	w.counter++
	return strconv.Itoa(7000 + w.counter)
}

// judge checks a save that the server accepts. It runs under the guard.
func (w *walk) judge(saved, posted order) {
	before, after := facts(saved), facts(posted)
	for _, key := range differences(before, after) {
		seen, isOwn := w.edits[edit{key, after[key]}]
		if !isOwn {
			w.Errorf("a save changed %s from %q to %q, and the user did not", key, before[key], after[key])
		} else if seen < w.changedIn[key] && !strings.HasPrefix(key, "tag") {
			w.Errorf("a save put %q over a colleague's %q in %s, which the user never saw", after[key], before[key], key)
		}
	}
	for key, value := range after {
		delete(w.owed, strings.TrimPrefix(value, "×"))
		delete(w.edits, edit{key, value})
	}
}

func (w *walk) look() (v view) {
	text := w.Text(`JSON.stringify({
		Version: Math.max(document.body.dataset.drawn, claim.form.version.value), Lines: order(), Title: title.value, Body: window.plain?.textContent ?? body.value,
		All: [title.value, window.plain?.textContent ?? body.value, order(), claim.shadowRoot.textContent].join(" "),
		Buttons: [...claim.shadowRoot.querySelectorAll("fieldset button")].map((button) => button.name) })`)
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		w.Fatal(err)
	}
	return v
}

func (w *walk) checkNothingIsLost() {
	var owed []string
	w.locked(func() { owed = slices.Sorted(maps.Keys(w.owed)) })
	all := w.look().All
	for _, text := range owed {
		if !strings.Contains(all, text) {
			w.Errorf("the user typed %s, which is neither saved nor on the page", text)
			w.locked(func() { delete(w.owed, text) })
		}
	}
}

// change makes an edit in the form, which replaces one text with another.
func (w *walk) change(v view, e edit, replaced, script string) {
	w.note("%s = %q", e.key, e.value)
	w.locked(func() {
		w.edits[e] = v.Version
		delete(w.owed, replaced)
		if text := strings.TrimPrefix(e.value, "×"); strings.HasPrefix(text, "7") {
			w.owed[text] = true
		}
	})
	w.Run(script)
}

func (w *walk) typeText() {
	v, text := w.look(), w.unique()
	if w.IntN(2) == 0 {
		w.change(v, edit{"title", text}, v.Title, "fill(title, "+text+")")
	} else {
		w.change(v, edit{"body", text}, v.Body, "fill(window.plain ?? body, "+text+")")
	}
}

func (w *walk) setQuantity() {
	if v := w.look(); len(v.Lines) > 0 {
		l, text := pick(w, v.Lines...), w.unique()
		w.change(v, edit{"line " + l[0], "×" + text}, l[1], fmt.Sprintf(`fill(line(%q).querySelector(".qty"), %s)`, l[0], text))
	}
}

func (w *walk) addLine() {
	product, text := "Item"+w.unique(), w.unique()
	w.change(w.look(), edit{"line " + product, "×" + text}, "", fmt.Sprintf(`window.product = %q; add.click(); fill(line(product).querySelector(".qty"), %s)`, product, text))
}

func (w *walk) removeLine() {
	if v := w.look(); len(v.Lines) > 0 {
		l := pick(w, v.Lines...)
		w.change(v, edit{"line " + l[0], ""}, l[1], fmt.Sprintf(`line(%q).querySelector("button").click()`, l[0]))
	}
}

func (w *walk) tick() {
	tag := pick(w, tags...)
	w.change(w.look(), edit{"tag " + tag, w.Text(tag + `.checked ? "" : "on"`)}, "", tag+".click()")
}

func (w *walk) colleagueSaves() {
	w.colleague(func(o *order) {
		before, text := facts(*o), w.unique()
		switch kind, i := w.IntN(7), w.IntN(max(1, len(o.Lines))); {
		case kind == 0:
			o.Title = text
		case kind == 1:
			o.Body = text
		case kind == 2:
			tag := pick(w, tags...)
			o.Tags[tag] = !o.Tags[tag]
			maps.DeleteFunc(o.Tags, func(_ string, on bool) bool { return !on })
		case kind == 3 || len(o.Lines) == 0:
			o.Lines = slices.Insert(o.Lines, i, line{"Item" + text, "1"})
		case kind == 4:
			o.Lines[i].Quantity = text
		case kind == 5:
			o.Lines = append(slices.Delete(o.Lines, i, i+1), line{"Item" + text, "1"})
		default:
			o.Lines = slices.Delete(o.Lines, i, i+1)
		}
		for _, key := range differences(before, facts(*o)) {
			w.changedIn[key] = o.Version + 1
		}
		w.log = append(w.log, fmt.Sprintf("a colleague saves %v", *o))
	})
}

// settle waits until the form has the saved version or asks a question. It reloads if that is offered.
func (w *walk) settle() {
	w.shows("held", fmt.Sprintf(`window.ready && !window.leaving && (
		[document.body.dataset.drawn, claim.form.version.value].includes("%d") || (reload => reload.hidden
			? %t && claim.shadowRoot.querySelector("[name=keepYours]")
			: (window.leaving = true, reload.click()))(claim.shadowRoot.querySelector("[name=reload]")))`, w.current().Version, *otherModule != ""))
}

func (w *walk) visit() {
	w.Go(w.url + "/depot/order")
	w.settle()
}

func (w *walk) reloadPage() {
	w.note("reload")
	w.Reload() // in WebKit, this posts a refused save again
	w.goOn()
}

func (w *walk) leaveAndReturn() {
	w.Click("#away")
	w.Wait("window.list")
	w.colleagueSaves()
	if w.IntN(2) == 0 {
		w.note("leave, and follow a link back")
		w.visit()
		return
	}
	w.note("leave, and go Back")
	w.Run("history.back()")
	w.settle()
}

func (w *walk) loseAndRegain() {
	w.Run("claim.release()")
	w.colleagueSaves()
	w.note("get the record again")
	w.Run("setTimeout(() => claim.claim())")
	w.settle()
}

// answer clicks one of the buttons beside a clash or a leftover.
func (w *walk) answer() {
	v := w.look()
	if len(v.Buttons) == 0 {
		return
	}
	i := w.IntN(len(v.Buttons))
	w.note("click %s", v.Buttons[i])
	button := fmt.Sprintf(`claim.shadowRoot.querySelectorAll("fieldset button")[%d]`, i)
	offered := w.Text(button + `.closest("fieldset").textContent`)
	w.locked(func() {
		for e := range w.edits {
			if v.Buttons[i] == "keepYours" || v.Buttons[i] == "putBack" {
				if e.value != "" && strings.Contains(offered, e.value) {
					w.edits[e] = w.order.Version
				}
			} else if text := strings.TrimPrefix(e.value, "×"); strings.Contains(offered, text) {
				delete(w.owed, text)
			}
		}
	})
	w.Run(button + ".click()")
}

func (w *walk) post() {
	for slices.Contains(w.look().Buttons, "keepYours") {
		w.answer()
	}
	w.Run("window.leaving = true; setTimeout(() => save.click())")
	w.goOn()
}

// goOn returns to the form, if a save has led away from it.
func (w *walk) goOn() {
	w.Wait("!window.leaving && (window.list || window.ready)")
	if w.Text("String(Boolean(window.list))") == "true" {
		w.visit()
	} else {
		w.settle()
	}
}

func (w *walk) saveIsRefused() {
	w.note("save, and be refused")
	w.locked(func() { w.refusing = true })
	w.post()
}

func (w *walk) saveForm() {
	w.note("save")
	w.post()
}
