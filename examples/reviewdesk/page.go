package main

import (
	"bytes"
	"crypto/rand"
	"embed"
	"html/template"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs/dibs/dibshttp"
)

//go:embed static templates
var files embed.FS

var templates = template.Must(template.ParseFS(files, "templates/*.html"))

// decisions are the statuses that a reviewer may set.
var decisions = []string{"new", "approved", "rejected"}

const languageCookie = "reviewdesk_language"

type notice struct{ Key, Detail string }

// Bad reports whether the notice is of a failure.
func (n notice) Bad() bool { return !slices.Contains([]string{"", "saved", "sent", "noneFree"}, n.Key) }

// page is what the templates show.
type page struct {
	Lang     string
	Here     string // where the forms of the header come back to
	User     dibshttp.Caller
	Notice   notice
	Accounts []dibshttp.Caller

	Orders []order
	Ticked []string
	Tab    string // of the buttons that claim, so that a second click is the same claim

	Order   order // as it is saved
	Form    order // as it is in the form
	FromTab string
}

// T gives a text in the page's language.
func (p page) T(key string) string {
	if p.Lang == "zh" {
		return texts[key].zh
	}
	return texts[key].en
}

// Decisions gives the statuses to choose from.
func (page) Decisions() []string { return decisions }

// row is what the template of an order's line shows.
type row struct {
	page
	Line line
}

// Row gives a line in the page's language.
func (p page) Row(l line) row { return row{p, l} }

// BlankRow gives the line that "Add a line" adds.
func (p page) BlankRow() row { return p.Row(line{"", "1"}) }

// IsTicked reports whether the order was in a batch that was refused.
func (p page) IsTicked(o order) bool { return slices.Contains(p.Ticked, strconv.FormatInt(o.ID, 10)) }

func language(r *http.Request) string {
	wanted := r.Header.Get("Accept-Language")
	if cookie, err := r.Cookie(languageCookie); err == nil {
		wanted = cookie.Value
	}
	if strings.HasPrefix(wanted, "zh") {
		return "zh"
	}
	return "en"
}

func (v visit) render(status int, name string, p page) error {
	p.Lang, p.User, p.Tab = language(v.Request), v.user, rand.Text()
	p.Here = "/"
	if v.Method == http.MethodGet || name == "order" {
		p.Here = v.URL.Path
	}
	var html bytes.Buffer
	if err := templates.ExecuteTemplate(&html, name+".html", p); err != nil {
		return err
	}
	header := v.ResponseWriter.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Cache-Control", "private, no-cache")
	header.Set("Content-Security-Policy", "default-src 'self'; img-src data:")
	v.WriteHeader(status)
	_, _ = html.WriteTo(v.ResponseWriter) // a browser that has gone cannot be told
	return nil
}
