package main

import (
	"encoding/json"
	"errors"
	"log/slog"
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

// claim gives what <dibs-claim> put in the form. A missing fence is 0, which no hold has.
func (v visit) claim() (fence int64, opts []dibs.Option) {
	fence, _ = strconv.ParseInt(v.FormValue("dibs_fence"), 10, 64)
	return fence, []dibs.Option{dibs.Fence(fence), dibs.Tab(v.FormValue("dibs_tab"))}
}

// posted gives the order with the form's values, from the fields with this prefix.
func (v visit) posted(o order, prefix string) order {
	o.Address, o.Status = strings.TrimSpace(v.FormValue(prefix+"address")), v.FormValue(prefix+"status")
	o.Note = strings.ReplaceAll(v.FormValue(prefix+"note"), "\r\n", "\n")
	return o
}

func (d desk) show(v visit) error {
	o, err := d.order(v)
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "order", page{Order: o, Draft: o, Was: o, FromTab: v.FormValue("from")})
}

// open is called by the page whenever it gains the claim. It tells the database of
// the new fence, and answers with the order as it is from then on.
func (d desk) open(v visit) error {
	o, err := d.order(v)
	if err != nil {
		return err
	}
	// A made-up fence, once stored, would shut every real one out.
	_, opts := v.claim()
	hold, err := d.locks.Check(v.Context(), o.Lock(), v.user.Owner, opts...)
	if err != nil {
		return err
	}
	if o, err = d.orders.open(v.Context(), o.ID, hold.Owner, hold.Fence); err != nil {
		return err
	}
	v.ResponseWriter.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(v.ResponseWriter).Encode(map[string]string{"address": o.Address, "note": o.Note, "status": o.Status})
}

// save does not ask dibs first: the claim could end between that answer and the write.
func (d desk) save(v visit) error {
	o, err := d.order(v)
	if err != nil {
		return err
	}
	draft := v.posted(o, "")
	refuse := func(status int, n notice) error {
		n.Bad = true
		// Against the row as it is now, the draft's old values would pass for the user's changes.
		return v.render(status, "order", page{Order: o, Draft: draft, Was: v.posted(o, "was_"), Notice: n})
	}
	if draft.Address == "" || !slices.Contains(decisions, draft.Status) {
		return refuse(http.StatusBadRequest, notice{Key: "incomplete"})
	}

	fence, opts := v.claim()
	if err := d.orders.save(v.Context(), draft, v.user.Owner, fence); errors.Is(err, errRefused) {
		_, err := d.locks.Check(v.Context(), o.Lock(), v.user.Owner, opts...)
		if lost, ok := errors.AsType[*dibs.LostError](err); ok && lost.TakenBy != "" {
			return refuse(http.StatusConflict, notice{Key: "taken", Detail: lost.TakenByName + ": " + lost.Reason})
		}
		return refuse(http.StatusConflict, notice{Key: "stale"})
	} else if err != nil {
		return err
	}
	// The page does not release after a submit, lest that overtake the save.
	if err := d.locks.Release(v.Context(), o.Lock(), v.user.Owner, opts...); errors.Is(err, dibs.ErrUnavailable) {
		slog.Warn("a claim is left to lapse", "err", err)
	}
	return v.redirect("/?done=saved")
}
