package authority

import "slices"

// Roster is the replicas that could be promoted, connected or not. It is kept on the
// primary, so that it holds for clients that never saw them. Times are the server's,
// in Unix ms.
type Roster struct {
	// Epoch, Server and Term say whose replicas these are.
	Epoch  string `json:"epoch"`
	Server string `json:"server,omitempty"`
	Term   int64  `json:"term,omitempty"`
	// Members are their addresses, where INFO gives them.
	Members []string `json:"members,omitempty"`
	// Quorum is the most that were connected at once.
	Quorum int `json:"quorum,omitempty"`
	// Grown is when the last one joined, and Missing when one was first found gone.
	Grown   int64 `json:"grown,omitempty"`
	Missing int64 `json:"missing,omitempty"`
	// Live is how many are acknowledging, and Dropped when that last fell.
	Live    int   `json:"live,omitempty"`
	Dropped int64 `json:"dropped,omitempty"`
	// Proven says that a witness has named the server in this epoch.
	Proven bool `json:"proven,omitempty"`
}

// Sight is what a client has just seen of a primary.
type Sight struct {
	// Server is its run id. Without INFO it is empty, and so is Listed.
	Epoch, Server string
	// Term rises with each promotion, and is 0 before the first.
	Term int64
	// Started is when the process started, Before when the epoch before was last
	// known to be served, and Began when this one began.
	Started, Before, Began int64
	// Witnessed is when the latest witness that named the server was asked.
	Now, Witnessed int64
	Listed         []string
	// Online replicas are connected, and Acked of them acknowledged a write just now.
	Online, Acked int
	// Live of them are still heard from. The others were last heard by SilentSince.
	Live        int
	SilentSince int64
}

// After gives the roster as it is once the sight is taken in.
//
// A roster grows at once and shrinks late, because the two mistakes differ. A replica too many only
// makes writes wait, or rest on a witness. A replica too few lets a write count that the next primary
// lacks. And from the primary, a replica that has crashed looks the same as one that has been promoted:
// it is no longer listed. If that were enough to forget it, a deposed primary would find that all of
// its replicas, none, have each write, and would go on granting beside its successor.
//
// So a replica is forgotten only on the word of a witness that was asked at least WitnessLag after the
// replica went, and lately. Had it been promoted by then, the witness would have heard, and would not
// name this server. That leaves its promotion at some later time, which nobody would choose over a
// replica that has taken its place, or after it has been gone for ForgetAfter.
//
// Proven is the same argument for a new epoch. A deposed primary that restarts empty has no roster to
// say that a replica is missing, so it needs a witness from WitnessLag after the epoch began before
// "no replicas" may mean that it is alone.
//
// A promoted server that has no replica left is about to get one, since its former primary comes back as
// that. Clients take a moment to see it, and a second failover in that moment would leave this server
// granting, sure that it is alone. So it stays unproven until that replica has come, or would be forgotten.
func (r Roster) After(s Sight) Roster {
	if r.Epoch != s.Epoch {
		r = r.inherit(s)
	}
	lag := WitnessLag.Milliseconds()
	awaitsReplica := s.Term > 0 && max(r.Quorum, s.Online) == 0 && s.Now-s.Began < ForgetAfter.Milliseconds()
	r.Proven = r.Proven || s.Witnessed >= s.Began+lag && !awaitsReplica

	for _, addr := range s.Listed {
		if !slices.Contains(r.Members, addr) {
			r.Members, r.Grown = append(slices.Clone(r.Members), addr), s.Now
		}
	}
	r.Quorum = max(r.Quorum, s.Online)
	if s.Listed == nil { // a client's count of hidden replicas may be old, so only an acknowledgement shows one to be back
		s.Live = min(s.Live, max(r.Live, s.Acked))
	}
	if s.Live < r.Live || r.Dropped > s.Now {
		r.Dropped = s.Now
		if s.Online >= r.Live && s.SilentSince > 0 { // none has gone, so those that fell are silent
			r.Dropped = s.SilentSince
		}
	}
	r.Live = s.Live
	switch gone := s.Online < r.Quorum || s.Server != "" && len(s.Listed) < len(r.Members); {
	case !gone && s.Server != "":
		r.Missing = 0
	case !gone:
	case r.Missing == 0 || r.Missing > s.Now:
		r.Missing = s.Now
	case s.Witnessed < r.Missing+lag || s.Now-s.Witnessed > FreshWitness.Milliseconds():
		// The one that went may have been promoted, and the witness not have heard yet.
	case s.Acked >= r.Quorum || s.Now-r.Missing >= ForgetAfter.Milliseconds():
		r.Members, r.Quorum, r.Missing = s.Listed, s.Online, 0
	}
	return r
}

// Union gives a roster that needs every replica which either does, and is proven if both are.
func (r Roster) Union(o Roster) Roster {
	r.Quorum, r.Proven = max(r.Quorum, o.Quorum), r.Proven && o.Proven
	r.Dropped = max(r.Dropped, o.Dropped)
	if r.Members == nil {
		r.Members = o.Members
	}
	for _, addr := range o.Members {
		if !slices.Contains(r.Members, addr) {
			r.Members = append(slices.Clip(r.Members), addr)
		}
	}
	return r
}

// Equal reports whether the rosters say the same. It leaves out the times of changes, which each client sees a little differently.
func (r Roster) Equal(o Roster) bool {
	return r.Epoch == o.Epoch && r.Quorum == o.Quorum && r.Missing == o.Missing && r.Proven == o.Proven && r.Live == o.Live &&
		slices.Equal(r.Members, o.Members)
}

// inherit starts the roster of a new epoch.
func (r Roster) inherit(s Sight) Roster {
	next := Roster{Epoch: s.Epoch, Server: s.Server, Term: s.Term, Quorum: r.Quorum}
	// A promoted replica ran beside the former primary; one that restarted did not.
	// Uptime counts whole seconds.
	ranBeside := s.Started+1000 < max(s.Before, r.Grown)
	switch {
	case s.Server == r.Server && s.Term <= r.Term:
		next.Members, next.Missing = r.Members, r.Missing
	case s.Term > 0 && ranBeside:
		// It was one of the replicas itself, and the former primary is not one.
		next.Quorum = max(r.Quorum-1, 0)
	}
	return next
}
