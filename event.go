package dibs

import (
	"errors"
	"time"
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
}

func (c *Client) emit(e Event) {
	for _, observe := range c.cfg.observers {
		observe(e)
	}
}

func (a *acquisition) report(err error) {
	if len(a.client.cfg.observers) == 0 {
		return
	}
	e := Event{Type: EventGranted, Kind: Kind(a.Kind), Owner: a.Owner, Waited: time.Since(a.start), Err: err}
	if err == nil {
		for _, hold := range a.holds {
			e.Name = hold.Name
			a.client.emit(e)
		}
		return
	}
	e.Type, e.Name = EventFailed, a.client.store.Name(a.keys[0])
	if busy, ok := errors.AsType[*BusyError](err); ok {
		e.Type, e.Name = EventRefused, busy.Locks[0].Name
	}
	a.client.emit(e)
}
