package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

func (a *app) cancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel NAME --owner ID",
		Short: "Remove someone from a lock's queue",
		Long: `Remove the owner's waiters, which "dibs show" lists. Each gives up as if the lock were
busy, and is told who did it and why. To end a hold, use "dibs break".`,
		Example:           "  dibs cancel production --owner ci-4711 --reason 'that build is broken'",
		Args:              oneName,
		ValidArgsFunction: a.completeNames,
	}
	owner := cmd.Flags().String("owner", "", "`ID` of the waiter (required)")
	reason := cmd.Flags().String("reason", "", "`TEXT` that the waiter is told")
	require(cmd, "owner")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := args[0]
		cancelled, err := ask(a, func(locks *dibs.Client) ([]dibs.Waiter, error) {
			return locks.Cancel(cmd.Context(), name, *owner, *reason, dibs.Owner(operator()))
		})
		if err != nil {
			return err
		}
		var text strings.Builder
		for _, w := range cancelled {
			fmt.Fprintln(&text, plain(fmt.Sprintf("cancelled %s, who had waited for %s since %s", who(w.Owner, w.OwnerName), shown(name), localTime(w.Since))))
		}
		if len(cancelled) == 0 {
			fmt.Fprintln(&text, plain(fmt.Sprintf("%s was not waiting for %s", shown(*owner), shown(name))))
		}
		return a.print(wire.CancelledOf(cancelled), text.String())
	}
	return cmd
}
