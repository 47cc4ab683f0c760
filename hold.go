package dibs

import (
	"slices"
	"time"

	"github.com/dibs/dibs/internal/lock"
)

// Kind says how a lock is held.
type Kind string

// The kinds of hold.
const (
	KindLease   Kind = "lease"
	KindClaim   Kind = "claim"   // also PHP's owner lock, which has no fence
	KindForeign Kind = "foreign" // any other value at the lock's key
)

// Role says what a lease is for. It is empty for most.
type Role string

// The roles.
const (
	RoleJob    Role = "job"    // see [Job] and [Client.Once]
	RoleLeader Role = "leader" // see [Client.Elect]
)

// Unlimited is the [Hold.Limit] of a shared lease.
const Unlimited = lock.Unlimited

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
	// TTL is what a renewal gives it.
	TTL time.Duration
	// Trust is for how long you may work on the answer that gave you a claim or a [Handle]. It is Left, unless
	// a replica is behind: then it is up to 3 s. A worker renews within that time, and stops by it.
	Trust time.Duration
	// Limit is 0 for an exclusive hold, [Unlimited] for a shared one, and
	// otherwise the number that may hold the lock together.
	Limit int
	// Take is how much of a limit it has. Up to a limit of 1,000, Slots says which part, numbered from 0.
	Take  int
	Slots []int
	// Waiters is the first 100 of the queue, in the answer to a renewal or check.
	Waiters []Waiter

	Role Role
	// Key is the key or period of [Client.Once].
	Key string
	// Period is that of [Client.OncePer].
	Period time.Duration
	// Waited is how long the holder stood in the queue.
	Waited time.Duration
	// Finished says that the work has ended, and only its [MinHold] is left.
	Finished bool
	// Abandoned says that only its MinHold is left too, but its process has gone silent without a release.
	Abandoned bool
	// ExitStatus is that of a job that has ended.
	ExitStatus *int
}

// Waiter is a place in a lock's queue.
type Waiter struct {
	Kind                         Kind
	Owner, OwnerName, Note, Host string
	Since                        time.Time
	// These are what it asked for. Take is 0 without a limit.
	Priority, Take int
	Supersede      bool
}

// Lock is the state of a name at one moment. A free lock has no Holders.
type Lock struct {
	Name string
	// Holders has the soonest to expire first: up to 1,000, or a few in a refusal.
	Holders []Hold
	// Waiters has the first 1,000 of the queue, and none in a refusal.
	Waiters []Waiter
	// Held and Waiting count them all.
	Held, Waiting int
}

func lockOf(v lock.View) Lock {
	return Lock{Name: v.Name, Held: v.Held, Waiting: v.Waiting, Holders: holdsOf(v.Holds), Waiters: waitersOf(v.Waiters)}
}

func waitersOf(waiters []lock.Hold) (all []Waiter) {
	for i := range waiters {
		w := &waiters[i]
		all = append(all, Waiter{Kind(w.Kind), w.Owner, w.Display, w.Note, w.Host, w.Since, w.Priority, weight(w), w.Supersedes})
	}
	return all
}

func weight(h *lock.Hold) int {
	if h.Limit < 1 {
		return 0
	}
	return max(h.Take, 1)
}

func holdsOf(holds []lock.Hold) (all []Hold) {
	for i := range holds {
		all = append(all, holdOf(&holds[i]))
	}
	return all
}

func holdOf(h *lock.Hold) Hold {
	return Hold{
		Name: h.Name, Kind: Kind(h.Kind), Owner: h.Owner, OwnerName: h.Display, Note: h.Note, Host: h.Host,
		Fence: h.Fence, Since: h.Since, Expires: h.Expires, Left: h.Left, TTL: h.TTL, Trust: h.Trust,
		Limit: h.Limit, Take: weight(h), Slots: slices.Clone(h.Slots),
		Role: Role(h.Role), Key: h.Job, Period: h.Period, Waited: h.Waited, Finished: h.Finished, Abandoned: h.Abandoned, ExitStatus: h.Exit,
	}
}

func ownHolds(kept []lock.Kept, err error) (holds []Hold, _ error) {
	for _, k := range kept {
		holds = append(holds, ownHold(k))
	}
	return holds, err
}

// ownHold gives the caller's hold from the answer to a request about it.
func ownHold(kept lock.Kept) Hold {
	l := lockOf(kept.Lock)
	hold := l.Holders[0]
	hold.Waiters = l.Waiters
	return hold
}
