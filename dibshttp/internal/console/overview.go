package console

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/library"
	"github.com/dibs/dibs/internal/wire"
)

const mostInRow = 20 // holders, and waiters

// Overview is a page of the held locks.
type Overview struct {
	Locks   []listedLock `json:"locks" nullable:"false" doc:"Up to 50, each with up to 20 holders and 20 waiters. Exact matches come first, and the rest by name."`
	Offset  int          `json:"offset" doc:"As asked, or that of the last 50 if there are too few."`
	Found   int          `json:"found" doc:"How many fit the query."`
	Held    int          `json:"held" doc:"How many the caller may see."`
	Queued  int          `json:"queued"`
	Mine    int          `json:"mine"`
	ListAge *int64       `json:"list_age_ms" doc:"The time since Redis last confirmed the list. Null during the first listing."`
	Partial bool         `json:"partial" doc:"The first listing is still under way, so locks may be missing."`
}

type listedLock struct {
	wire.Lock
	Taken int `json:"taken" doc:"How many slots the holders take together."`
}

func slotsTaken(lock dibs.Lock) int {
	taken := lock.Held
	for _, hold := range lock.Holders {
		taken += max(hold.Take, 1) - 1
	}
	return taken
}

type overviewQuery struct {
	search
	only, owner string
}

// Overview searches the held locks.
func (c *Console) Overview(ctx context.Context, viewer Viewer, query url.Values) (answer Overview, err error) {
	q := overviewQuery{only: query.Get("only"), owner: query.Get("owner")}
	q.search, err = readSearch(query)
	if err != nil {
		return Overview{}, err
	}
	if q.only != "" && q.only != "mine" && q.only != "queued" {
		return Overview{}, library.Invalid("only", `must be "mine" or "queued", got %.40q`, q.only)
	}
	err = c.view.look(ctx, func(rows []*row, confirmed time.Time) []*row {
		answer = Overview{Locks: []listedLock{}, Partial: confirmed.IsZero()}
		if !answer.Partial {
			answer.ListAge = new(time.Since(confirmed).Milliseconds())
		}
		found := answer.count(rows, viewer, q)
		answer.Found = len(found)
		found, answer.Offset = pageOf(found, q.offset)
		for _, r := range found {
			answer.Locks = append(answer.Locks, listedLock{wire.LockOf(q.excerpt(r)), slotsTaken(r.lock)})
		}
		return found
	})
	return answer, err
}

// count sets the totals, and gives the rows that fit the query: first the lock that
// has the searched name, then those with another field that is just what was searched.
func (o *Overview) count(rows []*row, viewer Viewer, q overviewQuery) []*row {
	var named, exact, others []*row
	field := "\n" + q.phrase + "\n"
	for _, r := range rows {
		if r.lock.Held == 0 || !viewer.Sees(r.lock.Name) {
			continue
		}
		queued, mine := r.lock.Waiting > 0, r.heldBy(viewer.Owner)
		o.Held++
		if queued {
			o.Queued++
		}
		if mine {
			o.Mine++
		}
		switch {
		case q.only == "queued" && !queued, q.only == "mine" && !mine, !q.finds(r.text):
		case q.owner != "" && !r.heldBy(q.owner) && !r.awaitedBy(q.owner):
		case q.phrase == "" || !strings.Contains(r.text, field):
			others = append(others, r)
		case strings.HasPrefix(r.text, field):
			named = append(named, r)
		default:
			exact = append(exact, r)
		}
	}
	return slices.Concat(named, exact, others)
}

// excerpt gives a row's lock with the time that is left now. The holders that were
// asked for come first, since the page shows only one.
func (q overviewQuery) excerpt(r *row) dibs.Lock {
	var asked, others []dibs.Hold
	for _, h := range r.lock.Holders {
		h.Left -= time.Since(r.read)
		if h.Left < 0 {
			h.Left, h.Expires = 0, time.Time{} // it has been renewed since, or is about to leave the list
		}
		if q.owner != "" && h.Owner == q.owner || q.owner == "" && q.finds(strings.ToLower(h.Owner+"\n"+h.OwnerName+"\n"+h.Host)) {
			asked = append(asked, h)
		} else {
			others = append(others, h)
		}
	}
	lock := r.lock
	lock.Holders = append(asked, others...)[:min(len(lock.Holders), mostInRow)]
	lock.Waiters = lock.Waiters[:min(len(lock.Waiters), mostInRow)]
	return lock
}
