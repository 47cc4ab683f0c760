package cli

import (
	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

func (a *app) renewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "renew (NAME... --owner ID | --under HANDLE)",
		Short:             "Extend claims, or a handle",
		Long:              "Move the expiry to a TTL from now, unless it is later already.\nThis never takes a lock: a hold that has gone exits with 76.",
		Example:           "  dibs renew order/9 --owner ada --ttl 15m\n  dibs renew --under \"$HANDLE\" --ttl 4h",
		ValidArgsFunction: a.completeNames,
	}
	c := newHeldFlags(cmd)
	cmd.Flags().Var(duration(&c.ttl), "ttl", "how long from now the hold lasts (default its own TTL)")
	addUnderFlag(cmd.Flags())
	cmd.Args = func(cmd *cobra.Command, names []string) error { return c.readNamesOrHandle(cmd, names, "ttl") }

	renewClaims := a.reportClaims(c, (*dibs.Client).Renew)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if c.handle == nil {
			return renewClaims(cmd, names)
		}
		holds, err := ask(a, func(locks *dibs.Client) ([]dibs.Hold, error) {
			return locks.RenewAll(cmd.Context(), c.handle.Holds, append(c.options(cmd), dibs.Secret(c.handle.Secret))...)
		})
		if err != nil {
			return err
		}
		return a.print(wire.HoldsOf(holds), holdTable(holds...))
	}
	return cmd
}
