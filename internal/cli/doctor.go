package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

// doctorTime bounds each step of the examination.
const doctorTime = 8 * time.Second

type status string

const (
	statusOK   status = "ok"
	statusWarn status = "warn"
	statusFail status = "fail" // locks would not be safe, or would not work
)

// finding is one thing that doctor looked at.
type finding struct {
	Check   string `json:"check"`
	Status  status `json:"status"`
	Found   string `json:"found"`
	Meaning string `json:"meaning"`
	Fix     string `json:"fix,omitempty"`
}

type diagnosis struct {
	Redis  string    `json:"redis"`
	Safe   bool      `json:"safe"`
	Checks []finding `json:"checks"`
}

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Tell whether a Redis is safe for locks",
		Long: `Look at the version, topology, replicas, persistence, eviction policy, permissions
and round-trip time, and take and release a real lock. Exit with 69 if locks would
not be safe.`,
		Example: "  dibs doctor --redis rediss://cache.internal:6380",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			d, err := a.diagnose(cmd.Context())
			if err == nil {
				err = a.print(d, d.String())
			}
			if err == nil && !d.Safe {
				return &exitError{status: exitUnavailable}
			}
			return err
		},
	}
}

func (a *app) diagnose(ctx context.Context) (d diagnosis, err error) {
	a.logger = slog.New(slog.DiscardHandler) // the findings say the same, with the fix
	rdb, err := a.dial(ctx)
	if err != nil {
		return d, err
	}
	locks, err := a.client(rdb)
	if err != nil {
		return d, err
	}
	primaries, err := a.examine(ctx, rdb)
	if err != nil {
		return d, err
	}
	d.Redis = a.where
	for _, check := range []func(primary) finding{
		checkVersion, checkTopology, a.checkReplicas, checkPersistence, a.checkEviction, a.checkPermissions, checkRoundTrip,
	} {
		d.Checks = append(d.Checks, worst(primaries, check))
	}
	d.Checks = append(d.Checks, tryLock(ctx, locks))
	d.Safe = !slices.ContainsFunc(d.Checks, func(f finding) bool { return f.Status == statusFail })
	return d, ctx.Err()
}

// worst gives the gravest finding among the primaries, and names its server if
// the others fare better.
func worst(primaries []primary, check func(primary) finding) finding {
	order := []status{statusOK, statusWarn, statusFail}
	var gravest finding
	var where []string
	for _, p := range primaries {
		switch f := check(p); {
		case slices.Index(order, f.Status) > slices.Index(order, gravest.Status):
			gravest, where = f, []string{p.addr}
		case f.Status == gravest.Status:
			where = append(where, p.addr)
		}
	}
	if len(where) < len(primaries) {
		gravest.Found += " (at " + strings.Join(where, ", ") + ")"
	}
	return gravest
}

func tryLock(ctx context.Context, locks *dibs.Client) finding {
	ctx, cancel := context.WithTimeout(ctx, doctorTime)
	defer cancel()
	began := time.Now()
	lease, err := locks.TryAcquire(ctx, trialName(), dibs.Note("dibs doctor"))
	if err == nil {
		if err = lease.Renew(ctx); err == nil {
			err = lease.Release(ctx)
		}
	}
	if err != nil {
		return finding{"lock", statusFail, err.Error(), "No lock can be taken here.", "Mend what failed above, or what this error names."}
	}
	return finding{"lock", statusOK, "taken, renewed and released in " + precise(time.Since(began)), "Locks work from this host.", ""}
}

// trialName has no slash or underscore, which names under PHP's key prefixes avoid.
func trialName() string { return "dibs-doctor-" + rand.Text() }

func precise(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

func (d diagnosis) String() string {
	var rows [][]string
	for _, f := range d.Checks {
		rows = append(rows, []string{strings.ToUpper(string(f.Status)), f.Check, f.Found}, []string{"", "", f.Meaning})
		if f.Fix != "" {
			rows = append(rows, []string{"", "", "Fix: " + f.Fix})
		}
	}
	verdict := "Locks are safe here."
	if !d.Safe {
		verdict = "Locks are NOT safe here."
	} else if slices.ContainsFunc(d.Checks, func(f finding) bool { return f.Status == statusWarn }) {
		verdict = "Locks work here, within the limits marked WARN."
	}
	return fmt.Sprintf("Redis at %s\n\n%s\n%s\n", plain(d.Redis), table(rows), verdict)
}

// isRefusal reports whether Redis answered, and said no.
func isRefusal(err error) bool {
	var answer redis.Error
	return errors.As(err, &answer)
}
