package main

import (
	"database/sql"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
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
	mux.Handle("POST /account", handler(d.switchAccount))
	mux.Handle("POST /language", remember(languageCookie, "language"))
	mux.Handle("GET /{$}", signedIn(d.list))
	mux.Handle("POST /next", signedIn(d.next))
	mux.Handle("POST /ship", signedIn(d.ship))
	mux.Handle("GET /orders/{id}", signedIn(d.show))
	mux.Handle("POST /orders/{id}", handler(d.save)) // it gives the text back to one who is signed out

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

// explain gives the status for an error, and logs one that nobody expected.
func (v visit) explain(err error) int {
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return http.StatusNotFound
	case errors.Is(err, dibs.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, dibs.ErrUnavailable):
		return http.StatusServiceUnavailable
	}
	slog.Error("a request failed", "path", v.URL.Path, "err", err)
	return http.StatusInternalServerError
}

type handler func(visit) error

func (handle handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	user, _ := whoIs(r)
	v := visit{w, r, user}
	if err := handle(v); err != nil {
		status := v.explain(err)
		_ = v.render(status, "error", page{Notice: notice{Key: strconv.Itoa(status)}}) // there is nothing simpler to show
	}
}

func signedIn(handle handler) handler {
	return func(v visit) error {
		if v.user.Owner == "" {
			return v.render(http.StatusOK, "accounts", page{Accounts: accounts})
		}
		return handle(v)
	}
}
