package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

// doctorTime bounds each step of the examination, which may sit out a new server's pause.
const doctorTime = 15 * time.Second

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
	var php phpFlags
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Tell whether a Redis is safe for locks",
		Long: `Look at the version, topology, replicas, failover, persistence, eviction, memory,
permissions, round-trip time and history, and take and release a real lock. Say
which promises to holders hold here. What cannot be checked is a warning. Exit
with 69 if locks would not be safe.`,
		Example: "  dibs doctor --redis rediss://cache.internal:6380",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.logger = slog.New(slog.DiscardHandler) // the findings say the same, with the fix
			if err := php.examine(a); err != nil {
				return err
			}
			return a.withClient(func(locks *dibs.Client) error {
				d, err := a.diagnose(cmd.Context(), locks)
				if err == nil {
					err = a.print(d, d.String())
				}
				if err == nil && !d.Safe {
					return &exitError{status: exitUnavailable}
				}
				return err
			})
		},
	}
	php.add(cmd.Flags())
	addVariables(cmd.Flags())
	return cmd
}

func (a *app) diagnose(ctx context.Context, locks *dibs.Client) (d diagnosis, err error) {
	step, cancel := context.WithTimeout(ctx, doctorTime)
	defer cancel()
	servers, err := locks.Inspect(step)
	d.Redis = locks.Addr()
	if err != nil {
		d.Checks = wrongServer(err)
		if d.Checks == nil {
			return d, cmp.Or(ctx.Err(), err)
		}
		return d, nil
	}
	checkTopology := func(s dibs.Server) finding { return checkTopology(s, len(servers)) }
	for _, check := range []func(dibs.Server) finding{
		checkVersion, checkTopology, a.checkReplicas, checkFailover, checkPersistence, a.checkEviction, checkMemory, a.checkPermissions, checkRoundTrip,
	} {
		d.Checks = append(d.Checks, worst(servers, check))
	}
	d.Checks = append(d.Checks, tryLock(ctx, locks, servers), checkHistory(ctx, locks))
	for _, p := range promises {
		d.Checks = append(d.Checks, worst(servers, func(s dibs.Server) finding { return a.checkPromise(p, s) }))
	}
	if len(servers) == 1 && isAlone(servers[0]) {
		for i := range d.Checks {
			d.Checks[i].Found = plainWords.Replace(d.Checks[i].Found)
		}
	}
	d.Safe = !slices.ContainsFunc(d.Checks, func(f finding) bool { return f.Status == statusFail })
	return d, ctx.Err()
}

// plainWords spares someone with one server the terms of failovers, in the errors that are quoted.
var plainWords = strings.NewReplacer("witness", "new connection", "new to its locks", "pausing")

// wrongServer gives the finding for an address that does not lead to the primary, if that is the error.
func wrongServer(err error) []finding {
	switch text := err.Error(); {
	case strings.Contains(text, "is a replica"):
		return []finding{{"topology", statusFail, "a replica", "Locks live on the primary.", "Point --redis at the primary, or at its Sentinels with ?master_name=."}}
	case strings.Contains(text, "two servers"):
		return []finding{{"topology", statusFail, text, "dibs takes no answer from a server that the sentinels do not name.",
			"After a failover, this ends within about 20 s. If it does not, make the address lead to the server that they name."}}
	}
	return nil
}

// worst gives the gravest finding among the primaries, and names the servers that
// it is true of, unless it is true of all.
func worst(servers []dibs.Server, check func(dibs.Server) finding) finding {
	order := []status{statusOK, statusWarn, statusFail}
	var gravest finding
	var where []string
	for _, s := range servers {
		switch f := check(s); {
		case slices.Index(order, f.Status) > slices.Index(order, gravest.Status):
			gravest, where = f, []string{s.Addr}
		case f.Status == gravest.Status:
			where = append(where, s.Addr)
		}
	}
	if len(where) < len(servers) && gravest.Status != statusOK {
		gravest.Found += " (at " + strings.Join(where, ", ") + ")"
	}
	return gravest
}

func tryLock(ctx context.Context, locks *dibs.Client, servers []dibs.Server) finding {
	const fix = "Mend what failed above, or what this error names."
	var pause time.Duration
	for _, s := range servers { // the trial reaches only one of them
		if s.Trouble != nil && (s.HeldBack == 0 || errors.Is(s.Trouble, dibs.ErrMisconfigured)) {
			return finding{"lock", statusFail, s.Trouble.Error(), "No lock can be taken at " + s.Addr + ".", fix}
		}
		pause = max(pause, s.HeldBack)
	}
	ctx, cancel := context.WithTimeout(ctx, doctorTime)
	defer cancel()
	began := time.Now()
	lease, err := locks.TryAcquire(ctx, trialName(), dibs.Note("dibs doctor"))
	if err == nil {
		err = lease.Renew(ctx)
		if err == nil {
			err = lease.Release(ctx)
		}
	}
	if err != nil {
		return finding{"lock", statusFail, err.Error(), "No lock can be taken here.", fix}
	}
	found := "taken, renewed and released in " + milliseconds(time.Since(began))
	if pause > 0 {
		found += ", with the pause that follows first use, a restart, a flush or a failover"
	}
	return finding{"lock", statusOK, found, "Locks work from this host.", ""}
}

func checkHistory(ctx context.Context, locks *dibs.Client) finding {
	ctx, cancel := context.WithTimeout(ctx, doctorTime)
	defer cancel()
	switch reach, err := locks.Reach(ctx); {
	case err != nil:
		return finding{"history", statusWarn, "unknown: " + err.Error(), "`dibs history` and `dibs top` may not work.", "Mend what this error names."}
	case reach.Age == 0:
		return finding{"history", statusWarn, "off", "Nothing tells afterwards who held a lock.", "dibs retention --age 7d"}
	default:
		return finding{"history", statusOK, describeRetention(reach.Retention), "`dibs history` tells who held a lock, and how that ended.", ""}
	}
}

// trialName has no slash or underscore, which names under PHP's key prefixes avoid.
func trialName() string { return "dibs-doctor-" + rand.Text() }

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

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
