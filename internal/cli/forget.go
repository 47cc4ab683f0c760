package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

func (a *app) forgetCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "forget NAME KEY",
		Short: "Let a job run again for a key or a period",
		Long: `Forget that the job has succeeded for the KEY of --once, or for a period of --every.
"dibs jobs" and "dibs history" show the keys.`,
		Example: "  dibs forget migrate v41\n  dibs forget report 2027-03-14",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("want the NAME of a job, and a KEY")
			}
			return cmp.Or(checkVisible(cmd, "name", args[0]), checkVisible(cmd, "key", args[1]))
		},
		ValidArgsFunction: a.completeNames,
		RunE: func(cmd *cobra.Command, args []string) error {
			name, key := args[0], args[1]
			forgotten, err := ask(a, func(locks *dibs.Client) (bool, error) {
				return locks.Forget(cmd.Context(), name, key)
			})
			if err != nil {
				return err
			}
			format := "forgot %s"
			if !forgotten {
				format = "%s was not recorded as done"
			}
			text := fmt.Sprintf(format, titleOf(dibs.Hold{Name: name, Key: key}))
			return a.print(map[string]any{"name": name, "key": key, "forgotten": forgotten}, plain(text)+"\n")
		},
	}
}
