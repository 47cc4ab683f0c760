package tenure

import (
	"errors"

	"github.com/dibs/dibs/internal/lock"
)

var (
	// ErrMaxHold ends a lease at its maximum hold.
	ErrMaxHold = errors.New("the lease reached its maximum hold")
	// ErrDone means that the job's key has succeeded already.
	ErrDone = errors.New("done already")

	// errStartOver has a waiter undo what it holds and begin again.
	errStartOver = errors.New("start over")
)

// Refusal is the error of a call that the store has refused.
type Refusal struct {
	lock.Refused
	Ask *lock.Ask
	// First says that the call was for the first free of its names.
	First bool
	// Timeout is set if a wait ran out.
	Timeout error
}

func (*Refusal) Error() string { return "refused" }

// Loss is the error of a hold that is not the caller's. Why is set where the store did not say so.
type Loss struct {
	lock.Lost
	Why string
}

func (l *Loss) Error() string { return "lost: " + l.Lock.Name + " " + l.Why }
