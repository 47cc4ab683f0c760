package cli

import (
	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

func (a *app) renewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "renew NAME... --owner ID",
		Short:             "Extend a claim",
		Long:              "Move the claim's expiry to a TTL from now, unless it is later already.\nThis never takes a lock: a claim that has gone exits with 76.",
		Example:           "  dibs renew order/9 --owner ada --ttl 15m",
		Args:              heldNames,
		ValidArgsFunction: a.completeNames,
	}
	c := newHeldFlags(cmd)
	cmd.Flags().Var(duration(&c.ttl), "ttl", "how long from now the claim lasts (default the claim's own TTL)")
	cmd.RunE = a.reportClaims(c, (*dibs.Client).Renew)
	return cmd
}
