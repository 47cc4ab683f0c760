package store

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/lock"
)

// reshelveEvery is how often a follower looks whether a Cluster has changed.
const reshelveEvery = 5 * time.Second

// Follower reads the history as it grows. It has a position in each home, since each
// primary numbers its own.
type Follower struct {
	store *Store
	query Query
	// base is the serial number after which a home without a position is read.
	base      int64
	positions map[string]position
	shelves   []shelf
	shelved   time.Time
}

// Follow starts after the cursor, or at the query's Since, or else at the first Read.
func (s *Store) Follow(q Query, cursor string) (*Follower, error) {
	f := &Follower{store: s, query: q, positions: map[string]position{}}
	if !q.Since.IsZero() {
		f.base = max(q.Since.UnixMicro()-1, 1)
	}
	if cursor == "" {
		return f, nil
	}
	parts := strings.Split(cursor, "_")
	var err error
	if f.base, err = strconv.ParseInt(parts[0], 10, 64); err != nil || f.base <= 0 {
		return nil, ErrBadCursor
	}
	for _, part := range parts[1:] {
		at, err := readPosition(part)
		if err != nil {
			return nil, err
		}
		f.positions[at.home] = at
	}
	return f, nil
}

func (f *Follower) cursor() string {
	text := strconv.FormatInt(f.base, 10)
	for _, home := range slices.Sorted(maps.Keys(f.positions)) {
		text += "_" + f.positions[home].String()
	}
	return text
}

// Read yields what has been recorded since the last entry that it yielded. more is false if
// yield has said to stop.
func (f *Follower) Read(ctx context.Context, yield func(e lock.Entry, cursor string) bool) (more bool, err error) {
	defer func() {
		if err != nil {
			f.shelved = time.Time{}
		}
	}()
	if f.base == 0 {
		r, err := f.store.Retain(ctx, nil)
		if err != nil {
			return true, err
		}
		f.base = r.now*1000 - 1
		for home, serial := range r.serials {
			f.positions[home] = position{serial, home, math.MaxInt32}
		}
	}
	if time.Since(f.shelved) > reshelveEvery {
		if f.shelves, err = f.store.shelves(ctx); err != nil {
			return true, err
		}
		f.shelved = time.Now()
	}
	for _, sh := range f.shelves {
		for complete := false; !complete; {
			after, known := f.positions[sh.home]
			if !known {
				after = position{f.base, sh.home, math.MaxInt32}
			}
			from := fmt.Sprint(after.serial)
			if after.line == math.MaxInt32 {
				from = "(" + from
			}
			var items []item
			var through int64
			if items, through, complete, err = sh.read(ctx, &f.query, from, "+inf", false); err != nil {
				return true, err
			}
			for _, it := range items {
				if it.at.compare(after) > 0 {
					if f.positions[sh.home] = it.at; !yield(it.Entry, f.cursor()) {
						return false, nil
					}
				}
			}
			if through > 0 {
				f.positions[sh.home] = position{through, sh.home, math.MaxInt32}
			}
		}
	}
	return true, nil
}
