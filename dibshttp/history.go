package dibshttp

import (
	"cmp"
	"context"
	"net/url"
	"strconv"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/library"
	"github.com/dibs/dibs/internal/wire"
)

const holdsInPage = 100

type historyPage struct {
	wire.History
	Reach *reach `json:"reach" doc:"Null if the history is turned off."`
}

// reach says from when on the history has every hold of each kind that it records.
type reach struct {
	Claims time.Time `json:"claims"`
	Leases time.Time `json:"leases"`
	Jobs   time.Time `json:"jobs"`
	Breaks time.Time `json:"breaks"`
}

func (h *Handler) history(ctx context.Context, c call, query url.Values) (historyPage, error) {
	q, err := historyQuery(c.Caller, query)
	if err != nil {
		return historyPage{}, err
	}
	var entries []dibs.Entry
	var next string
	for entry, err := range h.locks.History(ctx, q) {
		if err != nil {
			return historyPage{}, err
		} else if !c.sees(entry.Name) {
			continue
		} else if len(entries) == holdsInPage {
			// Of a hold that the caller sees, since a cursor may give away its name.
			next = entries[holdsInPage-1].Cursor
			break
		}
		entries = append(entries, entry)
	}
	page := historyPage{History: wire.HistoryOf(entries, next)}
	r, err := h.locks.Reach(ctx)
	if r.Age > 0 {
		page.Reach = &reach{r.Claims.UTC(), r.Leases.UTC(), r.Jobs.UTC(), r.Breaks.UTC()}
	}
	return page, err
}

func historyQuery(c Caller, query url.Values) (q dibs.Query, err error) {
	q = dibs.Query{Name: query.Get("name"), Owner: query.Get("owner"), Cursor: query.Get("cursor")}
	q.Since, err = parseSince(query.Get("since"))
	if err != nil {
		return q, err
	}
	q.Ended, err = strconv.ParseBool(cmp.Or(query.Get("ended"), "false"))
	if err != nil {
		return q, library.Invalid("ended", "must be true or false, got %.40q", query.Get("ended"))
	}
	switch {
	case !query.Has("name"):
		q.Prefix, err = c.narrow(query.Get("prefix"))
		return q, err
	case q.Name == "":
		return q, library.Invalid("name", "must not be empty: leave it out for every name")
	case query.Has("prefix"):
		return q, library.Invalid("name", "cannot be combined with prefix")
	}
	return q, c.checkNames(q.Name)
}

func parseSince(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at, nil
	}
	if ago, err := wire.ParseDuration(text); err == nil {
		return time.Now().Add(-ago), nil
	}
	return time.Time{}, library.Invalid("since", "must be a duration such as 90m or 7d, or a time such as 2026-01-31T09:00:00Z, with any + sent as %%2B: got %.60q", text)
}
