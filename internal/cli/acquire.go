package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

func (a *app) acquireCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "acquire [flags] NAME...",
		Short: "Take a lock for several steps, and print its handle",
		Long: `Wait for the locks, and print a handle: one word that stands for the hold. Give it to
run, renew and release, with --under or in DIBS_UNDER. Whoever has it can do so, on any host.

A command that runs under the handle renews it. Between commands it lasts its TTL.`,
		Example: `  DIBS_UNDER=$(dibs acquire production) && export DIBS_UNDER
  dibs run -- ./plan
  dibs run -- ./apply
  dibs release`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() > 0 {
				return errors.New("want only names; to run a command, use `dibs run`")
			}
			return cmp.Or(refuseFlockFlags(cmd.Flags()), someNames(cmd, args))
		},
		ValidArgsFunction: a.completeNames,
	}
	l, f := &leaseFlags{ttl: 10 * time.Minute}, cmd.Flags()
	f.Var(duration(&l.ttl), "ttl", "how long the lock lasts while no command runs under it")
	l.add(f)

	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		opts, err := l.options(f)
		if err != nil {
			return err
		}
		if !f.Changed("owner") {
			host, _ := os.Hostname() // only ever shown, so it may be missing
			l.owner = fmt.Sprintf("%s:%d", host, os.Getpid())
		}
		a.quiet = l.noise.silences(l.conflictStatus == 0)
		return l.onConflict(a, a.withClient(func(locks *dibs.Client) error {
			return a.acquire(cmd.Context(), locks, names, l, opts)
		}))
	}
	return cmd
}

func (a *app) acquire(ctx context.Context, locks *dibs.Client, names []string, l *leaseFlags, opts []dibs.Option) error {
	line := a.startWaitLine(ctx, locks)
	handle, err := locks.AcquireHandle(ctx, names, l.owner, append(opts, dibs.OnWait(line.update))...)
	line.end()
	if err != nil {
		return err
	}
	if l.firstFree || l.noise.verbose {
		line.tellOfGrant(handle.Holds)
	}
	result := struct {
		Handle string `json:"handle"`
		wire.Holds
	}{handle.Text(), wire.HoldsOf(handle.Holds)}
	// Nobody could release a lock whose handle went nowhere, so a closed pipe must not end this process.
	signal.Ignore(syscall.SIGPIPE)
	err = a.print(result, result.Handle+"\n")
	if err != nil {
		_ = locks.ReleaseAll(ctx, handle.Holds, dibs.Secret(handle.Secret)) // or else it lapses
	}
	return err
}
