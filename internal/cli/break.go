package cli

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

func (a *app) breakCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "break NAME (--fence N | --force)",
		Short: "End someone's hold",
		Long: `End the hold with this fence, which "dibs show" gives, and let the next waiter in.
The holder is told who did it and why, but may still be at work when the next begins.`,
		Example: `  dibs break migrate --fence 1798691137000001 --reason 'the host is stuck'
  dibs break migrate --force`,
		Args:              oneName,
		ValidArgsFunction: a.completeNames,
	}
	var fence int64
	f := cmd.Flags()
	f.Var(decimal(&fence), "fence", "fence of the hold to end")
	force := f.Bool("force", false, "end every hold, also one that dibs did not write")
	reason := f.String("reason", "", "`TEXT` that the holder is told")
	owner := f.String("owner", "", "`ID` that the holder is told (default user@host)")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *force == f.Changed("fence") {
			return invalid("usage", "want either --fence N, which `dibs show` gives, or --force")
		}
		if !f.Changed("owner") {
			*owner = operator()
		}
		ctx, name := cmd.Context(), args[0]
		ended, err := ask(a, func(locks *dibs.Client) ([]dibs.Hold, error) {
			if *force {
				return locks.ForceBreak(ctx, name, *reason, dibs.Owner(*owner))
			}
			// Break does not say whose hold it ended. It also meets any error that Get does.
			var ended []dibs.Hold
			if found, err := locks.Get(ctx, name); err == nil {
				ended = slices.DeleteFunc(found[0].Holders, func(h dibs.Hold) bool { return h.Fence != fence })
			}
			return ended, locks.Break(ctx, name, fence, *reason, dibs.Owner(*owner))
		})
		if *force && errors.Is(err, dibs.ErrBusy) {
			return explained{fmt.Sprintf("the key of %q is not a string, so it is another program's data and not a lock; dibs leaves it alone. "+
				"Use another name or --key-prefix, or look at the key with redis-cli and DEL it there", name), err}
		}
		if err != nil {
			return err
		}
		text := "broke " + name
		if len(ended) > 0 {
			text += ", which was " + heldBy(dibs.Lock{Holders: ended, Held: len(ended)})
		} else if *force {
			text = "no hold is left on " + name
		}
		return a.print(wire.HoldsOf(ended), plain(text)+"\n")
	}
	return cmd
}

// operator names the person at the keyboard, which tells a displaced holder more
// than the id of a process that has ended.
func operator() string {
	host, _ := os.Hostname()
	if u, err := user.Current(); err == nil {
		return u.Username + "@" + host
	}
	return fmt.Sprintf("%d@%s", os.Getuid(), host)
}
