package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

func (a *app) watchCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "watch NAME...",
		Short: "Print each change of locks' holders and queues",
		Long: `Print the state of each lock, and a line for each change, until interrupted.
A watch rides out an outage of Redis.`,
		Example:           "  dibs watch migrate\n  dibs watch order/9 order/10 --json | jq .holders",
		Args:              someNames,
		ValidArgsFunction: a.completeNames,
		RunE: func(cmd *cobra.Command, names []string) error {
			_, err := ask(cmd.Context(), a, func(locks *dibs.Client) (struct{}, error) {
				return struct{}{}, a.watch(cmd.Context(), locks, names)
			})
			return err
		},
	}
}

func (a *app) watch(ctx context.Context, locks *dibs.Client, names []string) error {
	reached := false
	for lock, err := range locks.Watch(ctx, names...) {
		switch {
		case err == nil:
			reached = true
			if err := a.print(wire.LockOf(lock), change(lock)); err != nil {
				return err
			}
		case !reached || errors.Is(err, dibs.ErrMisconfigured):
			return err
		default:
			a.warn(fmt.Sprintf("Redis at %s: %v; still watching", a.where, err))
		}
	}
	return ctx.Err()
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
