package dibs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dibs/dibs/internal/store"
)

// briefly is how long a call whose context has ended still waits for Redis to
// clean up. The rest happens in the background.
const briefly = 100 * time.Millisecond

// errStartOver has a waiting acquisition undo what it holds and begin again.
var errStartOver = errors.New("start over")

// acquisition is one call for a lease or a claim, on one name or several.
type acquisition struct {
	exchange
	options
	keys  []store.Key
	start time.Time
	// leaseParent is what the context of a granted lease derives from.
	leaseParent context.Context

	// These three are written under the client's mutex.
	serial    uint64
	notices   chan store.Notice
	displaced bool

	waiting // what a call that queues knows

	// The grant. The holds last a TTL from sent, or store.Liveness if handed.
	holds  []Hold
	sent   time.Time
	handed bool // on a notice alone, and not yet extended
	lease  *Lease
}

// A strategy gets a grant, or leaves what it wrote for the caller to undo.
type strategy func(*acquisition, context.Context) error

// acquire runs the strategy until the call has its holds or has failed cleanly.
func (a *acquisition) acquire(ctx context.Context, names []string, take strategy) (err error) {
	if a.keys, err = a.client.keys(names); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if !a.client.addTask() {
		return ErrClosed
	}
	defer a.client.tasks.Done()
	defer a.stopWaiting()

	a.start = time.Now()
	err = a.attempt(ctx, take)
	for restarts := 0; errors.Is(err, errStartOver); restarts++ {
		// The first restart is routine in a Cluster. Later ones count against the wait.
		if a.limitOn = restarts > 0; a.limitOn {
			if err = a.pause(ctx, retryPause); err != nil {
				break
			}
		}
		err = a.attempt(ctx, take)
	}
	a.report(err)
	return err
}

// attempt asks under an identity of its own, so that its undoing, however late
// that arrives, cannot touch what a later attempt gets.
func (a *acquisition) attempt(ctx context.Context, take strategy) error {
	c := a.client
	id, serial := c.nextID()
	c.mu.Lock()
	a.ID, a.serial, a.displaced = id, serial, false
	c.acquisitions[serial] = a
	c.mu.Unlock()

	asked := a.Request // a group changes it on the way, and undo needs it as it was last sent
	err := a.conclude(take(a, ctx))
	if err != nil {
		a.undo(ctx)
	}
	a.Request = asked
	return err
}

// conclude passes the request's notices on to its lease, with no gap between.
func (a *acquisition) conclude(err error) error {
	c := a.client
	if err == nil && a.Kind == store.Lease {
		a.lease = newLease(a)
	}
	c.mu.Lock()
	delete(c.acquisitions, a.serial)
	if a.lease != nil && c.life.Err() != nil {
		a.lease.cancel(ErrClosed)
		a.lease, err = nil, ErrClosed
	}
	if a.lease != nil {
		c.leases[a.serial] = a.lease
	}
	c.mu.Unlock()
	if a.lease != nil {
		a.lease.begin(a.displaced)
	}
	return err
}

// undo takes back the request's place in any queue, and the holds that it created.
func (a *acquisition) undo(ctx context.Context) {
	if !a.wrote {
		return
	}
	c, unfinished, done := a.client, a.unfinished, make(chan struct{})
	ops := c.together(store.Leave, a.Request, a.keys)
	a.wrote, a.unfinished = false, nil
	c.tasks.Go(func() {
		defer close(done)
		if unfinished != nil {
			<-unfinished // or the grant could come after its undoing
		}
		c.store.Run(context.Background(), ops...)
	})
	patience := time.Second
	if ctx.Err() != nil || a.outage != nil {
		patience = briefly
	}
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case <-done:
	case <-timer.C:
	}
}

// try asks for the keys without queueing. It is all or none within a slot.
func (a *acquisition) try(ctx context.Context, verb store.Verb, keys []store.Key) error {
	for late := 0; ; late++ {
		results, err := a.confirmed(ctx, func() []*store.Op { return a.client.together(verb, a.Request, keys) })
		if err == nil {
			err = a.refusal(keys, results)
		}
		if err != nil {
			return err
		}
		if again, err := a.accept(keys, results, late); !again {
			return err
		}
	}
}

func (a *acquisition) refusal(keys []store.Key, results []store.Result) error {
	var busy []store.Result
	for i := range results {
		switch res := &results[i]; res.Status {
		case store.OtherLimit:
			return a.otherLimit(res.Views[0])
		case store.Busy:
			a.had += res.Had
			busy = append(busy, *res)
		}
	}
	if busy == nil {
		return nil
	}
	return a.busy(viewsInOrder(keys, busy))
}

func (a *acquisition) busy(views []store.View) *BusyError {
	e := &BusyError{}
	for _, v := range views {
		lock := a.client.lockOf(v)
		e.Locks = append(e.Locks, lock)
		e.Elsewhere = e.Elsewhere || a.Kind == store.Claim && slices.ContainsFunc(lock.Holders, func(h Hold) bool {
			return h.Kind == KindClaim && h.Owner == a.Owner
		})
	}
	return e
}

func (a *acquisition) otherLimit(v store.View) error {
	mode := func(limit int) string {
		if limit == Unlimited {
			return "shared by any number"
		}
		return fmt.Sprintf("limited to %d", limit)
	}
	lock := a.client.lockOf(v)
	return invalid("limit", "%q is %s by its holders, and this call wants it %s; it is %s",
		lock.Name, mode(limitOf(v)), mode(a.Limit), describe(lock))
}

func limitOf(v store.View) int {
	if len(v.Holds) == 0 {
		return 0
	}
	return v.Holds[0].Limit
}

// accept records a grant. If the answer was so slow that little of a lease is
// left, it has the caller ask again, which gives a whole TTL.
func (a *acquisition) accept(keys []store.Key, results []store.Result, late int) (again bool, err error) {
	a.holds, a.sent = make([]Hold, 0, len(keys)), firstSent(results)
	if res := &results[0]; len(keys) == 1 && res.Fence != 0 {
		a.holds = append(a.holds, holdOf(a.client.store.Name(keys[0]), a.Granted(res.Fence, res.Now, a.TTL)))
	} else {
		for i, group := range a.client.store.Split(keys) {
			if res := &results[i]; res.Fence != 0 {
				res.Views = []store.View{{Key: group[0], Holds: []store.Hold{a.Granted(res.Fence, res.Now, a.TTL)}}}
			}
		}
		for _, v := range viewsInOrder(keys, results) {
			a.holds = append(a.holds, holdOf(a.client.store.Name(v.Key), v.Holds[0]))
		}
	}
	if a.Kind != store.Lease {
		return false, nil
	}
	usable, spent := a.TTL-a.reserve(), time.Since(a.sent)
	if spent > usable/2 && late < 2 {
		return true, nil
	}
	if spent >= usable {
		return false, unavailable(fmt.Errorf("an answer takes %v, too long for a TTL of %v", spent.Round(time.Millisecond), a.TTL))
	}
	return false, nil
}

func firstSent(results []store.Result) time.Time {
	sent := results[0].Sent
	for i := range results {
		if results[i].Sent.Before(sent) {
			sent = results[i].Sent
		}
	}
	return sent
}

// reserve is how long before a hold's expiry its lease ends: the caller's grace,
// time for a late timer, and a thousandth for clocks that run at different rates.
func (o *options) reserve() time.Duration {
	return o.grace + max(20*time.Millisecond, min(o.TTL/10, 100*time.Millisecond)) + o.TTL/1000
}
