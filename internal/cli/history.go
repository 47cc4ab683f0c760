package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

// historyRows keeps the newest holds from scrolling off a terminal.
const historyRows = 50

func (a *app) historyCommand() *cobra.Command {
	var q dibs.Query
	var limit int
	cmd := &cobra.Command{
		Use:   "history [NAME]",
		Short: "Tell who held a lock, and how each hold ended",
		Long: `List holds, newest first: every claim, every job and leader, every hold that expired
or was displaced, any other lease that lasted or waited a second, and skipped runs of jobs.

--follow prints each hold as it ends, and rides out an outage of Redis. With --json
each line has a cursor, and --cursor goes on after it with no gap or repeat.`,
		Example: `  dibs history order/9
  dibs history --jobs --since 1d
  dibs history --prefix order/ --owner ada --since 2026-03-01 --until 2026-03-02
  dibs history --follow --json >> holds.log`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return oneName(cmd, args)
		},
		ValidArgsFunction: a.completeNames,
	}
	f := cmd.Flags()
	addQueryFlags(f, &q, "")
	f.Var(moment(&q.Until), "until", "only holds from before this time")
	f.BoolVar(&q.Jobs, "jobs", false, "only jobs and leaders")
	f.Var(decimal(&limit), "limit", fmt.Sprintf("list at most N holds; 0 is all (default %d, or all with --json)", historyRows))
	follow := f.BoolP("follow", "f", false, "print holds as they end, oldest first, until interrupted")
	f.StringVar(&q.Cursor, "cursor", "", "go on after the hold that had this `CURSOR`")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		q.Name = strings.Join(args, "")
		switch {
		case len(args) > 0 && q.Name == "":
			return invalid("name", "must not be empty")
		case len(args) > 0 && f.Changed("prefix"):
			return invalid("prefix", "cannot be combined with a NAME")
		case limit < 0:
			return invalid("limit", "must not be negative")
		case *follow && (f.Changed("limit") || f.Changed("until")):
			return invalid("follow", "cannot be combined with --limit or --until")
		case !q.Until.IsZero() && q.Until.Before(q.Since):
			return invalid("until", "must not be before --since")
		case !f.Changed("limit") && !a.json:
			limit = historyRows
		}
		if err := refuseEmpty(f, "owner"); err != nil {
			return err
		}
		return a.withClient(func(locks *dibs.Client) error {
			if *follow {
				return a.follow(cmd.Context(), locks, q)
			}
			return a.history(cmd.Context(), locks, q, limit)
		})
	}
	return cmd
}

func addQueryFlags(f *pflag.FlagSet, q *dibs.Query, sinceDefault string) {
	f.StringVar(&q.Prefix, "prefix", "", "only names that start with `TEXT`")
	f.StringVar(&q.Owner, "owner", "", "only the holds of this `ID`")
	f.Var(moment(&q.Since), "since", "only holds from this time on: a duration ago, such as 2h, or a date and time"+sinceDefault)
}

func (a *app) history(ctx context.Context, locks *dibs.Client, q dibs.Query, limit int) error {
	var entries []dibs.Entry
	var next string
	rows := [][]string{historyHeader}
	for e, err := range locks.History(ctx, q) {
		if err != nil {
			return err
		}
		if limit > 0 && len(entries) == limit {
			next = entries[limit-1].Cursor
			break
		}
		entries, rows = append(entries, e), append(rows, historyRow(e))
	}
	reach, err := locks.Reach(ctx)
	if err != nil {
		return err
	}
	if a.json {
		return a.print(struct {
			wire.History
			Reach reachJSON `json:"reach"`
		}{wire.HistoryOf(entries, next), reachOf(reach)}, "")
	}
	if len(entries) == 0 {
		a.say("no holds found")
		a.warnOfPattern(q.Name, "dibs history --prefix")
	} else if err := a.print(nil, table(rows)); err != nil {
		return err
	}
	if next != "" {
		a.say("these are the newest %d; --limit 0 lists all", limit)
	}
	a.say("%s", describeReach(reach))
	return nil
}

func (a *app) follow(ctx context.Context, locks *dibs.Client, q dibs.Query) error {
	// This also fails at once if Redis is away at the start, when that is likely a wrong address.
	reach, err := locks.Reach(ctx)
	if err != nil {
		return err
	}
	switch {
	case reach.Age == 0:
		a.warn(describeReach(reach))
	case a.json:
		_ = writeJSON(a.stderr, map[string]any{"reach": reachOf(reach)})
	default:
		a.say("%s", describeReach(reach))
	}
	a.warnOfPattern(q.Name, "dibs history --follow --prefix")
	for e, err := range locks.Follow(ctx, q) {
		if err == nil {
			err = a.print(wire.EntryOf(e), ending(e))
		} else {
			err = a.rideOut(err, "still following")
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

var historyHeader = []string{"BEGAN", "NAME", "OWNER", "HOST", "WAITED", "HELD", "FENCE", "OUTCOME"}

func historyRow(e dibs.Entry) []string {
	began := none
	if !e.Since.IsZero() {
		began = e.Since.Local().Format(time.DateTime)
	}
	return []string{began, titleOf(e.Hold), who(e.Owner, e.OwnerName), cmp.Or(e.Host, none), span(e.Waited), span(lasted(e)), fenceOf(e.Hold), outcome(e)}
}

// ending is the line for a hold that has just ended.
func ending(e dibs.Entry) string {
	if e.Outcome == dibs.OutcomeSkipped {
		return plain(fmt.Sprintf("%s  %s: run by %s %s", e.Ended.Local().Format(time.DateTime), titleOf(e.Hold), holder(e.Hold), skipping(e))) + "\n"
	}
	return plain(fmt.Sprintf("%s  %s: held by %s for %s, fence %s: %s",
		e.Ended.Local().Format(time.DateTime), titleOf(e.Hold), holder(e.Hold), span(lasted(e)), fenceOf(e.Hold), outcome(e))) + "\n"
}

// titleOf gives the name, with a job's key.
func titleOf(h dibs.Hold) string {
	if h.Key != "" {
		return shown(h.Name) + " [" + shown(h.Key) + "]"
	}
	return shown(h.Name)
}

// lasted gives the length of a hold, so far if it has not ended.
func lasted(e dibs.Entry) time.Duration {
	if e.Outcome != "" && !e.Since.IsZero() {
		return e.Ended.Sub(e.Since)
	}
	d, _ := age(e.Hold)
	return d
}

func outcome(e dibs.Entry) string {
	if e.Outcome == dibs.OutcomeSkipped {
		return skipping(e)
	}
	text := cmp.Or(string(e.Outcome), "still held")
	if e.By != "" {
		text += " by " + who(e.By, e.ByName)
	}
	text += withStatus(e.Hold)
	if e.Reason != "" {
		text += ": " + e.Reason
	}
	return text
}

// skipping says why a run did not take place.
func skipping(e dibs.Entry) string {
	text := "skipped"
	if e.Repeats > 1 {
		text += fmt.Sprintf(" %d times", e.Repeats)
	}
	text += ", " + strings.ReplaceAll(string(e.Cause), "-", " ")
	switch {
	case e.By == "":
	case e.Cause == dibs.CauseSuperseded || e.Cause == dibs.CauseCancelled:
		text += " by " + who(e.By, e.ByName)
	default:
		text += ", held by " + who(e.By, e.ByName)
	}
	if e.Reason != "" {
		text += ": " + e.Reason
	}
	return text
}
