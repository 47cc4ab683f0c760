package cli

import (
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/dibs/dibs"
)

// leaseFlags are what `dibs run` and `dibs acquire` share: which lease to ask for, and how to wait.
type leaseFlags struct {
	queueFlags
	noise                       noiseFlags
	nonblock, shared, exclusive bool
	conflictStatus, limit, take int
	wait, ttl                   time.Duration
	owner, note                 string
}

// add leaves --ttl to the command, which has its own meaning and default for it.
func (l *leaseFlags) add(f *pflag.FlagSet) {
	l.conflictStatus = exitBusy
	f.BoolVarP(&l.nonblock, "nonblock", "n", false, "fail at once if the lock is busy")
	f.VarP(duration(&l.wait), "wait", "w", "give up after waiting this long (default never)")
	f.VarP(decimal(&l.conflictStatus), "conflict-exit-code", "E", "exit status when the lock is busy")
	l.queueFlags.add(f)
	f.BoolVarP(&l.shared, "shared", "s", false, "share the lock with any number of other --shared holders")
	f.BoolVarP(&l.exclusive, "exclusive", "x", false, "hold the lock alone, which is the default")
	f.Var(decimal(&l.limit), "limit", "share the lock, which has N slots")
	f.Var(decimal(&l.take), "take", "take N of the slots of --limit (default 1)")
	f.StringVar(&l.owner, "owner", "", "`ID` that others see as the holder (default host:pid)")
	f.StringVar(&l.note, "note", "", "`TEXT` that others see with the hold")
	l.noise.add(f)
	addFlockFlags(f, &l.exclusive)
}

// options leaves out --owner, which is an option of some calls and an argument of others.
func (l *leaseFlags) options(f *pflag.FlagSet) ([]dibs.Option, error) {
	switch {
	case l.nonblock && l.wait > 0:
		return nil, invalid("wait", "cannot be combined with --nonblock")
	case l.exclusive && (l.shared || f.Changed("limit")):
		return nil, invalid("exclusive", "cannot be combined with --shared or --limit")
	case f.Changed("take") && !f.Changed("limit"):
		return nil, invalid("take", "needs --limit, which says how many slots there are")
	case l.conflictStatus < 0 || l.conflictStatus > 255:
		return nil, invalid("conflict-exit-code", "must be from 0 to 255, got %d", l.conflictStatus)
	}
	wait := dibs.Forever
	if l.nonblock || f.Changed("wait") {
		wait = l.wait
	}
	opts := append(l.queueFlags.options(f), dibs.TTL(l.ttl), dibs.Note(l.note), dibs.Wait(wait))
	opts = append(opts, ifGiven(f, map[string]dibs.Option{"limit": dibs.Limit(l.limit), "take": dibs.Take(l.take)})...)
	if l.shared {
		opts = append(opts, dibs.Shared())
	}
	if l.firstFree {
		opts = append(opts, dibs.FirstFree())
	}
	return opts, nil
}

// onConflict gives a refusal the exit status of -E, and the silence that was asked for.
func (l *leaseFlags) onConflict(a *app, err error) error {
	if !errors.Is(err, dibs.ErrBusy) {
		return err
	}
	if !a.json && l.noise.silences(l.conflictStatus == 0) {
		err = nil
	}
	return &exitError{l.conflictStatus, err}
}
