// Package lock is the model that the other packages share: what is asked for, what is
// held, and the contract of a [Store].
package lock

import (
	"math"
	"slices"
	"time"
)

// Limits of a request. Sizes are in bytes.
const (
	MaxName  = 512
	MaxOwner = 256
	MaxText  = 1024
	MaxNames = 1000
	MaxLimit = 1_000_000
	// MaxPriority is also how far below 0 a priority can be.
	MaxPriority = 1000
	// MaxSlots is the highest limit whose places are numbered.
	MaxSlots = 1000
	MaxFence = 1<<53 - 1
	MinTTL   = 100 * time.Millisecond
	// MaxTTL stays below 1e10 ms: to a client of format 1, a hold with a longer TTL is another program's.
	MaxTTL = 115 * 24 * time.Hour
)

// These bound each other: see the table in docs/architecture.md.
const (
	// Liveness is how long a silent waiter keeps its place, and how long a hand-off lasts.
	Liveness = 3 * time.Second
	// Heartbeat is how often a waiter asks again.
	Heartbeat = 900 * time.Millisecond
	// Probe is how often a client looks whether its leases are still there.
	Probe = 500 * time.Millisecond
	// RetryPause separates attempts while Redis is away.
	RetryPause = 50 * time.Millisecond
	// Forever is a wait without a limit.
	Forever time.Duration = math.MaxInt64
)

// Memorable is how long a lease must have lasted, or been waited for, to be in the history.
const Memorable = time.Second

// The history's defaults.
const (
	HistoryAge  = 7 * 24 * time.Hour
	HistoryRoom = 16 << 20
)

// Kind says how a lock is held.
type Kind string

// The kinds of hold.
const (
	Lease   Kind = "lease"
	Claim   Kind = "claim"
	Foreign Kind = "foreign"
)

// Unlimited is the limit of a shared hold.
const Unlimited = -1

// Ask says who asks, and for what. It never changes once it has been sent.
type Ask struct {
	Kind Kind // empty for one who breaks a hold
	// ID is unique. It is the identity of a process's lease, and tells a resend of any
	// other request from a new one.
	ID                         string
	Owner, Display, Host, Note string
	NumericOwner               bool // an owner that is an integer is stored as one
	// Tab tells a claim from its owner's others, and Secret a lease that has no process.
	Tab, Secret string
	// TTL is 0 in a provisional ask, and in a renewal that leaves it to the hold.
	TTL, MinHold time.Duration
	// Limit is 0 for an exclusive hold. Take is how much of it the hold takes, or 0 for one.
	Limit, Take int
	Quota       int // 0 for none
	Priority    int
	// Supersede names the group whose earlier waiters this one replaces. They go by Rank, or without one by arrival.
	Supersede string
	Rank      int64
	// Cap, unless it is nil, is the most that may be waiting for a newcomer to join them.
	Cap *int
	// Role is "job" or "leader". Job is a key that needs to succeed only once in Remember, and Period
	// how often a new key comes, if that is known.
	Role, Job        string
	Remember, Period time.Duration
	// Resumable says that the ID comes from the caller, who may send the request again through any process.
	Resumable bool
	// Borrowed says that this process works under a hold that it did not take. With the Secret it
	// renews that, and otherwise it only looks after its fence.
	Borrowed bool
}

// HasProcess reports whether the hold is a lease that this process follows until it ends.
func (a *Ask) HasProcess() bool { return a.Kind == Lease && (a.Secret == "" || a.Borrowed) }

// Inherited reports whether the hold is another process's, which alone can renew it.
func (a *Ask) Inherited() bool { return a.Borrowed && a.Secret == "" }

// Unattended reports whether no process may be there to put back what the ask writes, if Redis loses it.
func (a *Ask) Unattended() bool { return !a.HasProcess() || a.Job != "" }

// Succeeded reports whether a release with this exit status records the ask's job as done.
func (a *Ask) Succeeded(exit *int) bool { return a.Job != "" && exit != nil && *exit == 0 }

// Provisional gives the ask of a group that has still to wait for other names. It holds
// only for Liveness, so a caller that dies costs no more than a waiter.
func (a Ask) Provisional() *Ask {
	a.TTL, a.MinHold = 0, 0
	return &a
}

// Lasts gives for how long the ask is granted. A minimum hold applies from the start, in case the holder dies.
func (a *Ask) Lasts() time.Duration {
	if a.TTL == 0 {
		return Liveness
	}
	return max(a.TTL, a.MinHold)
}

// Hold gives what the ask becomes when it is granted.
func (a *Ask) Hold(name string, fence int64, since time.Time) Hold {
	left, requests := max(a.TTL, a.MinHold), a.ID
	if a.HasProcess() {
		requests = ""
	}
	return Hold{
		Name: name, Kind: a.Kind, Owner: a.Owner, Display: a.Display, Note: a.Note, Host: a.Host, Limit: a.Limit,
		Role: a.Role, Job: a.Job, Fence: fence, Since: since, Expires: since.Add(left), Left: left, Requests: requests,
		TTL: a.TTL, MinHold: a.MinHold, Period: a.Period, Take: a.Take, Priority: a.Priority,
	}
}

// Hold is a holder or a waiter. What is not known has its zero value.
type Hold struct {
	Name                       string
	Kind                       Kind
	Owner, Display, Note, Host string
	Role, Job                  string
	Fence                      int64
	Since, Expires             time.Time // on the server's clock
	Left, Waited               time.Duration
	TTL, MinHold, Period       time.Duration
	// Trust is for how long the answer that gave a hold without a process may be relied on.
	Trust                 time.Duration
	Limit, Take, Priority int
	Slots                 []int
	Exit                  *int
	// Supersedes is said of a waiter. A hold is Abandoned if only its minimum hold keeps it, and nobody has released it.
	Finished, Supersedes, Abandoned bool
	// Requests has the ids of those that may still undo a hold without a process.
	Requests string
	// Text is the hold as the store has it, if the answer gave that.
	Text string
}

// View is one lock at one moment. Held and Waiting count all, also those not shown.
type View struct {
	Name           string
	Held, Waiting  int
	Holds, Waiters []Hold
}

// HeldBy reports whether the owner holds the lock, or with "" whether anyone does. It leaves
// out values that could be anything: of other programs', only PHP's plain lock, a time with
// a TTL, is known to be a lock.
func (v View) HeldBy(owner string) bool {
	return slices.ContainsFunc(v.Holds, func(h Hold) bool {
		isLock := h.Kind != Foreign || !h.Since.IsZero() && !h.Expires.IsZero()
		return isLock && (owner == "" || owner == h.Owner)
	})
}

// Displacement says who ended someone else's hold, or wait.
type Displacement struct {
	At                  time.Time
	By, Display, Reason string
	// Cause says why a waiter was removed, or a run skipped, and Repeats how often in a row that was.
	Cause   string
	Repeats int
}

// Entry is a hold in the history.
type Entry struct {
	Hold
	Ended   time.Time
	Outcome string
	Displacement
}
