package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/pflag"
)

// The annotations of a flag: it has a variable, and its value came from there.
const (
	hasVariable  = "has-variable"
	fromVariable = "from-variable"
)

// variableOf gives DIBS_KEY_PREFIX for key-prefix.
func variableOf(flag string) string {
	return "DIBS_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// addVariables gives a variable to each flag that f has so far. They are read
// after the command line, so help never shows a password as a default.
func addVariables(f *pflag.FlagSet) {
	f.VisitAll(func(flag *pflag.Flag) {
		flag.Usage += " [$" + variableOf(flag.Name) + "]"
		_ = f.SetAnnotation(flag.Name, hasVariable, []string{}) // the flag exists
	})
}

// readVariables sets the flags that the command line left out. Such a flag then
// counts as Changed.
func readVariables(f *pflag.FlagSet) (err error) {
	f.VisitAll(func(flag *pflag.Flag) {
		if _, ok := flag.Annotations[hasVariable]; ok && !flag.Changed {
			err = cmp.Or(err, readVariable(flag))
		}
	})
	return err
}

// inQuotes matches what Docker, for one, makes of NAME="value" in an env file.
var inQuotes = regexp.MustCompile(`^\s*(".*"|'.*')\s*$`)

func readVariable(flag *pflag.Flag) (err error) {
	variable := variableOf(flag.Name)
	value, set := os.LookupEnv(variable)
	if flag.Name == "redis" { // its URL may hold a password
		value, err = readSecret(variable)
	}
	// An empty variable counts as unset, but "" is a key prefix that other libraries use.
	if err != nil || value == "" && (!set || flag.Name != "key-prefix") {
		return err
	}
	if inQuotes.MatchString(value) {
		return invalid(variable, "has quotes around its value; in an env file, write the value without quotes")
	}
	if err := flag.Value.Set(value); err != nil && flag.Value.Type() == "bool" {
		return invalid(variable, "want true or false")
	} else if err != nil {
		return invalid(variable, "%v", err)
	}
	flag.Changed, flag.Annotations[fromVariable] = true, nil
	return nil
}

// onCommandLine reports whether any of these global flags was typed, and not set by its variable.
func (a *app) onCommandLine(names ...string) bool {
	for _, name := range names {
		flag := a.flags.Lookup(name)
		if _, ok := flag.Annotations[fromVariable]; flag.Changed && !ok {
			return true
		}
	}
	return false
}

// readSecret gives a variable, or the exact bytes of the file that its _FILE twin names.
func readSecret(variable string) (string, error) {
	twin := variable + "_FILE"
	value, file := os.Getenv(variable), os.Getenv(twin)
	if file == "" {
		return value, nil
	} else if value != "" {
		return "", invalid(twin, "cannot be combined with %s: unset one of them", variable)
	}
	data, err := os.ReadFile(file)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		// Without the path, which may be the secret itself in the wrong variable.
		return "", invalid(twin, "must name a file that can be read: %v", failure.Err)
	} else if err == nil && strings.TrimSpace(string(data)) == "" {
		return "", invalid(twin, "names an empty file")
	}
	return string(data), err
}
