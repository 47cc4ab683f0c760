package main

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
)

// Sample accounts, with no passwords: the cookie is simply an id. A real
// application looks its session up in whoIs.
var accounts = []dibshttp.Caller{
	{Owner: "ada", Name: "Ada"},
	{Owner: "bo", Name: "Bo"},
	{Owner: "sam", Name: "Sam", Role: dibshttp.RoleAdmin},
}

const (
	accountCookie = "reviewdesk_account"
	claimCookie   = "reviewdesk_claim_" // and an order's id; static/desk.js sets it to the claim's tab
)

var orderPath = regexp.MustCompile(`^/orders/\d+$`)

func whoIs(r *http.Request) (dibshttp.Caller, error) {
	cookie, err := r.Cookie(accountCookie)
	i := slices.IndexFunc(accounts, func(a dibshttp.Caller) bool { return err == nil && a.Owner == cookie.Value })
	if i < 0 {
		return dibshttp.Caller{}, errors.New("not signed in")
	}
	return accounts[i], nil
}

// switchAccount frees the orders that the last user has in this browser, which their pages cannot do once the
// cookie has gone. ReleaseOwner would also end the user's work on other devices.
func (d desk) switchAccount(v visit) error {
	for _, cookie := range v.Cookies() {
		id, isClaim := strings.CutPrefix(cookie.Name, claimCookie)
		if isClaim {
			_ = d.locks.Release(v.Context(), dibs.Record("order", id), v.user.Owner, dibs.Tab(cookie.Value)) // or it has ended, or lapses
			http.SetCookie(v.ResponseWriter, &http.Cookie{Name: cookie.Name, Path: "/account", MaxAge: -1})
		}
	}
	remember(accountCookie, "account")(v.ResponseWriter, v.Request)
	return nil
}

// remember sets a cookie to a field of the form, and goes back to the form's page.
func remember(cookie, field string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: cookie, Value: r.FormValue(field), Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
		back := r.FormValue("back")
		if !orderPath.MatchString(back) { // and so never another site
			back = "/"
		}
		http.Redirect(w, r, back, http.StatusSeeOther)
	}
}
