package store

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
)

// home is the slot in which a Cluster's primary keeps its record, index and history, by its
// hash tag. Outside a Cluster it is the zero value. home.lua has the rules.
type home struct {
	tag string
	// former homes have come with their slots, and may still have history.
	former []string
	// checksum is that of the primary's slots then, or empty if the home must be looked for.
	checksum string
	// displaced says that a higher slot was moving. If that stays after all, there may be two homes.
	displaced bool
}

// mostMoving of a primary's highest slots may be moving at once.
const mostMoving = 8

// homeKeys gives what the primary's own keys start with. The caller holds p.mu.
func (p *primary) homeKeys() string { return p.store.keysOf(p.home.tag) }

func (s *Store) keysOf(tag string) string {
	if tag == "" {
		return s.keys().sys
	}
	return s.keys().sys + "{" + tag + "}"
}

// findHome looks for the home unless it is known, or with current, known for the present slots.
func (p *primary) findHome(conn *link.Conn, current bool) error {
	if p.store.link.Shape() != link.Cluster {
		return nil
	}
	p.mu.Lock()
	known, displaced := p.home.checksum, p.home.displaced
	p.mu.Unlock()
	if known != "" && (!current || !displaced && known == p.node.Shard().Checksum) {
		return nil
	}
	// Slots that are moving are passed over, so that a move that is stuck stops only its own locks.
	answer, err := "", lock.ErrMoving
	passed := -1
	for errors.Is(err, lock.ErrMoving) && passed < mostMoving {
		passed++
		if answer, err = p.askHome(conn, passed, displaced); errors.Is(err, redis.Nil) {
			// With an old layout, the search could miss the home and found a second one.
			if _, err = p.store.link.Primaries(true); err == nil {
				answer, err = p.askHome(conn, passed, true)
			}
		}
		if err != nil {
			err = p.store.link.Classify(err)
		}
	}
	if err != nil {
		return err
	}
	words := strings.Fields(answer)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.home = home{checksum: words[0], tag: words[1], former: words[2:], displaced: passed > 0}
	return nil
}

// askHome asks in the highest slot but for those passed. With search, it looks in all.
func (p *primary) askHome(conn *link.Conn, passed int, search bool) (string, error) {
	shard := p.node.Shard()
	var all []string
	for _, r := range slices.Backward(shard.Ranges) {
		for slot := r[1]; slot >= r[0] && (search || len(all) <= passed); slot-- {
			all = append(all, tag(slot))
		}
	}
	if len(all) <= passed {
		return "", lock.ErrMoving
	}
	keys := p.store.keysOf(all[passed])
	args := []any{"eval", homeScript, 2, keys + "home", keys + "guard", p.store.keys().sys, conn.Facts.ID, shard.Checksum}
	if search {
		args = append(args, strings.Join(all[passed:], " "))
	}
	cmd := link.Command(args...)
	if err := conn.Exec(0, cmd); err != nil {
		return "", err
	}
	return cmd.Text()
}

// rehome brings the home up to date with the primary's slots.
func (p *primary) rehome(ctx context.Context) error {
	if p.store.link.Shape() != link.Cluster {
		return nil
	}
	_, err := onConn(ctx, p, func(conn *link.Conn) (bool, error) { return true, p.findHome(conn, true) })
	return err
}

// onConn runs commands that are not the script's.
func onConn[T any](ctx context.Context, p *primary, work func(*link.Conn) (T, error)) (T, error) {
	return await(ctx, p.store, func() (result T, err error) {
		err = p.store.link.Retry(func() error {
			conn, err := p.node.Take()
			if err != nil {
				return err
			}
			defer p.node.Put(conn)
			if result, err = work(conn); err != nil {
				return p.store.link.Classify(err)
			}
			return nil
		})
		return result, err
	})
}
