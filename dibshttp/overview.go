package dibshttp

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

const rowsInView = 50

type overview struct {
	Locks   []wire.Lock `json:"locks" nullable:"false" doc:"Up to 50, by name, each with up to 20 holders and 20 waiters."`
	Offset  int         `json:"offset" doc:"As asked, or that of the last 50 if there are too few."`
	Found   int         `json:"found" doc:"How many fit the query."`
	Held    int         `json:"held" doc:"How many the caller may see."`
	Queued  int         `json:"queued"`
	Mine    int         `json:"mine"`
	ListAge *int64      `json:"list_age_ms" doc:"A lock that was taken elsewhere since then may be missing. Null during the first walk."`
	Partial bool        `json:"partial" doc:"More than 100,000 locks are held, and the rest are left out."`
}

func (h *Handler) overview(ctx context.Context, c call, query url.Values) (overview, error) {
	search, only := query.Get("search"), query.Get("only")
	offset, err := strconv.Atoi(cmp.Or(query.Get("offset"), "0"))
	switch {
	case err != nil || offset < 0:
		return overview{}, invalid("offset", "must be a whole number from 0, got %.40q", query.Get("offset"))
	case only != "" && only != "mine" && only != "queued":
		return overview{}, invalid("only", `must be "mine" or "queued", got %.40q`, only)
	case len(search) > 512:
		return overview{}, invalid("search", "must be at most 512 bytes, got %d", len(search))
	}
	words := slices.Compact(slices.Sorted(strings.FieldsSeq(strings.ToLower(search))))

	var view overview
	err = h.census.look(ctx, func(rows []*row) []*row {
		view = overview{Locks: []wire.Lock{}, Partial: h.census.overflow}
		if walked := h.census.walked; !walked.IsZero() {
			view.ListAge = new(time.Since(walked).Milliseconds())
		}
		found := view.count(rows, c.Caller, only, words)
		if view.Found, view.Offset = len(found), offset; offset >= len(found) {
			view.Offset = max(len(found)-1, 0) / rowsInView * rowsInView
		}
		found = found[view.Offset:min(view.Offset+rowsInView, len(found))]
		for _, r := range found {
			view.Locks = append(view.Locks, wire.LockOf(aged(r.lock, time.Since(r.read))))
		}
		return found
	})
	return view, err
}

// count sets the totals, and gives the rows that fit the query.
func (o *overview) count(rows []*row, c Caller, only string, words []string) (found []*row) {
	for _, r := range rows {
		if r.lock.Held == 0 || !c.sees(r.lock.Name) {
			continue
		}
		queued := r.lock.Waiting > 0
		mine := slices.ContainsFunc(r.lock.Holders, func(h dibs.Hold) bool { return h.Owner == c.Owner })
		o.Held++
		if queued {
			o.Queued++
		}
		if mine {
			o.Mine++
		}
		lacks := func(word string) bool { return !strings.Contains(r.text, word) }
		if (only != "queued" || queued) && (only != "mine" || mine) && !slices.ContainsFunc(words, lacks) {
			found = append(found, r)
		}
	}
	return found
}

type me struct {
	Owner     string     `json:"owner"`
	Name      string     `json:"name,omitempty"`
	Role      Role       `json:"role" enum:"user,service,admin"`
	Prefixes  []string   `json:"prefixes" nullable:"true" doc:"Null for every name."`
	ExpiresAt *time.Time `json:"expires_at"`
}

func (h *Handler) me(_ context.Context, c call, _ url.Values) (me, error) {
	who := me{Owner: c.Owner, Name: c.Name, Role: c.role(), Prefixes: c.Prefixes}
	if !c.Expires.IsZero() {
		who.ExpiresAt = new(c.Expires.UTC())
	}
	return who, nil
}
