package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
)

// pingTime bounds a round trip that the client makes on its own account.
const pingTime = time.Second

// errBroken marks a ping whose connection ended at once, which says nothing of the next.
var errBroken = errors.New("the connection broke")

// toAll gives a trip to all the partitions whose record is known, with the news for each.
func (p *primary) toAll(news func(*partition) script.News) *trip {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := &trip{}
	for _, part := range p.owned() {
		if part.record != nil {
			t.visit(part, news(part))
		}
	}
	return t
}

// ping makes a round trip on the client's own account. It fails unless some call has an answer,
// since one partition may be moving.
func (p *primary) ping(t *trip) error {
	if len(t.calls) == 0 {
		return lock.ErrMoving
	}
	t.timeout = pingTime + t.waitTime
	broke := func(err error) bool { return !link.IsAnswer(err) && time.Since(t.sent) < pingTime/2 }
	err := p.travelOnce(t)
	for range 2 { // after a restart, the first try finds the connection broken and the second the script gone
		needsScript := slices.ContainsFunc(t.calls, func(c *call) bool { return redis.HasErrorPrefix(c.err, "NOSCRIPT") })
		if needsScript || err != nil && (link.IsAnswer(err) || errors.Is(err, errResend) || broke(err)) {
			err = p.travelOnce(t)
		}
	}
	if err == nil {
		return nil
	}
	p.store.link.Reload()
	if broke(err) {
		return fmt.Errorf("%w: %w", errBroken, err)
	}
	return err
}

func (p *primary) travelOnce(t *trip) error {
	if err := p.travel(t); err != nil {
		return err
	}
	if slices.ContainsFunc(t.calls, func(c *call) bool { return c.err == nil }) {
		return nil
	}
	return t.calls[0].err
}

// publishRoster stores what this client knows of the replicas, if a record lacks it.
func (p *primary) publishRoster() {
	p.mu.Lock()
	due := slices.ContainsFunc(p.owned(), func(part *partition) bool { return part.record != nil && !part.roster.Equal(part.record.Roster) })
	// A user who may only read would try for ever.
	due = due && time.Since(p.chores.published) >= link.TickEvery
	if due {
		p.chores.published = time.Now()
	}
	p.mu.Unlock()
	if !due {
		return
	}
	t := p.toAll(func(part *partition) script.News {
		text, _ := json.Marshal(part.roster) // plain values always encode
		return script.News{Epoch: part.roster.Epoch, Roster: string(text), Was: part.record.RosterText}
	})
	if p.ping(t) == nil && slices.ContainsFunc(t.calls, func(c *call) bool { return c.err == nil && c.record.RosterText != c.header.News.Was }) {
		p.mu.Lock()
		p.chores.published = time.Time{}
		p.mu.Unlock()
	}
}
