package store

import (
	"encoding/json"
	"strconv"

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
	b = b.number("pause", authority.Pause(facts.Term > 0, facts.Replicas != nil).Milliseconds()).flag("hasty", p.skipsPause())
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
