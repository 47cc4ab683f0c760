package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "check NAME... --owner ID",
		Short:             "Tell whether an owner still holds claims",
		Long:              "Show the owner's claim and who is waiting for it, or exit with 76. This renews nothing.",
		Example:           "  dibs check staging --owner ada && ./deploy staging",
		Args:              heldNames,
		ValidArgsFunction: a.completeNames,
	}
	cmd.RunE = a.reportClaims(newHeldFlags(cmd), (*dibs.Client).Check)
	require(cmd, "owner")
	return cmd
}

type claimCall func(locks *dibs.Client, ctx context.Context, name, owner string, opts ...dibs.Option) (dibs.Hold, error)

// reportClaims makes the call for each name, and prints the claims. One alone has its waiters.
func (a *app) reportClaims(c *claimFlags, call claimCall) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, names []string) error {
		var holds []dibs.Hold
		err := a.withClient(func(locks *dibs.Client) error {
			return eachHeld(names, func(name string) error {
				hold, err := call(locks, cmd.Context(), name, c.owner, c.heldOptions(cmd)...)
				if err == nil {
					holds = append(holds, hold)
				}
				return err
			})
		})
		switch {
		case len(holds) == 0:
			return err
		case len(names) == 1:
			return a.print(wire.CheckedOf(holds[0]), holdTable(holds...)+queueTable(holds[0].Waiters))
		}
		return a.printPart(wire.HoldsOf(holds), holdTable(holds...), err)
	}
}

// heldNames checks the names of a command about claims that exist.
func heldNames(cmd *cobra.Command, args []string) error {
	if len(args) > 1 && cmd.Flags().Changed("fence") {
		return errors.New("--fence is that of one hold, so want one NAME")
	}
	return someNames(cmd, args)
}

// eachHeld calls act once for each name. It goes on past a claim that is lost, and
// stops at any other error.
func eachHeld(names []string, act func(name string) error) error {
	var losses []error
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			continue
		}
		err := act(name)
		if err != nil && !errors.Is(err, dibs.ErrLost) {
			return err
		}
		losses = append(losses, err)
	}
	return errors.Join(losses...)
}
