package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

func (a *app) jobsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "jobs [NAME...]",
		Short: "Tell when each job last succeeded",
		Long: `List each job's last success, and any failure or skipped run that came after it.
These records outlive the history.

With --within, exit with 1 if a job has no success that recent, or if there is no job at all.`,
		Example: "  dibs jobs\n  dibs jobs report backup --within 26h",
		Args: func(cmd *cobra.Command, args []string) error {
			return checkVisible(cmd, "name", args...)
		},
		ValidArgsFunction: a.completeNames,
	}
	var within time.Duration
	cmd.Flags().Var(period(&within), "within", "exit with 1 unless each job has succeeded in this time")

	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if cmd.Flags().Changed("within") && within == 0 {
			return invalid("within", "must be more than 0")
		}
		jobs, err := ask(a, func(locks *dibs.Client) ([]dibs.JobRecord, error) {
			return locks.Jobs(cmd.Context(), names...)
		})
		if err != nil {
			return err
		}
		return a.printJobs(jobs, within)
	}
	return cmd
}

type jobJSON struct {
	Name    string      `json:"name"`
	Success *wire.Entry `json:"success"`
	Failure *wire.Entry `json:"failure"`
	Skipped *wire.Entry `json:"skipped"`
	Overdue bool        `json:"overdue"`
}

func (a *app) printJobs(jobs []dibs.JobRecord, within time.Duration) error {
	rows := [][]string{{"NAME", "EVERY", "LAST SUCCESS", "AGO", "KEY", "OWNER", "SINCE THEN"}}
	records := []jobJSON{}
	var overdue []string
	for _, job := range jobs {
		late := within > 0 && (job.Success == nil || job.Now.Sub(job.Success.Ended) > within)
		if late {
			overdue = append(overdue, job.Name)
		}
		rows = append(rows, jobRow(job))
		records = append(records, jobJSON{job.Name, entryOrNil(job.Success), entryOrNil(job.Failure), entryOrNil(job.Skipped), late})
	}
	text := table(rows)
	if len(jobs) == 0 {
		text = ""
		a.remark("no jobs found")
	}
	if err := a.print(map[string]any{"jobs": records}, text); err != nil {
		return err
	}
	for _, name := range overdue {
		a.remark("%q has not succeeded in the last %s", name, periodText(within))
	}
	// A check that is pointed at the wrong Redis or namespace must not pass.
	if overdue != nil || within > 0 && len(jobs) == 0 {
		return &exitError{status: exitFailure}
	}
	return nil
}

func entryOrNil(e *dibs.Entry) *wire.Entry {
	if e == nil {
		return nil
	}
	return new(wire.EntryOf(*e))
}

func jobRow(job dibs.JobRecord) []string {
	row := []string{shown(job.Name), periodText(job.Period)}
	if s := job.Success; s != nil {
		return append(row, localTime(s.Ended), ago(job, s), cmp.Or(shown(s.Key), none), holder(s.Hold), sinceSuccess(job))
	}
	return append(row, "never", none, none, none, sinceSuccess(job))
}

// sinceSuccess tells of the trouble that is newer than the last success.
func sinceSuccess(job dibs.JobRecord) string {
	isNews := func(e *dibs.Entry) bool {
		return e != nil && (job.Success == nil || !e.Ended.Before(job.Success.Ended))
	}
	var news []string
	if isNews(job.Failure) {
		news = append(news, fmt.Sprintf("failed %s ago: %s", ago(job, job.Failure), outcome(*job.Failure)))
	}
	if isNews(job.Skipped) {
		news = append(news, fmt.Sprintf("%s ago: %s", ago(job, job.Skipped), outcome(*job.Skipped)))
	}
	return cmp.Or(strings.Join(news, "; "), none)
}

func ago(job dibs.JobRecord, e *dibs.Entry) string {
	return span(job.Now.Sub(e.Ended).Truncate(time.Second))
}

// periodText gives a period as --every takes it.
func periodText(d time.Duration) string {
	switch {
	case d == 0:
		return none
	case d%dibs.Month == 0:
		return fmt.Sprintf("%dmo", d/dibs.Month)
	}
	return span(d)
}
