package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "check NAME --owner ID",
		Short:             "Tell whether an owner still holds a claim",
		Long:              "Show the owner's claim and who is waiting for it, or exit with 76. This renews nothing.",
		Example:           "  dibs check staging --owner ada && ./deploy staging",
		Args:              oneName,
		ValidArgsFunction: a.completeNames,
	}
	cmd.RunE = a.reportClaim(newHeldFlags(cmd), (*dibs.Client).Check)
	return cmd
}

type claimCall func(locks *dibs.Client, ctx context.Context, name, owner string, opts ...dibs.Option) (dibs.Hold, error)

// reportClaim makes the call, and prints the claim with its waiters.
func (a *app) reportClaim(c *claimFlags, call claimCall) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		hold, err := ask(a, func(locks *dibs.Client) (dibs.Hold, error) {
			return call(locks, cmd.Context(), args[0], c.owner, c.heldOptions(cmd)...)
		})
		if err != nil {
			return err
		}
		return a.print(wire.CheckedOf(hold), holdTable(hold)+queueTable(hold.Waiters))
	}
}
