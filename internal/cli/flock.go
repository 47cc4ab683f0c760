package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/pflag"
)

// flockNames are the other names that flock(1) has for flags.
var flockNames = map[string]string{"timeout": "wait", "nb": "nonblock", "nonblocking": "nonblock"}

// addFlockFlags makes a line that was written for flock(1) work, or fail with what to write instead.
func addFlockFlags(f *pflag.FlagSet, exclusive *bool) {
	f.BoolVarP(exclusive, "flock-exclusive", "e", false, "")
	f.BoolP("close", "o", false, "") // the command never inherits the lock
	f.BoolP("no-fork", "F", false, "")
	f.BoolP("unlock", "u", false, "")
	for _, name := range []string{"flock-exclusive", "close", "no-fork", "unlock"} {
		f.Lookup(name).Hidden = true
	}
	f.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(flockNames[name], name))
	})
}

func refuseFlockFlags(f *pflag.FlagSet) error {
	switch {
	case f.Changed("no-fork"):
		return errors.New("leave out -F (--no-fork), because dibs has to stay to renew the lock")
	case f.Changed("unlock"):
		return errors.New("for -u (--unlock), take the lock with `dibs acquire` and free it with `dibs release --under`")
	}
	return nil
}
