package cli

import (
	"testing"
	"time"

	"github.com/dibs/dibs"
)

func TestOnlyAStarvedProcessGivesRedisMoreTime(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		err              error
		elapsed, starved time.Duration
		want             bool
	}{
		"a timeout on a busy host":  {dibs.ErrUnavailable, 5 * s, 2 * s, true},
		"a timeout on an idle host": {dibs.ErrUnavailable, 4 * s, s / 100, false},
		"a refusal":                 {dibs.ErrUnavailable, s / 2, s, false},
		"a wrong setting":           {dibs.ErrMisconfigured, 5 * s, 2 * s, false},
		"a busy lock":               {dibs.ErrBusy, 5 * s, 2 * s, false},
		"an overload without end":   {dibs.ErrUnavailable, 180 * s, 170 * s, false},
	} {
		if got := dueToOverload(c.err, c.elapsed, c.starved); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
