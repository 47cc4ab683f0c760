package js_test

import (
	"flag"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/clients/js"
	"github.com/dibs/dibs/internal/testing/browser"
)

var (
	depotPage   = template.Must(template.ParseFiles("testdata/depot.html"))
	otherModule = flag.String("forms.module", "", "a `file` with another build of dibs.js, for the depot's tests")
	tags        = []string{"fragile", "urgent", "gift"}
)

// naming is how a form names a row's fields. A %d in it is the row's number.
type naming struct{ sku, qty string }

var (
	listed   = naming{"sku[]", "qty[]"}
	repeated = naming{"sku", "qty"}
	numbered = naming{"lines[%d][sku]", "lines[%d][qty]"}
)

type line struct{ Product, Quantity string }

type order struct {
	Version     int
	Title, Body string
	Tags        map[string]bool
	Lines       []line
}

func (o order) clone() order {
	o.Tags, o.Lines = maps.Clone(o.Tags), slices.Clone(o.Lines)
	return o
}

// depot is a back-office form, with order lines and a widget. Set its exported fields before the first page loads.
type depot struct {
	*shop

	Naming naming
	AsText bool   // the products are plain text, beside hidden fields
	Widget string // "plain", or one of testdata/hooks
	Hooks  bool

	// These are under the shop's guard.
	order    order
	refusing bool
	draws    int
	accepted func(saved, posted order)
}

func newDepot(s *shop) *depot {
	d := &depot{shop: s, Naming: listed, order: order{1, "Groceries", "Old text", map[string]bool{"gift": true}, []line{{"Apple", "1"}, {"Bread", "1"}, {"Cheese", "1"}}}}
	module := js.Module
	if *otherModule != "" {
		module = string(must(os.ReadFile(*otherModule)))
	}
	show := func(w http.ResponseWriter, r *http.Request) {
		s.guard.Lock()
		defer s.guard.Unlock()
		if r.Header.Get("Upgrade-Insecure-Requests") != "" { // a navigation
			d.draws++
		}
		d.draw(w, http.StatusOK, d.order)
	}
	s.mux.HandleFunc("GET /depot/order", show)
	s.mux.HandleFunc("GET /de/depot/order", show)
	s.mux.HandleFunc("POST /depot/save", d.save)
	s.mux.HandleFunc("GET /depot/dibs.js", script(module))
	s.mux.Handle("GET /modules/", http.StripPrefix("/modules/", http.FileServer(http.Dir(modules()))))
	return d
}

func (s *site) depot() *depot { return newDepot(s.shop()) }

func (d *depot) draw(w http.ResponseWriter, status int, o order) {
	row := func(i int, l line) map[string]any {
		name := func(pattern string) string { return strings.Replace(pattern, "%d", strconv.Itoa(i), 1) }
		return map[string]any{"AsText": d.AsText, "SKU": name(d.Naming.sku), "Qty": name(d.Naming.qty), "Product": l.Product, "Quantity": l.Quantity}
	}
	var rows []map[string]any
	for i, l := range o.Lines {
		rows = append(rows, row(i, l))
	}
	w.Header().Set("Content-Type", "text/html")
	w.WriteHeader(status)
	_ = depotPage.Execute(w, map[string]any{"Widget": d.Widget, "Hooks": d.Hooks, "Extra": d.Extra, "Order": o, "Tags": tags, "Rows": rows, "Blank": row(-1, line{})})
}

func (d *depot) parse(form url.Values) order {
	o := order{Title: form.Get("title"), Body: form.Get("body"), Tags: map[string]bool{}}
	o.Version, _ = strconv.Atoi(form.Get("version"))
	for _, tag := range form["tags[]"] {
		o.Tags[tag] = true
	}
	for i, product := range form[d.Naming.sku] {
		o.Lines = append(o.Lines, line{product, form[d.Naming.qty][i]})
	}
	for i := range 200 {
		if product, ok := form[fmt.Sprintf(numbered.sku, i)]; ok {
			o.Lines = append(o.Lines, line{product[0], form.Get(fmt.Sprintf(numbered.qty, i))})
		}
	}
	return o
}

// save answers a refusal with the lines numbered anew.
func (d *depot) save(w http.ResponseWriter, r *http.Request) {
	fence, _ := strconv.ParseInt(r.FormValue("dibs_fence"), 10, 64)
	claim := []dibs.Option{dibs.Fence(fence), dibs.Tab(r.FormValue("dibs_tab"))}
	_, err := d.locks.Check(d.Context(), record, "ada", claim...)
	posted := d.parse(r.PostForm)
	d.guard.Lock()
	defer d.guard.Unlock()
	d.posts++
	if err != nil || posted.Version != d.order.Version || d.refusing {
		d.refusing = false
		d.draw(w, http.StatusUnprocessableEntity, posted)
		return
	}
	if d.accepted != nil {
		d.accepted(d.order, posted)
	}
	d.order = posted
	d.order.Version++
	_ = d.locks.Release(d.Context(), record, "ada", claim...)
	http.Redirect(w, r, "/shop/list", http.StatusSeeOther)
}

func (d *depot) locked(do func()) {
	d.guard.Lock()
	defer d.guard.Unlock()
	do()
}

func (d *depot) current() (o order) {
	d.locked(func() { o = d.order.clone() })
	return o
}

// colleague saves a change to the order.
func (d *depot) colleague(change func(*order)) {
	d.locked(func() {
		change(&d.order)
		d.order.Version++
	})
}

func removeApple(o *order) { o.Lines = o.Lines[1:] }

// awaitForm waits until the page that was last asked for is there, up to date and in use.
func (d *depot) awaitForm(condition string) {
	d.Helper()
	version := d.current().Version
	d.shows("held", fmt.Sprintf(`window.ready && !window.leaving && [document.body.dataset.drawn, claim.form.version.value].includes("%d") && (%s)`, version, condition))
}

func (d *depot) open(condition string) {
	d.Helper()
	d.Go(d.url + "/depot/order")
	d.awaitForm(condition)
}

func (d *depot) reload(condition string) {
	d.Helper()
	d.Reload()
	d.awaitForm(condition)
}

// refused saves the form, and has the server refuse that.
func (d *depot) refused(condition string) {
	d.Helper()
	d.locked(func() { d.refusing = true })
	d.Run("window.leaving = true; setTimeout(() => save.click())")
	d.awaitForm(condition)
}

// saves saves the form, and wants these lines.
func (d *depot) saves(lines string) order {
	d.Helper()
	d.submit()
	saved := d.current()
	if got := fmt.Sprint(saved.Lines); got != lines {
		d.Fatalf("saved %s, want %s", got, lines)
	}
	return saved
}

func linesAre(lines string) string { return "order().join(' ') === " + browser.Quote(lines) }

const nothingAside = "!claim.shadowRoot.querySelector('fieldset')"
