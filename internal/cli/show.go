package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "show NAME...",
		Short:             "Show the holders and the queue of locks",
		Example:           "  dibs show migrate\n  dibs show migrate --json | jq '.locks[0].holders[0].fence'",
		Args:              someNames,
		ValidArgsFunction: a.completeNames,
		RunE: func(cmd *cobra.Command, names []string) error {
			found, err := ask(a, func(locks *dibs.Client) ([]dibs.Lock, error) {
				return locks.Get(cmd.Context(), names...)
			})
			if err != nil {
				return err
			}
			var parts []string
			for _, lock := range found {
				if lock.Held == 0 {
					a.warnOfPattern(lock.Name, "dibs ls")
				}
				parts = append(parts, details(lock))
			}
			return a.print(wire.LocksOf(found, ""), strings.Join(parts, "\n"))
		},
	}
}

func details(lock dibs.Lock) string {
	var parts []string
	for _, h := range lock.Holders {
		parts = append(parts, holdDetails(h))
	}
	body := strings.Join(parts, "\n") + queueTable(lock.Waiters)
	if more := lock.Waiting - len(lock.Waiters); more > 0 {
		body += fmt.Sprintf("and %d more\n", more)
	}
	var b strings.Builder
	b.WriteString(plain(shown(lock.Name)+": "+state(lock)) + "\n")
	for line := range strings.Lines(body) {
		if line != "\n" {
			b.WriteString("  ")
		}
		b.WriteString(line)
	}
	return b.String()
}

// state is heldBy with the end of a job, and the length of the queue.
func state(lock dibs.Lock) string {
	text := heldBy(lock)
	if len(lock.Holders) == 1 && lock.Holders[0].Finished {
		text = "Finished" + withStatus(lock.Holders[0]) + ", and still " + text
	}
	if lock.Waiting > 0 {
		text += fmt.Sprintf(", %d waiting", lock.Waiting)
	}
	return text
}

func holdDetails(h dibs.Hold) string {
	rows := [][]string{{"owner", who(h.Owner, h.OwnerName)}, {"kind", kindOf(h)}}
	add := func(known bool, label, value string) {
		if known {
			rows = append(rows, []string{label, value})
		}
	}
	add(h.Key != "", "key", h.Key)
	add(h.Slots != nil, "slots", strings.Trim(fmt.Sprint(h.Slots), "[]"))
	add(h.Abandoned, "state", "its process has gone silent; only its minimum hold remains")
	add(h.Finished, "state", "finished"+withStatus(h)+"; only its minimum hold remains")
	add(h.Host != "", "host", h.Host)
	add(h.Note != "", "note", h.Note)
	add(h.Fence != 0, "fence", fenceOf(h))
	since := localTime(h.Since)
	if held := heldFor(h); held != none {
		since += " (" + held + " ago)"
	}
	add(!h.Since.IsZero(), "since", since)
	add(h.Waited > 0, "waited", span(h.Waited))
	add(!h.Expires.IsZero(), "expires", localTime(h.Expires)+" (in "+span(h.Left)+")")
	add(h.Expires.IsZero(), "expires", "never")
	return table(rows)
}
