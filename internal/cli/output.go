package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

// say writes one line to stderr.
func (a *app) say(format string, args ...any) {
	a.eraseWaitLine()
	fmt.Fprintln(a.stderr, "dibs: "+plain(fmt.Sprintf(format, args...)))
}

// remark says what is in the ordinary course of things, such as a wait.
func (a *app) remark(format string, args ...any) {
	if !a.quiet && !a.json {
		a.say(format, args...)
	}
}

// print writes a command's result: the value with --json, and otherwise the text.
func (a *app) print(value any, text string) error {
	if a.json {
		return writeJSON(a.results, value)
	}
	_, err := io.WriteString(a.stdout, text)
	return err
}

// printPart is print for a command that may have failed for some of its names. JSON is
// either a result or an error.
func (a *app) printPart(value any, text string, err error) error {
	if err != nil && a.json {
		return err
	}
	return cmp.Or(err, a.print(value, text))
}

// writeJSON writes one line. encoding/json alone lets DEL and the C1 controls through.
func writeJSON(w io.Writer, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, escape(string(data), func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }))
	return err
}

// warn tells of something that does not change the exit status.
func (a *app) warn(text string) {
	if a.json {
		_ = writeJSON(a.stderr, map[string]string{"warning": text})
	} else {
		a.say("warning: %s", text)
	}
}

// oneOrMany is the JSON of a grant.
func oneOrMany(holds []dibs.Hold) any {
	if len(holds) == 1 {
		return wire.HoldOf(holds[0])
	}
	return wire.HoldsOf(holds)
}
