package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/child"
	"github.com/dibs/dibs/internal/wire"
)

const (
	// By default the time from TERM to KILL is a sixth of the TTL, which leaves
	// half of it for renewing, up to longestKillAfter.
	longestKillAfter = 10 * time.Second
	// lostReleaseTime is how long to try releasing a lease that is lost anyway.
	lostReleaseTime = time.Second
)

// runner is `dibs run` and its flags.
type runner struct {
	*app
	nonblock, shared           bool
	conflictStatus, limit      int
	wait, ttl                  time.Duration
	atLeast, atMost, killAfter time.Duration
	owner, note                string
	exclusive                  bool
	line                       string // of --command

	name string
	args []string
}

func (a *app) runCommand() *cobra.Command {
	r := &runner{app: a, conflictStatus: exitBusy, ttl: 30 * time.Second}
	cmd := &cobra.Command{
		Use:   "run [flags] NAME -- COMMAND [ARG...]",
		Short: "Run a command while holding a lock",
		Long: `Wait for the lock, run the command, and release the lock when the command and
all that it started, except daemons, have ended. The command sees DIBS_NAME and DIBS_FENCE.

If the lock cannot be renewed, they all get TERM and then KILL before anyone
else can have the lock. The same happens at --at-most, and when the lock is broken.

The exit status is the command's own, or 64 invalid input, 69 Redis unavailable
or unsafe, 75 busy, 76 lock lost or --at-most reached, 126 or 127 cannot run.`,
		Example: `  dibs run migrate -- ./migrate up                  # wait for the lock
  dibs run -n -E 0 --at-least 5m report -- ./report # cron on many hosts, run once
  dibs run --limit 3 -w 10m encode -- ./encode a.mov
  dibs run stock -- sh -c 'echo "$DIBS_FENCE" >> log'`,
		Args: r.readArgs,
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return a.completeNames(cmd, args, typed)
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := r.run(cmd.Context(), cmd.Flags(), r.name, r.args)
			if start, ok := errors.AsType[*child.StartError](err); ok {
				return &exitError{start.Status(), explained{start.Error(), invalid("command", "")}}
			}
			if errors.Is(err, dibs.ErrBusy) {
				return &exitError{r.conflictStatus, err}
			}
			return err
		},
	}
	f := cmd.Flags()
	f.BoolVarP(&r.nonblock, "nonblock", "n", false, "fail at once if the lock is busy")
	f.VarP(duration(&r.wait), "wait", "w", "give up after waiting this long (default never)")
	f.VarP(decimal(&r.conflictStatus), "conflict-exit-code", "E", "exit status when the lock is busy")
	f.BoolVarP(&r.shared, "shared", "s", false, "share the lock with any number of other --shared holders")
	f.BoolVarP(&r.exclusive, "exclusive", "x", false, "hold the lock alone, which is the default")
	f.Var(decimal(&r.limit), "limit", "share the lock among up to N holders")
	f.Var(duration(&r.ttl), "ttl", "how long the lock outlasts a holder that has vanished")
	f.Var(duration(&r.atLeast), "at-least", "keep the lock this long after the start, even if the command ends sooner")
	f.Var(duration(&r.atMost), "at-most", "stop the command after this long")
	f.Var(duration(&r.killAfter), "kill-after", "time from TERM to KILL, at most a third of the TTL (default a sixth, up to 10s)")
	f.StringVar(&r.owner, "owner", "", "`ID` that others see as the holder (default host:pid)")
	f.StringVar(&r.note, "note", "", "`TEXT` that others see with the hold")
	f.StringVarP(&r.line, "command", "c", "", "run this `LINE` in $SHELL, in place of -- COMMAND")
	f.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(flockFlags[name], name))
	})
	return cmd
}

// flockFlags are the other names that flock(1) has for flags.
var flockFlags = map[string]string{"timeout": "wait", "nb": "nonblock", "nonblocking": "nonblock"}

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
	return checkVisible(cmd, "name", r.name)
}

// options checks what the library cannot, or would refuse in words that are not the flags'.
func (r *runner) options(f *pflag.FlagSet) ([]dibs.Option, error) {
	if !f.Changed("kill-after") {
		r.killAfter = min(r.ttl/6, longestKillAfter)
	}
	switch {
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
	opts = append(opts, ifGiven(f, map[string]dibs.Option{"owner": dibs.Owner(r.owner), "limit": dibs.Limit(r.limit)})...)
	if r.nonblock || f.Changed("wait") {
		opts = append(opts, dibs.Wait(r.wait))
	}
	if r.shared {
		opts = append(opts, dibs.Shared())
	}
	return opts, nil
}

func (r *runner) run(ctx context.Context, f *pflag.FlagSet, name string, args []string) error {
	opts, err := r.options(f)
	if err != nil {
		return err
	}
	command, err := child.Prepare(args)
	if err != nil {
		return err
	}
	defer command.Close()
	lease, err := ask(ctx, r.app, func(locks *dibs.Client) (*dibs.Lease, error) {
		defer r.eraseWaitLine()
		return locks.Acquire(ctx, name, append(opts, dibs.OnWait(r.newWaitLine().update))...)
	})
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err() // closing the client releases the lease
	}
	return r.runUnder(lease, command)
}

func (r *runner) runUnder(lease *dibs.Lease, command *child.Command) error {
	if r.json {
		_ = writeJSON(r.stderr, wire.HoldOf(lease.Holds()[0]))
	}
	// Not dibs.MaxHold, which would release the lock whether or not the processes have gone.
	began, stopped := time.Now(), false
	result, err := command.Run([]string{"DIBS_NAME=" + lease.Name(), "DIBS_FENCE=" + strconv.FormatInt(lease.Fence(), 10)}, child.Limits{
		Context: lease.Context(),
		Grace:   r.killAfter,
		Deadline: func() (deadline, expiry time.Time) {
			deadline = lease.Deadline()
			expiry = deadline.Add(r.killAfter)
			if r.atMost > 0 && deadline.Sub(began) > r.atMost {
				deadline = began.Add(r.atMost)
			}
			return deadline, expiry
		},
		OnStop: func(cause error) {
			stopped = true
			r.printError(r.whyStopped(lease, time.Since(began), cause))
		},
		OnLinger: r.tellOfLingering,
	})
	if err != nil {
		return err
	}

	status := result.Status
	r.signalled = result.Signalled
	ctx := context.Background()
	if lease.Context().Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, lostReleaseTime)
		defer cancel()
	}
	r.closers = nil // after this release nothing is left that is worth a wait for Redis
	switch err := lease.Release(ctx); {
	case stopped:
		status = exitLost
	case errors.Is(err, dibs.ErrLost):
		return err
	case err != nil:
		r.warn(fmt.Sprintf("%q was not released, and comes free within %s: %v", lease.Name(), span(r.ttl), err))
	}
	return &exitError{status: status}
}

func (r *runner) whyStopped(lease *dibs.Lease, ran time.Duration, cause error) error {
	const consequence = "; stopping the command"
	lost := &dibs.LostError{Name: lease.Name()}
	switch {
	case cause != nil:
		return explained{cause.Error() + consequence, lost}
	case lease.Context().Err() != nil:
		return fmt.Errorf("%w%s", context.Cause(lease.Context()), consequence)
	case r.atMost > 0 && ran >= r.atMost:
		return explained{fmt.Sprintf("%q has been held for its --at-most of %s%s", lost.Name, span(r.atMost), consequence), lost}
	}
	return fmt.Errorf("%w was renewed too late%s", lost, consequence)
}

func (r *runner) tellOfLingering(processes []string) {
	const most = 5
	if more := len(processes) - most; more > 0 {
		processes = append(processes[:most], fmt.Sprintf("%d more", more))
	}
	r.warn(fmt.Sprintf("the command has ended, but %q is held while waiting for %s; start a process with setsid if it should outlive the lock",
		r.name, strings.Join(processes, ", ")))
}
