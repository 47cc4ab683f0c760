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

	HistoryOff bool `json:"history_off,omitempty" doc:"The history is turned off, so only the waits that go on are known."`
}

// Top sums up the waits of the last hours.
func (c *Console) Top(ctx context.Context, viewer Viewer, query url.Values) (TopList, error) {
	hours, err := strconv.Atoi(cmp.Or(query.Get("hours"), "24"))
	if err != nil || hours < 1 || hours > mostTopHours {
		return TopList{}, library.Invalid("hours", "must be a whole number from 1 to %d, got %.40q", mostTopHours, query.Get("hours"))
	}
	sums := waitSums{viewer: viewer, byName: map[string]*waitedFor{}}
	list := TopList{Since: time.Now().Add(-time.Duration(hours) * time.Hour)}
	err = c.digest.read(ctx, func(held []dibs.Lock, reach dibs.Reach) {
		list.HistoryOff = reach.Age == 0
		if c.digest.waitsFrom.After(list.Since) {
			list.Since = c.digest.waitsFrom
		}
		for _, w := range c.digest.waits {
			if !w.ended.Before(list.Since) {
				sums.add(w.name, w.took)
			}
		}
		for _, lock := range held {
			sums.addHeld(lock, list.Since)
		}
	})
	locks := slices.AppendSeq([]*waitedFor{}, maps.Values(sums.byName))
	slices.SortFunc(locks, func(a, b *waitedFor) int { return cmp.Or(cmp.Compare(b.Waited, a.Waited), cmp.Compare(a.Name, b.Name)) })
	list.Locks = locks[:min(len(locks), rowsInView)]
	list.Since = list.Since.UTC().Truncate(time.Second)
	return list, err
}

// waitSums adds up the waits for the names that a viewer sees.
type waitSums struct {
	viewer Viewer
	byName map[string]*waitedFor
}

func (s waitSums) add(name string, took time.Duration) {
	if took <= 0 || !s.viewer.Sees(name) {
		return
	}
	if s.byName[name] == nil {
		s.byName[name] = &waitedFor{Name: name}
	}
	sum := s.byName[name]
	sum.Waits++
	sum.Waited += took.Milliseconds()
	sum.Longest = max(sum.Longest, took.Milliseconds())
}

// addHeld adds the waits that are in no history yet: those of a lock's holders and its queue.
func (s waitSums) addHeld(lock dibs.Lock, since time.Time) {
	for _, hold := range lock.Holders {
		if !hold.Finished && !hold.Since.Before(since) {
			s.add(lock.Name, hold.Waited)
		}
	}
	for _, waiter := range lock.Waiters {
		s.add(lock.Name, max(time.Since(waiter.Since), time.Millisecond))
	}
	if sum := s.byName[lock.Name]; sum != nil {
		sum.Waiting = lock.Waiting
		sum.Waits += lock.Waiting - len(lock.Waiters) // a very long queue lists only its front
	}
}
