package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

func (a *app) releaseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "release (NAME | --all) --owner ID",
		Short: "Give up a claim, or all of an owner's",
		Long: `Free the owner's claim for the next waiter. A name that is free already succeeds,
unless --fence is given. A lock that someone else holds exits with 76.

--all frees every claim of the owner, in any tab, and lists them. It leaves the
locks of running programs alone.`,
		Example:           "  dibs release order/9 --owner ada\n  dibs release --owner ada --all --prefix order/",
		ValidArgsFunction: a.completeNames,
	}
	c, f := newHeldFlags(cmd), cmd.Flags()
	all := f.Bool("all", false, "free all of the owner's claims")
	prefix := f.String("prefix", "", "with --all, only the names that start with `TEXT`")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case *all && (len(args) > 0 || f.Changed("fence") || f.Changed("tab")):
			return errors.New("--all cannot be combined with a NAME, --fence or --tab")
		case *all:
			return refuseEmpty(f, "prefix") // an unset shell variable must not widen it to every name
		case f.Changed("prefix"):
			return errors.New("--prefix needs --all")
		}
		return oneName(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.withClient(func(locks *dibs.Client) error {
			if *all {
				return a.releaseAll(cmd.Context(), locks, c.owner, *prefix)
			}
			if err := locks.Release(cmd.Context(), args[0], c.owner, c.heldOptions(cmd)...); err != nil {
				return err
			}
			return a.print(struct{}{}, fmt.Sprintf("released %s\n", plain(args[0])))
		})
	}
	return cmd
}

func (a *app) releaseAll(ctx context.Context, locks *dibs.Client, owner, prefix string) error {
	ended, err := locks.ReleaseOwnerUnder(ctx, owner, prefix)
	if err != nil && len(ended) > 0 {
		return fmt.Errorf("only %d claims were released, so try again: %w", len(ended), err)
	} else if err != nil {
		return err
	}
	var text strings.Builder
	for _, h := range ended {
		fmt.Fprintf(&text, "released %s\n", plain(shown(h.Name)))
	}
	if len(ended) == 0 && !a.json {
		a.say("no claims of %q found", owner)
		a.warnOfPattern(prefix, "--prefix")
	}
	return a.print(wire.HoldsOf(ended), text.String())
}
