package tenure

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/lock"
)

// extendDelay spares a short hold the extension of its hand-off.
const extendDelay = 5 * time.Millisecond

// Terms are how a process keeps its lease.
type Terms struct {
	// Parent is what the lease's context derives from.
	Parent context.Context
	// Fixed leases are not renewed by themselves.
	Fixed          bool
	MaxHold, Grace time.Duration
	// Scoped says that a function runs under the lease, whose caller is sure to release it.
	Scoped   bool
	Observer Observer
}

// Observer hears once how a lease has ended.
type Observer interface {
	LeaseEnded(l *Lease, lost bool, err error)
}

// phase is a lease's state. Its one timer belongs to the phase.
//
//	handed ─→ held ⇄ inDoubt
//	   └───────┴───────┴─→ ended ─→ releasing
type phase int

const (
	// handed runs on a hand-off. The timer extends that to a whole TTL.
	handed phase = iota
	// held is confirmed. The timer renews it.
	held
	// inDoubt has had a renewal fail, or found a hold missing. The timer tries again soon.
	inDoubt
	// ended has told its work to stop. The timer releases it after a maximum hold, or
	// forgets it once Redis has.
	ended
	// releasing has sent its release.
	releasing
)

// Lease is a process's hold on one name or several. It has no goroutine of its own.
type Lease struct {
	engine  *Engine
	serial  uint64
	ask     *lock.Ask
	terms   *Terms
	holds   []lock.Hold
	granted time.Time

	ctx    leaseContext
	cancel context.CancelCauseFunc
	// watched says that someone has asked for the context, and so may be working under it.
	watched atomic.Bool

	mu       sync.Mutex
	phase    phase
	timer    *time.Timer
	standing []authority.Standing // of each hold
	// oneStanding spares a lease on one name an allocation.
	oneStanding [1]authority.Standing
	writeAt     time.Time // when the next renewal is due; zero for never
	missing     bool      // the next renewal must be a reclaim
	trouble     error     // why the last one did not count
	reclaims    int       // under way
	cause       error     // why the lease ended
	closing     bool      // the engine has told the work to stop
	release     *release
	letGo       bool // the holder has called Release
	onLetGo     chan struct{}
}

// leaseContext looks at the clock, because after a pause of the process the work may run
// before the timer does.
type leaseContext struct {
	context.Context
	lease *Lease
}

func (ctx *leaseContext) Err() error {
	_ = ctx.lease.Ended()
	return ctx.Context.Err()
}

func newLease(e *Engine, serial uint64, ask *lock.Ask, terms *Terms, grant *lock.Granted, isHanded bool) *Lease {
	l := &Lease{engine: e, serial: serial, ask: ask, terms: terms, holds: grant.Holds, granted: time.Now()}
	l.standing = append(l.oneStanding[:0], make([]authority.Standing, len(grant.Holds))...)
	sent := l.granted
	for i, t := range grant.Trust {
		l.record(i, t, ask.TTL)
		if t.Sent.Before(sent) {
			sent = t.Sent
		}
	}
	if isHanded {
		l.phase, l.writeAt = handed, l.granted.Add(extendDelay)
	} else {
		l.becomeHeld(sent)
	}
	l.ctx.lease = l
	l.ctx.Context, l.cancel = context.WithCancelCause(l.terms.Parent)
	return l
}

func (l *Lease) begin(needsCheck bool) {
	l.mu.Lock()
	l.schedule()
	l.mu.Unlock()
	l.engine.store.Listen()
	if needsCheck {
		l.engine.send(l.checks(func() {}))
	}
}

// record takes in a write of one hold, which was to last at most that long.
func (l *Lease) record(i int, t authority.Trust, lasts time.Duration) {
	if most := t.Sent.Add(lasts); t.Expiry.After(most) {
		t.Expiry = most
	}
	l.standing[i].Record(t)
}

// Context ends when the lease does.
func (l *Lease) Context() context.Context {
	l.watched.Store(true)
	return &l.ctx
}

// Holds must not be changed.
func (l *Lease) Holds() []lock.Hold { return l.holds }

// Granted is when the lease began.
func (l *Lease) Granted() time.Time { return l.granted }

// Deadline gives the time at which the lease ends unless it is renewed first, and the time
// by which its work must have stopped.
func (l *Lease) Deadline() (stop, end time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.deadline()
}

func (l *Lease) deadline() (stop, end time.Time) {
	for i := range l.standing {
		s, e := l.standing[i].Deadline(l.ask.TTL, l.terms.Grace)
		if i == 0 || s.Before(stop) {
			stop = s
		}
		if i == 0 || e.Before(end) {
			end = e
		}
	}
	if most := l.granted.Add(l.terms.MaxHold); l.terms.MaxHold > 0 && stop.After(most) {
		stop = most
		if end.After(most.Add(l.terms.Grace)) {
			end = most.Add(l.terms.Grace)
		}
	}
	return stop, end
}

// expiry gives the time until which Redis keeps all the holds.
func (l *Lease) expiry() (expiry time.Time) {
	for i := range l.standing {
		if e := l.standing[i].Expiry(); i == 0 || e.Before(expiry) {
			expiry = e
		}
	}
	return expiry
}

// Ended gives the cause if the lease is over, and ends it if its time has come.
func (l *Lease) Ended() error {
	l.mu.Lock()
	cause, trouble := l.cause, l.trouble
	deadline, _ := l.deadline()
	l.mu.Unlock()
	if cause != nil || time.Until(deadline) > 0 {
		return cause
	}
	if l.terms.MaxHold > 0 && deadline.Sub(l.granted) >= l.terms.MaxHold {
		return l.becomeEnded(ErrMaxHold)
	}
	why := "could not be renewed in time"
	if l.terms.Fixed {
		why = "reached the end of its TTL"
	}
	if trouble != nil {
		why += " (" + trouble.Error() + ")"
	}
	return l.becomeEnded(l.loss(why))
}

// Cause is like Ended, but also counts the engine's closing.
func (l *Lease) Cause() error {
	cause := l.Ended()
	l.mu.Lock()
	defer l.mu.Unlock()
	if cause == nil && l.closing {
		return lock.ErrClosed
	}
	return cause
}

func (l *Lease) loss(why string) *Loss {
	return &Loss{Lost: lock.Lost{Lock: lock.View{Name: l.holds[0].Name}}, Why: why}
}

func isLoss(err error) bool {
	_, lost := errors.AsType[*Loss](err)
	return lost
}

// becomeHeld and becomeInDoubt need l.mu.
func (l *Lease) becomeHeld(sent time.Time) {
	l.phase, l.trouble, l.writeAt = held, nil, sent.Add(l.ask.TTL/3)
	switch {
	case l.terms.Fixed:
		l.writeAt = time.Time{}
	case l.ask.Inherited():
		l.writeAt = sent.Add(min(l.ask.TTL/6, lock.Probe))
	}
}

func (l *Lease) becomeInDoubt(trouble error, retryIn time.Duration) {
	l.phase, l.trouble = inDoubt, trouble
	if l.missing || !l.terms.Fixed {
		l.writeAt = time.Now().Add(retryIn)
	}
}

// becomeEnded stops renewal and ends the context. It gives the cause that came first.
func (l *Lease) becomeEnded(cause error) error {
	l.mu.Lock()
	if l.cause != nil {
		defer l.mu.Unlock()
		return l.cause
	}
	l.phase, l.cause = ended, cause
	l.cancel(l.engine.explain(cause))
	lost := isLoss(cause)
	switch {
	case lost:
		l.forgetAtExpiry()
	case errors.Is(cause, ErrMaxHold):
		l.setTimer(l.terms.Grace, func() { l.becomeReleasing(nil, false) })
	default:
		l.stopTimer()
	}
	l.mu.Unlock()
	if lost {
		l.terms.Observer.LeaseEnded(l, true, cause)
	}
	return cause
}

// schedule sets the timer of a live lease for its next write, or its deadline. It needs l.mu.
func (l *Lease) schedule() {
	if l.phase >= ended {
		return
	}
	next, _ := l.deadline()
	if !l.writeAt.IsZero() && l.writeAt.Before(next) {
		next = l.writeAt
	}
	if l.timer == nil {
		l.timer = time.AfterFunc(time.Until(next), l.tick)
	} else {
		l.timer.Reset(time.Until(next))
	}
}

func (l *Lease) tick() {
	if l.Ended() != nil {
		return
	}
	l.mu.Lock()
	due := !l.writeAt.IsZero() && time.Until(l.writeAt) <= 0
	if !due {
		l.schedule() // a witness or a late acknowledgement has moved the deadline
	}
	l.mu.Unlock()
	if due {
		l.engine.send(l.writes(false, func() {}))
	}
}

func (l *Lease) setTimer(d time.Duration, f func()) {
	l.stopTimer()
	l.timer = time.AfterFunc(d, f)
}

func (l *Lease) stopTimer() {
	if l.timer != nil {
		l.timer.Stop()
	}
}

// forgetAtExpiry keeps the lease listed while its holder may still release it. It needs l.mu.
func (l *Lease) forgetAtExpiry() {
	if !l.terms.Scoped {
		l.setTimer(time.Until(l.expiry()), l.forget)
	} else {
		l.stopTimer() // Close must wait for its work, and the release follows that
	}
}

func (l *Lease) forget() {
	l.mu.Lock()
	l.stopTimer()
	l.mu.Unlock()
	l.engine.mu.Lock()
	defer l.engine.mu.Unlock()
	delete(l.engine.leases, l.serial)
}
