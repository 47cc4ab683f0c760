// Package migrate brings storage format 1 into format 2. Nothing else knows format 1.
//
// With one partition, locks stay where they are, and clients of both formats may share them. Only the
// index and the history are converted (index.go, history.go), which every client does unasked.
//
// Where slots are checked, locks have other keys in format 2, so the two kinds of client cannot exclude
// each other. Clients refuse format 1 there (detect.go) until [Run] has moved it (move.go).
package migrate

import (
	"context"
	"errors"
	"time"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/store"
)

// The sweep of format 1 removes a queue 3 s after the last heartbeat that it knows of, and a pool 1 s after
// the last hold that it knows of, whoever else has joined them. So its index must be emptied sooner:
// every promptPause for promptTime after format 1 was last seen, and otherwise every idlePause.
const (
	idlePause   = 2 * time.Second
	promptPause = 500 * time.Millisecond
	promptTime  = 10 * time.Minute
)

// Prepare is for [store.Config]. Where there is nothing to do, it takes one round trip.
// Once it has succeeded, it goes on looking for format 1 until the store closes.
func Prepare(s *store.Store) error {
	ctx := context.Background()
	if len(s.Keyspace()) > 1 {
		err := detect(ctx, s)
		if err == nil {
			s.Go(func() { keepDetecting(ctx, s) })
		}
		return err
	}
	found, err := convertInPlace(ctx, s, s.IsCluster())
	// A user who may only read, for one, can do without.
	isRefusal := link.IsUnsupported(err) || found && link.IsAnswer(err)
	if err != nil && !isRefusal {
		return err
	}
	if err != nil && found {
		s.WarnOnce("the index and the history of an earlier release could not be converted, so listings and the history may lack its holds", "because", err)
	}
	s.Go(func() { keepConverting(ctx, s, found && err == nil) })
	return nil
}

func keepConverting(ctx context.Context, s *store.Store, converted bool) {
	var last time.Time
	for {
		if converted {
			last = time.Now()
		}
		pause := idlePause
		if time.Since(last) < promptTime {
			pause = promptPause
		}
		if !s.Sleep(pause) {
			return
		}
		found, err := convertInPlace(ctx, s, false)
		converted = found && err == nil // the next turn goes on from where a failure has stopped this one
	}
}

// keepDetecting is for a released client that comes after a flush, or that nothing has barred.
func keepDetecting(ctx context.Context, s *store.Store) {
	for s.Sleep(store.MaintainEvery) {
		err := detect(ctx, s)
		if err == nil || errors.Is(err, errFormat1) {
			s.RefuseGrants(err)
		}
	}
}

// Run does all that Prepare does not, and gives how many held locks it has moved.
func Run(ctx context.Context, s *store.Store) (moved int, err error) {
	keys, err := s.Dial(ctx)
	if err != nil {
		return 0, err
	}
	if len(keys) == 1 {
		_, err = convertInPlace(ctx, s, true)
		return 0, err
	}
	m := &mover{store: s, keys: keys, old: layoutOf(s)}
	return m.run(ctx)
}
