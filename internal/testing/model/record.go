package model

import (
	"cmp"
	"strings"

	"github.com/dibs/dibs/internal/authority"
)

const (
	longestPause  = int64(authority.LongestPause / 1e6)
	witnessTurn   = 300
	addressMemory = 60_000
	longestGap    = 1000
	latestOpening = 30_000
)

// Record is what the script knows of its partition.
type Record struct {
	Epoch     int64  `json:"epoch,string"`
	Server    string `json:"server,omitempty"`
	Term      int64  `json:"term,string"`
	Before    int64  `json:"before"`
	Began     int64  `json:"began"`
	Opens     int64  `json:"opens"`
	Witnessed int64  `json:"witnessed,omitempty"`
	Asking    int64  `json:"asking,omitempty"`
	Watched   int64  `json:"watched,omitempty"`
	Found     int64  `json:"found,omitempty,string"`
	Answered  int64  `json:"answered,omitempty"`
	Stalled   int64  `json:"stalled,omitempty"`
	Floor     int64  `json:"floor,omitempty,string"`
	Roster    string `json:"roster,omitempty"`
	// Witnesses has the time for each kind of witness. It is replaced, never changed.
	Witnesses map[string]int64 `json:"witnesses,omitempty"`
}

// News is something for the record.
type News struct {
	Epoch                       int64 `json:",string"`
	Returned, Volunteer, Strong bool
	Witnessed                   int64
	By, Roster, Was             string
}

func (r *run) openRecord() {
	record := &r.Record
	hasReturned := r.News != nil && r.News.Returned && r.News.Epoch == record.Epoch
	if record.Epoch == 0 || hasReturned || record.Epoch < r.Epoch || r.Server != "" && (r.Server != record.Server || r.Term > record.Term) {
		r.beginEpoch()
	}
	// The clock has stepped back.
	if record.Witnessed > r.Now {
		record.Witnessed, record.Witnesses, record.Asking, r.Wrote = 0, nil, 0, true
	}
	if record.Began > r.Now {
		record.Began, record.Opens, r.Wrote = r.Now, min(record.Opens, r.Now+longestPause), true
	}
	if r.Floor > max(r.nowMicro, record.Floor) {
		record.Floor, r.Wrote = r.Floor, true
	}
	if record.Answered != 0 {
		r.countPause()
	}
	if r.News != nil && r.News.Epoch == record.Epoch {
		r.takeNews(r.News)
	}
	r.Wrote = r.Wrote || r.News != nil
	r.paused = !r.SkipPause && r.Now < record.Opens
}

func (r *run) beginEpoch() {
	old, pause := r.Record, r.Pause
	if old.Epoch != 0 {
		pause = longestPause
	}
	r.Record = Record{
		Epoch: max(r.nowMicro, r.Epoch+1), Found: old.Found, Answered: r.Now, Server: cmp.Or(r.Server, old.Server), Term: r.Term, Floor: old.Floor, Roster: old.Roster,
		Before: max(old.Began, old.Witnessed), Began: r.Now, Opens: r.Now + pause,
	}
	if old.Answered == 0 { // the epoch before had got through its pause
		r.Record.Found = r.fence
	}
	r.Wrote = true
	if r.Server == "" {
		r.Record.Term = old.Term
	}
}

// countPause leaves out the time in which the server may have been frozen.
func (r *run) countPause() {
	record := &r.Record
	if stall := r.Now - record.Answered - longestGap; stall > 0 {
		record.Opens, record.Stalled = min(record.Opens+stall, record.Began+latestOpening), record.Stalled+stall
	}
	if r.Now >= record.Opens {
		record.Answered, r.Wrote = 0, true
	} else if max(r.Now-record.Answered, record.Answered-r.Now) >= longestGap/4 {
		record.Answered, r.Wrote = r.Now, true
	}
}

func (r *run) takeNews(news *News) {
	record := &r.Record
	if at := news.Witnessed; at != 0 && at <= r.Now {
		witnesses := map[string]int64{news.By: at}
		if news.Strong {
			witnesses[news.By+"+"] = at
		}
		for by, last := range record.Witnesses {
			if isAddress := strings.ContainsAny(by, ":/"); !isAddress || last >= at-addressMemory {
				witnesses[by] = max(witnesses[by], last)
			}
		}
		record.Witnessed, record.Witnesses = max(record.Witnessed, at), witnesses
	}
	if news.Volunteer && max(r.Now-record.Asking, record.Asking-r.Now) > witnessTurn {
		record.Asking, r.Chosen = r.Now, true
	}
	if news.Roster != "" && news.Was == record.Roster {
		record.Roster = news.Roster
	}
}
