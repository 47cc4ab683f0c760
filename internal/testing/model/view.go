package model

// View is a lock as callers are shown it.
type View struct {
	Key            string
	Held, Waiting  int
	Holds, Waiters []Shown
}

// Shown is a hold with its ms left, or a waiter with its arrival.
type Shown struct {
	Text string
	Time int64
}

// Note says who displaced a hold.
type Note struct {
	Fence   int64  `json:"fence,omitempty,string"`
	At      int64  `json:"at"`
	By      string `json:"by,omitempty"`
	Display string `json:"display,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Cause   string `json:"cause,omitempty"`
}

func (r *run) view(l *lockState, holds []*Hold, mostWaiters int) View {
	v := View{Key: l.key, Held: len(l.holds), Waiting: len(l.queue)}
	for _, h := range holds {
		v.Holds = append(v.Holds, Shown{encode(h), r.left(h)})
	}
	for _, w := range l.queue[:min(mostWaiters, len(l.queue))] {
		v.Waiters = append(v.Waiters, Shown{w.Ticket, w.arrived()})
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
	if found, ok := r.side[noteKey(l, who)]; ok && (who.Fence == 0 || who.Fence == found.note.Fence) {
		return &found.note
	}
	return nil
}

// lost has the number 1 during the pause, which invites a reclaim, unless the holder was displaced.
func (r *run) lost(l *lockState, who *Who) Reply {
	reply := r.refuse("lost", l)
	if who != nil && r.noteFor(l, who) != nil {
		reply.Text = encode(r.noteFor(l, who))
	} else if r.paused {
		reply.Number = 1
	}
	return reply
}
