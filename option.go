package dibs

import (
	"cmp"
	"time"

	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/tenure"
)

// Forever has [Wait] go on until the context ends.
const Forever = lock.Forever

const (
	defaultLeaseTTL = 30 * time.Second
	defaultClaimTTL = 60 * time.Second
)

// An Option changes one call. Each call says which options it takes, and any other
// is an [ErrInvalid].
type Option struct {
	name  string
	uses  use
	apply func(*options) error
}

// use is a set of calls that take the same options.
type use uint

const (
	useLease use = 1 << iota // any lease of a process
	useLeaseWait
	usePool // a lease that may be shared
	useNested
	useDo
	useOnce
	usePeriod
	useKey
	useNames // a call that takes all of its names, or the first free
	useResume
	useRelease
	useDetached
	useClaim
	useClaimWait
	useRenew
	useHeld // any call about an existing claim
	useFence
	useBreak
	useDisplace
)

// options is what a call's options have set.
type options struct {
	tenure.Want
	hasWait   bool
	fence     int64
	anyTab    bool
	reentrant bool
	asRelease bool
	at        time.Time
	requestID string
	exit      *int
}

func asking(ask lock.Ask) *options { return &options{Want: tenure.Want{Ask: ask}} }

func (o *options) read(call string, uses use, opts []Option) error {
	for _, opt := range opts {
		if opt.uses&uses == 0 {
			return invalid("option", "%s does not apply to %s", cmp.Or(opt.name, "Option{}"), call)
		}
		if err := opt.apply(o); err != nil {
			return err
		}
	}
	switch {
	case o.OnWait != nil && o.Wait == 0 && !o.hasWait:
		return invalid("option", "OnWait does not apply to %s without Wait", call)
	case o.Take > 0 && o.Limit < 1:
		return invalid("take", "needs a limit to take from")
	case o.Take > max(o.Limit, 0):
		return invalid("take", "must be at most the limit of %d, got %d", o.Limit, o.Take)
	case o.Terms.Grace > o.TTL/3:
		return invalid("grace", "must be at most a third of the TTL of %v, got %v", o.TTL, o.Terms.Grace)
	case o.Terms.MaxHold > 0 && o.MinHold > o.Terms.MaxHold:
		return invalid("minimum hold", "must not exceed the maximum hold of %v, got %v", o.Terms.MaxHold, o.MinHold)
	}
	return nil
}

// TTL sets how long a hold lasts unless it is renewed: from 100 ms to 115 days.
// The default is 30 s for a lease, 60 s for a claim, and the claim's own for
// [Client.Renew].
func TTL(d time.Duration) Option {
	return Option{"TTL", useLease | useDetached | useClaim | useRenew, func(o *options) error {
		o.TTL = d
		if d < lock.MinTTL || d > lock.MaxTTL {
			return invalid("ttl", "must be from 100ms to 115 days, got %v", d)
		}
		return nil
	}}
}

// Wait sets how long to queue for a busy lock; 0 is a try. By default a lease
// waits [Forever] and a claim does not wait. A call with a limit keeps to it, also if
// Redis is slow or has just started, but gives Redis 0.4 s for a first answer. A try waits
// for that however long it takes. Unlike a deadline on the context, Wait never ends the work of [Client.Do].
func Wait(d time.Duration) Option {
	return Option{"Wait", useLeaseWait | useClaimWait, func(o *options) error {
		o.Wait, o.hasWait = d, true
		if d < 0 {
			return invalid("wait", "must not be negative, got %v", d)
		}
		return nil
	}}
}

// OnWait has f called on joining a queue and about once a second in it, with the
// lock and the caller's place, 1 at the front. f runs on the caller's goroutine.
// It must not close the client, and must return quickly: a waiter that is silent
// for 3 s loses its place.
func OnWait(f func(lock Lock, place int)) Option {
	return Option{"OnWait", useLeaseWait | useClaimWait, func(o *options) error {
		o.OnWait = nil
		if f != nil {
			o.OnWait = func(v lock.View, place int) { f(lockOf(v), place) }
		}
		return nil
	}}
}

// Owner says who holds a lease or breaks a hold, for others to see. The default
// is the host's name and the process id.
func Owner(owner string) Option {
	return Option{"Owner", useLease | useBreak, func(o *options) error {
		o.Owner = owner
		return checkOwner(owner)
	}}
}

// OwnerName says how to show the owner of a new hold, or who breaks one, where
// the owner is an id: up to 256 bytes. It plays no part in who holds what.
func OwnerName(name string) Option {
	return Option{"OwnerName", useLease | useDetached | useClaim | useBreak, func(o *options) error {
		o.Display = name
		return checkLabel("owner name", name, 0, lock.MaxOwner)
	}}
}

// Note says what a new hold is for, for others to see: up to 1 KiB.
func Note(note string) Option {
	return Option{"Note", useLease | useDetached | useClaim, func(o *options) error {
		o.Note = note
		return checkText("note", note, 0, lock.MaxText)
	}}
}

// Tab tells apart the places where the owner of a claim works. It is never
// shown, so it can also serve as a secret. The default is the empty tab.
func Tab(tab string) Option {
	return Option{"Tab", useClaim | useHeld, func(o *options) error {
		o.Tab = tab
		return checkLabel("tab", tab, 0, lock.MaxOwner)
	}}
}

// AnyTab has [Client.Renew], [Client.Check] or [Client.Release] find the owner's
// claim in whichever tab it is.
func AnyTab() Option {
	return Option{"AnyTab", useHeld, func(o *options) error {
		o.anyTab = true
		return nil
	}}
}

// Secret has [Client.Renew], [Client.Check] or [Client.Release] act on the lease
// of a [Handle], and not on a claim. So it does for [Client.RenewAll] and [Client.ReleaseAll].
func Secret(secret string) Option {
	return Option{"Secret", useHeld, func(o *options) error {
		o.Secret = secret
		if secret == "" || len(secret) > lock.MaxText {
			return invalid("lease", "must be the secret that came with the lease")
		}
		readJobSuffix(&o.Ask)
		return nil
	}}
}

// Quota refuses a claim or a detached lease with [ErrQuota] if its owner would then
// have more than n holds. They are counted in Redis, so all processes agree.
func Quota(n int) Option {
	return Option{"Quota", useClaim | useDetached, func(o *options) error {
		o.Quota = n
		if n < 1 {
			return invalid("quota", "must be 1 or more, got %d", n)
		}
		return nil
	}}
}

// AsRelease has a break or take-over recorded as the release of the hold that it
// ends, for a program in which that is routine.
func AsRelease() Option {
	return Option{"AsRelease", useDisplace, func(o *options) error {
		o.asRelease = true
		return nil
	}}
}

// Fence confines [Client.Renew], [Client.Check] or [Client.Release] to the claim
// with this fence, so that a late request leaves the owner's next claim alone.
func Fence(fence int64) Option {
	return Option{"Fence", useFence, func(o *options) error {
		o.fence = fence
		return checkFence(fence)
	}}
}

func checkFence(fence int64) error {
	if fence < 1 || fence > lock.MaxFence {
		return invalid("fence", "must be from 1 to 2^53-1, got %d", fence)
	}
	return nil
}

// Shared asks for a lease that any number of shared leases may hold together.
func Shared() Option {
	return Option{"Shared", usePool, func(o *options) error {
		return o.setLimit(Unlimited)
	}}
}

// Limit asks for a lease that up to n leases may hold together. While a lock is held
// with one limit, a call with another waits until those holders are done.
func Limit(n int) Option {
	return Option{"Limit", usePool, func(o *options) error {
		if n < 1 || n > lock.MaxLimit {
			return invalid("limit", "must be from 1 to %d, got %d", lock.MaxLimit, n)
		}
		return o.setLimit(n)
	}}
}

func (o *options) setLimit(limit int) error {
	if o.Limit != 0 && (o.Limit == Unlimited) != (limit == Unlimited) {
		return invalid("limit", "cannot be combined with shared: a hold is one or the other")
	}
	o.Limit = limit
	return nil
}

// NoRenewal makes a lease end with its TTL, unless [Lease.Renew] is called.
func NoRenewal() Option {
	return Option{"NoRenewal", useLease, func(o *options) error {
		o.Terms.Fixed = true
		return nil
	}}
}

// MaxHold ends a lease d after it is granted, with the cause [ErrMaxHold], and
// releases it after any [Grace], whether or not the work has returned.
func MaxHold(d time.Duration) Option {
	return Option{"MaxHold", useLease | useResume, func(o *options) error {
		o.Terms.MaxHold = d
		if d <= 0 {
			return invalid("maximum hold", "must be more than 0, got %v", d)
		}
		return nil
	}}
}

// MinHold keeps the lock until d after the grant, even if the lease is released
// sooner or its process dies. Release still returns at once.
func MinHold(d time.Duration) Option {
	return Option{"MinHold", useLease, func(o *options) error {
		o.MinHold = d
		if d < 0 || d > lock.MaxTTL {
			return invalid("minimum hold", "must be from 0 to 115 days, got %v", d)
		}
		return nil
	}}
}

// Grace gives the work time to stop: a lease that cannot be renewed ends its
// context at least d before the lock can pass on, and [MaxHold] releases d after
// it ends the context. It is at most a third of the TTL. While a replica is behind,
// it shrinks to 1 s.
func Grace(d time.Duration) Option {
	return Option{"Grace", useLease | useResume, func(o *options) error {
		o.Terms.Grace = d
		if d < 0 {
			return invalid("grace", "must not be negative, got %v", d)
		}
		return nil
	}}
}
