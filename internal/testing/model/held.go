package model

import (
	"cmp"
	"slices"
)

const (
	defaultTTL = 60_000
	receiptTTL = 120_000
	noteTTL    = 3_600_000
	// afterwait is how long the pause goes on after a lease has come back.
	afterwait = 1500
)

func (l *lockState) named(who *Who) *Hold {
	if h := l.holdOf(who); h != nil && (who.Fence == 0 || who.Fence == h.Fence) {
		return h
	}
	return nil
}

// keep is a check or a renewal.
func (r *run) keep(who *Who, l *lockState, renew bool) Reply {
	h := l.named(who)
	if h == nil || h.Kind == "claim" && h.Fence != 0 && h.TTL == 0 { // a provisional hold is no claim yet
		return r.lost(l, who)
	}
	if renew {
		h.Req = ""
		own := h.TTL
		if h.Fence == 0 { // PHP's names none
			own = defaultTTL
		}
		r.extend(l, h, max(r.left(h), cmp.Or(who.TTL, own)))
		r.handOff(l, "")
	}
	switch {
	case who.Req == "":
		return short(r.left(h))
	case r.paused:
		return early
	}
	return Reply{Status: "kept", Locks: []View{r.view(l, []*Hold{h}, 100)}}
}

func receiptKey(l *lockState, who *Who) sideKey { return sideKey{"receipt", l.key, who.Req} }

func (r *run) hasReceipt(l *lockState, who *Who) bool {
	_, ok := r.side[receiptKey(l, who)]
	return ok
}

func (r *run) release(who *Who, l *lockState) Reply {
	h, needsReceipt := l.named(who), who.Kind == "claim" && who.Fence == 0
	switch {
	case needsReceipt && (len(l.holds) == 0 || r.hasReceipt(l, who)):
		return Reply{Status: "ended"}
	case h == nil && who.Fence != 0 && r.success(l, who) == who.Fence:
		r.recordSuccess(l, who.Job, who.Fence, who.Remember)
		return short(0)
	case h == nil:
		return r.lost(l, who)
	}
	lasted := r.Now - h.Since
	h.Exit = who.Exit
	if h.Kind == "claim" || who.Memorable || who.Req != "" && (h.Role != "" || max(lasted, h.Waited) >= 1000) {
		r.remember(l.key, h, "released", r.Now, nil)
	}
	if who.Job != "" {
		r.recordSuccess(l, who.Job, h.Fence, who.Remember)
	}
	if who.Keep > 0 && who.Keep > lasted {
		h.finished, h.UID = true, h.UID+":released" // which nobody can renew
		r.extend(l, h, who.Keep-lasted)
	} else {
		r.remove(l, h)
	}
	if h.Kind == "claim" {
		delete(r.side, noteKey(l, &h.Who))
	}
	if needsReceipt {
		r.leaveBehind(receiptKey(l, who), Note{}, receiptTTL)
	}
	r.handOff(l, "")
	if who.Kind == "lease" && who.Req == "" {
		return short(0)
	}
	return short(h.Fence, h.Since)
}

// success gives the fence of the run that has done the request's job, or 0.
func (r *run) success(l *lockState, who *Who) int64 {
	if who.Job == "" {
		return 0
	}
	if done := r.side[sideKey{"job", l.key, who.Job}]; done.expires >= r.Now {
		return done.note.Fence
	}
	return 0
}

func (r *run) recordSuccess(l *lockState, job string, fence, ms int64) {
	r.leaveBehind(sideKey{"job", l.key, job}, Note{Fence: fence}, ms)
}

func (r *run) reclaim(op *Op, l *lockState) Reply {
	h := &Hold{Who: op.Who, Since: op.More.Since, Waited: op.More.Waited}
	h.Fence = op.More.Fence
	mine, lasts := l.holdOf(&h.Who), max(op.More.Lasts, h.Since+h.Keep-r.Now)
	if mine != nil && mine.Fence == h.Fence {
		r.extend(l, mine, max(r.left(mine), lasts))
		return short(r.left(mine))
	}
	// A pool of its own kind takes it in, even if that is full.
	rivals := l.soonest(len(l.holds))
	if h.Limit != 0 && h.Limit == l.limit() {
		rivals = slices.DeleteFunc(rivals, func(rival *Hold) bool { return rival != mine })
	}
	outranked := slices.ContainsFunc(rivals, func(rival *Hold) bool { return rival.Fence == 0 || rival.Fence >= h.Fence })
	if !r.paused || r.noteFor(l, &h.Who) != nil || outranked || l.withFence(h.Fence) != nil {
		refusal := r.lost(l, &h.Who)
		refusal.Number = 0
		return refusal
	}
	for _, rival := range rivals {
		if r.remove(l, rival); rival != mine {
			r.remember(l.key, rival, "expired", r.Now, nil)
		}
		r.tellHolder(rival)
	}
	r.fence = max(r.fence, h.Fence)
	r.admit(l, h, lasts)
	r.Record.Opens = min(max(r.Record.Opens, r.Now+afterwait), r.Record.Began+longestPause)
	return short(lasts)
}

func (r *run) tellHolder(h *Hold) {
	if h.Kind == "lease" {
		r.notify(&h.Who, "")
	}
}

func (r *run) displace(op *Op, l *lockState, h *Hold, outcome string) {
	r.remove(l, h)
	r.tellHolder(h)
	if op.More.Routine {
		r.remember(l.key, h, "released", r.Now, nil)
		return
	}
	note := Note{Fence: h.Fence, At: r.Now, By: op.Who.Owner, Display: op.Who.Display, Reason: op.More.Reason}
	if r.remember(l.key, h, outcome, r.Now, &note); h.Kind != "foreign" {
		r.leaveBehind(noteKey(l, &h.Who), note, max(r.left(h), noteTTL))
	}
}

func (r *run) breakLock(op *Op, l *lockState) Reply {
	if r.hasReceipt(l, &op.Who) {
		return Reply{Status: "ended", Number: 1}
	}
	holds := l.soonest(len(l.holds))
	if op.More.Fence != 0 {
		if holds = []*Hold{l.withFence(op.More.Fence)}; holds[0] == nil {
			return r.lost(l, nil)
		}
	}
	reply := Reply{Status: "ended", Locks: []View{r.view(l, holds, 0)}}
	for _, h := range holds {
		r.displace(op, l, h, "broken")
	}
	r.leaveBehind(receiptKey(l, &op.Who), Note{}, receiptTTL)
	r.handOff(l, "")
	return reply
}

func (r *run) takeOver(op *Op, l *lockState) Reply {
	if !r.hasReceipt(l, &op.Who) {
		h := l.withFence(op.More.Fence)
		switch {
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
