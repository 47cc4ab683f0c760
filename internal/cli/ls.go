package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

// noteWidth keeps a long note from wrapping every row. `dibs show` has it whole.
const noteWidth = 40

func (a *app) lsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "ls [PREFIX]",
		Aliases:           []string{"list"},
		Short:             "List the locks that are held",
		Long:              "List the held locks whose names start with PREFIX, which is taken literally.",
		Example:           "  dibs ls\n  dibs ls order/ --owner ada\n  dibs ls --older-than 1h",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeNames,
	}
	var php phpFlags
	php.add(cmd.Flags())
	addVariables(cmd.Flags())
	owner := cmd.Flags().String("owner", "", "list only the locks that this `ID` holds")
	var olderThan time.Duration
	cmd.Flags().Var(duration(&olderThan), "older-than", "list only the holds that have lasted this long")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := refuseEmpty(cmd.Flags(), "owner"); err != nil {
			return err
		}
		prefix := strings.Join(args, "")
		found, err := php.list(cmd.Context(), a, dibs.Filter{Prefix: prefix, Owner: *owner})
		if err != nil {
			return err
		}
		if olderThan > 0 {
			found = a.keepOlder(found, olderThan)
		}
		if len(found) == 0 && !a.json {
			if strings.Contains(prefix, "*") {
				a.say("no locks found; PREFIX is taken literally, so leave out the *")
			} else {
				a.say("no locks found")
			}
			return nil
		}
		return a.print(wire.LocksOf(found, ""), lockTable(found))
	}
	return cmd
}

// list gives the locks by name, and with an error those that were found before it.
func (a *app) list(ctx context.Context, filter dibs.Filter, opts ...dibs.ClientOption) (found []dibs.Lock, _ error) {
	locks, err := a.open(opts...)
	if err != nil {
		return nil, err
	}
	for lock, err := range locks.List(ctx, filter) {
		if err != nil {
			return found, err
		}
		found = append(found, lock)
	}
	slices.SortFunc(found, byName)
	return found, nil
}

func byName(a, b dibs.Lock) int { return cmp.Compare(a.Name, b.Name) }

// keepOlder keeps the holds that have lasted for least, and their locks.
func (a *app) keepOlder(locks []dibs.Lock, least time.Duration) (kept []dibs.Lock) {
	ageless := 0
	for _, lock := range locks {
		lock.Holders = slices.DeleteFunc(lock.Holders, func(h dibs.Hold) bool {
			d, known := age(h)
			if !known {
				ageless++
			}
			return d < least
		})
		if len(lock.Holders) > 0 {
			kept = append(kept, lock)
		}
	}
	if ageless > 0 {
		a.warn(fmt.Sprintf("holds of unknown age are left out (%d); `dibs ls` lists them", ageless))
	}
	return kept
}

func lockTable(locks []dibs.Lock) string {
	rows := [][]string{{"NAME", "OWNER", "KIND", "HELD", "LEFT", "WAITING", "FENCE", "NOTE"}}
	for _, lock := range locks {
		for _, h := range lock.Holders {
			rows = append(rows, []string{
				shown(lock.Name), who(h.Owner, h.OwnerName), kindAndState(h), heldFor(h), timeLeft(h),
				strconv.Itoa(lock.Waiting), fenceOf(h), cut(plain(h.Note), noteWidth),
			})
		}
	}
	return table(rows)
}
