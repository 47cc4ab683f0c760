package dibs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/catalog"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/tenure"
)

// A failed call matches exactly one of these four with [errors.Is], unless its
// context was cancelled, or had ended before the call: then it matches the
// context's error alone. A deadline that passes during a call is matched as well.
// [Client.Do] also returns the error of its work, and [ErrMaxHold].
var (
	// ErrBusy means that others hold or await the lock. See [BusyError].
	ErrBusy = errors.New("busy")
	// ErrLost means that the hold is not, or no longer, the caller's. See [LostError].
	ErrLost = errors.New("lost")
	// ErrInvalid means that the request cannot be right. See [InvalidError].
	ErrInvalid = errors.New("invalid")
	// ErrUnavailable means that Redis gave no answer that can be relied on.
	ErrUnavailable = errors.New("unavailable")
)

// These say more.
var (
	// ErrNoneFree is the [ErrBusy] of a call for the first free of several names.
	ErrNoneFree = errors.New("none free")
	// ErrSuperseded, ErrCancelled and ErrQueueFull are the [ErrBusy] of a waiter that a later one has
	// replaced, that [Client.Cancel] has removed, or that [MaxQueue] has kept out.
	ErrSuperseded = errors.New("superseded")
	ErrCancelled  = errors.New("cancelled")
	ErrQueueFull  = errors.New("the queue is full")
	// ErrDone says that the job of a [Handle] has succeeded already. It matches none of the four.
	ErrDone = tenure.ErrDone
	// ErrFull is the [ErrUnavailable] of a Redis that has reached maxmemory, and ErrPaused that of one which
	// grants nothing for a few seconds after a start, a flush, a failover or the loss of a replica.
	ErrFull   = lock.ErrFull
	ErrPaused = lock.ErrPaused
	// ErrMisconfigured is an [ErrUnavailable] that asking again does not cure,
	// such as a wrong password or a server that may evict locks.
	ErrMisconfigured = lock.ErrMisconfigured
	// ErrClosed is the [ErrUnavailable] of a closed [Client], and the cause that
	// ends its leases.
	ErrClosed = fmt.Errorf("%w: %w", ErrUnavailable, lock.ErrClosed)
	// ErrMaxHold is the cause that ends a lease at its [MaxHold].
	ErrMaxHold = tenure.ErrMaxHold
	// ErrQuota is the [ErrInvalid] of an owner who has reached a [Quota].
	ErrQuota error = &InvalidError{"quota", "the owner has as many holds as are allowed: release some first"}
)

// InvalidError is the detail of [ErrInvalid]. Nothing was written.
type InvalidError struct {
	Field   string // such as "name" or "ttl"
	Problem string
}

func invalid(field, format string, args ...any) error {
	return &InvalidError{field, fmt.Sprintf(format, args...)}
}

func (e *InvalidError) Error() string { return "invalid " + e.Field + ": " + e.Problem }

// Is matches [ErrInvalid].
func (e *InvalidError) Is(target error) bool { return target == ErrInvalid }

// BusyError is the detail of [ErrBusy].
type BusyError struct {
	// Locks are those in the way.
	Locks []Lock
	// Elsewhere says that the caller's own claim, in another tab, is among them.
	Elsewhere bool
	// By and ByName say who superseded or cancelled the waiter. Reason is why, or the note of one who superseded it.
	By, ByName, Reason string

	cause    Cause
	noneFree bool
	timeout  error
}

func (e *BusyError) Error() string {
	const most = 20
	var parts []string
	for _, l := range e.Locks[:min(len(e.Locks), most)] {
		parts = append(parts, fmt.Sprintf("%q is %s", l.Name, describe(l)))
	}
	if len(e.Locks) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(e.Locks)-most))
	}
	if e.Elsewhere {
		parts = append(parts, "the same owner has it open in another tab")
	}
	text := strings.Join(parts, "; ")
	switch {
	case e.cause == CauseQueueFull:
		return fmt.Sprintf("busy: the queue is full, with %d waiting: %s", e.Locks[0].Waiting, text)
	case e.cause != "" && e.Reason != "":
		return fmt.Sprintf("%s by %q (%q): %s", e.cause, e.By, e.Reason, text)
	case e.cause != "":
		return fmt.Sprintf("%s by %q: %s", e.cause, e.By, text)
	case e.noneFree:
		return "none free: " + text
	case e.timeout != nil:
		return "still busy when the wait ran out: " + text
	}
	return "busy: " + text
}

var causeErrors = map[Cause]error{CauseSuperseded: ErrSuperseded, CauseCancelled: ErrCancelled, CauseQueueFull: ErrQueueFull}

// Is matches [ErrBusy] and, where they apply, [ErrNoneFree], [ErrSuperseded], [ErrCancelled] and [ErrQueueFull].
func (e *BusyError) Is(target error) bool {
	return target == ErrBusy || e.noneFree && target == ErrNoneFree || target == causeErrors[e.cause]
}

// Unwrap gives [context.DeadlineExceeded] for a wait that ran out.
func (e *BusyError) Unwrap() error { return e.timeout }

func describe(l Lock) string {
	if len(l.Holders) == 0 && l.Waiting == 0 {
		return "free"
	}
	if len(l.Holders) == 0 {
		return fmt.Sprintf("promised to %d waiting", l.Waiting)
	}
	h, text := l.Holders[0], "held by an unknown owner"
	if h.Owner != "" {
		text = fmt.Sprintf("held by %q", h.Owner)
	}
	if h.OwnerName != "" {
		text += fmt.Sprintf(" (%q)", h.OwnerName)
	}
	if h.Host != "" {
		text += fmt.Sprintf(" on %q", h.Host)
	}
	if h.Note != "" {
		text += fmt.Sprintf(" for %q", h.Note)
	}
	if !h.Since.IsZero() {
		text += " since " + h.Since.Format(time.RFC3339)
	}
	if h.Finished {
		text += ", finished"
	}
	if h.Expires.IsZero() {
		text += ", with no expiry"
	} else {
		text += fmt.Sprintf(", %v left", h.Left.Round(100*time.Millisecond))
	}
	if l.Held > 1 {
		text += fmt.Sprintf(", and by %d more", l.Held-1)
	}
	return text
}

// LostError is the detail of [ErrLost].
type LostError struct {
	Name string
	// These four are set if someone broke the hold or took it over.
	TakenBy, TakenByName, Reason string
	At                           time.Time
	// Holders has a few of those who hold the lock now, if Redis said.
	Holders []Hold

	why string
}

func lostError(loss *tenure.Loss) *LostError {
	l := lockOf(loss.Lock)
	e := &LostError{Name: l.Name, TakenBy: loss.By, TakenByName: loss.Display, Reason: loss.Reason, At: loss.At, Holders: l.Holders}
	switch {
	case loss.Why != "":
		e.why = loss.Why
	case !e.At.IsZero():
		e.why = fmt.Sprintf("was taken by %q at %s", e.TakenBy, e.At.Format(time.RFC3339))
		if e.Reason != "" {
			e.why += fmt.Sprintf(": %q", e.Reason)
		}
	case len(l.Holders) > 0:
		e.why = "is now " + describe(l)
		if fence := l.Holders[0].Fence; fence > 0 && l.Held == 1 {
			e.why += fmt.Sprintf(", with fence %d", fence)
		}
	default:
		e.why = "is not held"
	}
	return e
}

func (e *LostError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("lost: %q %s", e.Name, e.why))
}

// Is matches [ErrLost].
func (e *LostError) Is(target error) bool { return target == ErrLost }

// explain turns an error of the inner packages into one of this package's.
func explain(err error) error {
	switch err := err.(type) { //nolint:errorlint // these are never wrapped
	case nil:
		return nil
	case *tenure.Refusal:
		return refusalError(err)
	case *tenure.Loss:
		return lostError(err)
	}
	switch {
	case errors.Is(err, lock.ErrClosed):
		return ErrClosed
	case errors.Is(err, tenure.ErrWorking):
		return err
	case errors.Is(err, catalog.ErrBadCursor):
		return invalid("cursor", "%v", err)
	case err == context.Canceled, err == context.DeadlineExceeded, err == ErrMaxHold: //nolint:errorlint // only these bare
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

func refusalError(r *tenure.Refusal) error {
	if r.Why == lock.OverQuota {
		return ErrQuota
	}
	e := &BusyError{
		By: r.Removal.By, ByName: r.Removal.Display, Reason: r.Removal.Reason,
		cause: Cause(r.Removal.Cause), noneFree: r.First && r.Why == lock.Busy, timeout: r.Timeout,
	}
	if r.Why == lock.QueueFull {
		e.cause = CauseQueueFull
	}
	for _, v := range r.Locks {
		e.Locks = append(e.Locks, lockOf(v))
		e.Elsewhere = e.Elsewhere || r.Ask.Kind == lock.Claim && slices.ContainsFunc(v.Holds, func(h lock.Hold) bool {
			return h.Kind == lock.Claim && h.Owner == r.Ask.Owner
		})
	}
	return e
}
