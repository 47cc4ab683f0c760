package link

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/redis/go-redis/v9"
)

// ErrBadCursor is for a cursor that Scan did not give, or whose primaries have changed.
var ErrBadCursor = errors.New("is not from this listing, or the primaries have changed: start again without it")

// Scan makes one step through the string keys of all primaries that match the
// pattern. An empty cursor starts the walk, and ends it.
func (l *Link) Scan(ctx context.Context, pattern, cursor string) (keys []string, next string, err error) {
	type step struct {
		keys []string
		next string
		err  error
	}
	// go-redis does not give up a read when its context ends.
	done := make(chan step, 1)
	started := l.spawn(func() {
		var s step
		s.keys, s.next, s.err = l.scan(pattern, cursor)
		done <- s
	})
	if !started {
		return nil, "", ErrClosed
	}
	select {
	case s := <-done:
		return s.keys, s.next, s.err
	case <-ctx.Done():
		return nil, "", ctx.Err()
	}
}

func (l *Link) scan(pattern, cursor string) ([]string, string, error) {
	ctx, cancel := context.WithTimeout(l.ctx, Patience)
	defer cancel()
	var sum uint32
	var index, position uint64
	if cursor != "" {
		if _, err := fmt.Sscanf(cursor+".", "%x-%d-%d.", &sum, &index, &position); err != nil {
			return nil, "", ErrBadCursor
		}
	}
	route := l.tour.Load()
	if route == nil || cursor == "" || route.sum != sum {
		var err error
		if route, err = l.planTour(ctx); err != nil {
			return nil, "", l.classify(err)
		}
		l.tour.Store(route)
	}
	if cursor != "" && route.sum != sum || index >= uint64(len(route.primaries)) {
		return nil, "", ErrBadCursor
	}
	keys, position, err := route.primaries[index].scan(ctx, pattern, position)
	if err != nil {
		l.tour.Store(nil)
		return nil, "", err
	}
	if position == 0 {
		if index++; index == uint64(len(route.primaries)) {
			return keys, "", nil
		}
	}
	return keys, fmt.Sprintf("%x-%d-%d", route.sum, index, position), nil
}

func (n *node) scan(ctx context.Context, pattern string, position uint64) ([]string, uint64, error) {
	if _, err := n.refresh(ctx, n.server.update(func(*facts) {})); err != nil { // it may be a replica
		return nil, 0, err
	}
	keys, position, err := n.rdb.ScanType(ctx, position, pattern, 1000, "string").Result()
	if err != nil {
		return nil, 0, n.link.classify(err)
	}
	return keys, position, nil
}

// tour is the primaries in an order that every client agrees on, with a checksum.
type tour struct {
	primaries []*node
	sum       uint32
}

func (l *Link) planTour(ctx context.Context) (*tour, error) {
	if l.single != nil {
		return &tour{primaries: []*node{l.single}}, nil
	}
	// ForEachMaster is go-redis's only way to reload the slots and wait for that.
	// What it visits won't do: it includes dead primaries that have been replaced.
	if err := l.cluster.ForEachMaster(ctx, func(context.Context, *redis.Client) error { return nil }); err != nil {
		return nil, err
	}
	t, seen := &tour{}, map[*redis.Client]bool{}
	for slot := range Slots {
		primary, err := l.cluster.MasterForKey(ctx, l.cfg.KeyIn(slot))
		if err != nil {
			return nil, err
		}
		if !seen[primary] {
			seen[primary] = true
			t.primaries = append(t.primaries, l.nodeFor(primary))
			t.sum = crc32.Update(t.sum, crc32.IEEETable, []byte(primary.Options().Addr))
		}
	}
	return t, nil
}
