package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
)

// Classes are the parts of the history, as the script's streams.lua has them.
var Classes = []string{"claims", "leases", "jobs", "breaks", "floods"}

// historyStep entries of each class are read at a time.
const historyStep = 64

// Query picks entries. An empty field picks all.
type Query struct {
	Name, Prefix, Owner string
	Since, Until        time.Time
	Jobs                bool
}

// Picks reports whether the entry is one of the query's: also, whether it was held at some
// time between Since and Until.
func (q *Query) Picks(e *lock.Entry) bool {
	return (q.Name == "" || e.Name == q.Name) && strings.HasPrefix(e.Name, q.Prefix) && (q.Owner == "" || e.Owner == q.Owner) &&
		(!q.Jobs || e.Role != "") && (e.Ended.IsZero() || !e.Ended.Before(q.Since)) && (q.Until.IsZero() || e.Since.Before(q.Until))
}

func (q *Query) partitions(keys script.Keyspace) []*script.Partition {
	if q.Name != "" {
		return []*script.Partition{keys.Of(q.Name)}
	}
	return keys
}

// reading gives a step through a partition's history, between two bounds.
func (q *Query) reading(p *script.Partition, from, to string, backwards bool) reading {
	r, classes := reading{from: from, to: to, backwards: backwards, size: historyStep, needle: p.Prefix + q.Prefix}, Classes
	if q.Jobs {
		classes = []string{"jobs", "breaks"}
	}
	for _, class := range classes {
		r.streams = append(r.streams, "ended:"+class)
	}
	if q.Name != "" {
		r.needle = p.Prefix + q.Name + "\t"
	} else if isPlainText(q.Owner) {
		r.needle = `"owner":"` + q.Owner + `"`
	}
	return r
}

// isPlainText reports whether every JSON encoder writes the text as it is.
func isPlainText(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\/<>&`, r) })
}

// The id of an entry in the history is its serial number, split in two.
func (a id) serial() int64 { return a.ms*1000 + a.sequence }
func idOf(serial int64) id { return id{serial / 1000, serial % 1000} }

// position is a place in the history: a line of an entry in a partition.
type position struct {
	serial          int64
	partition, line int
}

func (a position) compare(b position) int {
	return cmp.Or(cmp.Compare(a.serial, b.serial), cmp.Compare(a.partition, b.partition), cmp.Compare(a.line, b.line))
}

func (a position) String() string { return fmt.Sprintf("%d-%d-%d", a.serial, a.line, a.partition) }

func readPosition(text string) (a position, err error) {
	parts := strings.Split(text, "-")
	if _, err := fmt.Sscanf(text, "%d-%d-", &a.serial, &a.line); err != nil || len(parts) != 3 || a.serial < 0 {
		return a, ErrBadCursor
	}
	a.partition, err = strconv.Atoi("0" + parts[2])
	if err != nil {
		return a, ErrBadCursor
	}
	return a, nil
}

type item struct {
	lock.Entry
	at position
}

// items gives the page's holds that the query picks, oldest first.
func (q *Query) items(p *script.Partition, found page) (items []item) {
	for _, e := range found.entries {
		for i, line := range e.lines {
			ended, ok := ReadEntry(p, line)
			if ok && q.Picks(&ended) {
				items = append(items, item{ended, position{e.serial(), p.Number, i}})
			}
		}
	}
	slices.SortFunc(items, func(a, b item) int { return a.at.compare(b.at) })
	return items
}

// ReadEntry reads a line of the history, unless it is about a lock under another key prefix.
func ReadEntry(p *script.Partition, line string) (e lock.Entry, ok bool) {
	parts := strings.SplitN(line, "\t", 5)
	name, ok := p.Name(parts[0])
	if !ok || len(parts) != 5 {
		return e, false
	}
	ended, _ := strconv.ParseInt(parts[1], 10, 64)
	displacement, exit := script.ReadNote(parts[3])
	e = lock.Entry{Hold: script.ReadHold(name, parts[4]), Ended: script.Instant(ended), Outcome: parts[2], Displacement: displacement}
	e.Exit, e.Text = cmp.Or(exit, e.Exit), ""
	if e.MinHold > 0 && e.Fence != 0 {
		e.Expires = e.Since.Add(e.MinHold)
	}
	return e, true
}

// walk goes back through one partition's history.
type walk struct {
	partition *script.Partition
	from      string // empty at the end
	items     []item // oldest first
}

// Recall yields the ended holds that the query picks, newest first, after the cursor if
// there is one. Holds that have expired are recorded first.
func (c *Catalog) Recall(ctx context.Context, q Query, cursor string, yield func(e lock.Entry, cursor string) bool) error {
	keys, err := c.store.Connect(ctx)
	if err != nil {
		return err
	}
	after := position{serial: lock.MaxFence}
	if cursor == "" {
		_, err = c.sweep(ctx, q.partitions(keys), script.Retain())
	} else {
		after, err = readPosition(cursor)
	}
	if err != nil {
		return err
	}
	var walks []*walk
	for _, p := range q.partitions(keys) {
		walks = append(walks, &walk{partition: p, from: idOf(after.serial).String()})
	}
	for {
		if err := c.refill(ctx, &q, walks); err != nil {
			return err
		}
		walks = slices.DeleteFunc(walks, func(w *walk) bool { return len(w.items) == 0 })
		if len(walks) == 0 {
			return nil
		}
		w := slices.MaxFunc(walks, func(a, b *walk) int { return a.newest().at.compare(b.newest().at) })
		it := w.newest()
		w.items = w.items[:len(w.items)-1]
		if it.at.compare(after) < 0 && !yield(it.Entry, it.at.String()) {
			return nil
		}
	}
}

func (w *walk) newest() *item { return &w.items[len(w.items)-1] }

// refill reads on until each walk has an item, or is at its end.
func (c *Catalog) refill(ctx context.Context, q *Query, walks []*walk) error {
	for {
		var empty []*walk
		var readings []reading
		var ops []*store.Op
		for _, w := range walks {
			if len(w.items) == 0 && w.from != "" {
				r := q.reading(w.partition, w.from, strconv.FormatInt(max(q.Since.UnixMilli(), 0), 10), true)
				empty, readings, ops = append(empty, w), append(readings, r), append(ops, r.op(w.partition))
			}
		}
		if empty == nil {
			return nil
		}
		if err := c.store.Run(ctx, ops...); err != nil {
			return err
		}
		for i, w := range empty {
			found := readings[i].page(ops[i])
			w.items, w.from = q.items(w.partition, found), "("+found.last.String()
			if found.complete {
				w.from = ""
			}
		}
	}
}
