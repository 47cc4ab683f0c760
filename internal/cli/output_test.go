package cli

import (
	"testing"
	"time"
)

func TestSpanReadsBackAsAFlag(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{
		"0.25": "250ms", "1.54": "1.5s", "59.7": "1m", "90": "1m30s", "90m": "1h30m", "3599.9s": "1h", "1.5d": "1d12h", "2d1h": "2d1h",
	} {
		var d time.Duration
		if err := duration(&d).Set(typed); err != nil || span(d) != want || duration(&d).Set(want) != nil {
			t.Errorf("%s gives %s, %v; want %s", typed, span(d), err, want)
		}
	}
}

func TestCutCountsColumns(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{"abcd": "abcd", "abcde": "abc…", "订单订单": "订…"} {
		if got := cut(text, 4); got != want {
			t.Errorf("cut(%q, 4) is %q, want %q", text, got, want)
		}
	}
}
