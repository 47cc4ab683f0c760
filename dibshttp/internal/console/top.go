package console

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/library"
)

const mostTopHours = 7 * 24

type waitedFor struct {
	Name    string `json:"name"`
	Waits   int    `json:"waits" doc:"Those that led to a hold, and those that go on."`
	Waited  int64  `json:"waited_ms" doc:"Their sum."`
	Longest int64  `json:"longest_ms"`
	Waiting int    `json:"waiting" doc:"How many wait now."`
}

// TopList has the locks that were most waited for.
type TopList struct {
	Locks []*waitedFor `json:"locks" nullable:"false" doc:"Up to 50, with the greatest sum first."`
	Since time.Time    `json:"since" doc:"As asked, or later if the waits are not known so far back."`
}

// Top sums up the waits of the last hours.
func (c *Console) Top(ctx context.Context, viewer Viewer, query url.Values) (TopList, error) {
	hours, err := strconv.Atoi(cmp.Or(query.Get("hours"), "24"))
	if err != nil || hours < 1 || hours > mostTopHours {
		return TopList{}, library.Invalid("hours", "must be a whole number from 1 to %d, got %.40q", mostTopHours, query.Get("hours"))
	}
	now := time.Now()
	since := now.Add(-time.Duration(hours) * time.Hour)
	byName := map[string]*waitedFor{}
	count := func(w wait, waiting int) {
		if w.took <= 0 || w.ended.Before(since) || !viewer.Sees(w.name) {
			return
		}
		sum := cmp.Or(byName[w.name], &waitedFor{Name: w.name})
		sum.Waits, sum.Waited, sum.Longest = sum.Waits+1, sum.Waited+w.took.Milliseconds(), max(sum.Longest, w.took.Milliseconds())
		sum.Waiting, byName[w.name] = waiting, sum
	}
	err = c.digest.read(ctx, func(held []dibs.Lock) {
		if c.digest.waitsFrom.After(since) {
			since = c.digest.waitsFrom
		}
		for _, w := range c.digest.waits {
			count(w, 0)
		}
		for _, lock := range held {
			for _, hold := range lock.Holders {
				if !hold.Finished { // or else the history has it
					count(wait{lock.Name, hold.Since, hold.Waited}, lock.Waiting)
				}
			}
			for _, waiter := range lock.Waiters {
				count(wait{lock.Name, now, max(now.Sub(waiter.Since), time.Millisecond)}, lock.Waiting)
			}
		}
	})
	locks := slices.AppendSeq([]*waitedFor{}, maps.Values(byName))
	slices.SortFunc(locks, func(a, b *waitedFor) int { return cmp.Or(cmp.Compare(b.Waited, a.Waited), cmp.Compare(a.Name, b.Name)) })
	return TopList{locks[:min(len(locks), rowsInView)], since.UTC().Truncate(time.Second)}, err
}
