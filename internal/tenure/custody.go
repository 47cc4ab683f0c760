package tenure

import (
	"sync"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/lock"
)

const (
	// mostInCustody bounds the memory that custody takes. A hold beyond it is not looked after.
	mostInCustody = 50_000
	// lookAfter is the age at which a hold is looked at again. With the keeper's tick, that is within 2 s.
	lookAfter = 2*time.Second - lock.Probe
)

// custody has the holds without a process that this client has granted or renewed. It never renews them.
// It puts them back if Redis loses them, and so it must forget those that have ended, by whatever client.
type custody struct {
	mu    sync.Mutex
	holds map[holdID]*charge
}

type holdID struct {
	name  string
	fence int64
}

// charge is a hold in custody. Its ask and hold never change, and the rest is under the custody's mutex.
type charge struct {
	ask  *lock.Ask
	hold *lock.Hold
	// expiry is the soonest that it can end, as far as is known, and seen when that was last looked at.
	expiry, seen time.Time
}

// take looks after a hold that an answer with this trust has just promised.
func (e *Engine) take(ask *lock.Ask, hold *lock.Hold, trust *authority.Trust) {
	c, id := &e.custody, holdID{hold.Name, hold.Fence}
	if hold.Fence == 0 { // it is another program's
		return
	}
	next := &charge{ask: ask, hold: hold, expiry: trust.Expiry, seen: trust.Answered}
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.holds[id]
	if known != nil && known.expiry.Before(next.expiry) || known == nil && len(c.holds) < mostInCustody {
		c.holds[id] = next
	}
	e.keeper.start(e)
}

func (c *custody) forget(name string, fence int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.holds, holdID{name, fence})
}

// due gives the holds that have not been looked at for that long, and counts them as looked at.
func (c *custody) due(age time.Duration) (due []*charge) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	for id, ch := range c.holds {
		// One that seems to have expired may have been renewed through another client, which a last look shows.
		if now.Sub(ch.expiry) > lookAfter+lock.Probe {
			delete(c.holds, id)
		} else if now.Sub(ch.seen) >= age {
			ch.seen, due = now, append(due, ch)
		}
	}
	return due
}

// lookAfterCustody glances at the holds that are due, and asks properly about those that are not as promised.
func (e *Engine) lookAfterCustody() {
	var exclusive, others []*charge
	var names []string
	for _, ch := range e.custody.due(lookAfter) {
		if ch.hold.Limit == 0 {
			exclusive, names = append(exclusive, ch), append(names, ch.hold.Name)
		} else {
			others = append(others, ch)
		}
	}
	e.restore(others)
	if names == nil {
		return
	}
	e.store.Send(&lock.Call{Request: lock.Request{Verb: lock.Glance, Names: names}, Done: func(answer lock.Answer) {
		if glimpsed, ok := answer.(lock.Glimpsed); ok {
			e.restore(e.custody.amiss(exclusive, glimpsed.Holds))
		}
	}})
}

// amiss takes in a glimpse of each hold, and gives those that are missing or end sooner than promised.
func (c *custody) amiss(charges []*charge, glimpses []lock.Glimpse) (amiss []*charge) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, ch := range charges {
		switch g := glimpses[i]; {
		case g.Fence != ch.hold.Fence || ch.expiry.Sub(g.Expiry) > lock.Probe:
			amiss = append(amiss, ch)
		case g.Expiry.After(ch.expiry):
			ch.expiry = g.Expiry
		}
	}
	return amiss
}

// restore has the store put back each hold that it has lost, with the time that the hold has left.
func (e *Engine) restore(charges []*charge) {
	c := &e.custody
	var calls []*lock.Call
	c.mu.Lock()
	for _, ch := range charges {
		id, left := holdID{ch.hold.Name, ch.hold.Fence}, time.Until(ch.expiry)
		if c.holds[id] != ch {
			continue
		}
		if left <= 0 {
			delete(c.holds, id)
			continue
		}
		request := lock.Request{Verb: lock.Restore, Names: []string{id.name}, Ask: ch.ask, Fence: id.fence, Hold: ch.hold, Lasts: left}
		calls = append(calls, &lock.Call{Request: request, Done: func(answer lock.Answer) { c.restored(ch, answer) }})
	}
	c.mu.Unlock()
	e.send(calls)
}

func (c *custody) restored(ch *charge, answer lock.Answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := holdID{ch.hold.Name, ch.hold.Fence}
	switch a := answer.(type) {
	case lock.Kept:
		// It may have been renewed elsewhere, or have seemed to last longer while the server's clock was set back.
		moved := a.Trust.Expiry.Sub(ch.expiry)
		if moved > lock.Probe || moved < -lock.Probe && a.Trust.Replicated {
			ch.expiry = a.Trust.Expiry
		}
	case lock.Lost:
		if c.holds[id] == ch {
			delete(c.holds, id)
		}
	default:
		ch.seen = time.Time{}
	}
}
