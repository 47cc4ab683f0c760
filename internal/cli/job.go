package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/child"
)

// job is one command of `dibs run`, from the wait for its lock to its end.
type job struct {
	*runner
	given   *pflag.FlagSet
	command *child.Command

	name    string // of the lock that was granted, or the first of several
	started bool   // the lock was granted
	stopped bool   // dibs stopped the command, and has said why
	outcome error  // of the command; nil if it succeeded
}

// do takes the lock, runs the command, and gives what dibs is to exit with.
func (j *job) do(ctx context.Context, locks *dibs.Client, opts []dibs.Option) error {
	// A signal ends the wait. After the grant it is the command's, and the lock is kept for its clean-up.
	waiting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	endWait := context.AfterFunc(ctx, cancel)
	defer endWait()
	began := time.Now()
	line := j.startWaitLine(waiting, locks)
	work := func(held context.Context, _ int64) error {
		line.end()
		if !endWait() {
			return context.Canceled
		}
		lease, _ := dibs.LeaseFrom(held)
		if j.noise.verbose {
			line.tellOfGrant(lease.Holds())
		}
		j.name, j.started = lease.Name(), true
		j.outcome = j.runUnder(lease)
		return j.outcome
	}

	opts = append(opts, dibs.OnWait(line.update))
	ran, err := j.attempt(waiting, locks, work, opts)
	for !j.started && hostLoad().explains(err, time.Since(began)) {
		// Spread out, since the attempts of a crowd are themselves a load.
		pause := rand.N(min(time.Since(began), longestSpread))
		if j.wait > 0 {
			left := j.wait - time.Since(began) - pause
			if left <= 0 {
				break
			}
			opts = append(opts, dibs.Wait(left))
		}
		select {
		case <-time.After(pause):
		case <-waiting.Done():
			return waiting.Err()
		}
		ran, err = j.attempt(waiting, locks, work, opts)
	}
	line.end()
	switch {
	case j.started:
		return j.conclude(locks, err)
	case err == nil && !ran:
		j.tellOfDone()
	}
	return err
}

func (j *job) attempt(ctx context.Context, locks *dibs.Client, work func(context.Context, int64) error, opts []dibs.Option) (ran bool, err error) {
	switch {
	case j.handle != nil:
		return true, j.step(ctx, locks, work)
	case j.every > 0:
		return locks.OncePer(ctx, j.names[0], j.every, work, opts...)
	case j.once != "":
		return locks.Once(ctx, j.names[0], j.once, work, opts...)
	}
	return true, locks.DoAll(ctx, j.names, work, append(opts, dibs.Job())...)
}

// step runs work under the handle, and leaves that held.
func (j *job) step(ctx context.Context, locks *dibs.Client, work func(context.Context, int64) error) error {
	// Only the answer has the handle's TTL, so ask for the most that --kill-after can be.
	lease, err := locks.Resume(ctx, *j.handle, dibs.Grace(cmp.Or(j.killAfter, longestKillAfter)))
	if err != nil {
		return err
	}
	err = j.fitKillAfter(j.given, lease.Holds()[0].TTL)
	if err == nil {
		err = work(lease.Context(), lease.Fence())
	}
	released := lease.Release(ctx)
	if errors.Is(released, dibs.ErrLost) {
		return released
	}
	return err
}

// conclude gives the command's outcome, unless the library's error says that the lock
// was lost without the command having been stopped for it.
func (j *job) conclude(locks *dibs.Client, err error) error {
	j.closers = nil // a lease that is lost needs no release, and waiting for one would delay the exit if Redis hangs
	lost, isLost := errors.AsType[*dibs.LostError](err)
	switch {
	case isLost && j.stopped:
		return j.outcome
	case isLost:
		return lost
	}
	undelivered := locks.Close() // which gives the release a few more seconds
	switch {
	case undelivered == nil:
	case j.outcome == nil && (j.once != "" || j.every > 0):
		j.warn(fmt.Sprintf("%q has succeeded, but may not be recorded as done, and so may run again: %v", j.name, undelivered))
	default:
		j.warn(fmt.Sprintf("%q was not released for certain, and comes free within its TTL: %v", j.name, undelivered))
	}
	return j.outcome
}

// runUnder gives an error whose ExitCode goes into the history.
func (j *job) runUnder(lease *dibs.Lease) error {
	if j.json {
		_ = writeJSON(j.stderr, oneOrMany(lease.Holds()))
	}
	// Not dibs.MaxHold, which would release the lock whether or not the processes have gone.
	began := time.Now()
	result, err := j.command.Run(lease.Environ(), child.Limits{
		Context: lease.Context(),
		Grace:   j.killAfter,
		Deadline: func() (deadline, expiry time.Time) {
			deadline = lease.Deadline()
			if j.atMost > 0 && deadline.Sub(began) > j.atMost {
				deadline = began.Add(j.atMost)
			}
			return deadline, lease.Expiry()
		},
		OnStop: func(cause error) {
			j.stopped = true
			j.printError(j.whyStopped(lease, time.Since(began), cause))
		},
		OnLinger: j.tellOfLingering,
	})
	switch {
	case err != nil:
		return cannotRun(err)
	case j.stopped:
		return &exitError{status: exitLost}
	case result.Status != 0:
		j.signalled = result.Signalled
		return &exitError{status: result.Status}
	}
	return nil
}

// cannotRun gives a [child.StartError] the exit status that a shell would.
func cannotRun(err error) error {
	if start, ok := errors.AsType[*child.StartError](err); ok {
		return &exitError{start.Status(), explained{start.Error(), invalid("command", "")}}
	}
	return err
}

func (j *job) whyStopped(lease *dibs.Lease, ran time.Duration, cause error) error {
	const consequence = "; stopping the command"
	lost := &dibs.LostError{Name: j.name}
	switch {
	case cause != nil:
		return explained{cause.Error() + consequence, lost}
	case lease.Context().Err() != nil:
		return fmt.Errorf("%w%s", context.Cause(lease.Context()), consequence)
	case j.atMost > 0 && ran >= j.atMost:
		return explained{fmt.Sprintf("%q has been held for its --at-most of %s%s", j.name, span(j.atMost), consequence), lost}
	}
	return fmt.Errorf("%w was renewed too late%s", lost, consequence)
}

func (j *job) tellOfDone() {
	key := j.once
	if j.every > 0 {
		key = dibs.Period(j.fired, j.every)
	}
	if j.json {
		_ = writeJSON(j.stderr, map[string]any{"name": j.names[0], "key": key, "done": true})
	}
	j.remark("%q is done already for %q", j.names[0], key)
}

func (j *job) tellOfLingering(processes []string) {
	const most = 5
	if more := len(processes) - most; more > 0 {
		processes = append(processes[:most], fmt.Sprintf("%d more", more))
	}
	j.warn(fmt.Sprintf("the command has ended, but %q is held while waiting for %s; start a process with setsid if it should outlive the lock",
		j.name, strings.Join(processes, ", ")))
}
