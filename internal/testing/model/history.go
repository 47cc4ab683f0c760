package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/dibs/dibs/internal/lock"
)

// Entry is an ended hold.
type Entry struct {
	Key, Class, Outcome string
	Hold                Shown
	Ended               int64
	// Note is set for a hold that was displaced.
	Note *Note

	serial int64
}

func (r *run) remember(key string, h *Hold, outcome string, at int64, note *Note) {
	e := Entry{Key: key, Class: "claims", Outcome: outcome, Hold: h.shown(), Ended: at, Note: note}
	switch {
	case note != nil:
		e.Class = "breaks"
	case h.Role != "":
		e.Class = "jobs"
	case h.Kind == "lease" && !h.Detached:
		e.Class = "leases"
	}
	e.Hold.Finished, e.serial = false, max(r.lastSerial()+1, r.Record.Floor+1, r.nowMicro)
	r.History = append(r.History, e)
}

func (d *Data) lastSerial() int64 {
	if len(d.History) == 0 {
		return 0
	}
	return d.History[len(d.History)-1].serial
}

// sweep records all the holds that have expired, where the script has a limit.
func (r *run) sweep() {
	var due []grant
	for g, h := range r.index {
		if h.Expires < r.Now {
			due = append(due, g)
		}
	}
	slices.SortFunc(due, func(a, b grant) int { // the fence makes a replica do the same
		return cmp.Or(cmp.Compare(r.index[a].Expires, r.index[b].Expires), cmp.Compare(a.fence, b.fence))
	})
	for _, g := range due {
		h := r.index[g]
		if r.remove(r.load(g.key), h); !h.finished {
			r.remember(g.key, h, "expired", h.Expires, nil)
			if left := h.Expires + longestPause - r.Now; h.Kind == "lease" && !h.Detached && left > 0 {
				r.leaveBehind(sideKey{"lapsed", g.key, ""}, Note{At: h.Expires}, left)
			}
		}
	}
	if r.Cache {
		maps.DeleteFunc(r.side, func(_ sideKey, found remnant) bool { return found.expires < r.Now })
		for _, l := range r.locks {
			if l.queueExpires < r.Now {
				l.queue = nil
			}
		}
	}
}

// lapsed gives when a lease on any of the locks last expired, if that is recent.
func (r *run) lapsed(keys []string) Reply {
	latest := r.Now
	if !r.paused {
		latest = 0
		r.sweep()
	}
	for _, key := range keys {
		if found, ok := r.find(sideKey{"lapsed", key, ""}); ok {
			latest = max(latest, found.note.At)
		}
	}
	return short(latest)
}

// entries reads the index, which has each hold by its key and by its owner.
func (d *Data) entries(prefix, after string, most int) (found []string) {
	for g, h := range d.index {
		entry := "n" + g.key
		if strings.HasPrefix(prefix, "o") {
			entry = "o" + h.Owner + "\n" + g.key
		}
		if strings.HasPrefix(entry, prefix) && entry > after {
			found = append(found, entry+"\n"+strconv.FormatInt(g.fence, 10))
		}
	}
	slices.Sort(found)
	return found[:min(most, len(found))]
}

func (r *run) exceedsQuota(op *Op, more int) bool {
	return op.More.Quota != 0 && len(r.entries("o"+op.Who.Owner+"\n", "", len(r.index)))+more > op.More.Quota
}

func (r *run) retention() Reply {
	return Reply{Status: "seen", Retention: map[string]any{
		"age": lock.HistoryAge.Milliseconds(), "room": lock.HistoryRoom, "began": r.Record.Began, "serial": fmt.Sprint(r.lastSerial()),
	}}
}

// recall gives the entries between two bounds of ZRANGE in one step, each as a chunk of its own.
func (r *run) recall(q *Query) Reply {
	low, high := q.From, q.To
	if q.Backwards {
		low, high = high, low
	}
	reply, newest := Reply{Status: "seen", Complete: true}, int64(0)
	first, last := bound(low, 1), bound(high, -1)
	for _, e := range r.History[sort.Search(len(r.History), func(i int) bool { return r.History[i].serial >= first }):] {
		if e.serial > last || !slices.Contains(q.Classes, e.Class) {
			continue
		}
		details := "{}"
		if newest = e.serial; e.Note != nil {
			details = encode(e.Note)
		}
		if chunk := fmt.Sprintf("%d\n%s\t%d\t%s\t%s\t%s", e.serial, e.Key, e.Ended, e.Outcome, details, encode(e.Hold)); strings.Contains(chunk, q.Needle) {
			reply.Lines = append(reply.Lines, chunk)
		}
	}
	reply.To = fmt.Sprint(newest)
	return reply
}

// bound gives the outermost number that a bound includes.
func bound(text string, inwards int64) int64 {
	text, open := strings.CutPrefix(text, "(")
	n, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err != nil: // an infinity
		return -inwards * lock.MaxFence
	case open:
		return n + inwards
	}
	return n
}
