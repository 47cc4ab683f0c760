package link

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"sync"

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
	primaries, sum, err := l.primaries(ctx)
	if err != nil {
		return nil, "", l.classify(err)
	}
	var index, position uint64
	if cursor != "" {
		var seen uint32
		_, err := fmt.Sscanf(cursor+".", "%x-%d-%d.", &seen, &index, &position)
		if err != nil || seen != sum || index >= uint64(len(primaries)) {
			return nil, "", ErrBadCursor
		}
	}
	keys, position, err := primaries[index].rdb.ScanType(ctx, position, pattern, 1000, "string").Result()
	if err != nil {
		return nil, "", l.classify(err)
	}
	if position == 0 {
		if index++; index == uint64(len(primaries)) {
			return keys, "", nil
		}
	}
	return keys, fmt.Sprintf("%x-%d-%d", sum, index, position), nil
}

// primaries lists them in an order that every client agrees on, with a checksum.
func (l *Link) primaries(ctx context.Context) ([]*node, uint32, error) {
	if l.single != nil {
		return []*node{l.single}, 0, nil
	}
	var mu sync.Mutex
	var nodes []*node
	err := l.cluster.ForEachMaster(ctx, func(_ context.Context, primary *redis.Client) error {
		mu.Lock()
		defer mu.Unlock()
		nodes = append(nodes, l.nodeFor(primary))
		return nil
	})
	if err == nil && len(nodes) == 0 {
		err = errors.New("the Cluster has no primaries")
	}
	addr := func(n *node) string { return n.origin.Options().Addr }
	slices.SortFunc(nodes, func(a, b *node) int { return strings.Compare(addr(a), addr(b)) })
	var sum uint32
	for _, n := range nodes {
		sum = crc32.Update(sum, crc32.IEEETable, []byte(addr(n)))
	}
	return nodes, sum, err
}
