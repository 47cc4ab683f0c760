package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dibs/dibs/internal/lock"
)

const watchTime = 5000

// append adds an entry to a stream, with a serial number that is above all others.
func (r *run) append(stream, text string) {
	r.serial = max(r.serial+1, r.Record.Floor+1, r.nowMicro)
	r.streams[stream], r.Wrote = append(r.streams[stream], line{r.serial, text}), true
}

// History gives the lines of a class, oldest first.
func (d *Data) History(class string) (lines []string) {
	for _, l := range d.streams["ended:"+class] {
		lines = append(lines, l.text)
	}
	return lines
}

// remember records a hold that has ended. It has a note if it was displaced.
func (r *run) remember(key string, h *Hold, outcome string, at int64, note *Note) {
	class, details := "claims", "{}"
	switch {
	case note != nil:
		class, details = "breaks", encode(note)
	case h.Role != "":
		class = "jobs"
	case h.Kind == "lease" && !h.Detached:
		class = "leases"
	}
	r.append("ended:"+class, fmt.Sprintf("%s\t%d\t%s\t%s\t%s", key, at, outcome, details, encode(h)))
}

// changed tells watchers of a lock, and of the hold if that has just been granted.
func (r *run) changed(key string, granted *Hold) {
	switch {
	case r.Record.Watched <= r.Now:
	case granted != nil:
		r.append("feed", key+"\t"+encode(granted))
	default:
		r.append("feed", key)
	}
}

func (r *run) watch() Reply {
	if r.Record.Watched <= r.Now {
		delete(r.streams, "feed")
		r.append("feed", "")
	}
	r.Record.Watched, r.Wrote = r.Now+watchTime, true
	return short(1)
}

// sweep records all the holds that have expired, where the script has a limit.
func (r *run) sweep() {
	if r.paused {
		return
	}
	r.expire(func(grant, *Hold) bool { return true })
	maps.DeleteFunc(r.side, func(_ sideKey, found remnant) bool { return found.expires < r.Now })
	for _, l := range r.locks {
		l.expired = nil
		if l.queueExpires < r.Now {
			l.queue = nil
		}
	}
}

// expire records those that it picks of the holds that have expired.
func (r *run) expire(picks func(grant, *Hold) bool) {
	var due []grant
	for g, h := range r.index {
		if h.Expires < r.Now && picks(g, h) {
			due = append(due, g)
		}
	}
	slices.SortFunc(due, func(a, b grant) int { // the fence makes a replica do the same
		return cmp.Or(cmp.Compare(r.index[a].Expires, r.index[b].Expires), cmp.Compare(a.fence, b.fence))
	})
	for _, g := range due {
		h := r.index[g]
		r.remove(r.load(g.key), h)
		if h.finished {
			continue
		}
		r.remember(g.key, h, "expired", h.Expires, nil)
		key := sideKey{"lapsed", g.key, ""}
		if h.Expires+longestPause > r.Now && h.Expires > r.side[key].note.At {
			r.leaveBehind(key, Note{At: h.Expires}, h.Expires+longestPause-r.Now)
		}
	}
}

// lapsed gives when a hold on any of the locks last expired, if that is recent.
func (r *run) lapsed(keys []string) Reply {
	if r.paused {
		return short(r.Now)
	}
	r.sweep()
	var latest int64
	for _, key := range keys {
		latest = max(latest, r.side[sideKey{"lapsed", key, ""}].note.At)
	}
	return short(latest)
}

// count gives the owner's holds. During the pause, those that have expired count too.
func (r *run) count(owner string) (n int) {
	for _, h := range r.index {
		if h.Owner == owner && (h.Expires >= r.Now || r.paused) {
			n++
		}
	}
	return n
}

func (r *run) exceedsQuota(op *Op, more int) bool {
	return op.More.Quota != nil && !r.paused && r.count(op.Who.Owner)+more > *op.More.Quota
}

func (r *run) tidy() Reply {
	r.sweep()
	return Reply{Status: "seen", Text: encode(map[string]any{
		"age": lock.HistoryAge.Milliseconds(), "room": lock.HistoryRoom,
		"state": map[string]any{"began": r.Record.Began, "serial": fmt.Sprint(r.serial)},
	})}
}
