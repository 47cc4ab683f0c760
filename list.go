package dibs

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/dibs/dibs/internal/catalog"
	"github.com/dibs/dibs/internal/lock"
)

// A page ends once it has pageSize locks, or after pageSteps steps.
const (
	pageSize  = 500
	pageSteps = 20
)

// Get reads up to 1,000 locks in one round trip, and returns one for each name
// given, in order. It renews nothing.
func (c *Client) Get(ctx context.Context, names ...string) ([]Lock, error) {
	if len(names) == 0 {
		return nil, nil
	}
	distinct, err := c.distinct(names)
	if err != nil {
		return nil, err
	}
	views, err := c.read(ctx, distinct)
	if err != nil {
		return nil, err
	}
	byName := make(map[string]lock.View, len(views))
	for _, v := range views {
		byName[v.Name] = v
	}
	locks := make([]Lock, len(names))
	for i, name := range names {
		locks[i] = lockOf(byName[name])
	}
	return locks, nil
}

func (c *Client) read(ctx context.Context, names []string) ([]lock.View, error) {
	answers, err := c.engine.Exchange(ctx, lock.Request{Verb: lock.Get, Names: names})
	if err != nil {
		return nil, explain(err)
	}
	seen, _ := answers[0].(lock.Seen)
	return seen.Locks, nil
}

// Filter picks the locks to list. An empty field picks all.
type Filter struct {
	Prefix string // of the name, taken literally
	Owner  string // of any holder
}

// List yields each held lock that the filter picks, once, in no set order. It
// stops after an error. A lock that is taken or freed meanwhile may be missed.
//
// It reads an index, and costs what it returns. Under a [KeyPrefix], where other
// programs may write, it walks the database with SCAN instead, and leaves out keys
// that do not look like locks.
func (c *Client) List(ctx context.Context, filter Filter) iter.Seq2[Lock, error] {
	return c.list(ctx, catalog.Listing{Prefix: filter.Prefix, Owner: filter.Owner})
}

func (c *Client) list(ctx context.Context, what catalog.Listing) iter.Seq2[Lock, error] {
	return func(yield func(Lock, error) bool) {
		var readers sync.WaitGroup
		defer readers.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		seen := map[string]bool{}
		listing, err := c.startListing(ctx, what, "")
		if err != nil {
			yield(Lock{}, err)
			return
		}
		// Redis reads the next step while this one is decoded.
		for step := c.startListStep(ctx, listing, &readers); step != nil; {
			var next func() ([]lock.View, error)
			if !listing.Over() {
				next = c.startListStep(ctx, listing, &readers)
			}
			views, err := step()
			for _, v := range views {
				if !seen[v.Name] && !yield(lockOf(v), nil) {
					return
				}
				seen[v.Name] = true
			}
			if err != nil {
				yield(Lock{}, err)
				return
			}
			step = next
		}
	}
}

// Page is one part of [Client.List], for a caller that cannot keep an iterator.
// Start with an empty cursor, and go on with next until that is empty; any client
// can go on. A page may be empty, and may repeat a lock of an earlier one.
func (c *Client) Page(ctx context.Context, filter Filter, cursor string) (locks []Lock, next string, err error) {
	listing, err := c.startListing(ctx, catalog.Listing{Prefix: filter.Prefix, Owner: filter.Owner}, cursor)
	for steps := 0; err == nil && !listing.Over() && steps < pageSteps && len(locks) < pageSize; steps++ {
		var views []lock.View
		views, err = c.listStep(ctx, listing)
		for _, v := range views {
			locks = append(locks, lockOf(v))
		}
	}
	if err != nil {
		return nil, "", err
	}
	slices.SortFunc(locks, func(a, b Lock) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(locks, func(a, b Lock) bool { return a.Name == b.Name }), listing.Cursor(), nil
}

func (c *Client) startListing(ctx context.Context, what catalog.Listing, cursor string) (*catalog.Listing, error) {
	err := cmp.Or(checkLabel("prefix", what.Prefix, 0, lock.MaxName), checkLabel("owner", what.Owner, 0, lock.MaxOwner), ctx.Err(), c.usable())
	if err != nil {
		return nil, err
	}
	listing, err := c.catalog.List(ctx, what, cursor)
	return listing, explain(err)
}

// listStep gives the locks of the listing's next step.
func (c *Client) listStep(ctx context.Context, listing *catalog.Listing) ([]lock.View, error) {
	names, err := listing.Step(ctx)
	if err != nil {
		return nil, explain(err)
	}
	return c.readHeld(ctx, names, listing.Owner)
}

// startListStep is listStep that finds the names, and gives a function that waits for their locks.
func (c *Client) startListStep(ctx context.Context, listing *catalog.Listing, readers *sync.WaitGroup) func() ([]lock.View, error) {
	names, err := listing.Step(ctx)
	if err != nil {
		return func() ([]lock.View, error) { return nil, explain(err) }
	}
	var views []lock.View
	done := make(chan struct{})
	readers.Go(func() {
		defer close(done)
		views, err = c.readHeld(ctx, names, listing.Owner)
	})
	return func() ([]lock.View, error) {
		<-done
		return views, err
	}
}

// readHeld gives those of the locks that the owner holds, or with "" anyone.
func (c *Client) readHeld(ctx context.Context, names []string, owner string) ([]lock.View, error) {
	if len(names) == 0 {
		return nil, nil
	}
	views, err := c.read(ctx, names)
	return slices.DeleteFunc(views, func(v lock.View) bool { return !v.HeldBy(owner) }), err
}
