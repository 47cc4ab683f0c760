package catalog

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
)

// lastLine is the line of a position after a whole entry.
const lastLine = math.MaxInt32

// Follower reads the history as it grows. It has a position in each partition, since each
// numbers its own.
type Follower struct {
	catalog *Catalog
	query   Query
	// base is the serial number after which a partition without a position is read.
	base      int64
	positions map[int]position
}

// Follow starts after the cursor, or at the query's Since, or else at the first Read.
func (c *Catalog) Follow(q Query, cursor string) (*Follower, error) {
	f := &Follower{catalog: c, query: q, positions: map[int]position{}}
	if !q.Since.IsZero() {
		f.base = max(q.Since.UnixMicro()-1, 1)
	}
	if cursor == "" {
		return f, nil
	}
	parts := strings.Split(cursor, "_")
	var err error
	f.base, err = strconv.ParseInt(parts[0], 10, 64)
	if err != nil || f.base <= 0 {
		return nil, ErrBadCursor
	}
	for _, part := range parts[1:] {
		at, err := readPosition(part)
		if err != nil {
			return nil, err
		}
		f.positions[at.partition] = at
	}
	return f, nil
}

func (f *Follower) cursor() string {
	text := strconv.FormatInt(f.base, 10)
	for _, number := range slices.Sorted(maps.Keys(f.positions)) {
		text += "_" + f.positions[number].String()
	}
	return text
}

func (f *Follower) position(p *script.Partition) position {
	return cmp.Or(f.positions[p.Number], position{f.base, p.Number, lastLine})
}

// Read yields what has been recorded since the last entry that it yielded. more is false if
// yield has said to stop.
func (f *Follower) Read(ctx context.Context, yield func(e lock.Entry, cursor string) bool) (more bool, err error) {
	keys, err := f.catalog.store.Connect(ctx)
	if err == nil && f.base == 0 {
		err = f.startNow(ctx)
	}
	if err != nil {
		return true, err
	}
	var failure error
	for unread := f.query.partitions(keys); len(unread) > 0; {
		var readings []reading
		var ops []*store.Op
		for _, p := range unread {
			after := f.position(p)
			from := idOf(after.serial).String()
			if after.line == lastLine {
				from = "(" + from
			}
			r := f.query.reading(p, from, "+", false)
			readings, ops = append(readings, r), append(ops, r.op(p))
		}
		// One partition's trouble must not keep back the others' entries.
		failure = cmp.Or(failure, f.catalog.store.Run(ctx, ops...))
		if ctx.Err() != nil {
			return true, failure
		}
		unread = nil
		var items []item
		var ends []position
		for i, o := range ops {
			if o.Err != nil {
				continue
			}
			found := readings[i].page(o)
			items = append(items, f.query.items(o.Partition, found)...)
			if found.last != (id{}) {
				ends = append(ends, position{found.last.serial(), o.Partition.Number, lastLine})
			}
			if !found.complete {
				unread = append(unread, o.Partition)
			}
		}
		slices.SortFunc(items, func(a, b item) int { return a.at.compare(b.at) })
		for _, it := range items {
			if it.at.compare(f.position(keys[it.at.partition])) <= 0 {
				continue
			}
			f.positions[it.at.partition] = it.at
			if !yield(it.Entry, f.cursor()) {
				return false, nil
			}
		}
		for _, end := range ends {
			f.positions[end.partition] = end
		}
	}
	return true, failure
}

func (f *Follower) startNow(ctx context.Context) error {
	r, err := f.catalog.Retain(ctx, nil)
	if err != nil {
		return err
	}
	f.base = r.now*1000 - 1
	for number, serial := range r.serials {
		if serial > f.base {
			f.positions[number] = position{serial, number, lastLine}
		}
	}
	return nil
}
