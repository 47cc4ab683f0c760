package main

import (
	"database/sql"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
)

type desk struct {
	locks  *dibs.Client
	orders orders
}

func newServer(locks *dibs.Client, orders orders) (*http.Server, error) {
	api, err := dibshttp.New(locks, whoIs)
	if err != nil {
		return nil, err
	}
	d, mux := desk{locks, orders}, http.NewServeMux()
	mux.Handle("/locks/", http.StripPrefix("/locks", api))
	mux.Handle("GET /static/", http.FileServerFS(files))
	mux.Handle("POST /account", remember(accountCookie, "account"))
	mux.Handle("POST /language", remember(languageCookie, "language"))
	mux.Handle("GET /{$}", signedIn(d.list))
	mux.Handle("POST /next", signedIn(d.next))
	mux.Handle("POST /ship", signedIn(d.ship))
	mux.Handle("GET /orders/{id}", signedIn(d.show))
	mux.Handle("POST /orders/{id}/open", signedIn(d.open))
	mux.Handle("POST /orders/{id}", signedIn(d.save))

	server := &http.Server{Handler: http.NewCrossOriginProtection().Handler(mux), ReadHeaderTimeout: 10 * time.Second}
	server.RegisterOnShutdown(api.Close)
	return server, nil
}

// visit is one request of a user.
type visit struct {
	http.ResponseWriter
	*http.Request
	user dibshttp.Caller
}

func (v visit) redirect(url string) error {
	http.Redirect(v.ResponseWriter, v.Request, url, http.StatusSeeOther)
	return nil
}

func signedIn(handle func(visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		user, err := whoIs(r)
		v := visit{w, r, user}
		if err != nil {
			err = v.render(http.StatusOK, "accounts", page{Accounts: accounts})
		} else {
			err = handle(v)
		}
		switch {
		case err == nil:
		case errors.Is(err, sql.ErrNoRows):
			http.Error(w, "There is no such order.", http.StatusNotFound)
		case errors.Is(err, dibs.ErrInvalid):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case errors.Is(err, dibs.ErrLost), errors.Is(err, errRefused):
			http.Error(w, err.Error(), http.StatusConflict)
		case errors.Is(err, dibs.ErrUnavailable):
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		default:
			slog.Error("a request failed", "path", r.URL.Path, "err", err)
			http.Error(w, "Something went wrong.", http.StatusInternalServerError)
		}
	}
}
