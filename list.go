package dibs

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/store"
)

const (
	// A page ends once it has pageSize locks, or after pageSteps steps of about
	// 1,000 keys each.
	pageSize  = 500
	pageSteps = 20
	// longestScanRest keeps a slow network from being taken for a busy server.
	longestScanRest = 10 * time.Millisecond
)

// Get reads up to 1,000 locks in one round trip, and returns one for each name
// given, in order. It renews nothing.
func (c *Client) Get(ctx context.Context, names ...string) ([]Lock, error) {
	if len(names) == 0 {
		return nil, nil
	}
	keys, err := c.keys(names)
	if err != nil {
		return nil, err
	}
	locks, err := c.get(ctx, keys)
	if err != nil || len(locks) == len(names) {
		return locks, err
	}
	byName := map[string]Lock{}
	for _, lock := range locks {
		byName[lock.Name] = lock
	}
	locks = make([]Lock, len(names))
	for i, name := range names {
		locks[i] = byName[name]
	}
	return locks, nil
}

func (c *Client) get(ctx context.Context, keys []store.Key) ([]Lock, error) {
	var ops []*store.Op
	for some := range slices.Chunk(keys, 128) { // others' calls can run in between
		ops = append(ops, c.together(store.Get, store.Request{}, some)...)
	}
	results, err := c.run(ctx, ops...)
	if err != nil {
		return nil, err
	}
	locks := make([]Lock, 0, len(keys))
	for _, v := range viewsInOrder(keys, results) {
		locks = append(locks, c.lockOf(v))
	}
	return locks, nil
}

// Filter picks the locks to list. An empty field picks all.
type Filter struct {
	Prefix string // of the name, taken literally
	Owner  string // of any holder
}

// List yields each held lock that the filter picks, once, in no set order. It
// stops after an error. A lock that is taken or freed meanwhile may be missed.
//
// There is no index: List walks the database with SCAN, and rests after each
// step for as long as it took, up to 10 ms. It leaves out keys that do not look
// like locks.
func (c *Client) List(ctx context.Context, filter Filter) iter.Seq2[Lock, error] {
	return func(yield func(Lock, error) bool) {
		seen := map[string]bool{}
		for cursor, more := "", true; more; more = cursor != "" {
			locks, next, err := c.Page(ctx, filter, cursor)
			if err != nil {
				if e, ok := errors.AsType[*InvalidError](err); ok && e.Field == "cursor" {
					err = unavailable(errors.New("the Cluster's primaries changed during the listing"))
				}
				yield(Lock{}, err)
				return
			}
			for _, lock := range locks {
				if !seen[lock.Name] && !yield(lock, nil) {
					return
				}
				seen[lock.Name] = true
			}
			cursor = next
		}
	}
}

// Page is one part of [Client.List], for a caller that cannot keep an iterator.
// Start with an empty cursor, and go on with next until that is empty; any client
// can go on. A page may be empty, and may repeat a lock of an earlier one.
func (c *Client) Page(ctx context.Context, filter Filter, cursor string) (locks []Lock, next string, err error) {
	err = cmp.Or(checkLabel("prefix", filter.Prefix, 0, maxName), checkLabel("owner", filter.Owner, 0, maxOwner), ctx.Err())
	if err != nil {
		return nil, "", err
	}
	for range pageSteps {
		var found []Lock
		if found, cursor, err = c.scanStep(ctx, filter.Prefix, cursor); err != nil {
			return nil, "", err
		}
		for _, lock := range found {
			if filter.picks(lock) {
				locks = append(locks, lock)
			}
		}
		if cursor == "" || len(locks) >= pageSize {
			break
		}
	}
	slices.SortFunc(locks, func(a, b Lock) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(locks, func(a, b Lock) bool { return a.Name == b.Name }), cursor, nil
}

func (f Filter) picks(lock Lock) bool {
	return slices.ContainsFunc(lock.Holders, func(h Hold) bool {
		// PHP's plain lock is a time with a TTL. Any other foreign value could be anything.
		isLock := h.Kind != KindForeign || !h.Since.IsZero() && !h.Expires.IsZero()
		return isLock && (f.Owner == "" || f.Owner == h.Owner)
	})
}

// scanner paces all the listings of a client together.
type scanner struct {
	turn   chan struct{}
	rested time.Time // guarded by turn
}

func (c *Client) scanStep(ctx context.Context, prefix, cursor string) ([]Lock, string, error) {
	select {
	case c.scanner.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, "", interrupted(ctx, needAnswer)
	}
	defer func() { <-c.scanner.turn }()
	if err := c.sleep(ctx, time.Until(c.scanner.rested), needAnswer); err != nil {
		return nil, "", err
	}
	start := time.Now()
	defer func() { c.scanner.rested = time.Now().Add(min(time.Since(start), longestScanRest)) }()

	names, next, err := c.store.Scan(ctx, prefix, cursor)
	switch {
	case errors.Is(err, link.ErrBadCursor):
		return nil, "", invalid("cursor", "%v", err)
	case ctx.Err() != nil:
		return nil, "", interrupted(ctx, needAnswer)
	case err != nil:
		return nil, "", unavailable(err)
	}
	var keys []store.Key
	for _, name := range names {
		if checkLabel("name", name, 1, maxName) == nil {
			keys = append(keys, c.store.Key(name))
		}
	}
	if len(keys) == 0 {
		return nil, next, nil
	}
	locks, err := c.get(ctx, keys)
	return locks, next, err
}
