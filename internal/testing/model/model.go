// Package model is the reference for the store's script: the same requests and answers,
// over plain Go values, with the time as an input. The store's property test holds the
// script to it, and the simulation's servers answer from it.
//
// It leaves out watching, a full server, moving slots and the trimming of the history.
package model

import (
	"maps"
	"slices"
	"time"
)

// Data is all that the script keeps on one server. Times are in Unix ms, and a thing
// lasts up to and including its expiry.
type Data struct {
	Record Record
	// History has the ended holds, oldest first.
	History []Entry

	locks map[string]*lockState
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

// A remnant outlives a hold: a receipt, a note for its holder, or the record of a job.
type remnant struct {
	note    Note
	expires int64
}

type sideKey struct{ kind, lock, id string }

// New gives the data of an empty server.
func New() *Data {
	return &Data{locks: map[string]*lockState{}, index: map[grant]*Hold{}, side: map[sideKey]remnant{}}
}

// Clone gives a snapshot.
func (d *Data) Clone() *Data {
	c := New()
	c.Record, c.History, c.side, c.fence = d.Record, slices.Clip(d.History), maps.Clone(d.side), d.fence
	copies := map[*Hold]*Hold{}
	for g, h := range d.index {
		copies[h] = new(*h)
		c.index[g] = copies[h]
	}
	for key, l := range d.locks {
		c.locks[key] = &lockState{key: key, queue: slices.Clone(l.queue), queueExpires: l.queueExpires}
		for _, h := range l.holds {
			if copies[h] == nil {
				copies[h] = new(*h)
			}
			c.locks[key].holds = append(c.locks[key].holds, copies[h])
		}
	}
	return c
}

// Overwrite is another program's SET of a lock key, or with no hold its DEL.
func (d *Data) Overwrite(key string, holds ...*Hold) {
	if d.locks[key] == nil {
		d.locks[key] = &lockState{key: key}
	}
	d.locks[key].holds = holds
}

// run is one call of the script, while it runs.
type run struct {
	*Data
	*Header
	*Result
	nowMicro int64
	paused   bool
}

// Run is one call of the script at the server's time at. It does not change the call.
func (d *Data) Run(call *Call, at time.Time) *Result {
	r := &run{Data: d, Header: &call.Header, Result: &Result{Now: at.UnixMilli()}, nowMicro: at.UnixMicro()}
	r.openRecord()
	if r.Sweep > 0 && !r.paused {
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
			if len(l.holds)+len(l.queue) == 0 {
				delete(d.locks, l.key)
			}
		}
	}
	r.After = d.Record
	return r.Result
}

func (r *run) do(op *Op, locks []*lockState) Reply {
	switch op.Verb {
	case "try", "any", "wait":
		return r.acquire(op, locks)
	case "leave":
		return r.leave(op, locks)
	case "check", "renew":
		return r.keep(&op.Who, locks[0], op.Verb == "renew")
	case "release":
		return r.release(&op.Who, locks[0])
	case "reclaim":
		return r.reclaim(op, locks[0])
	case "break":
		return r.breakLock(op, locks[0])
	case "takeover":
		return r.takeOver(op, locks[0])
	case "get":
		seen := Reply{Status: "seen"}
		for _, l := range locks {
			seen.Locks = append(seen.Locks, r.view(l, l.soonest(1000), 100))
		}
		return seen
	case "list":
		return Reply{Status: "seen", Lines: r.entries(op.Query.Prefix, op.Query.After, op.Query.Most)}
	case "count":
		return short(int64(len(r.entries(op.Query.Prefix, "", op.Query.Most))))
	case "lapsed":
		return r.lapsed(op.Keys)
	case "history":
		return r.recall(&op.Query)
	case "retain":
		return r.retention()
	case "survey": // the index never lacks a hold
		return Reply{Status: "seen", Complete: true}
	}
	return Reply{Status: "error", Error: "the model has no verb " + op.Verb}
}

// find gives a remnant. On a cache it has no TTL, and lasts until it is swept.
func (r *run) find(key sideKey) (remnant, bool) {
	found, ok := r.side[key]
	return found, ok && (r.Cache || found.expires >= r.Now)
}

func (r *run) leaveBehind(key sideKey, note Note, ms int64) {
	r.side[key], r.Wrote = remnant{note, r.Now + ms}, true
}
