package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/child"
)

// By default the time from TERM to KILL is a sixth of the TTL, which leaves half
// of it for renewing, up to longestKillAfter.
const longestKillAfter = 10 * time.Second

const longestPeriod = 60 * dibs.Month

// runner is `dibs run` and its flags.
type runner struct {
	*app
	nonblock, shared, exclusive, reentrant bool
	conflictStatus, limit                  int
	wait, ttl, every, remember             time.Duration
	atLeast, atMost, killAfter             time.Duration
	owner, note, once, line, zone          string
	noise                                  noiseFlags

	name string
	args []string
	// fired is when dibs started, in the zone of the job's schedule.
	fired time.Time
}

func (a *app) runCommand() *cobra.Command {
	r := &runner{app: a, conflictStatus: exitBusy, ttl: 30 * time.Second}
	cmd := &cobra.Command{
		Use:   "run [flags] NAME -- COMMAND [ARG...]",
		Short: "Run a command while holding a lock",
		Long: `Wait for the lock, run the command, and release the lock when the command and all
that it started, except daemons, have ended. It sees DIBS_NAME and DIBS_FENCE.

With --once or --every, a command that exits with 0 is recorded as done, and later
callers exit with 0 at once. If it fails or dies, a caller that waits runs it again.

If the lock cannot be renewed, the processes get TERM and then KILL before anyone
else can have the lock. The same happens at --at-most, and when the lock is broken.

The exit status is the command's own, or 64 invalid input, 69 Redis unavailable
or unsafe, 75 busy, 76 lock lost or --at-most reached, 126 or 127 cannot run.`,
		Example: `  dibs run migrate -- ./migrate up                  # wait for the lock
  dibs run --every 1d report -- ./report            # cron on many hosts, run once
  dibs run --once "$VERSION" migrate -- ./migrate   # once for each release
  dibs run --limit 3 -w 10m encode -- ./encode a.mov
  dibs run stock -- sh -c 'echo "$DIBS_FENCE" >> log'`,
		Args: r.readArgs,
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return a.completeNames(cmd, args, typed)
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return r.run(cmd.Context(), cmd.Flags()) },
	}
	f := cmd.Flags()
	f.StringVar(&r.once, "once", "", "run the command only if it has not succeeded for this `KEY`")
	f.Var(period(&r.every), "every", "run the command only if it has not succeeded in this period, such as 5m, 1d, 1w or 1mo")
	f.StringVar(&r.zone, "tz", "", "time `ZONE` of the periods, such as Europe/Berlin (default $CRON_TZ, or this host's)")
	f.Var(period(&r.remember), "remember", "how long a success is remembered (default 30d for --once, two periods for --every)")
	f.BoolVarP(&r.nonblock, "nonblock", "n", false, "fail at once if the lock is busy")
	f.VarP(duration(&r.wait), "wait", "w", "give up after waiting this long (default never)")
	f.VarP(decimal(&r.conflictStatus), "conflict-exit-code", "E", "exit status when the lock is busy")
	f.BoolVarP(&r.shared, "shared", "s", false, "share the lock with any number of other --shared holders")
	f.BoolVarP(&r.exclusive, "exclusive", "x", false, "hold the lock alone, which is the default")
	f.Var(decimal(&r.limit), "limit", "share the lock among up to N holders")
	f.BoolVar(&r.reentrant, "reentrant", false, "inside a dibs run of the same lock, run under its hold")
	f.Var(duration(&r.ttl), "ttl", "how long the lock outlasts a holder that has vanished")
	f.Var(duration(&r.atLeast), "at-least", "keep the lock this long after the start, even if the command ends sooner")
	f.Var(duration(&r.atMost), "at-most", "stop the command after this long")
	f.Var(duration(&r.killAfter), "kill-after", "time from TERM to KILL, at most a third of the TTL (default a sixth, up to 10s)")
	f.StringVar(&r.owner, "owner", "", "`ID` that others see as the holder (default host:pid)")
	f.StringVar(&r.note, "note", "", "`TEXT` that others see with the hold")
	f.StringVarP(&r.line, "command", "c", "", "run this `LINE` in $SHELL, in place of -- COMMAND")
	r.noise.add(f)
	addFlockFlags(f, &r.exclusive)
	return cmd
}

// readArgs finds the name and the command.
func (r *runner) readArgs(cmd *cobra.Command, args []string) error {
	r.results = r.stderr
	switch dash := cmd.ArgsLenAtDash(); {
	case cmd.Flags().Changed("command"):
		if len(args) != 1 || r.line == "" {
			return errors.New("with -c, want one NAME, and the whole command in quotes after -c")
		}
		r.args = child.Shell(r.line)
	case dash == 0 && len(args) > 2 && args[1] == "--": // a name that starts with "-"
		r.args = args[2:]
	case dash < 0:
		return errors.New("want NAME, then --, then the command")
	case dash != 1:
		return fmt.Errorf("want one NAME before --, got %d", dash)
	case len(args) == 1:
		return errors.New("want a command after --")
	default:
		r.args = args[1:]
	}
	r.name = args[0]
	return cmp.Or(refuseFlockFlags(cmd.Flags()), checkVisible(cmd, "name", r.name), checkVisible(cmd, "once", r.once))
}

// options checks what the library cannot, or would refuse in words that are not the flags'.
func (r *runner) options(f *pflag.FlagSet) ([]dibs.Option, error) {
	if !f.Changed("kill-after") {
		r.killAfter = min(r.ttl/6, longestKillAfter)
	}
	once := f.Changed("once") || f.Changed("every")
	switch {
	case f.Changed("once") && f.Changed("every"):
		return nil, invalid("once", "cannot be combined with --every")
	case f.Changed("once") && r.once == "":
		return nil, invalid("once", "must not be empty")
	case f.Changed("every") && (r.every < time.Millisecond || r.every > longestPeriod):
		return nil, invalid("every", "must be from 1ms to 5 years, got %s", span(r.every))
	case f.Changed("tz") && !f.Changed("every"):
		return nil, invalid("tz", "needs --every")
	case f.Changed("remember") && !once:
		return nil, invalid("remember", "needs --once or --every")
	case f.Changed("remember") && r.remember < r.every:
		return nil, invalid("remember", "must be at least the --every of %s, or the job could run twice in a period", span(r.every))
	case once && (r.shared || r.reentrant || f.Changed("limit")):
		return nil, invalid("usage", "--once and --every cannot be combined with --shared, --limit or --reentrant")
	case r.nonblock && r.wait > 0:
		return nil, invalid("wait", "cannot be combined with --nonblock")
	case r.exclusive && (r.shared || f.Changed("limit")):
		return nil, invalid("exclusive", "cannot be combined with --shared or --limit")
	case r.conflictStatus < 0 || r.conflictStatus > 255:
		return nil, invalid("conflict-exit-code", "must be from 0 to 255, got %d", r.conflictStatus)
	case r.killAfter > r.ttl/3:
		return nil, invalid("kill-after", "must be at most a third of the --ttl of %v, got %v", r.ttl, r.killAfter)
	case f.Changed("at-most") && r.atMost == 0:
		return nil, invalid("at-most", "must be more than 0")
	case r.atMost > 0 && r.atLeast > r.atMost:
		return nil, invalid("at-least", "must not exceed the --at-most of %v, got %v", r.atMost, r.atLeast)
	}
	opts := []dibs.Option{dibs.TTL(r.ttl), dibs.Grace(r.killAfter), dibs.MinHold(r.atLeast), dibs.Note(r.note)}
	opts = append(opts, ifGiven(f, map[string]dibs.Option{"owner": dibs.Owner(r.owner), "limit": dibs.Limit(r.limit), "remember": dibs.Remember(r.remember)})...)
	if r.nonblock || f.Changed("wait") {
		opts = append(opts, dibs.Wait(r.wait))
	}
	if r.shared {
		opts = append(opts, dibs.Shared())
	}
	if r.every > 0 {
		zone, err := scheduleZone(f)
		if err != nil {
			return nil, err
		}
		r.fired = time.Now().In(zone)
		opts = append(opts, dibs.At(r.fired)) // so that a second attempt is for the same period
	}
	if r.reentrant {
		opts = append(opts, dibs.Reentrant())
	}
	return opts, nil
}

func (r *runner) run(ctx context.Context, f *pflag.FlagSet) error {
	opts, err := r.options(f)
	if err != nil {
		return err
	}
	r.quiet = r.noise.silences(r.every > 0 || r.conflictStatus == 0)
	command, err := child.Prepare(r.args)
	if err != nil {
		return cannotRun(err)
	}
	defer command.Close()
	j := &job{runner: r, command: command}
	err = r.withClient(func(locks *dibs.Client) error { return j.do(ctx, locks, opts) })
	if errors.Is(err, dibs.ErrBusy) {
		if !r.json && r.noise.silences(r.conflictStatus == 0) {
			err = nil
		}
		return &exitError{r.conflictStatus, err}
	}
	return err
}
