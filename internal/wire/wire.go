// Package wire is the JSON that the HTTP service answers with, and that the
// command prints with --json. What is unknown is null.
package wire

import (
	"errors"
	"net/http"
	"time"

	"github.com/dibs/dibs"
)

// Hold is a [dibs.Hold].
type Hold struct {
	Name      string     `json:"name"`
	Owner     *string    `json:"owner"`
	OwnerName string     `json:"owner_name,omitempty" doc:"How to show the owner, if that was given."`
	Note      *string    `json:"note"`
	Fence     *int64     `json:"fence" doc:"Above that of every earlier hold of the lock, and below 2^53."`
	Since     *time.Time `json:"since"`
	ExpiresAt *time.Time `json:"expires_at"`
	TTL       *int64     `json:"ttl_ms" doc:"The time left."`
	Trust     *int64     `json:"trust_ms,omitempty" doc:"In an answer to its holder: for how long it may be relied on, counted from when the request was sent."`
	Kind      dibs.Kind  `json:"kind" enum:"lease,claim,foreign"`
	Host      string     `json:"host,omitempty" doc:"Where a lease's process runs."`
	Shared    bool       `json:"shared,omitempty"`
	Limit     int        `json:"limit,omitempty" doc:"How many may hold the lock together."`
	Take      int        `json:"take,omitempty" doc:"How much of the limit it has."`
	Slots     []int      `json:"slots,omitempty" doc:"Which part of a limit of up to 1,000 it has, numbered from 0."`

	Role       dibs.Role `json:"role,omitempty" enum:"job,leader"`
	Key        string    `json:"key,omitempty" doc:"The key or period of a job that runs once."`
	Finished   bool      `json:"finished,omitempty" doc:"The work has ended, and only its minimum hold is left."`
	Abandoned  bool      `json:"abandoned,omitempty" doc:"Its process has gone silent, and only its minimum hold is left."`
	ExitStatus *int      `json:"exit_status,omitempty" doc:"That of a job that has ended."`
}

// Entry is a [dibs.Entry].
type Entry struct {
	Hold
	EndedAt *time.Time    `json:"ended_at"`
	Waited  int64         `json:"waited_ms" doc:"How long the holder stood in the queue."`
	Outcome *dibs.Outcome `json:"outcome" doc:"released, expired, broken, taken-over or skipped; null while the hold lasts."`
	By      string        `json:"by,omitempty" doc:"Who broke the hold or took it over."`
	ByName  string        `json:"by_name,omitempty"`
	Reason  string        `json:"reason,omitempty"`
	Cause   dibs.Cause    `json:"cause,omitempty" doc:"Why a run was skipped: busy, superseded, cancelled, queue-full or not-started."`
	Repeats int           `json:"repeats,omitempty" doc:"How many runs in a row were skipped."`
	Cursor  string        `json:"cursor" doc:"Goes on after this hold."`
}

// History is a page of the history.
type History struct {
	Holds      []Entry `json:"holds" nullable:"false"`
	NextCursor *string `json:"next_cursor" doc:"Null on the last page."`
}

// EntryOf converts an entry.
func EntryOf(e dibs.Entry) Entry {
	return Entry{HoldOf(e.Hold), known(e.Ended.UTC()), e.Waited.Milliseconds(), known(e.Outcome), e.By, e.ByName, e.Reason, e.Cause, e.Repeats, e.Cursor}
}

// HistoryOf converts a page of the history.
func HistoryOf(entries []dibs.Entry, next string) History {
	return History{each(entries, EntryOf), known(next)}
}

// Checked is the answer to a renewal or a check.
type Checked struct {
	Hold
	Waiters []Waiter `json:"waiters" nullable:"false"`
}

// Holds is the answer to a claim of several names.
type Holds struct {
	Holds []Hold `json:"holds" nullable:"false"`
}

// Waiter is a [dibs.Waiter].
type Waiter struct {
	Owner     string    `json:"owner"`
	OwnerName string    `json:"owner_name,omitempty"`
	Note      string    `json:"note"`
	Since     time.Time `json:"since"`
	Kind      dibs.Kind `json:"kind" enum:"lease,claim"`
	Host      string    `json:"host,omitempty"`
	Priority  int       `json:"priority,omitempty"`
	Take      int       `json:"take,omitempty"`
	Supersede bool      `json:"supersede,omitempty"`
}

// Cancelled is what the command prints of a cancellation.
type Cancelled struct {
	Cancelled []Waiter `json:"cancelled" nullable:"false"`
}

// CancelledOf converts the waiters that were removed.
func CancelledOf(waiters []dibs.Waiter) Cancelled { return Cancelled{each(waiters, waiterOf)} }

// Lock is a [dibs.Lock].
type Lock struct {
	Name    string   `json:"name"`
	Holders []Hold   `json:"holders" nullable:"false" doc:"Up to 1,000."`
	Held    int      `json:"held"`
	Waiting int      `json:"waiting"`
	Waiters []Waiter `json:"waiters" nullable:"false" doc:"The first 100."`
}

// Locks is the answer to a read or a listing.
type Locks struct {
	Locks      []Lock  `json:"locks" nullable:"false"`
	NextCursor *string `json:"next_cursor" doc:"Null on the last page."`
}

func known[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

func each[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = convert(v)
	}
	return to
}

// HoldOf converts a hold.
func HoldOf(h dibs.Hold) Hold {
	hold := Hold{
		Name: h.Name, Owner: known(h.Owner), OwnerName: h.OwnerName, Fence: known(h.Fence),
		Since: known(h.Since.UTC()), ExpiresAt: known(h.Expires.UTC()),
		Kind: h.Kind, Host: h.Host, Shared: h.Limit == dibs.Unlimited, Limit: max(h.Limit, 0), Take: h.Take, Slots: h.Slots,
		Role: h.Role, Key: h.Key, Finished: h.Finished, Abandoned: h.Abandoned, ExitStatus: h.ExitStatus,
	}
	if h.Fence != 0 {
		hold.Note = &h.Note
	}
	if !h.Expires.IsZero() {
		hold.TTL = new(h.Left.Milliseconds())
	}
	if h.Trust != 0 {
		hold.Trust = new(max(h.Trust.Milliseconds(), 0))
	}
	return hold
}

// CheckedOf converts a hold with its waiters.
func CheckedOf(h dibs.Hold) Checked { return Checked{HoldOf(h), each(h.Waiters, waiterOf)} }

// HoldsOf converts holds.
func HoldsOf(holds []dibs.Hold) Holds { return Holds{each(holds, HoldOf)} }

func waiterOf(w dibs.Waiter) Waiter {
	return Waiter{w.Owner, w.OwnerName, w.Note, w.Since.UTC(), w.Kind, w.Host, w.Priority, w.Take, w.Supersede}
}

// LockOf converts a lock.
func LockOf(l dibs.Lock) Lock {
	return Lock{l.Name, each(l.Holders, HoldOf), l.Held, l.Waiting, each(l.Waiters, waiterOf)}
}

// LocksOf converts a page of locks.
func LocksOf(locks []dibs.Lock, next string) Locks { return Locks{each(locks, LockOf), known(next)} }

// Problem is an error in the form of RFC 9457.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   string `json:"code"`
	Detail string `json:"detail"`

	Field     string `json:"field,omitempty" doc:"invalid: what was wrong."`
	Holders   []Hold `json:"holders,omitzero" doc:"busy: who is in the way. lost: who holds the lock now."`
	Elsewhere bool   `json:"elsewhere,omitempty" doc:"busy: the same owner has it in another tab."`
	NoneFree  bool   `json:"none_free,omitempty" doc:"busy: none of the names is free."`

	Cause  dibs.Cause `json:"cause,omitempty" enum:"superseded,cancelled,queue-full" doc:"busy: what ended the wait, if not the time."`
	By     string     `json:"by,omitempty" doc:"busy: who superseded or cancelled the waiter, for the reason that is given."`
	ByName string     `json:"by_name,omitempty"`

	TakenBy     string     `json:"taken_by,omitempty" doc:"lost: who broke the hold or took it over."`
	TakenByName string     `json:"taken_by_name,omitempty"`
	TakenAt     *time.Time `json:"taken_at,omitempty"`
	Reason      string     `json:"reason,omitempty"`
}

// NewProblem makes a problem with no more to it than its text.
func NewProblem(status int, code, detail string) *Problem {
	return &Problem{Title: http.StatusText(status), Status: status, Code: code, Detail: detail}
}

// ProblemOf converts an error of package dibs. What is none of busy, lost and
// invalid is unavailable.
func ProblemOf(err error) *Problem {
	if busy, ok := errors.AsType[*dibs.BusyError](err); ok {
		p := NewProblem(http.StatusConflict, "busy", err.Error())
		p.Holders, p.Elsewhere, p.NoneFree = []Hold{}, busy.Elsewhere, errors.Is(err, dibs.ErrNoneFree)
		p.Cause, p.By, p.ByName, p.Reason = causeOf(err), busy.By, busy.ByName, busy.Reason
		for _, lock := range busy.Locks {
			p.Holders = append(p.Holders, each(lock.Holders, HoldOf)...)
		}
		return p
	}
	if lost, ok := errors.AsType[*dibs.LostError](err); ok {
		p := NewProblem(http.StatusConflict, "lost", err.Error())
		p.Holders, p.Reason = each(lost.Holders, HoldOf), lost.Reason
		p.TakenBy, p.TakenByName, p.TakenAt = lost.TakenBy, lost.TakenByName, known(lost.At.UTC())
		return p
	}
	if invalid, ok := errors.AsType[*dibs.InvalidError](err); ok {
		p := NewProblem(http.StatusBadRequest, "invalid", err.Error())
		p.Field = invalid.Field
		return p
	}
	return NewProblem(http.StatusServiceUnavailable, "unavailable", err.Error())
}

func causeOf(busy error) dibs.Cause {
	switch {
	case errors.Is(busy, dibs.ErrSuperseded):
		return dibs.CauseSuperseded
	case errors.Is(busy, dibs.ErrCancelled):
		return dibs.CauseCancelled
	case errors.Is(busy, dibs.ErrQueueFull):
		return dibs.CauseQueueFull
	}
	return ""
}
