// Package child runs a command, and all that it starts, for no longer than a
// deadline that keeps moving. A process may run only one.
package child

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"time"
)

// pollEvery is the longest that a new deadline goes unnoticed.
const pollEvery = 100 * time.Millisecond

// ErrUnguarded is why a command is stopped when its guard has been killed.
var ErrUnguarded = errors.New("the lock-guard process was killed")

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
	// read again and again. It is killed Grace later, or at the expiry if that is sooner.
	Context  context.Context
	Deadline func() (deadline, expiry time.Time)
	Grace    time.Duration
	// OnStop is called once if that happens, also if the command has gone by then.
	// Its argument is nil, or ErrUnguarded.
	OnStop func(error)
	// OnLinger is called once, with their names, if processes outlast the command by a second.
	OnLinger func(processes []string)
}

// schedule says when a job gets TERM and KILL.
type schedule struct{ term, kill time.Time }

func (l Limits) schedule() schedule {
	deadline, expiry := l.Deadline()
	return schedule{deadline, earliest(deadline.Add(l.Grace), expiry)}
}

// fromNow moves the schedule forward, so that it starts at once.
func (s schedule) fromNow(grace time.Duration) schedule {
	term := earliest(s.term, time.Now())
	return schedule{term, earliest(term.Add(grace), s.kill)}
}

// Result is how a command ended.
type Result struct {
	Status    int  // as a shell would give it
	Signalled bool // a signal ended it
}

// Command is a command that is ready to run.
type Command struct {
	path string
	args []string
	job  *job
}

// Prepare does what can be done before the wait for a lock: it finds the program
// and starts the guard. The caller must call Close.
func Prepare(args []string) (*Command, error) {
	path, err := exec.LookPath(args[0])
	// PATH is the user's own, so a "." in it counts, as in their shell.
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return nil, &StartError{args[0], err}
	}
	j, err := newJob()
	if err != nil {
		// Not wrapped, or a guard that is missing would pass for a command that is.
		return nil, &StartError{args[0], fmt.Errorf("no guard for it: %s", err.Error())}
	}
	return &Command{path, args, j}, nil
}

// Close ends the guard.
func (c *Command) Close() { c.job.close() }

// Run runs the command with this process's files and signals, and with env added
// to its environment. It returns once the command and its descendants have gone,
// but for those that have become daemons. The error is a [StartError].
func (c *Command) Run(env []string, l Limits) (Result, error) {
	j, s := c.job, l.schedule()
	if l.Context.Err() != nil || time.Until(s.term) <= 0 {
		l.OnStop(nil)
		return Result{}, nil
	}
	cmd := exec.Cmd{Env: append(os.Environ(), env...)} // whose Environ drops the values that env replaces
	if err := j.start(c.path, c.args, cmd.Environ(), s, l); err != nil {
		return Result{}, &StartError{c.args[0], err}
	}
	s, inTime, cause := j.follow(l, s)
	if inTime {
		return j.result, nil
	}
	j.stop(s.fromNow(l.Grace))
	l.OnStop(cause)
	<-j.gone
	return j.result, nil
}

// follow passes each new schedule on, until the job has gone or must go.
func (j *job) follow(l Limits, s schedule) (last schedule, inTime bool, cause error) {
	for {
		select {
		case <-j.gone:
			if isClosed(j.unguarded) {
				return s, false, ErrUnguarded
			}
			return s, time.Until(s.term) > 0, nil
		case <-j.unguarded:
			return s, false, ErrUnguarded
		case <-l.Context.Done():
			return s, false, nil
		case <-time.After(min(pollEvery, time.Until(s.term)/4+time.Millisecond)):
		}
		next := l.schedule()
		if next != s {
			j.limit(next)
		}
		// The guard may have acted on the old deadline before it heard of the new.
		if time.Until(s.term) <= 0 {
			return s, false, nil
		}
		s = next
	}
}

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

func earliest(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
