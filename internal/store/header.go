package store

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/link"
)

// news is something for the server's record, as epoch.lua describes it.
type news struct {
	Epoch     string `json:"epoch,omitempty"`
	Returned  bool   `json:"returned,omitempty"`
	Witnessed int64  `json:"witnessed,omitempty"`
	By        string `json:"by,omitempty"`
	Volunteer bool   `json:"volunteer,omitempty"`
	Roster    string `json:"roster,omitempty"`
	Was       string `json:"was,omitempty"`
}

// calm is a record that the script need not read from a time on, as record.lua describes it.
// That holds for a caller who names the same server and term.
type calm struct {
	record string
	from   int64 // Unix µs
	server string
	term   int64
}

// header is the start of a script call's arguments, as batch.lua describes it.
type header struct {
	channel       string
	cache, hasty  bool
	memory, sweep int64
	server        string
	term, floor   int64
	pause         time.Duration
	news          news
	calm          calm
}

// header needs p.mu.
func (p *primary) header(t *trip, facts *link.Facts, ops []*op, first bool) header {
	s := p.store
	h := header{
		channel: s.channels, cache: s.asCache(facts), hasty: p.skipsPause(), memory: facts.MaxMemory,
		sweep: int64(p.sweeps.next(ops)), server: facts.ID, term: facts.Term, floor: s.floor.Load(),
		pause: authority.Pause(facts.Term > 0, facts.Replicas != nil), calm: p.calm,
	}
	if first {
		h.news = t.news
		if epoch, known := p.epochs[facts.ID]; known && facts.ID != p.server {
			h.news = news{Epoch: epoch, Returned: true}
		}
	}
	return h
}

func (h *header) appendTo(args []any) []any {
	caller := make(object, 0, 256).digits("floor", h.floor).number("pause", h.pause.Milliseconds()).flag("hasty", h.hasty)
	if h.server != "" {
		caller = strconv.AppendInt(caller.text("server", h.server).name("term"), h.term, 10)
	}
	known := h.calm
	if h.news != (news{}) {
		text, _ := json.Marshal(h.news) // plain values always encode
		caller, known = append(caller.name("news"), text...), calm{}
	}
	if known.from == 0 || known.server != h.server || known.term != h.term {
		known = calm{}
	}
	cache := ""
	if h.cache {
		cache = "cache"
	}
	return append(args, h.channel, cache, positive(h.memory), positive(h.sweep), caller.end(), known.record, max(known.from, h.floor))
}

// positive gives "" for a number that is not.
func positive(n int64) any {
	if n <= 0 {
		return ""
	}
	return n
}
