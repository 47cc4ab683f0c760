package cli

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

const mebibyte = 1 << 20

func (a *app) retentionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retention",
		Short: "Show or set how much history is kept",
		Long: `Show how much history is kept and how far back it reaches, after making any change.
The setting is stored in Redis, and holds for every client of the namespace.
Lowering it discards history for good.`,
		Example: "  dibs retention\n  dibs retention --age 30d --mib 64\n  dibs retention --age 0      # keep no history",
		Args:    cobra.NoArgs,
	}
	var age time.Duration
	var size int64
	f := cmd.Flags()
	f.Var(duration(&age), "age", "keep a hold this long after its end; 0 turns the history off")
	f.Var(decimal(&size), "mib", "keep at most N MiB on each primary")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case f.Changed("mib") && (size < 1 || size > math.MaxInt32):
			return invalid("mib", "must be from 1 to %d, got %d", math.MaxInt32, size)
		case age > 0 && age < time.Hour: // `--age 30` is seconds, and would discard nearly all
			return invalid("age", "must be 0 or at least 1h, got %s; days are written as in 30d", span(age))
		}
		ctx := cmd.Context()
		return a.withClient(func(locks *dibs.Client) error {
			reach, err := locks.Reach(ctx)
			if err == nil && (f.Changed("age") || f.Changed("mib")) {
				if f.Changed("age") {
					reach.Age = age
				}
				if f.Changed("mib") {
					reach.Bytes = size * mebibyte
				}
				err = locks.SetRetention(ctx, reach.Retention)
				if err == nil {
					reach, err = locks.Reach(ctx)
				}
			}
			if err != nil {
				return err
			}
			return a.print(reachOf(reach), describeReach(reach)+"\n")
		})
	}
	return cmd
}

// reachJSON is a [dibs.Reach].
type reachJSON struct {
	Age    int64     `json:"age_ms"`
	Bytes  int64     `json:"bytes"`
	Claims time.Time `json:"claims,omitzero"`
	Leases time.Time `json:"leases,omitzero"`
	Jobs   time.Time `json:"jobs,omitzero"`
	Breaks time.Time `json:"breaks,omitzero"`
}

func reachOf(r dibs.Reach) reachJSON {
	return reachJSON{r.Age.Milliseconds(), r.Bytes, r.Claims.UTC(), r.Leases.UTC(), r.Jobs.UTC(), r.Breaks.UTC()}
}

func describeRetention(r dibs.Retention) string {
	return fmt.Sprintf("kept for %s, within %.4g MiB", span(r.Age), float64(r.Bytes)/mebibyte)
}

// describeReach names the kinds of hold only where they differ.
func describeReach(r dibs.Reach) string {
	if r.Age == 0 {
		return "the history is off; `dibs retention --age 7d` turns it on"
	}
	from := localTime(r.Jobs)
	var others []string
	for i, t := range []time.Time{r.Breaks, r.Leases, r.Claims} {
		if localTime(t) != from {
			others = append(others, "for "+[]string{"breaks", "leases", "claims"}[i]+" to "+localTime(t))
		}
	}
	if len(others) > 0 {
		from += " for jobs, " + strings.Join(others, ", ")
	}
	return "the history reaches back to " + from + " (" + describeRetention(r.Retention) + ")"
}
