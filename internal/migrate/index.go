package migrate

import (
	"context"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
)

// indexStep entries of "young" and of "expiries" are converted at a time.
const indexStep = 128

// lockID gives the part of a lock's side keys that names it.
func lockID(p *script.Partition, alive string) string {
	return strings.TrimSuffix(strings.TrimPrefix(alive, p.Sys), ":alive")
}

// pool names a lock's pool by the fence of its marker. With none, it is the one that the lock has now.
type pool struct {
	script.Lock
	fence string
}

// index empties the home's index, or stops once it has taken as much as there was at the start.
func (c *converter) index(ctx context.Context, home string) error {
	walked := map[pool]bool{}
	for left := int64(-1); left != 0; left = max(left-indexStep, 0) {
		young, expiries := command("zrange", home+"young", 0, indexStep-1), command("zrange", home+"expiries", 0, indexStep-1)
		youngSize, expiriesSize := command("zcard", home+"young"), command("zcard", home+"expiries")
		if err := c.store.Exec(ctx, young, expiries, youngSize, expiriesSize); err != nil {
			return err
		}
		a, _ := youngSize.Reply.Int64()
		b, _ := expiriesSize.Reply.Int64()
		if left < 0 || left > max(a, b) {
			left = max(a, b)
		}
		entries := slices.Concat(texts(young.Reply.Val()), texts(expiries.Reply.Val()))
		if err := c.enter(ctx, entries, walked); err != nil {
			return err
		}
		if err := c.store.Exec(ctx, eval("index", home+"young", append([]any{c.partition.Sys}, anys(entries)...)...)); err != nil {
			return err
		}
	}
	return nil
}

// enter puts the entries' locks in the new index. A pool that has been walked is in it.
func (c *converter) enter(ctx context.Context, entries []string, walked map[pool]bool) error {
	var ops []*store.Op
	var pools []pool
	for _, entry := range entries {
		key, text, isHold := strings.Cut(entry, "\n")
		parts := sideKey.FindStringSubmatch(strings.TrimPrefix(key, c.partition.Sys))
		if parts == nil {
			continue
		}
		found := pool{Lock: script.Lock{Key: parts[1], Alive: strings.TrimSuffix(key, parts[2]) + "alive"}}
		fence, kind, _ := strings.Cut(parts[2], ":")
		isPoolKey := kind == "holds" || kind == "expiries"
		if isPoolKey {
			found.fence = fence
		}
		if walked[found] {
			continue
		}
		if isHold {
			ops = append(ops, store.Script(c.partition, script.Index(found.Lock)))
		}
		if isPoolKey || readHold(text).Limit != 0 {
			walked[found], pools = true, append(pools, found)
		}
	}
	if err := c.store.Run(ctx, ops...); err != nil {
		return err
	}
	return c.walkPools(ctx, pools)
}

func (c *converter) walkPools(ctx context.Context, pools []pool) error {
	p := c.partition
	return eachStep(ctx, c.store, pools, func(each pool, cursor string) *store.Direct {
		return eval("pool", p.Sys+"index:due", p.Sys, lockID(p, each.Alive), each.Key, each.fence, cursor)
	}, func(pool, []string) {})
}

// eachStep walks all the items side by side, with a command that answers as SCAN does.
func eachStep[T any](ctx context.Context, s *store.Store, items []T, step func(T, string) *store.Direct, take func(T, []string)) error {
	cursors := slices.Repeat([]string{"0"}, len(items))
	for len(items) > 0 {
		steps := make([]*store.Direct, len(items))
		for i, item := range items {
			steps[i] = step(item, cursors[i])
		}
		if err := s.Exec(ctx, steps...); err != nil {
			return err
		}
		stepped := items
		items, cursors = nil, nil
		for i, item := range stepped {
			cursor, found := scanned(steps[i])
			take(item, found)
			if cursor != "0" {
				items, cursors = append(items, item), append(cursors, cursor)
			}
		}
	}
	return nil
}
