// Package authority decides for how long a server's answer counts, when that server
// may have been replaced without knowing it. It does no I/O and reads no clock.
//
// A write is replicated when every replica that could be promoted has it. A witness
// is whoever appoints primaries, still naming this server process. A lease lasts
// while either covers it, and a server that is new to its locks waits until every
// lease that rested on a witness has ended or come back.
package authority

import "time"

// These bound each other: see the table in docs/architecture.md.
const (
	// WitnessLife is how long a lease may rest on one answer of a witness.
	WitnessLife = 3 * time.Second
	// WitnessLag is how late a witness may hear of a promotion.
	WitnessLag = 2 * time.Second
	// LongestPause outlasts every lease that a former primary could still confirm.
	LongestPause = WitnessLife + WitnessLag
	// FreshWitness is the oldest answer on which a new hold is granted.
	FreshWitness = time.Second
	// WitnessGrace is the most that a lease on a witness gives its work to stop.
	WitnessGrace = time.Second
	// ForgetAfter is how long a replica that has gone still counts.
	ForgetAfter = 10 * time.Minute
)

// Pause gives the time for which a server with no record grants nothing. It is
// shorter if no other server can have had the locks, so that no witness can lag.
func Pause(wasReplica, hasReplicas bool) time.Duration {
	if wasReplica || hasReplicas {
		return LongestPause
	}
	return WitnessLife
}

// AllReplicas is the default of [Policy.Replicas].
const AllReplicas = -1

// Policy is one client's rules.
type Policy struct {
	// Replicas is the number that must acknowledge, or AllReplicas.
	Replicas int
	// NoWitness says that permissions or the server forbid one.
	NoWitness bool
	// NoPause takes a new server at its word.
	NoPause bool
}

// UsesWitness reports whether a write that is not replicated can count at all.
func (p Policy) UsesWitness() bool { return p.Replicas == AllReplicas && !p.NoWitness }

// Need gives the number of replicas that must acknowledge a write, of which online
// are connected now.
func (p Policy) Need(r Roster, online int) int {
	all := max(len(r.Members), r.Quorum, online)
	switch {
	case p.Replicas != AllReplicas:
		return p.Replicas
	case p.NoWitness && all > 0:
		// Only a witness could forget a replica that has gone, so those that are left must do.
		return max(online, 1)
	}
	return all
}

// Replicated reports whether a write that acked replicas have is safe from a failover.
func (p Policy) Replicated(r Roster, online, acked int) bool {
	// A deposed primary that comes back empty knows of no replicas, and needs none.
	if p.UsesWitness() && !p.NoPause && !r.Proven {
		return false
	}
	return acked >= p.Need(r, online)
}

// Counts reports whether a new hold may be given to its caller, whose latest witness
// is age old.
func (p Policy) Counts(replicated bool, age time.Duration) bool {
	return replicated || p.UsesWitness() && age <= FreshWitness
}

// CountsAfterLapse reports whether a grant on a witness counts, when an earlier hold of
// the lock expired at lapsed. That hold may have been renewed at a new primary just before,
// so the witness must have had time to hear of any such promotion.
func (p Policy) CountsAfterLapse(lapsed, witnessed time.Time) bool {
	return p.NoPause || witnessed.Sub(lapsed) >= WitnessLag
}

// UnattendedFrom gives the earliest witness on which a write counts that no process may be there
// to put back, when a replica last stopped acknowledging at dropped.
//
// A lease can rest on any fresh witness, because it ends within WitnessLife unless another follows.
// A claim or a job's success is counted on for much longer. Its witness must rule out both ways in
// which a primary that lacks a replica may be about to be replaced. The replica may have been promoted,
// which the witness knows WitnessLag later. Or the primary may be cut off from the witness too, which
// then goes on naming it until a timeout is over; so the witness must itself have just heard from it.
func (p Policy) UnattendedFrom(dropped time.Time) time.Time {
	if p.NoPause {
		return time.Time{}
	}
	return dropped.Add(WitnessLag)
}
