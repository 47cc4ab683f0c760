package main

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs"
)

// list also shows the outcome of its buttons. They redirect to it, so that a reload repeats nothing.
func (d desk) list(v visit) error {
	all, err := d.orders.all(v.Context())
	if err != nil {
		return err
	}
	p := page{Orders: all, Ticked: v.URL.Query()["id"]}
	if key := v.FormValue("notice"); slices.Contains([]string{"saved", "sent", "noneFree", "noneTicked", "inUse", "changed"}, key) {
		p.Notice.Key = key
	}
	// The address says who was in the way at the time. Only known orders and people are shown, whatever it has.
	var details []string
	for _, o := range all {
		if v.FormValue("order") == strconv.FormatInt(o.ID, 10) {
			details = append(details, fmt.Sprint("#", o.ID))
		}
		for _, account := range accounts {
			if slices.Contains(v.Form["who"], o.Lock()+" "+account.Owner) {
				details = append(details, fmt.Sprintf("%d (%s)", o.ID, account.Name))
			}
		}
	}
	p.Notice.Detail = strings.Join(details, ", ")
	return v.render(http.StatusOK, "list", p)
}

var errNoTab = &dibs.InvalidError{Field: "tab", Problem: "is missing: load the list again"}

// next claims the oldest new order that nobody is at, so two who click together get two orders.
// One who clicks twice sends the same tab, and gets the same order. After a skipped order it
// goes on with the later ones.
func (d desk) next(v visit) error {
	tab := v.FormValue("tab")
	if tab == "" {
		return errNoTab
	}
	all, err := d.orders.all(v.Context())
	if err != nil {
		return err
	}
	skipped := slices.IndexFunc(all, func(o order) bool { return strconv.FormatInt(o.ID, 10) == v.FormValue("skip") })
	if skipped >= 0 {
		all = slices.Concat(all[skipped+1:], all[:skipped])
	}
	ids, names := map[string]int64{}, []string{}
	for _, o := range all {
		if o.Status == "new" && len(names) < 1000 {
			ids[o.Lock()], names = o.ID, append(names, o.Lock())
		}
	}
	for len(names) > 0 {
		// The claim need only last until the order's page has loaded, and carries it on.
		hold, err := d.locks.ClaimAny(v.Context(), names, v.user.Owner, dibs.Tab(tab), dibs.OwnerName(v.user.Name), dibs.TTL(30*time.Second))
		if errors.Is(err, dibs.ErrNoneFree) {
			break
		} else if err != nil {
			return err
		}
		// Someone may have reviewed it and let go since the list was read.
		if o, err := d.orders.get(v.Context(), ids[hold.Name]); err != nil {
			return err
		} else if o.Status == "new" {
			return v.redirect(fmt.Sprintf("/orders/%d?from=%s", o.ID, url.QueryEscape(tab)))
		}
		_ = d.locks.Release(v.Context(), hold.Name, v.user.Owner, dibs.Tab(tab)) // or it lapses
		names = slices.DeleteFunc(names, func(name string) bool { return name == hold.Name })
	}
	return v.redirect("/?notice=noneFree")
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
	refuse := func(key string, who ...string) error {
		return v.redirect("/?" + url.Values{"notice": {key}, "id": v.PostForm["id"], "who": who}.Encode())
	}
	if len(ids) == 0 {
		return refuse("noneTicked")
	} else if v.FormValue("tab") == "" {
		return errNoTab
	}

	tab := dibs.Tab(v.FormValue("tab"))
	holds, err := d.locks.ClaimAll(v.Context(), slices.Sorted(maps.Keys(ids)), v.user.Owner, tab, dibs.OwnerName(v.user.Name))
	if busy, ok := errors.AsType[*dibs.BusyError](err); ok {
		var who []string
		for _, lock := range busy.Locks {
			for _, hold := range lock.Holders {
				who = append(who, lock.Name+" "+hold.Owner)
			}
		}
		return refuse("inUse", who...)
	} else if err != nil {
		return err
	}
	err = d.orders.ship(v.Context(), v.user.Owner, ids)
	_ = d.locks.ReleaseAll(v.Context(), holds, tab) // or they lapse
	if errors.Is(err, errRefused) {
		return refuse("changed")
	} else if err != nil {
		return err
	}
	return v.redirect("/?notice=sent")
}
