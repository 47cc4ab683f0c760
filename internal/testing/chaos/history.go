package chaos

import (
	"time"

	"github.com/dibs/dibs"
)

// History is all that is known of a run.
type History struct {
	Calls      []Call
	Holds      []Hold
	Increments []Increment
	Faults     []Fault
	Listings   []Listing
	// Records are the entries of the history that Redis keeps, which at the end says
	// that it has all from Complete on.
	Records  []Record
	Complete Instant
	// Shown are the holds that Watch yielded.
	Shown []Grant
	// Keys are those in Redis after the workers have closed.
	Keys []Key
	// Leaks are the stacks of the library's goroutines that outlived Close.
	Leaks []string
}

// Span is a stretch of time.
type Span struct{ From, To Instant }

func (s Span) meets(other Span) bool { return s.From <= other.To && other.From <= s.To }

func (s Span) length() time.Duration { return s.To - s.From }

// Op is a kind of call.
type Op string

// The calls.
const (
	OpTry          Op = "try"
	OpFresh        Op = "try-fresh" // a try for a name that nobody else uses
	OpWait         Op = "wait"
	OpFixed        Op = "wait-fixed" // for a lease that does not renew itself
	OpGroup        Op = "group"
	OpAny          Op = "first-free"
	OpAnyWait      Op = "wait-first-free"
	OpReenter      Op = "re-enter"
	OpCancel       Op = "cancel"
	OpClaim        Op = "claim"
	OpClaimGroup   Op = "claim-group"
	OpClaimAny     Op = "claim-first-free"
	OpClaimAgain   Op = "claim-again"
	OpDetached     Op = "detached" // a lease without a process
	OpOnce         Op = "once"
	OpElect        Op = "elect"
	OpList         Op = "list"
	OpHistory      Op = "history"
	OpReleaseOwner Op = "release-owner"
	OpRenew        Op = "renew"
	OpCheck        Op = "check"
	OpRelease      Op = "release"
	OpGet          Op = "get"
	OpTakeOver     Op = "take-over"
	OpBreak        Op = "break"
	OpForceBreak   Op = "force-break"
	// OpRecover is not one call: it asks, until it succeeds, for locks on every primary.
	OpRecover Op = "recover"
)

func (op Op) displaces() bool { return op == OpTakeOver || op == OpBreak || op == OpForceBreak }

func (op Op) isClaim() bool {
	return op == OpClaim || op == OpClaimGroup || op == OpClaimAny || op == OpClaimAgain || op == OpTakeOver
}

// isGroup reports whether the call waits for several names, and may have some of them meanwhile.
func (op Op) isGroup() bool { return op == OpGroup || op == OpClaimGroup || op == OpAnyWait }

// Outcome is how a call ended. An error that matches several has them joined by "+".
type Outcome string

// The outcomes.
const (
	OK          Outcome = "ok"
	Busy        Outcome = "busy"
	Lost        Outcome = "lost"
	Invalid     Outcome = "invalid"
	Unavailable Outcome = "unavailable"
	Cancelled   Outcome = "cancelled"
	Unknown     Outcome = "unknown" // the process was killed first
)

// Call is one call of the public API.
type Call struct {
	ID     int
	Worker int
	Op     Op
	Names  []string
	Span
	Outcome Outcome
	Terms
	// Owner is the caller, or for a cancellation its target. Removed says that it took a waiter out.
	Owner   string `json:",omitempty"`
	Removed bool   `json:",omitempty"`
	// Repeats says that the same owner's call for the same claims had just failed.
	Repeats bool `json:",omitempty"`
	// Cause is why a queue turned the caller away.
	Cause dibs.Cause `json:",omitempty"`
	// Queued is when the caller first heard that it had a place in the queue.
	Queued Instant `json:",omitempty"`
	// Fences are the holds that a break or take-over named, or says that it ended.
	Fences []int64 `json:",omitempty"`
	// Impatient says that the caller's own deadline or cancellation had come.
	Impatient bool `json:",omitempty"`
	// Overdue says the same, whether or not the error does. HeldBack says that its grant did not count yet.
	Overdue, HeldBack bool   `json:",omitempty"`
	Err               string `json:",omitempty"`
	Job               *Job   `json:",omitempty"`
}

// Terms are the options of a call that the rules depend on.
type Terms struct {
	Priority, Take, MaxQueue, Quota int           `json:",omitempty"`
	Supersedes                      bool          `json:",omitempty"`
	MinHold, MaxHold                time.Duration `json:",omitempty"`
}

// Job is what became of a call of Once.
type Job struct {
	Key string
	// Began is when its work did, and Succeeded when that returned nil.
	Began, Succeeded Instant
}

// Hold is one name's part in a grant. Its Span is the time for which it was live:
// until its holder was told, its Deadline passed or its release began.
type Hold struct {
	ID     int
	Worker int
	Op     Op
	Name   string
	Owner  string
	Claim  bool `json:",omitempty"` // or another hold without a process
	Limit  int  `json:",omitempty"` // as in dibs.Hold
	Fence  int64
	TTL    time.Duration
	Terms
	Repeats bool `json:",omitempty"` // as its call does
	// Slots has a bit for each that the hold was given.
	Slots uint64 `json:",omitempty"`
	// Since is when the server granted it, or earlier if its clock was set back.
	Since  Instant
	Asked  Instant
	Queued Instant `json:",omitempty"`
	Span
	// Deadline is the last that the holder was given.
	Deadline Instant
	// Confirmed is when the last call began that found a claim still held.
	Confirmed Instant `json:",omitempty"`
	// Renewed is when the last call began that extended a claim, and Trusted the end of the longest
	// trust that an answer gave.
	Renewed, Trusted Instant `json:",omitempty"`
	// Unanswered says that a renewal failed, and so may still be on its way.
	Unanswered bool `json:",omitempty"`
	// Kept has the last expiry that each client was given for a claim.
	Kept [brief + 1]Instant
	// Lost is when the holder heard that it had lost this name.
	Lost Instant `json:",omitempty"`
	// Looked is when the holder last read the stored expiry, and Short when it first
	// found that to come before its own deadline.
	Looked, Short Instant `json:",omitempty"`
	// LetGo is when a release began, by the client Releaser.
	LetGo    Instant `json:",omitempty"`
	Releaser server  `json:",omitempty"`
	// Overlooked says that a release by owner did not list it.
	Overlooked bool `json:",omitempty"`
	// Released is when a release succeeded. Nobody tries that for a hold that is Abandoned.
	Released  Instant `json:",omitempty"`
	Abandoned bool    `json:",omitempty"`
}

// server is one of the clients through which a worker serves an owner.
type server int

const (
	own server = iota
	// colleague lives as long as the worker's process, on a network that no fault of a client strikes.
	colleague
	// brief is opened for one call, as a run of the command is.
	brief
)

// Grant names a hold.
type Grant struct {
	Name  string
	Fence int64
}

func (h *Hold) grant() Grant { return Grant{h.Name, h.Fence} }

// Listing is what a call of List found.
type Listing struct {
	Worker        int
	Prefix, Owner string
	Span
	Holds []Grant
}

// Record is an entry of the history that Redis keeps.
type Record struct {
	Grant
	Owner, Reason, Cursor string
	Ending                dibs.Outcome
	Ended, Read           Instant
	Followed              bool // or else it is from History, at the end
}

// Increment is one read-modify-write, as the resource saw it.
type Increment struct {
	Name  string
	Fence int64
	Span
	Read     int
	Accepted bool
}

// Everyone is the Worker of a fault that strikes a server.
const Everyone = -1

// Fault is something that the suite did, or a stall that it saw.
type Fault struct {
	Kind   string
	Worker int
	Span
	// Outage says that the Worker may have been without Redis.
	Outage bool
	// Lag says that a replica may have been slow to acknowledge.
	Lag bool
	// SlowWitness says that calls may then wait for the next hellos of the sentinels.
	SlowWitness bool
	// Loss is set if what Redis had stored may be gone.
	Loss *Loss
	// Moves are those of a Cluster's slots.
	Moves []Move
}

// Move is the time in which a slot went to another primary.
type Move struct {
	Slot int
	Span
}

// The kinds of fault that the checker knows by name.
const (
	killClient    = "kill-client"
	restartClient = "restart-client"
	pauseClient   = "pause-client"
	// dropReplies comes every 50 ms, so on a busy machine it can strike each resend in turn.
	dropReplies = "drop-replies"
	// The rest are not counted: a stall is only seen, and the others are part of another fault.
	stall     = "stall"
	parted    = "parted"
	firstBlow = "first-blow"
	// Demoted is the end of a former primary that has gone on granting unseen.
	Demoted = "demoted"
	// Stranded is the time in which a worker's clients have no witness to lead them from a former primary.
	Stranded = "stranded"
	// RefusedCopy is the moment at which a server refused a request whose copy is still to come.
	RefusedCopy = "refused-copy"
)

// LossKind is what a Loss can take.
type LossKind int

// The kinds of loss.
const (
	Wiped        LossKind = iota // anything: the primary was flushed, or restarted
	Emptied                      // anything: a replica was promoted that had restarted without its data
	Unreplicated                 // what was written since a replica's or the primary's trouble began
	Expired                      // anything, and nobody can tell: the clock stepped forward
)

// Loss lasts until one primary answers with what is left.
type Loss struct {
	Kind LossKind
	Span
	// Since is the time of the first write that may be Unreplicated.
	Since Instant
	// InStep says that the replicas had every write until the fault, and that no witness went on
	// vouching for the primary. Such a failover takes no claim and no job's success.
	InStep bool
	// Unseen says that clients may not use INFO, and so cannot tell that a replica has been promoted.
	Unseen bool
	// Covers reports whether that primary had the name.
	Covers func(name string) bool
}

// Key is a key in Redis. A negative TTL means none.
type Key struct {
	Name string
	TTL  time.Duration
	// Swept says that the sweep has a time at which to remove it, in place of a TTL.
	Swept bool
}
