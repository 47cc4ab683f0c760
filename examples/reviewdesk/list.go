package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs"
)

func (d desk) list(v visit) error {
	var done notice
	if key := v.FormValue("done"); key == "saved" || key == "sent" {
		done.Key = key
	}
	return d.listWith(v, http.StatusOK, done)
}

func (d desk) listWith(v visit, status int, n notice) error {
	all, err := d.orders.all(v.Context())
	if err != nil {
		return err
	}
	return v.render(status, "list", page{Orders: all, Notice: n, Ticked: v.PostForm["id"], Tab: rand.Text()})
}

var errNoTab = &dibs.InvalidError{Field: "tab", Problem: "is missing: load the list again"}

// next claims the oldest new order that nobody is at, so two who click together get two orders.
// One who clicks twice sends the same tab, and gets the same order.
func (d desk) next(v visit) error {
	tab := v.FormValue("tab")
	if tab == "" {
		return errNoTab
	}
	all, err := d.orders.all(v.Context())
	if err != nil {
		return err
	}
	ids, names := map[string]int64{}, []string{}
	for _, o := range all {
		if o.Status == "new" && len(names) < 1000 {
			ids[o.Lock()], names = o.ID, append(names, o.Lock())
		}
	}
	if len(names) == 0 {
		return d.listWith(v, http.StatusOK, notice{Key: "noneFree"})
	}
	// The claim need only last until the order's page has loaded, and carries it on.
	hold, err := d.locks.ClaimAny(v.Context(), names, v.user.Owner, dibs.Tab(tab), dibs.OwnerName(v.user.Name), dibs.TTL(30*time.Second))
	if errors.Is(err, dibs.ErrNoneFree) {
		return d.listWith(v, http.StatusOK, notice{Key: "noneFree"})
	} else if err != nil {
		return err
	}
	return v.redirect(fmt.Sprintf("/orders/%d?from=%s", ids[hold.Name], url.QueryEscape(tab)))
}

// ship sends all the ticked orders, or none if anyone is at one of them.
func (d desk) ship(v visit) error {
	if err := v.ParseForm(); err != nil {
		return &dibs.InvalidError{Field: "form", Problem: err.Error()}
	}
	ids := map[string]int64{}
	for _, text := range v.PostForm["id"] {
		id, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return &dibs.InvalidError{Field: "id", Problem: "must be a number"}
		}
		ids[lockName(id)] = id
	}
	if len(ids) == 0 {
		return d.listWith(v, http.StatusBadRequest, notice{Key: "noneTicked", Bad: true})
	}

	if v.FormValue("tab") == "" {
		return errNoTab
	}
	tab := dibs.Tab(v.FormValue("tab"))
	holds, err := d.locks.ClaimAll(v.Context(), slices.Sorted(maps.Keys(ids)), v.user.Owner, tab, dibs.OwnerName(v.user.Name))
	if busy, ok := errors.AsType[*dibs.BusyError](err); ok {
		var inTheWay []string
		for _, lock := range busy.Locks {
			for _, hold := range lock.Holders {
				inTheWay = append(inTheWay, fmt.Sprintf("%d (%s)", ids[lock.Name], hold.OwnerName))
			}
		}
		return d.listWith(v, http.StatusConflict, notice{Key: "inUse", Detail: strings.Join(inTheWay, ", "), Bad: true})
	} else if err != nil {
		return err
	}
	fences := map[int64]int64{}
	for _, hold := range holds {
		fences[ids[hold.Name]] = hold.Fence
	}
	err = d.orders.ship(v.Context(), v.user.Owner, fences)
	if err := d.locks.ReleaseAll(v.Context(), holds, tab); errors.Is(err, dibs.ErrUnavailable) {
		slog.Warn("a batch's claims are left to lapse", "err", err)
	}
	if errors.Is(err, errRefused) {
		return d.listWith(v, http.StatusConflict, notice{Key: "changed", Bad: true})
	} else if err != nil {
		return err
	}
	return v.redirect("/?done=sent")
}
