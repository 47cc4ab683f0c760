package lock

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs/internal/authority"
)

// Store keeps locks. Every request is safe to run twice, and the store resends it until
// it has an answer or its patience ends.
type Store interface {
	// Send starts the calls together, and returns at once.
	Send(calls ...*Call)
	// SendHere is Send for a caller that will wait whatever happens. It may use the
	// caller's goroutine, which saves two wake-ups.
	SendHere(calls ...*Call)
	// ID gives the [Ask.ID] with this serial number, which notices then carry.
	ID(serial uint64) string
	// Listen starts the delivery of notices, and reports whether they can be expected.
	Listen() bool
	// Close fails the calls that are under way.
	Close()
}

// Listener hears from a Store. Its methods must not block.
type Listener interface {
	// Notice is only a hint, and may never come.
	Notice(Notice)
	// Gap says that notices may have been missed.
	Gap()
	// NewEpoch says that a server is new to its locks, and may lack some.
	NewEpoch()
}

// Notice says that a request was handed its lock until Until, on the server's clock.
// Without a Fence it only says to look again.
type Notice struct {
	Serial       uint64
	Fence        int64
	Since, Until time.Time
	Waited       time.Duration
}

// Verb names an operation.
type Verb string

// The verbs, with the answers that each has besides [Failed] and [HeldBack].
const (
	Try      Verb = "try"      // all of the names or none: Granted, Refused, Done
	Any      Verb = "any"      // the first free of the names: Granted, Refused
	Wait     Verb = "wait"     // the name, or a place in its queue: those of Try, and Queued
	Leave    Verb = "leave"    // undoes those three: Ended
	Check    Verb = "check"    // Kept, Lost
	Renew    Verb = "renew"    // Kept, Lost
	Reclaim  Verb = "reclaim"  // a renewal that brings back a hold that the server has lost: Kept, Lost
	Release  Verb = "release"  // Ended, Lost
	Break    Verb = "break"    // Ended, Lost, Refused
	TakeOver Verb = "takeover" // Kept, Lost, Refused
	Get      Verb = "get"      // Seen
)

// Request is one operation. Try, Any, Leave and Get take several names, the others one.
type Request struct {
	Verb  Verb
	Names []string
	Ask   *Ask
	// Fence confines a request about a hold to that one.
	Fence int64
	// Stale is the fence of an earlier grant to this ask that did not count. A grant
	// will have a higher one.
	Stale int64
	// Hold is the one to reclaim, and Lasts for how long.
	Hold  *Hold
	Lasts time.Duration
	// A release leaves the lock taken until MinHold after the hold's start. Exit is a job's
	// status; 0 records the ask's Job as done.
	MinHold time.Duration
	Exit    *int
	AnyTab  bool
	// Memorable says that the history is to keep a process's lease.
	Memorable bool
	// HeldElsewhere counts against the quota, beside the owner's holds in the partition.
	HeldElsewhere int
	// Reason is why a hold is displaced. A Routine break is recorded as a release.
	Reason  string
	Routine bool
}

// Call is a request on its way.
type Call struct {
	Request
	// Done gets the answer, exactly once. It must not block.
	Done func(Answer)
	// Withdrawn stops the request from being sent, or sent again. Done still follows.
	Withdrawn atomic.Bool
}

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
	Busy       Refusal = iota
	OtherLimit         // the holders share the lock in another way
	OverQuota
)

// Refused has the locks that are in the way.
type Refused struct {
	Why   Refusal
	Locks []View
	// Owned counts the names that the caller had claimed before.
	Owned int
	// Partial says that other names were granted, and must be left.
	Partial bool
}

// Queued is a place in a queue, 1 at the front. It lasts until Until, on the server's clock.
type Queued struct {
	Lock  View
	Place int
	Until time.Time
	// Trust is that of a hand-off to this place. Unless it is Replicated, a hand-off
	// counts only once it has been asked for again.
	Trust authority.Trust
}

// HeldBack says that an earlier holder cannot be ruled out yet, as a rule because the server
// is new to its locks: ask again within For.
type HeldBack struct{ For time.Duration }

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
	// Resent says that an earlier attempt may have run.
	Resent bool
}

// Ended has the holds that a request ended, as far as they are known, at the server's time At.
type Ended struct {
	Holds  []Hold
	At     time.Time
	Resent bool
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
}

func (Granted) answer()  {}
func (Refused) answer()  {}
func (Queued) answer()   {}
func (HeldBack) answer() {}
func (Done) answer()     {}
func (Kept) answer()     {}
func (Lost) answer()     {}
func (Ended) answer()    {}
func (Seen) answer()     {}
func (Failed) answer()   {}

// Run sends the requests together and waits for their answers. If ctx ends first they
// are not sent again, and Run gives a channel that is closed when the attempts under way
// are over.
func Run(ctx context.Context, s Store, requests ...Request) (answers []Answer, unfinished <-chan struct{}) {
	var all []Answer
	finished := make(chan struct{})
	calls := Calls(func(a []Answer) { all = a; close(finished) }, requests...)
	if ctx.Done() == nil {
		s.SendHere(calls...)
		<-finished
		return all, nil
	}
	s.Send(calls...)
	select {
	case <-finished:
		return all, nil
	case <-ctx.Done():
		for _, c := range calls {
			c.Withdrawn.Store(true)
		}
		return nil, finished
	}
}

// Calls gives a call for each request. done gets all their answers together.
func Calls(done func([]Answer), requests ...Request) []*Call {
	if len(requests) == 1 { // by far the commonest, so it gets one allocation
		one := &struct {
			call    Call
			calls   [1]*Call
			answers [1]Answer
		}{}
		one.calls[0], one.call.Request = &one.call, requests[0]
		one.call.Done = func(a Answer) {
			one.answers[0] = a
			done(one.answers[:])
		}
		return one.calls[:]
	}
	answers, calls := make([]Answer, len(requests)), make([]*Call, len(requests))
	var finished atomic.Int64
	for i := range requests {
		calls[i] = &Call{Request: requests[i], Done: func(a Answer) {
			if answers[i] = a; finished.Add(1) == int64(len(answers)) {
				done(answers)
			}
		}}
	}
	return calls
}
