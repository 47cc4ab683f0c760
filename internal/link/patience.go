package link

import (
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/lock"
)

const (
	// refusedPatience is how long a fixed address that refuses connections is tried.
	refusedPatience = 500 * time.Millisecond
	longestBackOff  = 100 * time.Millisecond
)

// patience is what an operation has left of patienceTime.
type patience struct {
	began time.Time
	tries int
}

func (p *patience) over() bool { return time.Since(p.began) > patienceTime }

// next gives the pause before the next try. The first resend has none.
func (p *patience) next() time.Duration {
	p.tries++
	if p.tries == 1 {
		return 0
	}
	return min(time.Millisecond<<min(p.tries, 8), longestBackOff)
}

// worthResending reports whether the same request may soon fare better.
func (l *Link) worthResending(err error, mayHaveRun bool, p *patience) bool {
	switch {
	case errors.Is(err, lock.ErrClosed), errors.Is(err, lock.ErrMisconfigured), p.over():
		return false
	case errors.Is(err, errNotDialled):
		// Where primaries are appointed, another may be about to take over.
		appointed := l.Shape() == Cluster || l.Shape() != Unknown && l.source.underSentinel()
		return mayHaveRun || appointed || time.Since(p.began) < refusedPatience
	case IsAnswer(err):
		return errors.Is(err, lock.ErrMoving) || redis.IsLoadingError(err) || redis.IsReadOnlyError(err) ||
			redis.IsClusterDownError(err) || redis.IsMasterDownError(err) || redis.HasErrorPrefix(err, "NOSCRIPT") ||
			redis.HasErrorPrefix(err, "BUSY") || redis.HasErrorPrefix(err, "UNBLOCKED") || redis.IsMaxClientsError(err)
	}
	return true
}

// Retry gives work the same patience as an operation.
func (l *Link) Retry(work func() error) error {
	p := patience{began: time.Now()}
	err := work()
	for err != nil && l.worthResending(err, false, &p) && l.Sleep(p.next()) {
		err = work()
	}
	return err
}
