// Package child runs a command, and all that it starts, for no longer than a
// deadline that keeps moving. A process may run only one.
package child

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"time"
)

// pollEvery is the longest that a new deadline goes unnoticed.
const pollEvery = 100 * time.Millisecond

// StartError says why a command could not be started.
type StartError struct {
	Name string
	Err  error
}

func (e *StartError) Error() string {
	if errors.Is(e.Err, exec.ErrNotFound) {
		return fmt.Sprintf("cannot run %q: command not found", e.Name)
	}
	cause := e.Err
	for errors.Unwrap(cause) != nil {
		cause = errors.Unwrap(cause) // the outer ones repeat the name
	}
	return fmt.Sprintf("cannot run %q: %v", e.Name, cause)
}

// Status gives the exit status that a shell would.
func (e *StartError) Status() int {
	if errors.Is(e.Err, exec.ErrNotFound) || errors.Is(e.Err, fs.ErrNotExist) {
		return 127
	}
	return 126
}

// Limits say how long a command may run.
type Limits struct {
	// The command is asked to stop when Context ends, or at the Deadline, which is
	// read again and again. It is killed Grace later.
	Context  context.Context
	Deadline func() time.Time
	Grace    time.Duration
	// OnStop is called once if that happens, also if the command has gone by then.
	OnStop func()
}

// Command is a command that is ready to run.
type Command struct {
	path  string
	args  []string
	group *group
}

// Prepare does what can be done before the wait for a lock: it finds the program
// and starts the guard. The caller must call Close.
func Prepare(args []string) (*Command, error) {
	path, err := exec.LookPath(args[0])
	// PATH is the user's own, so a "." in it counts, as in their shell.
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return nil, &StartError{args[0], err}
	}
	g, err := newGroup()
	if err != nil {
		return nil, &StartError{args[0], fmt.Errorf("no guard for it: %s", err.Error())}
	}
	return &Command{path, args, g}, nil
}

// Close ends the guard.
func (c *Command) Close() { c.group.close() }

// Run runs the command with this process's environment, files and signals. It
// returns the command's exit status once the whole group has gone. The error is
// a [StartError].
func (c *Command) Run(l Limits) (status int, err error) {
	g, deadline := c.group, l.Deadline()
	if l.Context.Err() != nil || time.Until(deadline) <= 0 {
		l.OnStop()
		return 0, nil
	}
	if err := g.start(c.path, c.args, deadline, l.Grace); err != nil {
		return 0, &StartError{c.args[0], err}
	}
	deadline, inTime := g.follow(l, deadline)
	if inTime {
		return g.status, nil
	}
	select {
	case <-g.gone:
	default:
		from := earliest(deadline, time.Now())
		g.stop(from)
		defer time.AfterFunc(time.Until(from.Add(l.Grace)), g.kill).Stop()
	}
	l.OnStop()
	<-g.gone
	return g.status, nil
}

// Signalled reports whether a signal ended the command that has been run.
func (c *Command) Signalled() bool { return c.group.signalled }

// follow passes each new deadline on, until the group has gone or must go.
func (g *group) follow(l Limits, deadline time.Time) (last time.Time, inTime bool) {
	for {
		select {
		case <-g.gone:
			return deadline, time.Until(deadline) > 0
		case <-l.Context.Done():
			return earliest(deadline, l.Deadline()), false
		case <-time.After(min(pollEvery, time.Until(deadline)/4+time.Millisecond)):
		}
		next := l.Deadline()
		if !next.Equal(deadline) {
			g.limit(next)
		}
		// The guard may have acted on the old deadline before it heard of the new.
		if time.Until(deadline) <= 0 {
			return deadline, false
		}
		deadline = next
	}
}

func earliest(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
