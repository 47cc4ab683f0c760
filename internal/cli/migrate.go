package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

func (a *app) migrateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "migrate",
		Short: "Move an earlier release's data on a Cluster or a sharded server",
		Long: `Move the holds, job records and history of an earlier release to where this one keeps them.
Only a Cluster or a sharded server needs this, once for each namespace.

Stop the earlier release's clients first. This refuses while one is at work, and afterwards they fail.
If it is interrupted, nothing is lost: run it again.
If those clients had a --key-prefix, give it here, and leave it out from then on.`,
		Example: "  dibs migrate\n  dibs migrate --key-prefix app:lock:",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withClient(func(locks *dibs.Client) error {
				moved, err := locks.Migrate(cmd.Context())
				if err != nil {
					return err
				}
				return a.print(map[string]int{"moved": moved}, fmt.Sprintf("the data is in format 2; held locks moved: %d\n", moved))
			})
		},
	}
}
