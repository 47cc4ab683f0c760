// Package model is the reference for the lock script: the same requests and answers,
// over plain Go values, with the time as an input. The script's property test holds the
// script to it, and the simulation's servers answer from it.
//
// It leaves out a full server, moving slots, the limits of one step, jobs' last runs, and the trimming of the history.
package model

import (
	"maps"
	"slices"
	"time"
)

// Data is all that the script keeps in one partition. Times are in Unix ms, and a thing
// lasts up to and including its expiry.
type Data struct {
	Record Record

	// streams has the history and the log of changes, and serial the last number in any.
	streams map[string][]line
	serial  int64
	locks   map[string]*lockState
	// index has dibs's own holds, until their end has been recorded.
	index map[grant]*Hold
	side  map[sideKey]remnant
	fence int64
}

// grant names a hold.
type grant struct {
	key   string
	fence int64
}

// A remnant outlives a hold: a receipt, a note for its holder, or the record of a job. It lasts
// until it is swept.
type remnant struct {
	note    Note
	expires int64
	// The place of a resumable request has these.
	order, arrival int64
	address        string
}

type sideKey struct{ kind, lock, id string }

// New gives the data of an empty server.
func New() *Data {
	return &Data{streams: map[string][]line{}, locks: map[string]*lockState{}, index: map[grant]*Hold{}, side: map[sideKey]remnant{}}
}

// Clone gives a snapshot.
func (d *Data) Clone() *Data {
	c := New()
	c.Record, c.side, c.fence, c.serial = d.Record, maps.Clone(d.side), d.fence, d.serial
	for name, lines := range d.streams {
		c.streams[name] = slices.Clip(lines)
	}
	copies := map[*Hold]*Hold{}
	for g, h := range d.index {
		copies[h] = new(*h)
		c.index[g] = copies[h]
	}
	for key, l := range d.locks {
		c.locks[key] = &lockState{key: key, queue: slices.Clone(l.queue), expired: slices.Clone(l.expired), queueExpires: l.queueExpires}
		for _, h := range l.holds {
			if copies[h] == nil {
				copies[h] = new(*h)
			}
			c.locks[key].holds = append(c.locks[key].holds, copies[h])
		}
	}
	return c
}

// Overwrite is another program's SET of a lock key, or with no hold its DEL. It gives the fences of
// the holds that go, of which the history may or may not hear.
func (d *Data) Overwrite(key string, holds ...*Hold) (fences []int64) {
	for g := range d.index {
		if g.key == key {
			delete(d.index, g)
			fences = append(fences, g.fence)
		}
	}
	if d.locks[key] == nil {
		d.locks[key] = &lockState{key: key}
	}
	d.locks[key].holds, d.locks[key].expired = holds, nil
	return fences
}

// run is one call of the script, while it runs.
type run struct {
	*Data
	*Header
	*Result
	nowMicro, lastArrival int64
	paused                bool
}

// Run is one call of the script at the server's time at. It does not change the call.
func (d *Data) Run(call *Call, at time.Time) *Result {
	r := &run{Data: d, Header: &call.Header, Result: &Result{Now: at.UnixMilli()}, nowMicro: at.UnixMicro()}
	r.openRecord()
	if r.Sweep {
		r.sweep()
	}
	for i := range call.Ops {
		op := &call.Ops[i]
		locks := make([]*lockState, len(op.Keys))
		for i, key := range op.Keys {
			locks[i] = r.load(key)
		}
		r.Replies = append(r.Replies, r.do(op, locks))
		for _, l := range locks {
			if len(l.holds)+len(l.expired)+len(l.queue) == 0 {
				delete(d.locks, l.key)
			}
		}
	}
	r.After = d.Record
	return r.Result
}

func (r *run) do(op *Op, locks []*lockState) Reply {
	switch op.Verb {
	case "try", "any", "wait", "rejoin":
		return r.acquire(op, locks)
	case "leave":
		return r.leave(op, locks)
	case "check", "renew":
		return r.keep(&op.Who, locks[0], op.Verb == "renew")
	case "release":
		return r.release(op, locks[0])
	case "reclaim":
		return r.reclaim(op, locks[0])
	case "restore":
		return r.restore(op, locks[0])
	case "cancel":
		return r.cancel(op, locks[0])
	case "forget":
		return r.forget(&op.Who, locks[0])
	case "skip":
		return short(0)
	case "break":
		return r.breakLock(op, locks[0])
	case "takeover":
		return r.takeOver(op, locks[0])
	case "get":
		seen := Reply{Status: "seen"}
		for _, l := range locks {
			seen.Locks = append(seen.Locks, r.view(l, l.soonest(1000), 1000))
		}
		return seen
	case "count":
		return short(int64(r.count(op.Who.Owner)))
	case "lapsed":
		return r.lapsed(op.Keys)
	case "tidy":
		return r.tidy()
	case "watch":
		return r.watch()
	case "rehearse":
		r.Wrote = true
		return short(0)
	}
	return Reply{Status: "error", Text: "the model has no verb " + op.Verb}
}

func (r *run) leaveBehind(key sideKey, note Note, ms int64) {
	r.side[key], r.Wrote = remnant{note: note, expires: r.Now + ms}, true
}
