package dibs

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/dibs/dibs/internal/lock"
)

const (
	defaultRemember = 30 * 24 * time.Hour
	longestRemember = 10 * 366 * 24 * time.Hour
	// lostReleaseTime is how long the release of a lease that is lost anyway is waited for.
	lostReleaseTime = time.Second
	highestExit     = 1 << 29
)

// Do waits for the lock, runs work under a lease, and releases it, also if work
// panics. It takes the options of [Client.Acquire], and [Job].
//
// The context of work ends when ctx does, or when the lease does. The lock is
// held until work returns. Do returns the error of work, joined with the cause
// if the lease ended before work did. A release that cannot reach Redis is only
// logged: the work is done, and the client goes on trying.
func (c *Client) Do(ctx context.Context, name string, work func(ctx context.Context, fence int64) error, opts ...Option) error {
	o, err := c.leaseOptions("Do", useLeaseWait|usePool|useNested|useDo, opts)
	if err != nil {
		return err
	}
	_, err = c.run(ctx, []string{name}, work, o)
	return err
}

// DoAll is [Client.Do] under one lease on all the names, as [Client.AcquireAll] takes it, or with
// [FirstFree] on one of them. fence is that of the first, and [LeaseFrom] gives the rest.
func (c *Client) DoAll(ctx context.Context, names []string, work func(ctx context.Context, fence int64) error, opts ...Option) error {
	o, err := c.leaseOptions("DoAll", useLeaseWait|usePool|useNested|useDo|useNames, opts)
	if err != nil {
		return err
	}
	_, err = c.run(ctx, names, work, o)
	return err
}

// Job marks the work of [Client.Do], or a [Handle], as a job, which the history always keeps, with
// an exit status: 0 if work returns nil, the ExitCode() of its error if that has
// one, as [os/exec.ExitError] does, and otherwise 1.
func Job() Option {
	return Option{"Job", useDo | useOnce, func(o *options) error {
		o.Role = string(RoleJob)
		return nil
	}}
}

// Once runs work under the lock unless it has already succeeded for this key, such
// as a date or a release. A caller who finds it running waits, and runs it only if
// that run fails or dies. ran says whether this call ran it.
//
// The success is recorded in the same step as the release. Work runs twice if its
// process dies between its return and that step, if Redis cannot be reached then
// (the error is [ErrUnavailable]), or if Redis loses the record.
//
// It takes [Remember], and the options of [Client.Do] but [Shared], [Limit] and [Reentrant].
func (c *Client) Once(ctx context.Context, name, key string, work func(ctx context.Context, fence int64) error, opts ...Option) (ran bool, err error) {
	o, err := c.leaseOptions("Once", useLeaseWait|useOnce, opts)
	err = cmp.Or(err, Key(key).apply(o))
	if err != nil {
		return false, err
	}
	return c.once(ctx, name, work, o)
}

// Key makes a [Handle] that of a job which needs to succeed only once for the key, as with [Client.Once].
func Key(key string) Option {
	return Option{"Key", useKey, func(o *options) error {
		o.Job = key
		return checkLabel("key", key, 1, lock.MaxOwner)
	}}
}

// Exit gives the release of a job's [Handle] its exit status. 0 records the job's [Key] as done.
func Exit(status int) Option {
	return Option{"Exit", useRelease, func(o *options) error {
		o.exit = &status
		if status < 0 || status > highestExit {
			return invalid("exit status", "must be from 0 to %d, got %d", highestExit, status)
		}
		return nil
	}}
}

// readJob completes the ask of a job that has a key or a period, and wants that many names.
func (o *options) readJob(names int) error {
	switch {
	case o.Job == "" && o.Period == 0:
		return nil
	case o.Job != "" && o.Period != 0:
		return invalid("key", "cannot be combined with a period, which makes its own keys")
	case names > 1 || o.First || o.Limit != 0:
		return invalid("key", "needs one name, and cannot be combined with a limit or with sharing")
	case o.Period != 0:
		if err := o.readPeriod(); err != nil {
			return err
		}
	}
	o.Role, o.Remember = string(RoleJob), cmp.Or(o.Remember, defaultRemember)
	return nil
}

// Remember sets for how long the success of a key is recorded. The default is 30
// days, or two periods for [Client.OncePer].
func Remember(d time.Duration) Option {
	return Option{"Remember", useOnce, func(o *options) error {
		o.Remember = d
		if d < time.Millisecond || d > longestRemember {
			return invalid("remember", "must be from 1ms to 10 years, got %v", d)
		}
		return nil
	}}
}

func (c *Client) once(ctx context.Context, name string, work func(context.Context, int64) error, o *options) (bool, error) {
	if err := o.readJob(1); err != nil {
		return false, err
	}
	ran, err := c.run(ctx, []string{name}, work, o)
	if !ran && errors.Is(err, ErrDone) {
		return false, nil
	}
	return ran, err
}

// run is the one way in which a function runs under a lease.
func (c *Client) run(ctx context.Context, names []string, work func(context.Context, int64) error, o *options) (ran bool, err error) {
	if work == nil {
		return false, invalid("work", "is nil")
	}
	o.Terms.Scoped = true
	lease, err := c.lease(ctx, names, o)
	if err != nil {
		return false, err
	}
	status := 1 // unless work returns
	defer func() {
		cause := lease.cause()
		switch released := lease.finish(ctx, o, status, cause); {
		case errors.Is(released, ErrLost), released != nil && o.Job != "" && status == 0:
			cause = released
		case released != nil && cause == nil:
			c.cfg.store.Logger.Warn("dibs: the lease is not released yet, and lapses unless Redis comes back", "name", lease.Name(), "error", released)
		}
		if cause != nil && !errors.Is(err, cause) {
			err = errors.Join(cause, err)
		}
	}()
	err = work(lease.Context(), lease.Fence())
	status = exitStatus(err)
	return true, err
}

func exitStatus(err error) int {
	if err == nil {
		return 0
	}
	var exit interface{ ExitCode() int }
	if errors.As(err, &exit) && exit.ExitCode() > 0 {
		return min(exit.ExitCode(), highestExit)
	}
	return 1
}

// finish releases the lease after its work.
func (l *Lease) finish(ctx context.Context, o *options, status int, cause error) error {
	if errors.Is(cause, ErrLost) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), lostReleaseTime)
		defer cancel()
	}
	switch {
	case l.own == nil || o.Role != string(RoleJob):
		return l.Release(ctx)
	case o.Job != "" && status == 0:
		return explain(l.own.Settle(ctx))
	}
	return explain(l.own.Release(ctx, &status))
}
