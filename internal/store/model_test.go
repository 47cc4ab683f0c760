package store

import (
	"cmp"
	"slices"
)

// model is the rules of the state machine, with no Redis and no shortcuts.
// Times are in ms.
type model struct {
	now, fence int64
	locks      map[string]*modelLock
}

type modelLock struct {
	holds    []*modelHold
	queue    []*modelHold     // expiry is the liveness deadline
	takenBy  map[string]taken // by the identity of the displaced
	receipts map[string]Status
}

type taken struct {
	fence int64
	by    string
}

type modelHold struct {
	Request       // Fence is the hold's own
	since, expiry int64
	askers        []string // the requests that may undo it
}

// answer is what a caller may rely on in a Result.
type answer struct {
	Status  Status
	Fences  []int64 // granted
	Blocked []string
	Place   int
	Had     int
	By      string
}

func identity(r Request) string {
	if r.Kind == Lease {
		return r.ID
	}
	return r.Owner + "/" + r.Tab
}

func (m *model) lock(name string) *modelLock {
	l := m.locks[name]
	if l == nil {
		l = &modelLock{takenBy: map[string]taken{}, receipts: map[string]Status{}}
		m.locks[name] = l
	}
	l.holds = slices.DeleteFunc(l.holds, func(h *modelHold) bool { return h.expiry < m.now })
	l.queue = slices.DeleteFunc(l.queue, func(w *modelHold) bool { return w.expiry <= m.now })
	return l
}

func find(holds []*modelHold, match func(*modelHold) bool) *modelHold {
	if i := slices.IndexFunc(holds, match); i >= 0 {
		return holds[i]
	}
	return nil
}

func (l *modelLock) mine(r Request) *modelHold {
	return find(l.holds, func(h *modelHold) bool {
		anyTab := h.Kind == Claim && h.Owner == r.Owner && (h.Fence == 0 || r.AnyTab)
		return h.Kind == r.Kind && (identity(h.Request) == identity(r) || anyTab)
	})
}

func (l *modelLock) limit() int {
	if len(l.holds) == 0 {
		return 0
	}
	return l.holds[0].Limit
}

func (l *modelLock) admits(r Request) bool {
	return len(l.holds) == 0 || r.Limit != 0 && r.Limit == l.limit() && (r.Limit < 0 || len(l.holds) < r.Limit)
}

func (l *modelLock) open(r Request) bool { return len(l.queue) == 0 && l.admits(r) }

func (l *modelLock) otherLimit(r Request) bool {
	return r.Limit != 0 && l.limit() != 0 && r.Limit != l.limit()
}

func (l *modelLock) remove(h *modelHold) {
	l.holds = slices.DeleteFunc(l.holds, func(other *modelHold) bool { return other == h })
}

func (l *modelLock) dequeue(r Request) {
	l.queue = slices.DeleteFunc(l.queue, func(w *modelHold) bool { return w.ID == r.ID })
}

func (m *model) nextFence() int64 {
	m.fence = max(m.fence+1, m.now*1000)
	return m.fence
}

func (m *model) grant(l *modelLock, r Request, expiry int64) *modelHold {
	r.Fence = m.nextFence()
	h := &modelHold{r, m.now, expiry, []string{r.ID}}
	l.holds = append(l.holds, h)
	if r.Kind == Claim {
		delete(l.takenBy, identity(r))
	}
	return h
}

func (m *model) handOff(l *modelLock) {
	for len(l.queue) > 0 && l.admits(l.queue[0].Request) {
		m.grant(l, l.queue[0].Request, l.queue[0].expiry)
		l.queue = l.queue[1:]
	}
}

func (m *model) take(l *modelLock, r Request) int64 {
	expiry, h := m.now+r.TTL.Milliseconds(), l.mine(r)
	switch {
	case h == nil:
		h = m.grant(l, r, expiry)
	case h.Kind == Lease || slices.Equal(h.askers, []string{r.ID}) && h.expiry-m.now <= Liveness.Milliseconds():
		h.expiry = expiry
	default:
		if h.askers != nil && !slices.Contains(h.askers, r.ID) {
			if h.askers = append(h.askers, r.ID); len(h.askers) > 4 {
				h.askers = nil
			}
		}
		if h.Fence == 0 {
			h.Fence = m.nextFence()
		}
		h.expiry, h.Tab, h.TTL = max(h.expiry, expiry), r.Tab, r.TTL
	}
	return h.Fence
}

func (m *model) apply(verb Verb, r Request, names []string) answer {
	l := m.lock(names[0])
	switch verb {
	case Try, Any:
		return m.try(verb, r, names)
	case Wait:
		return m.wait(l, r)
	case Leave:
		for _, name := range names {
			l := m.lock(name)
			l.dequeue(r)
			if h := l.mine(r); h != nil && slices.Equal(h.askers, []string{r.ID}) {
				l.remove(h)
			} else if h != nil && h.expiry > m.now {
				h.askers = slices.DeleteFunc(h.askers, func(id string) bool { return id == r.ID })
			}
			m.handOff(l)
		}
		return answer{Status: OK}
	case Check, Renew:
		return m.renew(l, r, verb == Renew)
	}
	status, resent := l.receipts[r.ID]
	if !resent || r.Kind == Lease {
		status = m.end(l, verb, r)
		l.receipts[r.ID] = status
	}
	switch {
	case status == OK && verb == TakeOver:
		r.Fence = 0
		return m.renew(l, r, true)
	case status == Lost && verb == Release:
		return l.lost(r)
	}
	return answer{Status: status}
}

func (m *model) try(verb Verb, r Request, names []string) answer {
	if i := slices.IndexFunc(names, func(name string) bool { return m.lock(name).mine(r) != nil }); verb == Any && i >= 0 {
		return answer{Status: OK, Fences: []int64{m.take(m.lock(names[i]), r)}}
	}
	a := answer{Status: Busy}
	for _, name := range names {
		l := m.lock(name)
		m.handOff(l)
		if h := l.mine(r); h != nil && !slices.Equal(h.askers, []string{r.ID}) {
			a.Had++
		}
		switch {
		case l.mine(r) != nil || l.open(r):
			if verb == Any {
				return answer{Status: OK, Fences: []int64{m.take(l, r)}}
			}
		case l.otherLimit(r):
			return answer{Status: OtherLimit}
		default:
			a.Blocked = append(a.Blocked, name)
		}
	}
	if a.Blocked == nil {
		a.Status, a.Had = OK, 0
		for _, name := range names {
			a.Fences = append(a.Fences, m.take(m.lock(name), r))
		}
	}
	return a
}

func (m *model) wait(l *modelLock, r Request) answer {
	w := find(l.queue, func(w *modelHold) bool { return w.ID == r.ID })
	if w != nil {
		w.expiry = m.now + Liveness.Milliseconds()
	}
	m.handOff(l)
	switch {
	case l.mine(r) != nil || l.open(r):
		l.dequeue(r)
		return answer{Status: OK, Fences: []int64{m.take(l, r)}}
	case l.otherLimit(r):
		l.dequeue(r)
		return answer{Status: OtherLimit}
	case w == nil:
		w = &modelHold{Request: r, expiry: m.now + Liveness.Milliseconds()}
		l.queue = append(l.queue, w)
	}
	return answer{Status: Queued, Place: slices.Index(l.queue, w) + 1}
}

func (l *modelLock) named(r Request) *modelHold {
	if h := l.mine(r); h != nil && (r.Fence == 0 || r.Fence == h.Fence) {
		return h
	}
	return nil
}

func (l *modelLock) lost(r Request) answer {
	if t := l.takenBy[identity(r)]; r.Fence == 0 || r.Fence == t.fence {
		return answer{Status: Lost, By: t.by}
	}
	return answer{Status: Lost}
}

func (m *model) renew(l *modelLock, r Request, extend bool) answer {
	h := l.named(r)
	if h == nil {
		return l.lost(r)
	}
	if extend {
		h.expiry = max(h.expiry, m.now+cmp.Or(r.TTL.Milliseconds(), h.TTL.Milliseconds(), 60_000))
		if h.Kind == Claim {
			h.askers = nil
		}
		if h.Limit != 0 {
			m.handOff(l)
		}
	}
	return answer{Status: OK, Fences: []int64{h.Fence}}
}

// end is a release, a break or a take-over.
func (m *model) end(l *modelLock, verb Verb, r Request) Status {
	if verb == Release {
		switch h := l.named(r); {
		case h == nil && len(l.holds) == 0 && r.Fence == 0:
			return OK
		case h == nil:
			return Lost
		case h.since+r.Keep.Milliseconds() > m.now:
			h.ID, h.expiry = h.ID+":released", h.since+r.Keep.Milliseconds()
		default:
			l.remove(h)
		}
		m.handOff(l)
		return OK
	}
	victims := slices.DeleteFunc(slices.Clone(l.holds), func(h *modelHold) bool { return r.Fence != 0 && h.Fence != r.Fence })
	if r.Fence != 0 && len(victims) == 0 {
		return Lost
	}
	if verb == TakeOver && len(l.holds) > 1 {
		return Busy
	}
	for _, h := range victims {
		l.remove(h)
		l.takenBy[identity(h.Request)] = taken{h.Fence, r.Owner}
	}
	if verb == TakeOver {
		m.grant(l, r, m.now+r.TTL.Milliseconds())
	} else {
		m.handOff(l)
	}
	return OK
}
