package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/child"
)

const (
	longestKillAfter = 10 * time.Second // by default
	longestPeriod    = 60 * dibs.Month
	// skipTime is how long a command that cannot start waits for that to be recorded.
	skipTime = 2 * time.Second
)

// runner is `dibs run` and its flags.
type runner struct {
	*app
	leaseFlags
	reentrant                  bool
	every, remember            time.Duration
	atLeast, atMost, killAfter time.Duration
	once, line                 string
	namesBeforeLine            int

	// It has either names or a handle.
	names  []string
	handle *dibs.Handle
	args   []string
	// fired is when dibs started, in the zone of the job's schedule.
	fired time.Time
}

func (a *app) runCommand() *cobra.Command {
	r := &runner{app: a, leaseFlags: leaseFlags{ttl: 30 * time.Second}}
	cmd := &cobra.Command{
		Use:   "run [flags] (NAME... | --under HANDLE) -- COMMAND [ARG...]",
		Short: "Run a command while holding a lock",
		Long: `Wait for the locks, run the command, and release them when the command and all that it
started, except daemons, have ended. It sees DIBS_NAME, DIBS_FENCE and, with --limit, DIBS_SLOTS.
Under a handle from "dibs acquire", it runs at once and leaves the locks held.

With --once or --every, a command that exits with 0 is recorded as done, and later
callers exit with 0 at once. If it fails or dies, a caller that waits runs it again.

If the lock cannot be renewed, the processes get TERM and then KILL before anyone
else can have the lock. The same happens at --at-most, and when the lock is broken.

The exit status is the command's own, or 64 invalid input, 69 Redis unavailable
or unsafe, 75 busy, 76 lock lost or --at-most reached, 126 or 127 cannot run.`,
		Example: `  dibs run migrate -- ./migrate up                  # wait for the lock
  dibs run --every 1d report -- ./report            # cron on many hosts, run once
  dibs run --once "$VERSION" migrate -- ./migrate   # once for each release
  dibs run --supersede production -- ./deploy       # of those who wait, only the newest
  dibs run --any staging-1 staging-2 -- sh -c './test "$DIBS_NAME"'
  dibs run --limit 8 --take 4 gpus -- sh -c './train --on "$DIBS_SLOTS"'`,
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
	f.String("tz", "", "time `ZONE` of the periods, such as Europe/Berlin (default $CRON_TZ, or this host's)")
	f.Var(period(&r.remember), "remember", "how long a success is remembered (default 30d for --once, two periods for --every)")
	r.add(f)
	addUnderFlag(f)
	f.BoolVar(&r.reentrant, "reentrant", false, "inside a dibs run of the same lock, run under its hold")
	f.Var(duration(&r.ttl), "ttl", "how long the lock outlasts a holder that has vanished")
	f.Var(duration(&r.atLeast), "at-least", "keep the lock this long after the start, even if the command ends sooner")
	f.Var(duration(&r.atMost), "at-most", "stop the command after this long")
	f.Var(duration(&r.killAfter), "kill-after", "time from TERM to KILL, at most a third of the TTL (default a sixth, up to 10s)")
	f.FuncP("command", "c", "run this `LINE` in $SHELL, in place of -- COMMAND", func(line string) error {
		r.line, r.namesBeforeLine = line, f.NArg()
		return nil
	})
	return cmd
}

// flagsUnderHandle are those that a step can keep to, or that are about a wait, which it never has.
var flagsUnderHandle = []string{"command", "at-most", "kill-after", "quiet", "verbose", "nonblock", "wait", "conflict-exit-code"}

// readArgs finds the names or the handle, and the command.
func (r *runner) readArgs(cmd *cobra.Command, args []string) (err error) {
	r.results = r.stderr
	f, dash := cmd.Flags(), cmd.ArgsLenAtDash()
	switch {
	case f.Changed("command"):
		// The rest of a command that lacks its quotes must not pass for more names.
		if r.line == "" || len(args) > 1 && len(args) > r.namesBeforeLine {
			return errors.New("with -c, want the names first, and the whole command in quotes after -c")
		}
		r.names, r.args = args, child.Shell(r.line)
	case dash == 0 && len(args) > 2 && args[1] == "--" && (strings.HasPrefix(args[0], "-") || !offersHandle(f)):
		r.names, r.args = args[:1], args[2:] // the form for a name that starts with "-"
	case dash < 0:
		return errors.New("want NAME, then --, then the command")
	case dash == len(args):
		return errors.New("want a command after --")
	default:
		r.names, r.args = args[:dash], args[dash:]
	}
	r.handle, err = readHandle(cmd, r.names, flagsUnderHandle...)
	if err == nil && r.handle == nil && len(r.names) == 0 {
		return errors.New("want a NAME before the command, or a handle in --under or " + underVariable)
	}
	return cmp.Or(err, refuseFlockFlags(f), checkVisible(cmd, "name", r.names...), checkVisible(cmd, "once", r.once))
}

// check finds what the library cannot, or would refuse in words that are not the flags'.
func (r *runner) check(f *pflag.FlagSet) error {
	once := f.Changed("once") || f.Changed("every")
	switch {
	case f.Changed("once") && f.Changed("every"):
		return invalid("once", "cannot be combined with --every")
	case f.Changed("once") && r.once == "":
		return invalid("once", "must not be empty")
	case f.Changed("every") && (r.every < time.Millisecond || r.every > longestPeriod):
		return invalid("every", "must be from 1ms to 5 years, got %s", span(r.every))
	case f.Changed("tz") && !f.Changed("every"):
		return invalid("tz", "needs --every")
	case f.Changed("remember") && !once:
		return invalid("remember", "needs --once or --every")
	case f.Changed("remember") && r.remember < r.every:
		return invalid("remember", "must be at least the --every of %s, or the job could run twice in a period", periodText(r.every))
	case once && (len(r.names) > 1 || r.firstFree):
		return invalid("usage", "--once and --every need one NAME, and cannot be combined with --any")
	case once && (r.shared || r.reentrant || f.Changed("limit")):
		return invalid("usage", "--once and --every cannot be combined with --shared, --limit or --reentrant")
	case f.Changed("at-most") && r.atMost == 0:
		return invalid("at-most", "must be more than 0")
	case r.atMost > 0 && r.atLeast > r.atMost:
		return invalid("at-least", "must not exceed the --at-most of %v, got %v", r.atMost, r.atLeast)
	}
	return nil
}

// fitKillAfter gives --kill-after its default, which leaves half of the TTL for renewing, or checks it.
func (r *runner) fitKillAfter(f *pflag.FlagSet, ttl time.Duration) error {
	if !f.Changed("kill-after") {
		r.killAfter = min(ttl/6, longestKillAfter)
	}
	if r.killAfter > ttl/3 {
		return invalid("kill-after", "must be at most a third of the --ttl of %v, got %v", ttl, r.killAfter)
	}
	return nil
}

// options gives those of a run under names.
func (r *runner) options(f *pflag.FlagSet) ([]dibs.Option, error) {
	opts, err := r.leaseFlags.options(f)
	err = cmp.Or(err, r.fitKillAfter(f, r.ttl))
	if err != nil {
		return nil, err
	}
	opts = append(opts, dibs.Grace(r.killAfter), dibs.MinHold(r.atLeast))
	opts = append(opts, ifGiven(f, map[string]dibs.Option{"owner": dibs.Owner(r.owner), "remember": dibs.Remember(r.remember)})...)
	if r.reentrant {
		opts = append(opts, dibs.Reentrant())
	}
	if r.every > 0 {
		zone, err := scheduleZone(f)
		if err != nil {
			return nil, err
		}
		r.fired = time.Now().In(zone)
		opts = append(opts, dibs.At(r.fired)) // so that a second attempt is for the same period
	}
	return opts, nil
}

func (r *runner) run(ctx context.Context, f *pflag.FlagSet) error {
	err := r.check(f)
	var opts []dibs.Option
	if err == nil && r.handle == nil {
		opts, err = r.options(f)
	}
	if err != nil {
		return err
	}
	r.quiet = r.noise.silences(r.every > 0 || r.conflictStatus == 0)
	command, err := child.Prepare(r.args)
	if err != nil {
		r.recordSkip(ctx, f, err)
		return cannotRun(err)
	}
	defer command.Close()
	j := &job{runner: r, given: f, command: command}
	return r.onConflict(r.app, r.withClient(func(locks *dibs.Client) error { return j.do(ctx, locks, opts) }))
}

// recordSkip keeps a job whose program has gone from looking as if it had never been fired.
func (r *runner) recordSkip(ctx context.Context, f *pflag.FlagSet, cause error) {
	if r.handle != nil {
		return // a step is no job of its own
	}
	opts := ifGiven(f, map[string]dibs.Option{
		"owner": dibs.Owner(r.owner), "note": dibs.Note(r.note), "once": dibs.Key(r.once), "every": dibs.Every(r.every),
	})
	if r.every > 0 {
		opts = append(opts, dibs.At(r.fired))
	}
	ctx, cancel := context.WithTimeout(ctx, skipTime)
	defer cancel()
	// The user is told of the cause, which matters more than any failure to record it.
	_ = r.withClient(func(locks *dibs.Client) error { return locks.Skip(ctx, r.names[0], cause.Error(), opts...) })
}
