package chaos

import "time"

// History is all that is known of a run.
type History struct {
	Calls      []Call
	Holds      []Hold
	Increments []Increment
	Faults     []Fault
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
	OpTry        Op = "try"
	OpFresh      Op = "try-fresh" // a try for a name that nobody else uses
	OpWait       Op = "wait"
	OpFixed      Op = "wait-fixed" // for a lease that does not renew itself
	OpGroup      Op = "group"
	OpAny        Op = "first-free"
	OpClaim      Op = "claim"
	OpClaimGroup Op = "claim-group"
	OpClaimAny   Op = "claim-first-free"
	OpClaimAgain Op = "claim-again"
	OpRenew      Op = "renew"
	OpCheck      Op = "check"
	OpRelease    Op = "release"
	OpGet        Op = "get"
	OpTakeOver   Op = "take-over"
	OpBreak      Op = "break"
	OpForceBreak Op = "force-break"
	// OpRecover is not one call: it asks, until it succeeds, for locks on every primary.
	OpRecover Op = "recover"
)

func (op Op) displaces() bool { return op == OpTakeOver || op == OpBreak || op == OpForceBreak }

func (op Op) isGroup() bool { return op == OpGroup || op == OpClaimGroup }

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
	// Queued is when the caller first heard that it had a place in the queue.
	Queued Instant `json:",omitempty"`
	// Fences are the holds that a break or take-over named, or says that it ended.
	Fences []int64 `json:",omitempty"`
	// Impatient says that the caller's own deadline or cancellation had come.
	Impatient bool   `json:",omitempty"`
	Err       string `json:",omitempty"`
}

// Hold is one name's part in a grant. Its Span is the time for which it was live:
// until its holder was told, its Deadline passed or its release began.
type Hold struct {
	ID     int
	Worker int
	Op     Op
	Name   string
	Claim  bool `json:",omitempty"`
	Limit  int  `json:",omitempty"` // as in dibs.Hold
	Fence  int64
	TTL    time.Duration
	Asked  Instant
	Queued Instant `json:",omitempty"`
	Span
	// Deadline is the last that the holder was given.
	Deadline Instant
	// Confirmed is when the last call began that found a claim still held.
	Confirmed Instant `json:",omitempty"`
	// Lost is when the holder heard that it had lost this name.
	Lost Instant `json:",omitempty"`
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
	// Loss is set if a primary came back without all of its data.
	Loss *Loss
}

// The kinds of fault that the checker knows by name.
const (
	killClient = "kill-client"
	stall      = "stall"
)

// Loss runs from the end of a primary until its successor answers.
type Loss struct {
	Span
	// Covers reports whether that primary had the name.
	Covers func(name string) bool
}

// Key is a key in Redis. A negative TTL means none.
type Key struct {
	Name string
	TTL  time.Duration
}
