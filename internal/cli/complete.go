package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

// completionTime is how long a Tab key may wait for Redis.
const completionTime = time.Second

// completeNames offers a shell the names of held locks.
func (a *app) completeNames(cmd *cobra.Command, _ []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	if readVariables(cmd.Flags()) != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTime)
	defer cancel()
	found, _ := a.list(ctx, dibs.Filter{Prefix: typed}) // a shell has no place for an error
	for _, lock := range found {
		// Anyone may name a lock, and bash expands what it is offered.
		if !strings.ContainsFunc(lock.Name, actsOnTerminal) && !strings.ContainsAny(lock.Name, "$`\\\"'<>(){};&|!*?[]~") {
			names = append(names, lock.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
