package main

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs/dibs"
)

func lockName(id int64) string { return dibs.Record("order", strconv.FormatInt(id, 10)) }

// order gives the order that the path names.
func (d desk) order(v visit) (order, error) {
	id, _ := strconv.ParseInt(v.PathValue("id"), 10, 64) // no order has the id 0
	return d.orders.get(v.Context(), id)
}

func (d desk) show(v visit) error {
	o, err := d.order(v)
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "order", page{Order: o, Form: o, FromTab: v.FormValue("from")})
}

func (d desk) save(v visit) error {
	posted := order{Address: strings.TrimSpace(v.FormValue("address")), Note: v.FormValue("note"), Status: v.FormValue("status")}
	posted.Lines = linesOf(v.Form)
	posted.ID, _ = strconv.ParseInt(v.PathValue("id"), 10, 64)
	posted.Version, _ = strconv.ParseInt(v.FormValue("version"), 10, 64)
	// Whatever stops the save, the form comes back as it was posted, with its old version.
	saved := order{ID: posted.ID}
	refuse := func(status int, key, detail string) error {
		return v.render(status, "order", page{Order: saved, Form: posted, Notice: notice{key, detail}})
	}
	if v.user.Owner == "" {
		return refuse(http.StatusForbidden, "signedOut", "")
	}
	saved, err := d.order(v)
	if err != nil {
		return err
	}
	if posted.Address == "" || !slices.Contains(decisions, posted.Status) || len(posted.Lines) == 0 || slices.ContainsFunc(posted.Lines, line.isInvalid) {
		return refuse(http.StatusBadRequest, "incomplete", "")
	}

	fence, _ := strconv.ParseInt(v.FormValue("dibs_fence"), 10, 64) // 0 is refused as invalid
	claim := []dibs.Option{dibs.Fence(fence), dibs.Tab(v.FormValue("dibs_tab"))}
	_, err = d.locks.Check(v.Context(), saved.Lock(), v.user.Owner, claim...)
	if err == nil {
		err = d.orders.save(v.Context(), posted)
	}
	lost, _ := errors.AsType[*dibs.LostError](err)
	isSaved := saved.Address == posted.Address && saved.Note == posted.Note && saved.Status == posted.Status && slices.Equal(saved.Lines, posted.Lines)
	done := fmt.Sprint("/?notice=saved&order=", saved.ID)
	switch {
	case err == nil:
		_ = d.locks.Release(v.Context(), saved.Lock(), v.user.Owner, claim...) // the save stands, and the claim would lapse
		return v.redirect(done)
	case lost != nil && saved.Version > posted.Version && isSaved:
		return v.redirect(done) // the browser has sent a save again, whose answer was lost
	case saved.Status == "shipped":
		return refuse(http.StatusConflict, "tooLate", "")
	case lost != nil && lost.TakenBy != "" && lost.TakenBy != v.user.Owner:
		return refuse(http.StatusConflict, "taken", lost.TakenByName+": "+lost.Reason)
	case lost != nil, errors.Is(err, errRefused), errors.Is(err, dibs.ErrInvalid):
		return refuse(http.StatusConflict, "stale", "")
	default:
		return refuse(v.explain(err), "failed", "")
	}
}
