package cli

import (
	"os"

	"github.com/spf13/pflag"
	"golang.org/x/term"
)

// noiseFlags say how much a command tells of its wait.
type noiseFlags struct{ quiet, verbose bool }

func (n *noiseFlags) add(f *pflag.FlagSet) {
	f.BoolVarP(&n.quiet, "quiet", "q", false, "say nothing of a wait, a busy lock or a job that is done already")
	f.BoolVar(&n.verbose, "verbose", false, "say all of that even under cron, and how long the wait took")
}

// silences reports whether a message is left out. One that is routine for this command
// line goes only to a terminal, because cron mails whatever a job writes.
func (n *noiseFlags) silences(routine bool) bool {
	if n.verbose {
		return false
	}
	return n.quiet || routine && !term.IsTerminal(int(os.Stderr.Fd()))
}
