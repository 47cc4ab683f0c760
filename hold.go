package dibs

import (
	"time"

	"github.com/dibs/dibs/internal/store"
)

// Kind says how a lock is held.
type Kind string

// The kinds of hold.
const (
	KindLease   Kind = store.Lease
	KindClaim   Kind = store.Claim   // also PHP's owner lock, which has no fence
	KindForeign Kind = store.Foreign // any other value at the lock's key
)

// Unlimited is the [Hold.Limit] of a shared lease.
const Unlimited = store.Unlimited

// Hold is one holder of a lock. What is not known has its zero value.
type Hold struct {
	Name  string
	Kind  Kind
	Owner string
	// OwnerName is how the owner is shown to people, if that was given.
	OwnerName string
	Note      string
	Host      string // where a lease's process runs
	// Fence is above that of every earlier hold of the lock.
	Fence int64
	// Since and Expires are on the server's clock. Left is the time to Expires when
	// the hold was read, and holds on any clock.
	Since, Expires time.Time
	Left           time.Duration
	// Limit is 0 for an exclusive hold, [Unlimited] for a shared one, and
	// otherwise the number that may hold the lock together.
	Limit int
	// Waiters is the front of the queue, in the answer to a renewal or check.
	Waiters []Waiter
}

// Waiter is a place in a lock's queue.
type Waiter struct {
	Kind                         Kind
	Owner, OwnerName, Note, Host string
	Since                        time.Time
}

// Lock is the state of a name at one moment. A free lock has no Holders.
type Lock struct {
	Name string
	// Holders has the soonest to expire first: up to 1,000, or a few in a refusal.
	Holders []Hold
	// Waiters has the first 100 of the queue, and none in a refusal.
	Waiters []Waiter
	// Held and Waiting count them all.
	Held, Waiting int
}

func (c *Client) lockOf(v store.View) Lock {
	lock := Lock{Name: c.store.Name(v.Key), Held: v.Held, Waiting: v.Waiting}
	for _, h := range v.Holds {
		lock.Holders = append(lock.Holders, holdOf(lock.Name, h))
	}
	for _, w := range v.Waiters {
		lock.Waiters = append(lock.Waiters, Waiter{Kind(w.Kind), w.Owner, w.Display, w.Note, w.Host, w.Since})
	}
	return lock
}

func holdOf(name string, h store.Hold) Hold {
	return Hold{
		Name: name, Kind: Kind(h.Kind), Owner: h.Owner, OwnerName: h.Display, Note: h.Note, Host: h.Host,
		Fence: h.Fence, Since: h.Since, Expires: h.Expires, Left: h.Left, Limit: h.Limit,
	}
}

// ownHold gives the caller's hold from the answer to an operation on it.
func (c *Client) ownHold(v store.View) Hold {
	lock := c.lockOf(v)
	hold := lock.Holders[0]
	hold.Waiters = lock.Waiters
	return hold
}

// viewsInOrder gives the results' views in the order of keys. A Cluster answers
// slot by slot.
func viewsInOrder(keys []store.Key, results []store.Result) []store.View {
	if len(results) == 1 {
		return results[0].Views
	}
	byKey := make(map[string]store.View, len(keys))
	for _, res := range results {
		for _, v := range res.Views {
			byKey[v.Key.Lock] = v
		}
	}
	views := make([]store.View, 0, len(byKey))
	for _, key := range keys {
		if v, ok := byKey[key.Lock]; ok {
			views = append(views, v)
		}
	}
	return views
}
