package model

// View is a lock as callers are shown it.
type View struct {
	Key     string  `json:"key"`
	Held    int     `json:"held"`
	Waiting int     `json:"waiting"`
	Holds   []Shown `json:"holds,omitempty"`
	Waiters []Shown `json:"waiters,omitempty"`
	Own     bool    `json:"own,omitempty"`
}

// Shown is a hold or a waiter in a View.
type Shown struct {
	Kind     string `json:"kind"`
	Owner    string `json:"owner,omitempty"`
	Display  string `json:"display,omitempty"`
	Note     string `json:"note,omitempty"`
	Host     string `json:"host,omitempty"`
	Role     string `json:"role,omitempty"`
	Job      string `json:"job,omitempty"`
	Fence    int64  `json:"fence,omitempty,string"`
	Since    int64  `json:"since,omitempty"`
	Left     *int64 `json:"left,omitempty"`
	Waited   int64  `json:"waited,omitempty"`
	Limit    int    `json:"limit,omitempty"`
	Finished bool   `json:"finished,omitempty"`
	Exit     *int   `json:"exit,omitempty"`
}

// Note says who displaced a hold.
type Note struct {
	Fence   int64  `json:"fence,omitempty,string"`
	At      int64  `json:"at"`
	By      string `json:"by,omitempty"`
	Display string `json:"display,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

func (h *Hold) shown() Shown {
	return Shown{
		Kind: h.Kind, Owner: h.Owner, Display: h.Display, Note: h.Note, Host: h.Host, Role: h.Role, Job: h.Job,
		Fence: h.Fence, Since: h.Since, Waited: h.Waited, Limit: h.Limit, Finished: h.finished, Exit: h.Exit,
	}
}

func (r *run) view(l *lockState, holds []*Hold, mostWaiters int) View {
	v := View{Key: l.key, Held: len(l.holds), Waiting: len(l.queue)}
	for _, h := range holds {
		shown := h.shown()
		shown.Left = new(r.left(h))
		v.Holds = append(v.Holds, shown)
	}
	for _, w := range l.queue[:min(mostWaiters, len(l.queue))] {
		v.Waiters = append(v.Waiters, (&Hold{Who: w.Who, Since: w.arrived / 1000}).shown())
	}
	return v
}

func (r *run) brief(l *lockState) View { return r.view(l, l.soonest(10), 0) }

func (r *run) refuse(status string, l *lockState) Reply {
	return Reply{Status: status, Locks: []View{r.brief(l)}}
}

func noteKey(l *lockState, who *Who) sideKey {
	if who.Kind == "lease" {
		return sideKey{"note", l.key, string(who.UID)}
	}
	return sideKey{"note", l.key, who.Owner + "\n" + who.Tab}
}

func (r *run) noteFor(l *lockState, who *Who) *Note {
	if found, ok := r.find(noteKey(l, who)); ok && (who.Fence == 0 || who.Fence == found.note.Fence) {
		return &found.note
	}
	return nil
}

// lost invites a reclaim during the pause, unless the holder was displaced.
func (r *run) lost(l *lockState, who *Who) Reply {
	reply := r.refuse("lost", l)
	if who != nil {
		reply.Note = r.noteFor(l, who)
	}
	reply.Missing = r.paused && reply.Note == nil
	return reply
}
