package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/lock"
)

// Classes are the parts of the history, as history.lua has them.
var Classes = []string{"claims", "leases", "jobs", "breaks"}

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

// position is a place in the history: a line of a chunk in a home.
type position struct {
	serial int64
	home   string
	line   int
}

func (a position) compare(b position) int {
	return cmp.Or(cmp.Compare(a.serial, b.serial), cmp.Compare(a.home, b.home), cmp.Compare(a.line, b.line))
}

func (a position) String() string { return fmt.Sprintf("%d-%d-%s", a.serial, a.line, a.home) }

func readPosition(text string) (a position, err error) {
	parts := strings.Split(text, "-")
	if _, err := fmt.Sscanf(text, "%d-%d-", &a.serial, &a.line); err != nil || len(parts) != 3 {
		return a, ErrBadCursor
	}
	a.home = parts[2]
	return a, nil
}

type item struct {
	lock.Entry
	at position
}

// shelf is the history in one home.
type shelf struct {
	primary *primary
	home    string
}

// shelves gives all the places that have history.
func (s *Store) shelves(ctx context.Context) (shelves []shelf, err error) {
	primaries, err := s.primaries(ctx)
	for _, p := range primaries {
		if err := p.rehome(ctx); err != nil {
			return nil, err
		}
		p.mu.Lock()
		for _, tag := range append([]string{p.home.tag}, p.home.former...) {
			shelves = append(shelves, shelf{p, tag})
		}
		p.mu.Unlock()
	}
	return shelves, err
}

// read makes one step from a serial number, and gives the entries in the order of the walk.
// through is the last number that it has looked at, or 0 if there was none.
func (sh shelf) read(ctx context.Context, q *Query, from, to string, backwards bool) (items []item, through int64, complete bool, err error) {
	s := sh.primary.store
	classes, needle := Classes, "\n"+s.keys().prefix+q.Prefix
	if q.Jobs {
		classes = []string{"jobs", "breaks"}
	}
	if q.Name != "" {
		needle = "\n" + s.keys().prefix + q.Name + "\t"
	} else if plainText(q.Owner) {
		needle = `"owner":"` + q.Owner + `"`
	}
	o, err := sh.primary.ask(ctx, "history", fields{
		"home": s.keysOf(sh.home), "classes": classes, "from": from, "to": to, "backwards": backwards, "needle": needle,
	})
	if err != nil {
		return nil, 0, false, err
	}
	for _, chunk := range o.reply.Lines {
		lines := strings.Split(chunk, "\n")
		serial, _ := strconv.ParseInt(lines[0], 10, 64)
		for i, line := range lines[1:] {
			if e, ok := s.readEntry(line); ok && q.Picks(&e) {
				items = append(items, item{e, position{serial, sh.home, i}})
			}
		}
	}
	slices.SortFunc(items, func(a, b item) int { return a.at.compare(b.at) })
	if backwards {
		slices.Reverse(items)
	}
	through, _ = strconv.ParseInt(o.reply.To, 10, 64)
	return items, through, o.reply.Complete, nil
}

// plainText reports whether every JSON encoder writes the text as it is.
func plainText(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\/<>&`, r) })
}

func (s *Store) readEntry(line string) (e lock.Entry, ok bool) {
	parts := strings.SplitN(line, "\t", 5)
	name, ok := s.keys().name(parts[0])
	var details struct {
		note
		Exit *int
	}
	var h shownHold
	if !ok || len(parts) != 5 || json.Unmarshal([]byte(parts[3]), &details) != nil || json.Unmarshal([]byte(parts[4]), &h) != nil {
		return e, false
	}
	ended, _ := strconv.ParseInt(parts[1], 10, 64)
	e = lock.Entry{Hold: h.hold(name, 0), Ended: instant(ended), Outcome: parts[2], Displacement: details.displacement()}
	e.Exit = cmp.Or(details.Exit, e.Exit)
	return e, true
}

// Recall yields the ended holds that the query picks, newest first, after the cursor if
// there is one. Holds that have expired are recorded first.
func (s *Store) Recall(ctx context.Context, q Query, cursor string, yield func(e lock.Entry, cursor string) bool) error {
	after := position{serial: lock.MaxFence}
	if cursor != "" {
		var err error
		if after, err = readPosition(cursor); err != nil {
			return err
		}
	}
	shelves, err := s.shelves(ctx)
	if err == nil && cursor == "" {
		_, err = s.Retain(ctx, nil)
	}
	if err != nil {
		return err
	}
	type walk struct {
		shelf
		from  string // empty at the end
		items []item
	}
	walks := make([]walk, len(shelves))
	for i, sh := range shelves {
		walks[i] = walk{shelf: sh, from: strconv.FormatInt(after.serial, 10)}
	}
	oldest := strconv.FormatInt(max(q.Since.UnixMicro(), 0), 10)
	for {
		var next *walk
		for i := range walks {
			w := &walks[i]
			for len(w.items) == 0 && w.from != "" {
				items, through, complete, err := w.read(ctx, &q, w.from, oldest, true)
				if w.items, w.from = items, fmt.Sprint("(", through); err != nil {
					return err
				} else if complete {
					w.from = ""
				}
			}
			if len(w.items) > 0 && (next == nil || w.items[0].at.compare(next.items[0].at) > 0) {
				next = w
			}
		}
		if next == nil {
			return nil
		}
		it := next.items[0]
		if next.items = next.items[1:]; it.at.compare(after) < 0 && !yield(it.Entry, it.at.String()) {
			return nil
		}
	}
}

// Retention is how much history is kept, and how far back each class is complete.
type Retention struct {
	Age   time.Duration
	Room  int64
	Reach map[string]time.Time
	// serials has the last number in each home, and now the time of the slowest clock.
	serials map[string]int64
	now     int64
}

// Retain records the holds that have expired, drops what is too old, and gives the retention
// of the primary that has least. With set, it stores that Age and Room first.
func (s *Store) Retain(ctx context.Context, set *Retention) (Retention, error) {
	r := Retention{Age: lock.Forever, Room: lock.MaxFence, Reach: map[string]time.Time{}, serials: map[string]int64{}, now: lock.MaxFence}
	primaries, err := s.primaries(ctx)
	if err != nil {
		return r, err
	}
	request := fields{}
	if set != nil {
		request = fields{"age": millis(set.Age), "room": set.Room}
	}
	for _, p := range primaries {
		var o *op
		for backlog := true; backlog; {
			p.mu.Lock()
			p.sweeps.added += idleSweep / 4
			p.mu.Unlock()
			if o, err = p.ask(ctx, "retain", request); err != nil {
				return r, err
			}
			backlog = o.backlog
		}
		number := func(field string) int64 {
			n, _ := o.reply.Retention[field].(float64)
			return int64(n)
		}
		r.Age, r.Room, r.now = min(r.Age, span(float64(number("age")))), min(r.Room, number("room")), min(r.now, o.now)
		for _, class := range Classes {
			if from := instant(max(number("began"), number(class+"_from"), o.now-number("age"))); from.After(r.Reach[class]) {
				r.Reach[class] = from
			}
		}
		p.mu.Lock()
		r.serials[p.home.tag], _ = strconv.ParseInt(fmt.Sprint(o.reply.Retention["serial"]), 10, 64)
		p.mu.Unlock()
	}
	return r, nil
}
