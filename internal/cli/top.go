package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

func (a *app) topCommand() *cobra.Command {
	q, limit := dibs.Query{Since: time.Now().Add(-24 * time.Hour)}, 10
	cmd := &cobra.Command{
		Use:     "top",
		Short:   "Rank the names most waited for, the longest holds and the most losses",
		Long:    "Rank the holds in the history, and the holds and waits that still last.\nA loss is a hold that expired, was broken or was taken over.",
		Example: "  dibs top\n  dibs top --since 7d --prefix order/",
		Args:    cobra.NoArgs,
	}
	addQueryFlags(cmd.Flags(), &q, " (default 1d)")
	cmd.Flags().Var(decimal(&limit), "limit", "rows in each table")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if limit < 1 {
			return invalid("limit", "must be at least 1, got %d", limit)
		}
		if err := refuseEmpty(cmd.Flags(), "owner"); err != nil {
			return err
		}
		return a.withClient(func(locks *dibs.Client) error { return a.top(cmd.Context(), locks, q, limit) })
	}
	return cmd
}

func (a *app) top(ctx context.Context, locks *dibs.Client, q dibs.Query, limit int) error {
	var entries []dibs.Entry
	byName := map[string]tally{}
	for e, err := range locks.History(ctx, q) {
		if err != nil {
			return err
		}
		if e.Outcome == dibs.OutcomeSkipped {
			continue // it held nothing
		}
		entries, byName[e.Name] = append(entries, e), byName[e.Name].withHold(e)
	}
	// Those who wait for a lock that is stuck are in no history yet.
	queued := map[string]dibs.Lock{} // a listing may repeat a lock
	for lock, err := range locks.List(ctx, dibs.Filter{Prefix: q.Prefix}) {
		if err != nil {
			return err
		}
		if lock.Waiting > 0 {
			queued[lock.Name] = lock
		}
	}
	for name, lock := range queued {
		byName[name] = byName[name].withQueue(lock, q.Owner)
	}
	reach, err := locks.Reach(ctx)
	if err != nil {
		return err
	}
	r := rank(byName, entries, limit)
	r.Since, r.Reach = q.Since.UTC(), reachOf(reach)
	err = a.print(r, r.String())
	if !a.json {
		a.say("counted from %s; %s", localTime(q.Since), describeReach(reach))
	}
	return err
}

// tally sums up the holds of one name.
type tally struct {
	Name        string `json:"name"`
	Holds       int    `json:"holds"`
	Waits       int    `json:"waits"`
	Waited      int64  `json:"waited_ms"`
	LongestWait int64  `json:"longest_ms"`
	Waiting     int    `json:"waiting"`
	Losses      int    `json:"losses"`
	Expired     int    `json:"expired"`
	Broken      int    `json:"broken"`
	TakenOver   int    `json:"taken_over"`
}

func (t tally) withWait(d time.Duration) tally {
	if ms := d.Milliseconds(); ms > 0 {
		t.Waits, t.Waited, t.LongestWait = t.Waits+1, t.Waited+ms, max(t.LongestWait, ms)
	}
	return t
}

// withQueue counts the waits that go on: the owner's, or with "" everyone's.
func (t tally) withQueue(lock dibs.Lock, owner string) tally {
	t.Name = lock.Name
	now := time.Now()
	if len(lock.Holders) > 0 && !lock.Holders[0].Expires.IsZero() {
		now = lock.Holders[0].Expires.Add(-lock.Holders[0].Left) // on the server's clock
	}
	for _, w := range lock.Waiters {
		if owner == "" || w.Owner == owner {
			t.Waiting++
			t = t.withWait(max(now.Sub(w.Since), time.Millisecond))
		}
	}
	if owner == "" {
		t.Waits += lock.Waiting - len(lock.Waiters) // Waiters has only the first of them
		t.Waiting = lock.Waiting
	}
	return t
}

func (t tally) withHold(e dibs.Entry) tally {
	t.Name, t.Holds = e.Name, t.Holds+1
	t = t.withWait(e.Waited)
	switch e.Outcome {
	case dibs.OutcomeExpired:
		t.Expired++
	case dibs.OutcomeBroken:
		t.Broken++
	case dibs.OutcomeTakenOver:
		t.TakenOver++
	}
	t.Losses = t.Expired + t.Broken + t.TakenOver
	return t
}

type ranking struct {
	Since   time.Time    `json:"since"`
	Waited  []tally      `json:"most_waited"`
	Longest []wire.Entry `json:"longest"`
	Lost    []tally      `json:"most_lost"`
	Reach   reachJSON    `json:"reach"`

	longest []dibs.Entry
}

func rank(byName map[string]tally, entries []dibs.Entry, limit int) ranking {
	tallies := slices.SortedFunc(maps.Values(byName), func(a, b tally) int { return cmp.Compare(a.Name, b.Name) })
	r := ranking{
		Waited:  highest(tallies, limit, func(t tally) int64 { return t.Waited }),
		Lost:    highest(tallies, limit, func(t tally) int64 { return int64(t.Losses) }),
		longest: highest(entries, limit, func(e dibs.Entry) int64 { return int64(lasted(e)) }),
	}
	r.Longest = wire.HistoryOf(r.longest, "").Holds
	return r
}

// highest gives up to n of those that score above 0, the highest first.
func highest[T any](all []T, n int, score func(T) int64) []T {
	best := slices.DeleteFunc(append([]T{}, all...), func(t T) bool { return score(t) <= 0 })
	slices.SortStableFunc(best, func(a, b T) int { return cmp.Compare(score(b), score(a)) })
	return best[:min(n, len(best))]
}

func (r ranking) String() string {
	n, ms := strconv.Itoa, func(ms int64) string { return span(time.Duration(ms) * time.Millisecond) }
	waited := [][]string{{"NAME", "HOLDS", "WAITS", "TOTAL", "LONGEST", "WAITING"}}
	for _, t := range r.Waited {
		waited = append(waited, []string{shown(t.Name), n(t.Holds), n(t.Waits), ms(t.Waited), ms(t.LongestWait), n(t.Waiting)})
	}
	longest := [][]string{historyHeader}
	for _, e := range r.longest {
		longest = append(longest, historyRow(e))
	}
	lost := [][]string{{"NAME", "HOLDS", "LOSSES", "EXPIRED", "BROKEN", "TAKEN OVER"}}
	for _, t := range r.Lost {
		lost = append(lost, []string{shown(t.Name), n(t.Holds), n(t.Losses), n(t.Expired), n(t.Broken), n(t.TakenOver)})
	}
	section := func(title string, rows [][]string) string {
		if len(rows) == 1 {
			return title + ": none\n"
		}
		return title + ":\n" + table(rows)
	}
	return strings.Join([]string{section("Most waited for", waited), section("Longest holds", longest), section("Most losses", lost)}, "\n")
}
