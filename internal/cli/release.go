package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

func (a *app) releaseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "release (NAME... --owner ID | --all --owner ID | --under HANDLE)",
		Short: "Give up claims, or a handle",
		Long: `Free the owner's claims for the next waiters. A name that was not held is reported, and
succeeds unless --fence is given. A lock that someone else holds exits with 76,
as does a handle that has lapsed or was released before.

--all frees every claim of the owner, in any tab, and lists them. It leaves the
locks of running programs alone.`,
		Example:           "  dibs release order/9 --owner ada\n  dibs release --owner ada --all --prefix order/\n  dibs release --under \"$HANDLE\"",
		ValidArgsFunction: a.completeNames,
	}
	c, f := newHeldFlags(cmd), cmd.Flags()
	all := f.Bool("all", false, "free all of the owner's claims")
	prefix := f.String("prefix", "", "with --all, only the names that start with `TEXT`")
	addUnderFlag(f)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case *all && (len(args) > 0 || f.Changed("fence") || f.Changed("tab") || f.Changed("under")):
			return errors.New("--all cannot be combined with a NAME, --fence, --tab or --under")
		case *all:
			require(cmd, "owner")
			return refuseEmpty(f, "prefix") // an unset shell variable must not widen it to every name
		case f.Changed("prefix"):
			return errors.New("--prefix needs --all")
		}
		return c.readNamesOrHandle(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.withClient(func(locks *dibs.Client) error {
			if c.handle != nil {
				return a.releaseHandle(cmd.Context(), locks, c.handle)
			}
			if *all {
				return a.releaseAll(cmd.Context(), locks, c.owner, *prefix)
			}
			return a.release(cmd.Context(), locks, args, c.owner, c.heldOptions(cmd))
		})
	}
	return cmd
}

// release frees all that it can.
func (a *app) release(ctx context.Context, locks *dibs.Client, names []string, owner string, opts []dibs.Option) error {
	// Release does not say whether there was a claim. It also meets any error that Get does.
	before, _ := locks.Get(ctx, names...)
	var text strings.Builder
	err := eachHeld(names, func(name string) error {
		err := locks.Release(ctx, name, owner, opts...)
		wasFree := slices.ContainsFunc(before, func(l dibs.Lock) bool { return l.Name == name && l.Held == 0 })
		switch {
		case err != nil:
		case !wasFree:
			fmt.Fprintf(&text, "released %s\n", plain(shown(name)))
		case a.json:
			a.warn(fmt.Sprintf("%q was not held", name))
		default:
			fmt.Fprintf(&text, "%s was not held\n", plain(shown(name)))
		}
		return err
	})
	return a.printPart(struct{}{}, text.String(), err)
}

func (a *app) releaseHandle(ctx context.Context, locks *dibs.Client, handle *dibs.Handle) error {
	if err := locks.ReleaseAll(ctx, handle.Holds, dibs.Secret(handle.Secret)); err != nil {
		return err
	}
	return a.print(struct{}{}, releasedLines(handle.Holds))
}

func releasedLines(holds []dibs.Hold) string {
	var text strings.Builder
	for _, h := range holds {
		fmt.Fprintf(&text, "released %s\n", plain(shown(h.Name)))
	}
	return text.String()
}

func (a *app) releaseAll(ctx context.Context, locks *dibs.Client, owner, prefix string) error {
	ended, err := locks.ReleaseOwnerUnder(ctx, owner, prefix)
	if err != nil && len(ended) > 0 {
		return fmt.Errorf("only %d claims were released, so try again: %w", len(ended), err)
	} else if err != nil {
		return err
	}
	if len(ended) == 0 && !a.json {
		a.say("no claims of %q found", owner)
		a.warnOfPattern(prefix, "--prefix")
	}
	return a.print(wire.HoldsOf(ended), releasedLines(ended))
}
