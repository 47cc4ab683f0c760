package cli

import (
	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

func (a *app) takeOverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "take-over NAME --owner ID --fence N --reason TEXT",
		Short: "Replace someone's hold with a claim of your own",
		Long: `End the hold with this fence, which "dibs show" gives, and claim the lock ahead of
its queue. The holder is told who did it and why. If that hold has gone, exit with 76.`,
		Example:           "  dibs take-over order/9 --owner grace --fence 1798691137000001 --reason 'gone home'",
		Args:              oneName,
		ValidArgsFunction: a.completeNames,
	}
	c := newClaimFlags(cmd)
	cmd.Flags().Var(decimal(&c.fence), "fence", "fence of the hold to end (required)")
	reason := cmd.Flags().String("reason", "", "`TEXT` that the holder is told (required)")
	c.addGrantFlags(cmd)
	require(cmd, "fence", "reason")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		hold, err := ask(a, func(locks *dibs.Client) (dibs.Hold, error) {
			return locks.TakeOver(cmd.Context(), args[0], c.owner, c.fence, *reason, c.options(cmd)...)
		})
		if err != nil {
			return err
		}
		return a.print(wire.HoldOf(hold), holdTable(hold))
	}
	return cmd
}
