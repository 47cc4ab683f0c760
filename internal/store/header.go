package store

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/link"
)

// news is something for the server's record, as record.lua describes it.
type news struct {
	Epoch     string `json:"epoch,omitempty"`
	Returned  bool   `json:"returned,omitempty"`
	Witnessed int64  `json:"witnessed,omitempty"`
	By        string `json:"by,omitempty"`
	Volunteer bool   `json:"volunteer,omitempty"`
	Roster    string `json:"roster,omitempty"`
	Was       string `json:"was,omitempty"`
}

// header gives the first argument of a script call, as batch.lua describes it. The caller
// holds p.mu.
func (p *primary) header(t *trip, facts *link.Facts, ops []*op, first bool) string {
	s := p.store
	b := make(object, 0, 256).text("sys", s.keys().sys).text("channel", s.channels).digits("floor", s.floor.Load())
	if facts.ID != "" {
		b = strconv.AppendInt(b.text("server", facts.ID).name("term"), facts.Term, 10)
	}
	b = b.number("pause", authority.Pause(facts.Term > 0, facts.Replicas != nil).Milliseconds()).flag("hasty", s.cfg.NoPause || facts.Embedded)
	b = b.flag("cache", s.asCache(facts)).flag("cluster", p.home.tag != "").number("memory", max(facts.MaxMemory, 0))
	b = b.number("sweep", int64(p.sweeps.next(ops)))

	n := t.news
	if epoch, known := p.epochs[facts.ID]; known && facts.ID != p.server {
		n = news{Epoch: epoch, Returned: true}
	}
	if first && n != (news{}) {
		text, _ := json.Marshal(n) // plain values always encode
		b = append(b.name("news"), text...)
	}
	return b.end()
}

const (
	sweepEvery = 50 * time.Millisecond
	// leastSweep entries are cleared at least. A call of the client's own clears idleSweep.
	leastSweep = 32
	idleSweep  = 256
)

// sweeps has the calls of a client clear more entries of the index than they add.
type sweeps struct {
	added   int
	last    time.Time
	backlog bool
}

func (s *sweeps) next(ops []*op) int {
	for _, o := range ops {
		if o.effect == grant {
			s.added += o.locks()
		}
	}
	if len(ops) > 0 && s.added < 2*leastSweep && !s.backlog && time.Since(s.last) < sweepEvery {
		return 0
	}
	// A hold on a cache has up to three entries: its own, and those of side keys.
	most := leastSweep + 4*s.added
	if s.added, s.last = 0, time.Now(); len(ops) == 0 {
		return idleSweep
	}
	return most
}
