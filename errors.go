package dibs

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/store"
)

// A failed call matches exactly one of these four with [errors.Is], unless its
// context was cancelled, or had ended before the call: then it matches the
// context's error alone. A deadline that passes during a call is matched as well.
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
	// ErrMisconfigured is an [ErrUnavailable] that asking again does not cure,
	// such as a wrong password or a server that may evict locks.
	ErrMisconfigured = link.ErrMisconfigured
	// ErrClosed is the [ErrUnavailable] of a closed [Client], and the cause that
	// ends its leases.
	ErrClosed = fmt.Errorf("%w: %w", ErrUnavailable, link.ErrClosed)
	// ErrMaxHold is the cause that ends a lease at its [MaxHold].
	ErrMaxHold = errors.New("the lease reached its maximum hold")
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

	noneFree bool
	timeout  error
}

func (e *BusyError) Error() string {
	const most = 20
	var parts []string
	for _, lock := range e.Locks[:min(len(e.Locks), most)] {
		parts = append(parts, fmt.Sprintf("%q is %s", lock.Name, describe(lock)))
	}
	if len(e.Locks) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(e.Locks)-most))
	}
	if e.Elsewhere {
		parts = append(parts, "the same owner has it open in another tab")
	}
	text := strings.Join(parts, "; ")
	switch {
	case e.noneFree:
		return "none free: " + text
	case e.timeout != nil:
		return "still busy when the wait ran out: " + text
	}
	return "busy: " + text
}

// Is matches [ErrBusy] and, where it applies, [ErrNoneFree].
func (e *BusyError) Is(target error) bool {
	return target == ErrBusy || e.noneFree && target == ErrNoneFree
}

// Unwrap gives [context.DeadlineExceeded] for a wait that ran out.
func (e *BusyError) Unwrap() error { return e.timeout }

func describe(lock Lock) string {
	if len(lock.Holders) == 0 {
		return fmt.Sprintf("promised to %d waiting", lock.Waiting)
	}
	h, text := lock.Holders[0], "held by an unknown owner"
	if h.Owner != "" {
		text = fmt.Sprintf("held by %q", h.Owner)
	}
	if h.OwnerName != "" {
		text += fmt.Sprintf(" (%q)", h.OwnerName)
	}
	if h.Host != "" {
		text += fmt.Sprintf(" on %q", h.Host)
	}
	if !h.Since.IsZero() {
		text += " since " + h.Since.Format(time.RFC3339)
	}
	if h.Expires.IsZero() {
		text += ", with no expiry"
	} else {
		text += fmt.Sprintf(", %v left", h.Left.Round(100*time.Millisecond))
	}
	if lock.Held > 1 {
		text += fmt.Sprintf(", and by %d more", lock.Held-1)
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

func (c *Client) lostError(res store.Result) *LostError {
	lock := c.lockOf(res.Views[0])
	e := &LostError{Name: lock.Name, TakenBy: res.By, TakenByName: res.ByDisplay, Reason: res.Reason, At: res.At, Holders: lock.Holders}
	switch {
	case !e.At.IsZero():
		e.why = fmt.Sprintf("was taken by %q at %s", e.TakenBy, e.At.Format(time.RFC3339))
		if e.Reason != "" {
			e.why += fmt.Sprintf(": %q", e.Reason)
		}
	case len(lock.Holders) > 0:
		e.why = "is now " + describe(lock)
		if fence := lock.Holders[0].Fence; fence > 0 && lock.Held == 1 {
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

func unavailable(err error) error {
	if errors.Is(err, link.ErrClosed) {
		return ErrClosed
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// interrupted is the error of a call whose context ended while it needed
// something of Redis.
func interrupted(ctx context.Context, need string) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return unavailable(fmt.Errorf("%s: %w", need, ctx.Err()))
}
