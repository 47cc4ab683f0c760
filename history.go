package dibs

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/catalog"
	"github.com/dibs/dibs/internal/lock"
)

// followEvery is how often [Client.Follow] looks for more.
const followEvery = 250 * time.Millisecond

// Outcome says how a hold ended. It is empty while the hold lasts.
type Outcome string

// The outcomes.
const (
	OutcomeReleased  Outcome = "released"
	OutcomeExpired   Outcome = "expired"
	OutcomeBroken    Outcome = "broken"
	OutcomeTakenOver Outcome = "taken-over"
	// OutcomeSkipped is a job's run that did not take place. It has no fence.
	OutcomeSkipped Outcome = "skipped"
)

// Entry is a hold in the history.
type Entry struct {
	Hold
	Ended   time.Time // on the server's clock
	Outcome Outcome
	// These three say who broke the hold or took it over, and why. Of a skipped run they say who was in its way.
	By, ByName, Reason string
	// Cause says why a run was skipped, and Repeats how many in a row were, this one included.
	Cause   Cause
	Repeats int
	// Cursor, as that of a [Query] for the same kind of call, goes on after this entry.
	Cursor string
}

// Query picks entries of the history. An empty field picks all.
type Query struct {
	Name, Prefix, Owner string
	// Since and Until pick the holds that lasted at some time between them.
	Since, Until time.Time
	// Jobs picks the holds that have a [Role].
	Jobs bool
	// Ended leaves out the holds that last, and spares History listing them.
	Ended  bool
	Cursor string
}

func (c *Client) query(ctx context.Context, q Query) (catalog.Query, error) {
	err := cmp.Or(checkLabel("prefix", q.Prefix, 0, lock.MaxName), checkLabel("owner", q.Owner, 0, lock.MaxOwner))
	if q.Name != "" {
		err = cmp.Or(c.checkName(q.Name), err)
	}
	return catalog.Query{Name: q.Name, Prefix: q.Prefix, Owner: q.Owner, Since: q.Since, Until: q.Until, Jobs: q.Jobs},
		cmp.Or(err, ctx.Err(), c.usable())
}

func entryOf(e lock.Entry, cursor string) Entry {
	return Entry{holdOf(&e.Hold), e.Ended, Outcome(e.Outcome), e.By, e.Displacement.Display, e.Reason, Cause(e.Cause), e.Repeats, cursor}
}

// History yields the holds that the query picks: first those that last, and then
// those that have ended, each newest first. It stops after an error.
//
// The history has every claim, job and leader, every hold that expired or was
// displaced, and any other lease that lasted or waited a second. [Client.Reach] says
// how far back it goes.
func (c *Client) History(ctx context.Context, query Query) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		q, err := c.query(ctx, query)
		cursor := query.Cursor
		var live []lock.Entry
		if err == nil && !query.Ended && (cursor == "" || strings.HasPrefix(cursor, liveMark)) {
			live, err = c.liveEntries(ctx, q, cursor)
			cursor = ""
		}
		type identity struct {
			name  string
			fence int64
		}
		shown := map[identity]bool{}
		for _, e := range live {
			shown[identity{e.Name, e.Fence}] = e.Fence != 0
			if !yield(entryOf(e, liveCursor(e)), nil) {
				return
			}
		}
		if err == nil {
			err = explain(c.catalog.Recall(ctx, q, cursor, func(e lock.Entry, cursor string) bool {
				return shown[identity{e.Name, e.Fence}] || yield(entryOf(e, cursor), nil)
			}))
		}
		if err != nil {
			yield(Entry{}, err)
		}
	}
}

// liveMark starts the cursor of a hold that lasts. Such cursors sort as their holds do.
const liveMark = "live-"

func liveCursor(e lock.Entry) string {
	return fmt.Sprintf("%s%014d-%016d-%x", liveMark, max(e.Since.UnixMilli(), 0), e.Fence, e.Name)
}

func (c *Client) liveEntries(ctx context.Context, q catalog.Query, after string) (live []lock.Entry, err error) {
	var views []lock.View
	if q.Name != "" {
		views, err = c.read(ctx, []string{q.Name})
	} else {
		var listing *catalog.Listing
		listing, err = c.startListing(ctx, catalog.Listing{Prefix: q.Prefix, Owner: q.Owner}, "")
		for err == nil && !listing.Over() {
			var some []lock.View
			some, err = c.listStep(ctx, listing)
			views = append(views, some...)
		}
	}
	if err != nil {
		return nil, err
	}
	cursors := map[string]lock.Entry{}
	for _, v := range views {
		for _, h := range v.Holds {
			// A job that has finished is recorded already.
			if e := (lock.Entry{Hold: h}); !h.Finished && q.Picks(&e) {
				cursors[liveCursor(e)] = e
			}
		}
	}
	for _, cursor := range slices.Backward(slices.Sorted(maps.Keys(cursors))) {
		if after == "" || cursor < after {
			live = append(live, cursors[cursor])
		}
	}
	return live, nil
}

// Follow yields holds as they end, oldest first: after the query's Cursor, or from
// its Since, or else from now on. It runs until the loop is left or ctx ends.
//
// An outage yields one [ErrUnavailable]. If the loop goes on, or another call goes on
// from the last entry's cursor, no entry that Redis still has is missed or repeated.
// After [ErrInvalid] or [ErrClosed] nothing follows.
func (c *Client) Follow(ctx context.Context, query Query) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		q, err := c.query(context.WithoutCancel(ctx), query)
		var follower *catalog.Follower
		if err == nil {
			follower, err = c.catalog.Follow(q, query.Cursor)
			err = explain(err)
		}
		if err != nil {
			yield(Entry{}, err)
			return
		}
		for failing := false; ; {
			more, err := follower.Read(ctx, func(e lock.Entry, cursor string) bool { return ctx.Err() == nil && yield(entryOf(e, cursor), nil) })
			if closed := c.usable(); closed != nil && more && ctx.Err() == nil {
				yield(Entry{}, closed)
				return
			}
			if !more || ctx.Err() != nil || err != nil && !failing && !yield(Entry{}, explain(err)) {
				return
			}
			failing = err != nil
			_ = c.engine.Sleep(ctx, followEvery, lock.ErrNoAnswer) // the next reading says why it was cut short
		}
	}
}

// Retention is how much history Redis keeps.
type Retention struct {
	// Age is for how long. With 0 there is no history. The default is 7 days.
	Age time.Duration
	// Bytes is the most memory that it takes on each primary: 16 MiB unless set, and never
	// more than a tenth of the server's maxmemory.
	Bytes int64
}

// SetRetention stores the retention in Redis, where it holds for all clients. What no
// longer fits is dropped. Bytes of 0 stands for the default.
func (c *Client) SetRetention(ctx context.Context, r Retention) error {
	const least = 64 << 10
	r.Bytes = cmp.Or(r.Bytes, lock.HistoryRoom)
	switch {
	case r.Age < 0 || r.Age > longestRemember:
		return invalid("age", "must be from 0 to 10 years, got %v", r.Age)
	case r.Bytes < least || r.Bytes > 1<<40:
		return invalid("bytes", "must be from 64 KiB to 1 TiB, got %d", r.Bytes)
	}
	_, err := c.retain(ctx, &catalog.Retention{Age: r.Age, Room: r.Bytes})
	return err
}

// Reach says how far back the history goes. Each kind of hold has its own share of
// the memory, so a flood of one kind pushes out only its own.
type Reach struct {
	Retention
	// Each kind is complete from its time on. Jobs includes leaders, and Breaks is all
	// that were broken or taken over.
	Claims, Leases, Jobs, Breaks time.Time
}

// Reach gives the retention that applies, and how far back the history is complete.
func (c *Client) Reach(ctx context.Context) (Reach, error) {
	r, err := c.retain(ctx, nil)
	if err != nil {
		return Reach{}, err
	}
	return Reach{Retention{r.Age, r.Room}, r.Reach["claims"], r.Reach["leases"], r.Reach["jobs"], r.Reach["breaks"]}, nil
}

func (c *Client) retain(ctx context.Context, set *catalog.Retention) (catalog.Retention, error) {
	if err := cmp.Or(ctx.Err(), c.usable()); err != nil {
		return catalog.Retention{}, err
	}
	r, err := c.catalog.Retain(ctx, set)
	return r, explain(err)
}
