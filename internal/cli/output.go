package cli

import (
	"encoding/json"
	"fmt"
	"io"
)

// say writes one line to stderr.
func (a *app) say(format string, args ...any) {
	a.eraseWaitLine()
	fmt.Fprintln(a.stderr, "dibs: "+plain(fmt.Sprintf(format, args...)))
}

// print writes a command's result: the value with --json, and otherwise the text.
func (a *app) print(value any, text string) error {
	if a.json {
		return writeJSON(a.results, value)
	}
	_, err := io.WriteString(a.stdout, text)
	return err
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
