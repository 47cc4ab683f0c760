package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

func (a *app) watchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch (NAME... | --prefix TEXT)",
		Short: "Print each change of locks' holders and queues",
		Long: `Print the state of each lock, and a line for each change, until interrupted.
A watch rides out an outage of Redis.`,
		Example: "  dibs watch migrate\n  dibs watch --prefix order/\n  dibs watch order/9 order/10 --json | jq .holders",
		Args: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("prefix") {
				return someNames(cmd, args)
			}
			if len(args) > 0 {
				return errors.New("want either NAME or --prefix")
			}
			return nil
		},
		ValidArgsFunction: a.completeNames,
	}
	prefix := cmd.Flags().String("prefix", "", "watch every lock whose name starts with `TEXT`; '' is all")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		ctx := cmd.Context()
		return a.withClient(func(locks *dibs.Client) error {
			if len(names) == 0 {
				return a.watch(ctx, locks.WatchPrefix(ctx, *prefix), *prefix)
			}
			return a.watch(ctx, locks.Watch(ctx, names...), "")
		})
	}
	return cmd
}

func (a *app) watch(ctx context.Context, states iter.Seq2[dibs.Lock, error], prefix string) error {
	reached, warned := false, map[string]bool{}
	for lock, err := range states {
		switch {
		case err != nil && reached:
			err = a.rideOut(err, "still watching")
		case err != nil:
		case lock.Name != "":
			if lock.Held == 0 && strings.Contains(lock.Name, "*") && !warned[lock.Name] {
				warned[lock.Name] = true
				a.warnOfPattern(lock.Name, "dibs watch --prefix")
			}
			err = a.print(wire.LockOf(lock), change(lock))
		case !reached: // the first listing of a prefix is over, and was empty
			a.warnOfPattern(prefix, "dibs watch --prefix")
			if !a.json {
				a.say("no lock is held under %q; watching", prefix)
			}
		}
		if err != nil {
			return err
		}
		reached = true
	}
	return ctx.Err()
}

// rideOut warns of an outage, and gives back an error that waiting will not mend.
func (a *app) rideOut(err error, still string) error {
	if !errors.Is(err, dibs.ErrUnavailable) || errors.Is(err, dibs.ErrMisconfigured) {
		return err
	}
	a.warn(fmt.Sprintf("Redis at %s: %v; %s", a.redisAddr, err, still))
	return nil
}

func change(lock dibs.Lock) string {
	text := time.Now().Format(time.TimeOnly) + "  " + shown(lock.Name) + ": " + state(lock)
	if len(lock.Holders) == 1 {
		h := lock.Holders[0]
		if h.Fence != 0 {
			text += ", fence " + fenceOf(h)
		}
		if h.Note != "" {
			text += ": " + h.Note
		}
	}
	return plain(text) + "\n"
}
