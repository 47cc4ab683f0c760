package dibshttp

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// What a request costs of its user's allowance: about the time of one name in Redis.
const (
	costOfRequest = 1
	costOfName    = 1
	costOfList    = 50
	costOfHistory = 200
	bytesPerCost  = 512 // of a body
)

const (
	// burstSeconds is how many seconds of its allowance a user may spend at once.
	burstSeconds = 2
	// longestDelay is above burstSeconds, so that a user who sends one request at a time
	// is slowed down and never refused.
	longestDelay = 3 * time.Second
)

// rateLimits paces each caller of the role user, so that none can keep Redis or this
// instance from the others.
type rateLimits struct {
	rate int // of each user, in a second

	mu      sync.Mutex
	users   map[string]*rate.Limiter
	sweepAt int
}

// spend waits for the caller's turn, or refuses if that is too far off.
func (s *rateLimits) spend(ctx context.Context, c Caller, cost int) error {
	if c.role() != RoleUser || cost <= 0 {
		return nil
	}
	delay, ok := s.reserve(c.Owner, min(cost, burstSeconds*s.rate))
	if !ok {
		return refuse(http.StatusTooManyRequests, "too_many",
			"one user may send %d requests or names a second: send fewer at once, or use the role service", s.rate)
	} else if delay == 0 {
		return nil
	}
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *rateLimits) reserve(owner string, cost int) (delay time.Duration, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if len(s.users) >= s.sweepAt {
		// An allowance that is whole again is the same as a new one.
		maps.DeleteFunc(s.users, func(_ string, l *rate.Limiter) bool { return l.TokensAt(now) >= float64(l.Burst()) })
		s.sweepAt = 2*len(s.users) + 1000
	}
	if s.users[owner] == nil {
		s.users[owner] = rate.NewLimiter(rate.Limit(s.rate), burstSeconds*s.rate)
	}
	turn := s.users[owner].ReserveN(now, cost)
	delay = turn.DelayFrom(now)
	if delay > longestDelay {
		turn.CancelAt(now)
		return 0, false
	}
	return delay, true
}

// costOf is what can be told of a request before its body is read. One user's many large
// bodies are thus refused before they can fill memory.
func costOf(r *http.Request, route string, query url.Values) int {
	switch {
	case route == "history":
		return costOfHistory
	case r.Method == http.MethodPost:
		return costOfRequest + int(min(r.ContentLength, maxBody))/bytesPerCost
	case route == "me" || query.Has("name"):
		return costOfRequest + costOfName*len(query["name"])
	}
	return costOfList
}
