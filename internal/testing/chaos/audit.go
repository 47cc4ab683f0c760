package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/dibs/dibs"
)

// The auditor is a worker that takes no locks, and that only the servers' faults
// strike. It lists and watches holds and reads the history, for the checker to compare.

var watchedNames = []string{"ranked/a", "ranked/b/weighted", "raided/a", "slow/a"}

func (w *worker) audit(ctx context.Context) {
	w.clients.Go(func() {
		for e, err := range w.locks.Follow(ctx, dibs.Query{}) {
			if err == nil {
				w.noteRecord(e, true)
			}
		}
	})
	w.clients.Go(func() {
		shown := map[Grant]bool{}
		for lock := range w.locks.Watch(ctx, watchedNames...) {
			for _, h := range lock.Holders {
				grant := Grant{h.Name, h.Fence}
				if !shown[grant] {
					shown[grant] = true
					w.journal.write(entry{Shown: &grant})
				}
			}
		}
	})
	w.clients.Go(func() {
		rng := rand.New(rand.NewPCG(w.Seed, 0))
		for sleep(ctx, 100*time.Millisecond) {
			w.list(ctx, dibs.Filter{Prefix: pick(rng, []string{"", "", "slow/", "let/a", "pair/", "raided/", "quick/"})})
		}
	})
}

func (w *worker) list(ctx context.Context, filter dibs.Filter) (listing Listing, ok bool) {
	call := w.call(ctx, Call{Op: OpList, Names: []string{filter.Prefix}}, func(*Call) error {
		for lock, err := range w.locks.List(ctx, filter) {
			if err != nil {
				return err
			}
			for _, h := range lock.Holders {
				listing.Holds = append(listing.Holds, Grant{h.Name, h.Fence})
			}
		}
		return nil
	})
	if call.Outcome == OK {
		listing.Worker, listing.Prefix, listing.Owner, listing.Span = w.Worker, filter.Prefix, filter.Owner, call.Span
		w.journal.write(entry{Listing: &listing})
	}
	return listing, call.Outcome == OK
}

func (w *worker) noteRecord(e dibs.Entry, followed bool) {
	w.journal.write(entry{Record: &Record{
		Grant: Grant{e.Name, e.Fence}, Owner: e.Owner, Ending: e.Outcome, Reason: e.Reason,
		Ended: onServer(e.Ended), Cursor: e.Cursor, Followed: followed, Read: now(),
	}})
}

// followTime is how long after a hold's end Follow may take to yield it.
const followTime = 3 * time.Second

// conclude waits until the last stray hold has expired, and reads the whole history.
func (w *worker) conclude() Outcome {
	ctx, cancel := context.WithTimeout(context.Background(), anchorTTL+recoveryTime(""))
	defer cancel()
	var left []Grant
	for sleep(ctx, 200*time.Millisecond) {
		listing, ok := w.list(ctx, dibs.Filter{})
		if ok {
			left = listing.Holds
		}
		if ok && left == nil {
			break
		}
	}
	sleep(ctx, followTime)
	if left != nil {
		return w.call(ctx, Call{Op: OpList, Names: []string{left[0].Name}}, func(*Call) error { return fmt.Errorf("these never expire: %v", left) }).Outcome
	}
	return w.call(ctx, Call{Op: OpHistory, Names: []string{""}}, func(*Call) error {
		for e, err := range w.locks.History(ctx, dibs.Query{}) {
			if err != nil {
				return err
			}
			w.noteRecord(e, false)
		}
		reach, err := w.locks.Reach(ctx)
		complete := max(onServer(reach.Claims), onServer(reach.Leases), onServer(reach.Jobs), onServer(reach.Breaks), 1)
		w.journal.write(entry{Complete: complete})
		return errors.Join(err, ctx.Err())
	}).Outcome
}
