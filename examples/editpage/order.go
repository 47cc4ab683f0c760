// Package editpage is the first example of docs/browser.md, in Go and in PHP. Its
// test runs both in a browser, and checks that the manual shows these files.
package editpage

import (
	"database/sql"
	_ "embed" // for the page
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/dibs/dibs"
)

//go:embed order.html
var orderHTML string

var page = template.Must(template.New("order").Parse(orderHTML))

type form struct{ Version, Note, Problem string }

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
		claim := []dibs.Option{dibs.Fence(fence), dibs.Tab(r.FormValue("dibs_tab"))}
		_, err := locks.Check(r.Context(), "order/9", user, claim...)
		if err == nil {
			err = db.QueryRowContext(r.Context(),
				"UPDATE orders SET note = ?, version = version + 1 WHERE id = 9 AND version = ? RETURNING id",
				posted.Note, posted.Version).Scan(new(int))
		}
		switch {
		case err == nil:
			_ = locks.Release(r.Context(), "order/9", user, claim...) // or the claim lapses
			http.Redirect(w, r, "/orders/9", http.StatusSeeOther)
			return
		case errors.Is(err, sql.ErrNoRows):
			posted.Problem = "The order has changed."
		case errors.Is(err, dibs.ErrLost):
			posted.Problem = "Your turn has ended."
		default:
			slog.Error("saving an order", "err", err)
			posted.Problem = "Please try again in a moment."
		}
		w.WriteHeader(http.StatusUnprocessableEntity)
		_ = page.Execute(w, posted) // as it was posted, with its old version
	})
	return http.NewCrossOriginProtection().Handler(mux)
}
