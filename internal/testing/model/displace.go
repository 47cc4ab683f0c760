package model

import (
	"fmt"
	"slices"
)

func (r *run) displace(op *Op, l *lockState, h *Hold, outcome string) {
	r.remove(l, h)
	r.tellHolder(h)
	r.bar(l, nil, h.Fence)
	if op.More.Routine {
		r.remember(l.key, h, "released", r.Now, nil)
		return
	}
	note := Note{Fence: h.Fence, At: r.Now, By: op.Who.Owner, Display: op.Who.Display, Reason: op.More.Reason}
	r.remember(l.key, h, outcome, r.Now, &note)
	if h.Kind != "foreign" {
		r.leaveBehind(noteKey(l, &h.Who), note, max(r.left(h), noteTTL))
	}
}

func (r *run) breakLock(op *Op, l *lockState) Reply {
	r.Wrote = r.Wrote || op.More.Sent != 0
	receipt := &Who{Req: fmt.Sprint(op.Who.Req, " ", op.More.Fence)}
	if r.hasReceipt(l, receipt) {
		return Reply{Status: "ended", Number: 1}
	}
	if r.paused && op.More.Fence == 0 && (len(l.holds) == 0 || l.limit() != 0) {
		return early
	}
	holds := slices.DeleteFunc(l.soonest(len(l.holds)), func(h *Hold) bool { return op.More.Fence != 0 && h.Fence != op.More.Fence })
	switch {
	case op.More.Fence == 0 || len(holds) > 0:
	case op.More.Sent != 0:
		r.bar(l, nil, op.More.Fence)
	case r.paused:
		return early
	default:
		return r.lost(l, nil)
	}
	holds = slices.DeleteFunc(holds, func(h *Hold) bool { return h.isNewer(op.More.Sent) })
	reply := Reply{Status: "ended", Locks: []View{r.view(l, holds, 0)}}
	for _, h := range holds {
		r.displace(op, l, h, "broken")
	}
	r.leaveBehind(receiptKey(l, receipt), Note{}, receiptTTL)
	r.handOff(l, "")
	return reply
}

func (r *run) takeOver(op *Op, l *lockState) Reply {
	if !r.hasReceipt(l, &op.Who) {
		h := l.withFence(op.More.Fence)
		switch {
		case h == nil && r.paused:
			return early
		case h == nil:
			return r.lost(l, nil)
		case len(l.holds) > 1:
			return r.refuse("busy", l)
		case r.paused:
			return early
		case h.Owner != op.Who.Owner && r.exceedsQuota(op, 1):
			return overQuota
		}
		r.displace(op, l, h, "taken-over")
		r.grant(l, &op.Who, op.Who.TTL, 0)
		r.leaveBehind(receiptKey(l, &op.Who), Note{}, receiptTTL)
	}
	return r.keep(&op.Who, l, true)
}
