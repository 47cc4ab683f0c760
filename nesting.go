package dibs

import (
	"context"
	"errors"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/tenure"
)

// heldVariable tells a child process of the holds that it runs under.
const heldVariable = "DIBS_HELD"

// Reentrant lets a call enter under a lease on the same name that its context
// already runs under, or that a parent `dibs run` holds. It gets that hold and its
// fence, its context ends when that hold does, and its release frees nothing. Without it such a call is an [ErrInvalid],
// since it would wait for itself.
func Reentrant() Option {
	return Option{"Reentrant", useNested, func(o *options) error {
		o.reentrant = true
		return nil
	}}
}

type leaseKey struct{}

// LeaseFrom gives the innermost lease that ctx runs under: in the work of
// [Client.Do], for one.
func LeaseFrom(ctx context.Context) (*Lease, bool) {
	l, ok := ctx.Value(leaseKey{}).(*Lease)
	return l, ok
}

// Outside gives a context with the values of ctx, but that runs under no lease and does not end
// with ctx. It is for a goroutine that is started under a lock, and wants its own turn at it.
func Outside(ctx context.Context) context.Context {
	return context.WithValue(context.WithoutCancel(ctx), leaseKey{}, nil)
}

// leaseScope is the caller's context, with the lease in it.
type leaseScope Lease

func (s *leaseScope) Deadline() (time.Time, bool) { return s.caller.Deadline() }
func (s *leaseScope) Done() <-chan struct{}       { return s.caller.Done() }
func (s *leaseScope) Err() error                  { return s.caller.Err() }

func (s *leaseScope) Value(key any) any {
	if key == (leaseKey{}) {
		return (*Lease)(s)
	}
	return s.caller.Value(key)
}

// Environ gives the variables for a child process that works under the lease:
// DIBS_NAME, DIBS_FENCE, DIBS_SLOTS if it has slots, and DIBS_HELD, by which dibs in that
// process knows not to wait for its own parent.
func (l *Lease) Environ() []string {
	held := url.Values{}
	for key, fences := range l.client.inherited {
		held[key] = slices.Clone(fences)
	}
	for outer := l; outer != nil; outer, _ = LeaseFrom(outer.caller) {
		for _, h := range outer.holds() {
			held.Add(outer.client.cfg.store.KeyPrefix+h.Name, strconv.FormatInt(h.Fence, 10))
		}
	}
	environ := []string{"DIBS_NAME=" + l.Name(), "DIBS_FENCE=" + strconv.FormatInt(l.Fence(), 10), heldVariable + "=" + held.Encode()}
	var slots []string
	for _, slot := range l.holds()[0].Slots {
		slots = append(slots, strconv.Itoa(slot))
	}
	if slots != nil {
		environ = append(environ, "DIBS_SLOTS="+strings.Join(slots, ","))
	}
	return environ
}

// inheritance has the fences of a parent process's holds, by lock key.
type inheritance url.Values

func inherit() inheritance {
	held, _ := url.ParseQuery(os.Getenv(heldVariable)) // each is checked in Redis before it counts
	return inheritance(held)
}

// entry is a lease's stay under another's holds.
type entry struct {
	holds []lock.Hold
	// outer is nil for a parent process's holds.
	outer  *Lease
	ctx    context.Context
	cancel context.CancelCauseFunc
	stop   func() bool
}

// nested looks whether the call runs under live holds of the names that it wants. It gives
// them if it is to enter, and fails if they alone exclude it.
func (c *Client) nested(ctx context.Context, want *tenure.Want, reentrant bool) (*entry, error) {
	innermost, _ := LeaseFrom(ctx)
	if innermost == nil && len(c.inherited) == 0 || want.First && want.Wait == 0 {
		return nil, nil
	}
	var e entry
	var excluded *lock.Hold
	admitted, open := reentrant && !want.First, len(want.Names)
	for _, name := range want.Names {
		found, err := c.outerHolds(ctx, innermost, name)
		if err != nil {
			return nil, err
		}
		if found == nil {
			admitted = false
			continue
		}
		h, limit := &found[0].Hold, want.Limit
		admitted = admitted && (h.Limit == 0 || h.Limit == limit) && (e.holds == nil || found[0].lease == e.outer)
		e.holds, e.outer = append(e.holds, *h), found[0].lease
		taken := max(want.Take, 1)
		for i := range found {
			taken += weight(&found[i].Hold)
		}
		if h.Limit == 0 || h.Limit != limit || limit > 0 && taken > limit {
			excluded, open = h, open-1
		}
	}
	if admitted {
		return &e, nil
	}
	if excluded == nil || want.First && open > 0 {
		return nil, nil
	}
	fix := "use Reentrant (--reentrant) to enter under it"
	if reentrant || want.First || !want.HasProcess() || want.Job != "" {
		fix = "it cannot be entered, so release it first"
	}
	return nil, invalid("name", "%q would wait for itself: this call runs under its hold with fence %d, %s; %s",
		excluded.Name, excluded.Fence, describe(lockOf(lock.View{Holds: []lock.Hold{*excluded}})), fix)
}

// outerHold has no lease if it is a parent process's.
type outerHold struct {
	lock.Hold
	lease *Lease
}

// outerHolds finds the live holds of the name that a context or a parent process has. Unless
// one is this client's own, only Redis can say that it is of the same lock.
func (c *Client) outerHolds(ctx context.Context, innermost *Lease, name string) (found []outerHold, err error) {
	key := c.cfg.store.KeyPrefix + name
	candidates := map[int64]*Lease{}
	for _, text := range c.inherited[key] {
		fence, _ := strconv.ParseInt(text, 10, 64)
		candidates[fence] = nil
	}
	for l := innermost; l != nil; l, _ = LeaseFrom(l.caller) {
		for _, h := range l.holds() {
			switch {
			case l.own == nil || l.own.Ended() != nil || l.client.cfg.store.KeyPrefix+h.Name != key:
			case l.client == c:
				found = append(found, outerHold{h, l})
			default:
				candidates[h.Fence] = l
			}
		}
	}
	if len(candidates) == 0 {
		return found, nil
	}
	views, err := c.read(ctx, []string{name})
	if err != nil {
		return nil, err
	}
	for _, h := range views[0].Holds {
		if l, ok := candidates[h.Fence]; ok && h.Fence != 0 && !h.Finished {
			found = append(found, outerHold{h, l})
		}
	}
	return found, nil
}

func (l *Lease) enter(e *entry) {
	l.entered = e
	e.ctx, e.cancel = context.WithCancelCause((*leaseScope)(l))
	ending := e.outer.Context()
	e.stop = context.AfterFunc(ending, func() { e.cancel(context.Cause(ending)) })
}

func (e *entry) leave() error {
	e.stop()
	e.cancel(nil)
	if cause := e.outer.cause(); errors.Is(cause, ErrLost) {
		return cause
	}
	return nil
}
