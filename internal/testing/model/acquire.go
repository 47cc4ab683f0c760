package model

import (
	"cmp"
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
	uncontended := len(locks) == 1 && len(l.holds)+len(l.queue) == 0
	var reply Reply
	switch op.Verb {
	case "try":
		reply = r.try(op, locks)
	case "any":
		reply = r.firstFree(op, locks)
	default:
		reply = r.wait(op, l)
	}
	if uncontended && reply.Status == "granted" {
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
		case l.admits(who) && (len(l.queue) == 0 || r.paused):
			wanted++
		case l.hasOtherLimit(who):
			return r.refuse("limit", l)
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

func (l *lockState) hasOtherLimit(who *Who) bool {
	return l.limit() != 0 && who.Limit != 0 && who.Limit != l.limit()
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
	switch {
	case l.holdOf(who) != nil:
		r.dequeue(l, op.Ticket)
		return r.take(op, []*lockState{l}, 0)
	case l.hasOtherLimit(who):
		defer r.dequeue(l, op.Ticket)
		return r.refuse("limit", l)
	case l.place(op.Ticket) > 0:
	case r.exceedsQuota(op, 1):
		return overQuota
	case !r.paused && len(l.queue) == 0 && l.admits(who):
		return r.take(op, []*lockState{l}, 0)
	default:
		arrived := r.nowMicro
		if n := len(l.queue); n > 0 {
			arrived = max(arrived, l.queue[n-1].arrived+1)
		}
		l.queue, l.queueExpires, r.Wrote = append(l.queue, waiter{op, arrived, r.Now + liveness}), r.Now+liveness, true
		r.changed(l.key, nil)
	}
	if r.paused && l.admits(who) {
		return early
	}
	return Reply{Status: "queued", Locks: []View{r.view(l, l.soonest(3), 0)}, Number: l.place(op.Ticket)}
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
		h.Tab, h.TTL, h.Note, h.Display = who.Tab, max(h.TTL, who.TTL), cmp.Or(who.Note, h.Note), cmp.Or(who.Display, h.Display)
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
		if h := l.holdOf(&op.Who); h != nil && h.Req == op.Who.Req {
			r.remove(l, h)
		} else if h != nil && h.Req != "" && r.left(h) > 0 {
			h.Req, r.Wrote = strings.Join(without(h.Req, op.Who.Req), " "), true
		}
		r.handOff(l, "")
	}
	return Reply{Status: "ended"}
}
