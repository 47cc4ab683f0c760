package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

var early, overQuota = Reply{Status: "early"}, Reply{Status: "quota"}

// lasts gives the ms for which a request is granted. A provisional one has no TTL.
func (who *Who) lasts() int64 {
	if who.TTL == 0 {
		return liveness
	}
	return max(who.TTL, who.Keep)
}

func (r *run) acquire(op *Op, locks []*lockState) Reply {
	l := locks[0]
	if r.success(l, &op.Who) != 0 {
		r.leave(op, locks[:1])
		return Reply{Status: "done"}
	}
	for _, each := range locks {
		removal, removed := r.side[removalKey(each, &op.Who)]
		if removed && op.More.Address != "" && (op.Verb == "try" || op.Verb == "any") {
			return Reply{Status: "removed", Locks: []View{r.brief(each)}, Text: encode(removal.note)}
		}
	}
	uncontended := len(locks) == 1 && len(l.holds)+len(l.queue) == 0
	var reply Reply
	switch op.Verb {
	case "try":
		reply = r.try(op, locks)
	case "any":
		reply = r.firstFree(op, locks)
	case "wait":
		if uncontended && !r.paused { // a first request cannot have been removed
			reply = r.try(op, locks)
			break
		}
		fallthrough
	default:
		reply = r.wait(op, l)
	}
	if uncontended && op.Verb != "rejoin" && reply.Status == "granted" && l.holds[0].Slots == "" {
		return short(l.holds[0].Fence)
	}
	return reply
}

func (r *run) try(op *Op, locks []*lockState) Reply {
	who, had, wanted := &op.Who, 0, 0
	var blockers []View
	for _, l := range locks {
		r.handOff(l, "")
		switch mine := l.holdOf(who); {
		case mine != nil && mine.Req != who.Req:
			had++
		case mine != nil:
		case r.isOpen(l, who):
			wanted++
		default:
			blockers = append(blockers, r.brief(l))
		}
	}
	if blockers != nil {
		return Reply{Status: "busy", Locks: blockers, Number: had}
	}
	if wanted > 0 && r.exceedsQuota(op, wanted) {
		return overQuota
	}
	return r.take(op, locks, had)
}

func (r *run) isOpen(l *lockState, who *Who) bool {
	return (r.paused || l.isFirst(who)) && r.admits(l, who)
}

func (r *run) firstFree(op *Op, locks []*lockState) Reply {
	for i, l := range locks {
		if l.holdOf(&op.Who) != nil {
			return r.take(op, locks[i:i+1], 0)
		}
	}
	busy := Reply{Status: "busy"}
	for i := range locks {
		reply := r.try(op, locks[i:i+1])
		if reply.Status != "busy" {
			return reply
		}
		busy.Locks = append(busy.Locks, reply.Locks...)
	}
	return busy
}

func (r *run) wait(op *Op, l *lockState) Reply {
	who, place := &op.Who, l.place(op.Ticket)
	if place > 0 {
		l.queue[place-1].until, l.queueExpires, r.Wrote = r.Now+liveness, r.Now+liveness, true
	}
	r.handOff(l, op.Ticket)
	var arrival int64
	var refusal *Reply
	if l.holdOf(who) == nil {
		arrival, refusal = r.takePlace(op, l)
		r.handOff(l, op.Ticket)
	}
	switch {
	case refusal != nil:
		return *refusal
	case l.holdOf(who) != nil || arrival == 0:
		r.dequeue(l, op.Ticket)
		return r.take(op, []*lockState{l}, 0)
	case r.paused && r.admits(l, who):
		return Reply{Status: "early", Text: fmt.Sprint(arrival)}
	}
	return Reply{Status: "queued", Locks: []View{r.view(l, l.soonest(3), 0)}, Number: max(l.place(op.Ticket), 1), Text: fmt.Sprint(arrival)}
}

// takePlace gives the waiter's first arrival, or a refusal, or neither if the lock is there for it.
func (r *run) takePlace(op *Op, l *lockState) (arrival int64, refusal *Reply) {
	who, queued, before := &op.Who, l.place(op.Ticket) > 0, r.side[placeKey(l, &op.Who)]
	arrival = cmp.Or(before.arrival, op.More.Arrival)
	isNewcomer := !queued && arrival == 0
	nextArrival := max(r.lastArrival+1, r.nowMicro)
	arrival = cmp.Or(arrival, nextArrival)
	me := waiter{Op: op, order: before.order, rank: cmp.Or(who.Rank, arrival)}

	_, removed := r.side[removalKey(l, who)]
	removed = removed && !queued
	replaced, successor := l.rivals(&me)
	if successor != nil && !removed {
		r.removeWaiter(l, op, "superseded", &successor.Who, successor.Who.Note)
	}
	switch {
	case removed || successor != nil:
		return 0, &Reply{Status: "removed", Locks: []View{r.brief(l)}, Text: encode(r.side[removalKey(l, who)].note)}
	case isNewcomer && op.More.Cap != nil && len(l.queue)-len(replaced) >= *op.More.Cap && !r.isOpen(l, who):
		return 0, new(r.refuse("crowded", l))
	case !queued && r.exceedsQuota(op, 1):
		return 0, &overQuota
	}
	for _, w := range replaced {
		r.removeWaiter(l, w.Op, "superseded", who, who.Note)
	}
	switch {
	case queued:
		w := &l.queue[l.place(op.Ticket)-1]
		w.rank, me.order = me.rank, w.order
	case len(l.queue) == 0 && !r.paused && r.admits(l, who):
		return 0, nil
	default:
		me = r.enqueue(l, me)
	}
	r.lastArrival = nextArrival
	if who.Resumable {
		r.side[placeKey(l, who)] = remnant{expires: r.Now + placeTTL, order: me.order, arrival: arrival, address: op.More.Address}
	}
	return arrival, nil
}

// take grants the locks, or gives the caller its own holds again. The pause only extends those.
func (r *run) take(op *Op, locks []*lockState, had int) Reply {
	reply := Reply{Status: "granted", Number: had}
	for _, l := range locks {
		h := l.holdOf(&op.Who)
		if h != nil {
			h = r.again(op, l, h)
		}
		if r.paused {
			continue
		}
		if h == nil {
			h = r.grant(l, &op.Who, op.Who.lasts(), 0)
		}
		reply.Locks = append(reply.Locks, r.view(l, []*Hold{h}, 0))
	}
	if r.paused {
		return early
	}
	return reply
}

// again answers a request that finds its own hold. It shortens nothing but a hand-off.
func (r *run) again(op *Op, l *lockState, h *Hold) *Hold {
	who, own := &op.Who, h.Req == op.Who.Req
	if own && h.Fence <= op.More.Stale {
		r.remove(l, h)
		return r.grant(l, who, who.lasts(), h.Waited)
	}
	ms := max(r.left(h), who.lasts())
	if own && who.TTL > 0 && r.left(h) <= liveness {
		ms = who.lasts()
	}
	if !own || who.TTL > h.TTL {
		if requests := append(without(h.Req, who.Req), who.Req); h.Req != "" && len(requests) <= 4 {
			h.Req = strings.Join(requests, " ")
		} else {
			h.Req = ""
		}
		if h.Fence == 0 {
			h.Fence = r.nextFence()
		}
		h.Heard = r.Now
		h.Tab, h.TTL, h.Note, h.Display = who.Tab, max(h.TTL, who.TTL), cmp.Or(who.Note, h.Note), cmp.Or(who.Display, h.Display)
	}
	if who.Resumable {
		h.Heard = r.Now
	}
	r.extend(l, h, ms)
	return h
}

func without(requests, req string) []string {
	return slices.DeleteFunc(strings.Fields(requests), func(other string) bool { return other == req })
}

// leave undoes a request. A hold goes only if no other request was given it.
func (r *run) leave(op *Op, locks []*lockState) Reply {
	for _, l := range locks {
		r.dequeue(l, op.Ticket)
		switch h := l.holdOf(&op.Who); {
		case h == nil || h.TTL != 0 && h.isNewer(op.More.Sent):
		case h.Req == op.Who.Req:
			r.remove(l, h)
		case h.Req != "" && r.left(h) > 0:
			h.Req, r.Wrote = strings.Join(without(h.Req, op.Who.Req), " "), true
		}
		r.handOff(l, "")
	}
	return Reply{Status: "ended"}
}
