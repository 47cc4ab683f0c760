package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

func (a *app) releaseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "release NAME --owner ID",
		Short: "Give up a claim",
		Long: `Free the owner's claim for the next waiter. A name that is free already succeeds,
unless --fence is given. A lock that someone else holds exits with 76.`,
		Example:           "  dibs release order/9 --owner ada",
		Args:              oneName,
		ValidArgsFunction: a.completeNames,
	}
	c := newHeldFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		done, err := ask(cmd.Context(), a, func(locks *dibs.Client) (struct{}, error) {
			return struct{}{}, locks.Release(cmd.Context(), args[0], c.owner, c.heldOptions(cmd)...)
		})
		if err != nil {
			return err
		}
		return a.print(done, fmt.Sprintf("released %s\n", plain(args[0])))
	}
	return cmd
}
