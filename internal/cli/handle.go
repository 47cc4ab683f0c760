package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dibs/dibs"
)

const underVariable = "DIBS_UNDER"

func addUnderFlag(f *pflag.FlagSet) {
	f.String("under", "", "`HANDLE` from dibs acquire, in place of a NAME [$"+underVariable+"]")
}

// offersHandle reports whether a command line without names has a handle to go by.
func offersHandle(f *pflag.FlagSet) bool {
	return f.Changed("under") || os.Getenv(underVariable) != ""
}

// readHandle gives nil for a command that goes by its names. allowed are the command's
// own flags that make sense with a handle.
func readHandle(cmd *cobra.Command, names []string, allowed ...string) (*dibs.Handle, error) {
	f := cmd.Flags()
	source, text := underVariable, os.Getenv(underVariable)
	switch {
	case f.Changed("under") && len(names) > 0:
		return nil, invalid("under", "cannot be combined with a NAME, since the handle has the names")
	case f.Changed("under"):
		source, text = "--under", f.Lookup("under").Value.String()
	case len(names) > 0 || text == "":
		return nil, nil
	}
	var err error
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && flag.Name != "under" && !slices.Contains(allowed, flag.Name) {
			err = fmt.Errorf("--%s needs a NAME, and does not apply to the handle in %s", flag.Name, source)
		}
	})
	if err != nil {
		return nil, err
	}
	if text == "" {
		return nil, invalid("under", "must not be empty; did `dibs acquire` fail?")
	}
	handle, err := dibs.ParseHandle(text)
	return &handle, err
}
