package cli

import (
	"cmp"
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
		Long:    "Rank the holds in the history, which include those that still last.\nA loss is a hold that expired, was broken or was taken over.",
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
		return a.with(func(locks *dibs.Client) error {
			var entries []dibs.Entry
			for e, err := range locks.History(cmd.Context(), q) {
				if err != nil {
					return err
				}
				entries = append(entries, e)
			}
			reach, err := locks.Reach(cmd.Context())
			if err != nil {
				return err
			}
			r := rank(entries, limit)
			r.Since, r.Reach = q.Since.UTC(), reachOf(reach)
			if err = a.print(r, r.String()); !a.json {
				a.say("%d holds since %s; %s", len(entries), localTime(q.Since), howFarBack(reach))
			}
			return err
		})
	}
	return cmd
}

// tally sums up the holds of one name.
type tally struct {
	Name        string `json:"name"`
	Holds       int    `json:"holds"`
	Waits       int    `json:"waits"`
	Waited      int64  `json:"waited_ms"`
	LongestWait int64  `json:"longest_wait_ms"`
	Losses      int    `json:"losses"`
	Expired     int    `json:"expired"`
	Broken      int    `json:"broken"`
	TakenOver   int    `json:"taken_over"`
}

func (t tally) with(e dibs.Entry) tally {
	t.Name, t.Holds = e.Name, t.Holds+1
	if waited := e.Waited.Milliseconds(); waited > 0 {
		t.Waits, t.Waited, t.LongestWait = t.Waits+1, t.Waited+waited, max(t.LongestWait, waited)
	}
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

func rank(entries []dibs.Entry, limit int) ranking {
	byName := map[string]tally{}
	for _, e := range entries {
		byName[e.Name] = byName[e.Name].with(e)
	}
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
	waited := [][]string{{"NAME", "HOLDS", "WAITS", "TOTAL", "LONGEST"}}
	for _, t := range r.Waited {
		waited = append(waited, []string{shown(t.Name), n(t.Holds), n(t.Waits), ms(t.Waited), ms(t.LongestWait)})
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
