package model

import (
	"cmp"
	"fmt"
	"strings"
)

const (
	defaultTTL = 60_000
	receiptTTL = 120_000
	noteTTL    = 3_600_000
	barTTL     = 60_000
	// unknownFence is that of a success whose release named none.
	unknownFence = -1
	// afterwait is how long the pause goes on after a lease has come back.
	afterwait = 1500
)

// named finds the hold by its fence alone for a process that runs under another's.
func (l *lockState) named(who *Who) *Hold {
	if who.Kind == "lease" && who.UID == "" {
		return l.first(func(h *Hold) bool { return h.Fence == who.Fence && !h.finished })
	}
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
		if (who.Req != "" || who.Keep != 0) && h.Fence != 0 {
			h.Req, h.Heard = "", r.Now
		}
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

func barKey(l *lockState, who *Who, fence int64) sideKey {
	holder := ""
	if who != nil {
		holder, _, _ = strings.Cut(noteKey(l, who).id, "\n")
	}
	return sideKey{"bar", l.key, fmt.Sprint(holder, " ", fence)}
}

// bar keeps a hold that ends during the pause from coming back. Without who, it is anybody's.
func (r *run) bar(l *lockState, who *Who, fence int64) {
	if r.paused && fence != 0 {
		r.leaveBehind(barKey(l, who, fence), Note{}, barTTL)
	}
}

// isNewer reports whether the copy of an ending is older than the hold's last grant or renewal.
func (h *Hold) isNewer(sent int64) bool {
	return sent != 0 && (h.Since == 0 || h.Since > sent || h.Keep == 0 && h.Heard > sent)
}

func (r *run) releaseMissing(op *Op, l *lockState, hasProcess bool) Reply {
	who, isCopy := &op.Who, op.More.Sent != 0
	success, recorded := r.side[sideKey{"job", l.key, who.Job}].note.Fence, r.success(l, who) != 0
	recorded = recorded && (who.Fence == 0 || who.Fence == success)
	if (isCopy || r.paused && !hasProcess && who.Fence != 0) && r.noteFor(l, who) == nil {
		r.bar(l, who, who.Fence)
		if !recorded && who.Job != "" {
			success, recorded = cmp.Or(who.Fence, unknownFence), true
		}
	} else if !recorded && !isCopy {
		return r.lost(l, who)
	}
	if recorded {
		r.recordSuccess(l, who.Job, success, who.Remember)
	}
	if r.paused && who.Fence == 0 {
		return early
	}
	return Reply{Status: "ended"}
}

func (r *run) release(op *Op, l *lockState) Reply {
	who := &op.Who
	h, needsReceipt, hasProcess := l.named(who), who.Kind == "claim" && who.Fence == 0, who.Kind == "lease" && who.Req == ""
	r.Wrote = r.Wrote || op.More.Sent != 0
	switch {
	case needsReceipt && (len(l.holds) == 0 && !r.paused || r.hasReceipt(l, who)):
		return Reply{Status: "ended"}
	case h == nil:
		return r.releaseMissing(op, l, hasProcess)
	case !hasProcess && h.isNewer(op.More.Sent):
		return Reply{Status: "ended"}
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
	r.bar(l, who, h.Fence)
	r.handOff(l, "")
	if hasProcess {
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

func (r *run) forget(who *Who, l *lockState) Reply {
	had := r.success(l, who) != 0
	delete(r.side, sideKey{"job", l.key, who.Job})
	r.Wrote = true
	if had {
		return short(1)
	}
	return short(0)
}
