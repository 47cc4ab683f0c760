package lock

import (
	"context"
	"sync/atomic"
	"time"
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
	Restore  Verb = "restore"  // the same for a hold without a process, which it never renews: Kept, Lost
	Release  Verb = "release"  // Ended, Lost
	Break    Verb = "break"    // Ended, Lost, Refused
	TakeOver Verb = "takeover" // Kept, Lost, Refused
	Cancel   Verb = "cancel"   // removes an owner's waiters: Cancelled
	Skip     Verb = "skip"     // records a run that did not take place: Recorded
	Forget   Verb = "forget"   // lets the ask's Job run again: Recorded
	Get      Verb = "get"      // Seen
	Glance   Verb = "glance"   // the cheapest look at exclusive holds: Glimpsed
)

// Request is one operation. Try, Any, Leave, Get and Glance take several names, the others one.
type Request struct {
	Verb  Verb
	Names []string
	Ask   *Ask
	// Fence confines a request about a hold to that one.
	Fence int64
	// Stale is the fence of an earlier grant to this ask that did not count. A grant
	// will have a higher one.
	Stale int64
	// Again says that a Wait may have been sent before. Arrival is from its first answer, and Address
	// is where the notices of a resumable ask go.
	Again            bool
	Arrival, Address string
	// SentAt makes a release or a break the copy of one that was sent then, in the server's Unix ms.
	// A Leave with it spares the holds that were granted since, unless they are provisional.
	SentAt int64
	// Target is the owner whose waiters are cancelled, from the place After on.
	Target, After string
	// Skipped says why a run is skipped.
	Skipped *Displacement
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
			answers[i] = a
			if finished.Add(1) == int64(len(answers)) {
				done(answers)
			}
		}}
	}
	return calls
}
