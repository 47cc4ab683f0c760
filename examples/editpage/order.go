// Package editpage is the first example of docs/browser.md, in Go and in PHP. Its
// test runs both in a browser, and checks that the manual shows these files.
package editpage

import (
	"database/sql"
	_ "embed" // for the page
	"errors"
	"html/template"
	"net/http"
	"strconv"

	"github.com/dibs/dibs"
)

//go:embed order.html
var orderHTML string

var page = template.Must(template.New("order").Parse(orderHTML))

type form struct {
	Version, Note string
	Problem       error
}

// Order serves the edit page of one order to one user.
func Order(db *sql.DB, locks *dibs.Client, user string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /orders/9", func(w http.ResponseWriter, r *http.Request) {
		var saved form
		if err := db.QueryRowContext(r.Context(), "SELECT version, note FROM orders WHERE id = 9").Scan(&saved.Version, &saved.Note); err != nil {
			http.Error(w, "The order cannot be read.", http.StatusInternalServerError)
			return
		}
		_ = page.Execute(w, saved)
	})
	mux.HandleFunc("POST /orders/9", func(w http.ResponseWriter, r *http.Request) {
		posted := form{Version: r.FormValue("version"), Note: r.FormValue("note")}
		fence, _ := strconv.ParseInt(r.FormValue("dibs_fence"), 10, 64)
		_, err := locks.Check(r.Context(), "order/9", user, dibs.Fence(fence), dibs.Tab(r.FormValue("dibs_tab")))
		if err == nil {
			err = db.QueryRowContext(r.Context(),
				"UPDATE orders SET note = ?, version = version + 1 WHERE id = 9 AND version = ? RETURNING id",
				posted.Note, posted.Version).Scan(new(int))
		}
		if err == nil {
			http.Redirect(w, r, "/orders/9", http.StatusSeeOther)
			return
		}
		if posted.Problem = err; errors.Is(err, sql.ErrNoRows) {
			posted.Problem = errors.New("the order has changed")
		}
		w.WriteHeader(http.StatusUnprocessableEntity)
		_ = page.Execute(w, posted) // as it was posted, with its old version
	})
	return mux
}
