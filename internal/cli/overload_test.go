package cli

import (
	"testing"
	"time"

	"github.com/dibs/dibs"
)

func TestOnlyAnOverloadedHostGivesRedisMoreTime(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		err     error
		elapsed time.Duration
		load    load
		want    bool
	}{
		"a timeout of a starved process": {dibs.ErrUnavailable, 5 * s, load{2 * s, 1}, true},
		"a timeout in a crowd":           {dibs.ErrUnavailable, 5 * s, load{s / 100, 100}, true},
		"a timeout on a busy host":       {dibs.ErrUnavailable, 4 * s, load{s / 100, 3}, false},
		"a refusal":                      {dibs.ErrUnavailable, s / 2, load{s, 100}, false},
		"a wrong setting":                {dibs.ErrMisconfigured, 5 * s, load{2 * s, 100}, false},
		"a busy lock":                    {dibs.ErrBusy, 5 * s, load{2 * s, 100}, false},
		"an overload without end":        {dibs.ErrUnavailable, 180 * s, load{170 * s, 500}, false},
	} {
		if got := c.load.explains(c.err, c.elapsed); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
