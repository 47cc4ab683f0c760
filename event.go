package dibs

import (
	"context"
	"errors"
	"time"

	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/tenure"
)

// EventType says what happened.
type EventType string

// The events.
const (
	EventGranted   EventType = "granted"
	EventRefused   EventType = "refused" // busy, at once or when the wait ran out
	EventFailed    EventType = "failed"  // asked for, and cancelled or unavailable
	EventReleased  EventType = "released"
	EventLost      EventType = "lost"      // a lease ended as lost, or a claim's renewal or release was refused
	EventDisplaced EventType = "displaced" // this client broke a hold or took it over
)

// Event tells an observer what became of one of this client's calls or leases.
// A call for several names has an event for each hold, or one if it gets none.
type Event struct {
	Type  EventType
	Kind  Kind // empty for EventDisplaced
	Name  string
	Owner string // who made the call
	// Waited is how long the call took to be granted, refused or to fail.
	Waited time.Duration
	// Held is how long a released hold or lost lease lasted, if that is known.
	Held time.Duration
	Err  error
	// Fence is the hold's, if it is known.
	Fence int64
	// Context is that of the call; for the end of a lease, that of the call that took it.
	// It may have ended. Renewals in the background have no event.
	Context context.Context
}

func (c *Client) emit(e Event) {
	for _, observe := range c.cfg.observers {
		observe(e)
	}
}

// report tells the observers what became of a call for a lock.
func (c *Client) report(ctx context.Context, want *tenure.Want, began time.Time, holds []lock.Hold, err error) {
	if len(c.cfg.observers) == 0 {
		return
	}
	e := Event{Type: EventGranted, Kind: Kind(want.Kind), Owner: want.Owner, Context: ctx, Waited: time.Since(began), Err: err}
	if err == nil {
		for _, h := range holds {
			e.Name, e.Fence = h.Name, h.Fence
			c.emit(e)
		}
		return
	}
	e.Type, e.Name = EventFailed, want.Names[0]
	if busy, ok := errors.AsType[*BusyError](err); ok {
		e.Type, e.Name = EventRefused, busy.Locks[0].Name
	}
	c.emit(e)
}

// leaseObserver tells the observers how a lease has ended.
type leaseObserver Lease

func (o *leaseObserver) LeaseEnded(l *tenure.Lease, lost bool, err error) {
	if len(o.client.cfg.observers) == 0 {
		return
	}
	e := Event{Type: EventReleased, Kind: KindLease, Context: o.caller, Held: time.Since(l.Granted()), Err: explain(err)}
	if lost {
		e.Type = EventLost
	}
	for _, h := range l.Holds() {
		e.Name, e.Owner, e.Fence = h.Name, h.Owner, h.Fence
		o.client.emit(e)
	}
}
