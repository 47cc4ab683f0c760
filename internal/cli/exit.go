package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

// The first three are EX_USAGE, EX_UNAVAILABLE and EX_TEMPFAIL of sysexits.h.
const (
	exitUsage       = 64
	exitUnavailable = 69
	exitBusy        = 75
	exitLost        = 76
	exitFailure     = 1
	exitInterrupted = 128 + int(syscall.SIGINT)
)

// exitError sets the exit status. With no err, nothing is printed.
type exitError struct {
	status int
	err    error
}

func (e *exitError) Error() string { return fmt.Sprint(e.err) }
func (e *exitError) Unwrap() error { return e.err }
func (e *exitError) ExitCode() int { return e.status }

// invalid is an error that exits with 64. field is a flag's name, or "usage".
func invalid(field, format string, args ...any) error {
	return &dibs.InvalidError{Field: field, Problem: fmt.Sprintf(format, args...)}
}

// secrets finds the passwords of a URL that was typed in the wrong place.
var secrets = regexp.MustCompile(`(password=)[^\s"]*|(:)[^\s"]*(@)`)

// misuse explains a command line that cobra refused.
func (a *app) misuse(cmd *cobra.Command, args []string, err error) error {
	// Parsing may have stopped before it came to --json.
	dash := slices.Index(args, "--")
	if dash >= 0 {
		args = args[:dash]
	}
	a.json = a.json || slices.Contains(args, "--json")
	if cmd.Name() == "run" {
		a.results = a.stderr
		if dash < 0 && strings.HasPrefix(err.Error(), "unknown") {
			err = fmt.Errorf("%w; if that belongs to the command, put -- before the command", err)
		}
	}
	text, suggestions, found := strings.Cut(err.Error(), "\n\nDid you mean this?")
	if found {
		text += "; try `dibs " + strings.Join(slices.Compact(strings.Fields(suggestions)), "` or `dibs ") + "`"
	}
	text = secrets.ReplaceAllString(text, "$1$2***$3")
	return invalid("usage", "%s (see `%s --help`)", strings.Join(strings.Fields(text), " "), cmd.CommandPath())
}

// report prints the error, and gives the exit status for it.
func (a *app) report(ctx context.Context, err error) int {
	if err == nil {
		return 0
	}
	exit, chosen := errors.AsType[*exitError](err)
	if chosen && exit.err == nil {
		return exit.status
	}
	if sig, ok := errors.AsType[interruption](context.Cause(ctx)); ok && errors.Is(err, context.Canceled) {
		a.signalled = true
		return 128 + int(sig)
	}
	a.printError(err)
	switch {
	case chosen:
		return exit.status
	case errors.Is(err, dibs.ErrInvalid):
		return exitUsage
	case errors.Is(err, dibs.ErrBusy):
		return exitBusy
	case errors.Is(err, dibs.ErrLost):
		return exitLost
	case errors.Is(err, dibs.ErrUnavailable):
		return exitUnavailable
	}
	return exitFailure
}

func (a *app) printError(err error) {
	if errors.Is(err, dibs.ErrUnavailable) && a.redisAddr != "" {
		err = explained{fmt.Sprintf("Redis at %s: %v%s", a.redisAddr, err, a.hint(err)), err}
	}
	if a.json {
		_ = writeJSON(a.results, wire.ProblemOf(err))
	} else {
		a.say("%s", strings.ReplaceAll(err.Error(), "\n", "; ")) // errors.Join gives each a line
	}
}

// explained is an error of the library's kind, in the command's own words.
type explained struct {
	text string
	kind error
}

func (e explained) Error() string { return e.text }
func (e explained) Unwrap() error { return e.kind }
