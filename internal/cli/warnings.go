package cli

import (
	"context"
	"log/slog"
	"slices"
	"strings"
)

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
