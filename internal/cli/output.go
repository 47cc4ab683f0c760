package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/rivo/uniseg"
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

// actsOnTerminal reports whether a terminal would obey the character rather than show it.
func actsOnTerminal(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func escape(text string, spell func(rune) string) string {
	var b strings.Builder
	for _, r := range text { // which also replaces what is not UTF-8
		if actsOnTerminal(r) {
			b.WriteString(spell(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// plain makes any text one line that is safe on a terminal and in a log.
func plain(text string) string {
	return escape(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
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

// table aligns rows by the width that their cells have on a terminal.
func table(rows [][]string) string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], uniseg.StringWidth(plain(cell)))
		}
	}
	var b strings.Builder
	for _, row := range rows {
		line := ""
		for i, cell := range row {
			cell = plain(cell)
			line += cell + strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell)+2)
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return b.String()
}

// span gives a duration in its two largest units, in a form that flags accept.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	two := func(large, small time.Duration, largeUnit, smallUnit string) string {
		d = d.Round(small)
		if rest := d % large / small; rest > 0 {
			return fmt.Sprintf("%d%s%d%s", d/large, largeUnit, int64(rest), smallUnit)
		}
		return fmt.Sprintf("%d%s", d/large, largeUnit)
	}
	switch {
	case d < time.Second:
		return max(d, 0).Round(time.Millisecond).String()
	case d < 10*time.Second:
		return d.Round(100 * time.Millisecond).String()
	case d.Round(time.Second) < time.Minute:
		return d.Round(time.Second).String()
	case d.Round(time.Second) < time.Hour:
		return two(time.Minute, time.Second, "m", "s")
	case d.Round(time.Minute) < day:
		return two(time.Hour, time.Minute, "h", "m")
	}
	return two(day, time.Hour, "d", "h")
}

// warnings shows the library's log as the program's own messages.
type warnings struct {
	a     *app
	attrs []slog.Attr
}

func (warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (w warnings) Handle(_ context.Context, r slog.Record) error {
	text := strings.TrimPrefix(r.Message, "dibs: ")
	r.AddAttrs(w.attrs...)
	for attr := range r.Attrs {
		text += ", " + attr.String()
	}
	w.a.warn(text)
	return nil
}

func (w warnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warnings{w.a, slices.Concat(w.attrs, attrs)}
}

func (w warnings) WithGroup(string) slog.Handler { return w }

// warn tells of something that does not change the exit status.
func (a *app) warn(text string) {
	if a.json {
		_ = writeJSON(a.stderr, map[string]string{"warning": text})
	} else {
		a.say("warning: %s", text)
	}
}
