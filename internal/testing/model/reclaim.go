package model

import "slices"

// returning gives the hold that a request wants back.
func returning(op *Op) *Hold {
	h := &Hold{Who: op.Who, Since: op.More.Since, Waited: op.More.Waited}
	h.Fence, h.Slots = op.More.Fence, op.More.Slots
	return h
}

func (r *run) reclaim(op *Op, l *lockState) Reply {
	h := returning(op)
	mine, lasts := l.named(&h.Who), max(op.More.Lasts, h.Since+h.Keep-r.Now)
	if mine == nil && h.Detached && r.isOver(l, h) {
		return r.gone(l, h)
	}
	if mine == nil {
		return r.bringBack(l, h, lasts)
	}
	r.extend(l, mine, max(r.left(mine), lasts))
	return short(r.left(mine))
}

// restore is reclaim for one who does not know whether the hold has ended.
func (r *run) restore(op *Op, l *lockState) Reply {
	h := returning(op)
	mine, lasts := l.named(&h.Who), op.More.Lasts
	switch {
	case mine != nil && r.paused && mine.TTL == 0:
		r.remove(l, mine)
	case mine != nil:
		if r.paused && r.left(mine) < lasts {
			r.extend(l, mine, lasts)
		}
		return short(r.left(mine))
	case r.isOver(l, h):
		return r.gone(l, h)
	}
	return r.bringBack(l, h, lasts)
}

// isOver reports whether the data has counted the fence of a hold that it lacks, and does not have it expired.
func (r *run) isOver(l *lockState, h *Hold) bool {
	unswept := r.index[grant{l.key, h.Fence}]
	hasExpired := unswept != nil && unswept.Limit != 0 || slices.ContainsFunc(l.expired, func(old *Hold) bool { return old.Fence == h.Fence })
	return h.Fence <= r.Record.Found && !hasExpired
}

// gone invites no further reclaim.
func (r *run) gone(l *lockState, h *Hold) Reply {
	refusal := r.lost(l, &h.Who)
	refusal.Number = 0
	return refusal
}

func (r *run) bringBack(l *lockState, h *Hold, lasts int64) Reply {
	// A pool of its own kind takes it in, even if that is full.
	mine, rivals := l.holdOf(&h.Who), l.soonest(len(l.holds))
	if h.Limit != 0 && h.Limit == l.limit() {
		rivals = slices.DeleteFunc(rivals, func(rival *Hold) bool { return rival != mine })
	}
	outranked := slices.ContainsFunc(rivals, func(rival *Hold) bool { return rival.Fence == 0 || rival.Fence >= h.Fence })
	_, released := r.side[barKey(l, &h.Who, h.Fence)]
	_, broken := r.side[barKey(l, nil, h.Fence)]
	if !r.paused || r.noteFor(l, &h.Who) != nil || outranked || l.withFence(h.Fence) != nil || released || broken {
		return r.gone(l, h)
	}
	for _, rival := range rivals {
		r.remove(l, rival)
		if rival != mine {
			r.remember(l.key, rival, "expired", r.Now, nil)
		}
		r.tellHolder(rival)
	}
	r.fence = max(r.fence, h.Fence)
	r.admit(l, h, lasts)
	latest := r.Record.Began + min(longestPause+r.Record.Stalled, latestOpening)
	r.Record.Opens = min(max(r.Record.Opens, r.Now+afterwait), latest)
	return short(lasts)
}

func (r *run) tellHolder(h *Hold) {
	if h.Kind == "lease" {
		r.notify(string(h.UID), "")
	}
}
