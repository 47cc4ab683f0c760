package dibshttp

import (
	"context"
	"net/http"
	"sync"

	"github.com/dibs/dibs/dibshttp/internal/library"
)

// mostOpenNames bounds the load of waits and streams, whose names are read again and again.
const mostOpenNames = 20_000

// openRequests counts the waits and streams, in all and for each user.
type openRequests struct {
	most  int
	mu    sync.Mutex
	all   usage
	users map[string]*usage
}

type usage struct {
	open  int
	names map[string]int
}

func (u *usage) add(n int, names []string) {
	if u.names == nil {
		u.names = map[string]int{}
	}
	u.open += n
	for _, name := range names {
		u.names[name] += n
		if u.names[name] == 0 {
			delete(u.names, name)
		}
	}
}

// count adds n requests, and says whether that has passed a limit.
func (o *openRequests) count(n int, c Caller, names []string) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.all.add(n, names)
	if c.role() == RoleUser {
		if o.users[c.Owner] == nil {
			o.users[c.Owner] = &usage{}
		}
		user, most := o.users[c.Owner], max(o.most/10, 1)
		user.add(n, names)
		if user.open == 0 {
			delete(o.users, c.Owner)
		}
		if user.open > most || len(user.names) > mostOpenNames/10 {
			return refuse(http.StatusTooManyRequests, "too_many",
				"one user may have %d waits and streams open, on %d names", most, mostOpenNames/10)
		}
	}
	if o.all.open > o.most || len(o.all.names) > mostOpenNames {
		return refuse(http.StatusServiceUnavailable, "unavailable",
			"this instance is at its limit of %d open waits and streams, on %d names", o.most, mostOpenNames)
	}
	return nil
}

// admit counts a wait or a stream against the limits, and gives it a context that Close ends.
func (h *Handler) admit(ctx context.Context, c call, names []string) (_ context.Context, done func(), _ error) {
	if len(names) > library.MaxNames {
		return nil, nil, library.Invalid("names", "must be from 1 to %d, got %d", library.MaxNames, len(names))
	}
	if h.life.Err() != nil {
		return nil, nil, errClosing
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(h.life, cancel)
	done = func() {
		stop()
		cancel()
		_ = h.open.count(-1, c.Caller, names)
	}
	if err := h.open.count(1, c.Caller, names); err != nil {
		done()
		return nil, nil, err
	}
	return ctx, done, nil
}
