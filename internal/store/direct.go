package store

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
)

// mostDirect commands go in one round trip.
const mostDirect = 512

// Direct is a plain command for the primary of any slot. No call of the script goes with it, so it
// touches no partition, and needs no store that is ready. It must be safe to run twice.
type Direct struct {
	Slot  int
	Args  []any
	Reply *redis.Cmd
}

// Dial is Connect without [Config.Prepare]: after it, Exec and Run may be used.
func (s *Store) Dial(ctx context.Context) (script.Keyspace, error) {
	done := make(chan error, 1)
	s.link.Connect(func(err error) { done <- err })
	if err := awaitError(ctx, done); err != nil {
		return nil, err
	}
	return s.keyspace(), nil
}

// Exec runs the commands, in their order on each primary, until one fails. After an error that is
// not Redis's own answer, they must not be looked at.
func (s *Store) Exec(ctx context.Context, commands ...*Direct) error {
	done := make(chan error, 1)
	started := s.link.Go(func() {
		var err error
		for batch := range slices.Chunk(commands, mostDirect) {
			if err == nil {
				err = s.link.Retry(func() error { return s.attemptDirect(ctx, batch) })
			}
		}
		done <- err
	})
	if !started {
		return lock.ErrClosed
	}
	return awaitError(ctx, done)
}

func awaitError(ctx context.Context, done <-chan error) error {
	select {
	case err := <-done:
		if err == nil || ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
	}
	return lock.Interrupted(ctx, lock.ErrNoAnswer)
}

func (s *Store) attemptDirect(ctx context.Context, commands []*Direct) (err error) {
	if ctx.Err() != nil {
		return lock.ErrClosed // which is not tried again
	}
	groups := map[*link.Node][]*redis.Cmd{}
	for _, c := range commands {
		node := s.link.PrimaryOf(c.Slot)
		c.Reply = link.Command(c.Args...)
		groups[node] = append(groups[node], c.Reply)
	}
	for node, group := range groups {
		err = cmp.Or(err, s.execOn(node, group))
	}
	if err != nil {
		s.link.Reload()
	}
	return err
}

func (s *Store) execOn(node *link.Node, cmds []*redis.Cmd) error {
	if node == nil {
		return lock.ErrMoving
	}
	conn, err := node.Take()
	if err != nil {
		return err
	}
	defer node.Put(conn)
	err = conn.Exec(0, cmds...)
	for _, cmd := range cmds {
		if !errors.Is(cmd.Err(), redis.Nil) {
			err = cmp.Or(err, cmd.Err())
		}
	}
	if err != nil {
		return s.link.Classify(err)
	}
	return nil
}
