package lock

import (
	"time"

	"github.com/dibs/dibs/internal/authority"
)

// Answer is one of the types below.
type Answer interface{ answer() }

// Granted has a hold for each name that was granted, in the order asked for. It counts:
// the replicas have it, or a witness has named the server.
type Granted struct {
	Holds []Hold
	Trust []authority.Trust // of each
	// Inherited says that the caller has not been told of a hold from before the
	// server's epoch, whose fence may be too low by now.
	Inherited bool
}

// Refusal says why a request is refused.
type Refusal int

// The refusals.
const (
	Busy Refusal = iota
	OverQuota
	QueueFull
	Removed // superseded or cancelled
)

// Refused has the locks that are in the way.
type Refused struct {
	Why   Refusal
	Locks []View
	// Owned counts the names that the caller had claimed before.
	Owned int
	// Partial says that other names were granted, and must be left.
	Partial bool
	// Removal says who removed the waiter.
	Removal Displacement
}

// Queued is a place in a queue, 1 at the front. It lasts until Until, on the server's clock.
type Queued struct {
	Lock  View
	Place int
	Until time.Time
	// Arrival is for the next request.
	Arrival string
	// Trust is that of a hand-off to this place. Unless it is Replicated, a hand-off
	// counts only once it has been asked for again.
	Trust authority.Trust
}

// HeldBack says that an earlier holder cannot be ruled out yet, as a rule because the server
// is new to its locks: ask again within For.
type HeldBack struct {
	For time.Duration
	// Arrival is as in Queued, and SentAt as in Failed.
	Arrival string
	SentAt  int64
}

// Done says that the job's key has succeeded already.
type Done struct{}

// Kept says that the hold is still the caller's.
type Kept struct {
	// Lock has that hold and who waits. It is empty for a process's lease.
	Lock  View
	Trust authority.Trust
	// Unconfirmed says why the renewal of a process's lease does not count yet.
	Unconfirmed error
}

// Lost says that the hold is not the caller's.
type Lost struct {
	Lock View
	Displacement
	// Reclaimable says that a lease may get the hold back.
	Reclaimable bool
	// Resent says that an earlier attempt may have run. SentAt is as in Failed.
	Resent bool
	SentAt int64
}

// Ended has the holds that a request ended, as far as they are known, at the server's time At.
type Ended struct {
	Holds  []Hold
	At     time.Time
	Resent bool
	// Durable says that no failover can undo it. Otherwise Trust tells when the replicas have it.
	Durable bool
	Trust   authority.Trust
}

// Cancelled has the waiters that one step has removed. Next is the After of another step, if one is needed.
type Cancelled struct {
	Waiters []Hold
	Next    string
}

// Recorded says whether there was anything to change.
type Recorded struct{ Found bool }

// Glimpsed has a Glimpse of each name, in the order asked for.
type Glimpsed struct{ Holds []Glimpse }

// Glimpse is the exclusive hold that a lock has, and the soonest that it can expire. It is zero if that is not plain to see.
type Glimpse struct {
	Fence  int64
	Expiry time.Time
}

// Seen has a view of each name, in the order asked for.
type Seen struct{ Locks []View }

// Failed says that there is no answer to rely on.
type Failed struct {
	Err error
	// Wrote says that the request may have left something. Stale is the highest fence
	// that it was granted in vain.
	Wrote bool
	Stale int64
	// SentAt is for the copy of a release or a break. It is by this host's clock if Redis is still Unreached.
	SentAt    int64
	Unreached bool
}

func (Granted) answer()   {}
func (Refused) answer()   {}
func (Queued) answer()    {}
func (HeldBack) answer()  {}
func (Done) answer()      {}
func (Kept) answer()      {}
func (Lost) answer()      {}
func (Ended) answer()     {}
func (Cancelled) answer() {}
func (Recorded) answer()  {}
func (Glimpsed) answer()  {}
func (Seen) answer()      {}
func (Failed) answer()    {}
