package console

import (
	"context"
	"time"
)

// A reading serves all callers for ten times as long as it took, within these limits. So
// a large one, such as that of 10,000 jobs, does not keep Redis busy.
const (
	leastReadingLife = time.Second / 2
	mostReadingLife  = 2 * time.Second
)

// cached is for what no feed brings. It is read again only while someone asks.
type cached[T any] struct {
	life context.Context
	read func(context.Context) (T, error)

	turn  chan struct{} // guards the rest
	until time.Time
	value T
	err   error
}

func newCached[T any](life context.Context, read func(context.Context) (T, error)) *cached[T] {
	return &cached[T]{life: life, read: read, turn: make(chan struct{}, 1)}
}

// get gives a value that must not be modified.
func (s *cached[T]) get(ctx context.Context) (value T, err error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return value, ctx.Err()
	}
	if began := time.Now(); began.After(s.until) {
		// Not the caller's context, since others get the answer too.
		reading, cancel := context.WithTimeout(s.life, viewFreshFor)
		defer cancel()
		s.value, s.err = s.read(reading)
		s.until = time.Now().Add(min(max(10*time.Since(began), leastReadingLife), mostReadingLife))
	}
	return s.value, s.err
}
