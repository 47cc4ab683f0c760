package cli

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

// claimFlags are the flags of the commands that act as the owner of a claim.
type claimFlags struct {
	owner, tab, note string
	fence            int64
	ttl, wait        time.Duration
	// handle stands in for the names and the owner, in a command that has --under.
	handle *dibs.Handle
}

// newClaimFlags gives the command --owner and --tab. It adds others by itself.
func newClaimFlags(cmd *cobra.Command) *claimFlags {
	c := &claimFlags{}
	cmd.Flags().StringVar(&c.owner, "owner", "", "`ID` of the claim's owner")
	cmd.Flags().StringVar(&c.tab, "tab", "", "`TEXT` that tells apart the places where the owner works; never shown")
	return c
}

// newHeldFlags is for a command about a claim that exists.
func newHeldFlags(cmd *cobra.Command) *claimFlags {
	c := newClaimFlags(cmd)
	cmd.Flags().Var(decimal(&c.fence), "fence", "act only on the claim with this fence")
	return c
}

// readNamesOrHandle checks the arguments of a command that has --under. allowed is as for [readHandle].
func (c *claimFlags) readNamesOrHandle(cmd *cobra.Command, names []string, allowed ...string) (err error) {
	c.handle, err = readHandle(cmd, names, allowed...)
	if err != nil || c.handle != nil {
		return err
	}
	require(cmd, "owner")
	return heldNames(cmd, names)
}

// addGrantFlags is for a command that makes a claim.
func (c *claimFlags) addGrantFlags(cmd *cobra.Command) {
	require(cmd, "owner")
	cmd.Flags().Var(duration(&c.ttl), "ttl", "how long the claim lasts unless it is renewed (default 1m)")
	cmd.Flags().StringVar(&c.note, "note", "", "`TEXT` that others see with the claim")
}

func (c *claimFlags) options(cmd *cobra.Command) []dibs.Option {
	return ifGiven(cmd.Flags(), map[string]dibs.Option{"tab": dibs.Tab(c.tab), "note": dibs.Note(c.note), "ttl": dibs.TTL(c.ttl)})
}

func (c *claimFlags) heldOptions(cmd *cobra.Command) []dibs.Option {
	return append(c.options(cmd), ifGiven(cmd.Flags(), map[string]dibs.Option{"fence": dibs.Fence(c.fence)})...)
}

func (a *app) claimCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "claim NAME... --owner ID",
		Short: "Take a lock for an owner, beyond the life of this process",
		Long: `Take all the locks for the owner, or none. A claim lasts until it is released or
its TTL is over. Claiming it again gives the same hold, with a later expiry.`,
		Example: `  dibs claim order/9 --owner ada --ttl 15m --note 'fixing the address'
  dibs claim staging-1 staging-2 --any --owner "$USER" --json | jq -r .name`,
		Args:              someNames,
		ValidArgsFunction: a.completeNames,
	}
	c := newClaimFlags(cmd)
	c.addGrantFlags(cmd)
	cmd.Flags().VarP(duration(&c.wait), "wait", "w", "wait this long for a busy lock (default not at all)")
	var queue queueFlags
	queue.add(cmd.Flags())

	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		ctx := cmd.Context()
		holds, err := ask(a, func(locks *dibs.Client) ([]dibs.Hold, error) {
			line := a.startWaitLine(ctx, locks)
			defer line.end()
			opts := slices.Concat(c.options(cmd), queue.options(cmd.Flags()), []dibs.Option{dibs.Wait(c.wait), dibs.OnWait(line.update)})
			if queue.firstFree {
				hold, err := locks.ClaimAny(ctx, names, c.owner, opts...)
				return []dibs.Hold{hold}, err
			}
			return locks.ClaimAll(ctx, names, c.owner, opts...)
		})
		switch {
		case err != nil:
			return err
		case queue.firstFree || len(names) == 1:
			return a.print(wire.HoldOf(holds[0]), holdTable(holds...))
		}
		return a.print(wire.HoldsOf(holds), holdTable(holds...))
	}
	return cmd
}
