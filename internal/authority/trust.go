package authority

import (
	"sync"
	"time"
)

// Session is what one client knows of one epoch of a server. All the leases that were
// last written there share it, so one witness or acknowledgement serves them all.
// Times are the client's.
type Session struct {
	mu                                       sync.Mutex
	named, stronglyNamed, intact, replicated time.Time
}

func (s *Session) advance(field *time.Time, to time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*field = later(*field, to)
}

// Named records that a witness that was asked then named the server.
func (s *Session) Named(asked time.Time) { s.advance(&s.named, asked) }

// StronglyNamed records that a witness that was asked then had itself just heard from the server.
func (s *Session) StronglyNamed(asked time.Time) { s.advance(&s.stronglyNamed, asked) }

// Intact records that the server still had its data for a call sent then.
func (s *Session) Intact(sent time.Time) { s.advance(&s.intact, sent) }

// Replicated records that the replicas have every write that was answered before then.
func (s *Session) Replicated(before time.Time) { s.advance(&s.replicated, before) }

// Witnessed gives the latest time at which the server both was the primary and had
// its data.
func (s *Session) Witnessed() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return earlier(s.named, s.intact)
}

// StronglyWitnessed is Witnessed for a witness that had just heard from the server.
func (s *Session) StronglyWitnessed() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return earlier(s.stronglyNamed, s.intact)
}

func (s *Session) hasReplicated(answered time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.replicated.After(answered)
}

// Trust is a server's answer to one write of a hold.
type Trust struct {
	// Expiry is the soonest that the server can let the hold go.
	Expiry         time.Time
	Sent, Answered time.Time
	// Replicated says that the replicas had the write by then.
	Replicated bool
	// OnWitness says that the client's policy lets a witness stand in for them.
	OnWitness bool
	Session   *Session
}

// Lasts gives for how long from now a hold with that much left may be relied on.
func (t *Trust) Lasts(left time.Duration, now time.Time) time.Duration {
	switch {
	case t.Replicated:
		return left
	case t.OnWitness:
		return max(min(left, t.Session.Witnessed().Add(WitnessLife).Sub(now)), 0)
	}
	return 0
}

// HasReplicated reports whether the replicas have the write by now.
func (t *Trust) HasReplicated() bool { return t.Replicated || t.Session.hasReplicated(t.Answered) }

// HasSettled reports whether the write is replicated, and the server has kept its data for LongestPause since.
func (t *Trust) HasSettled() bool {
	t.Session.mu.Lock()
	intact := t.Session.intact
	t.Session.mu.Unlock()
	return intact.Sub(t.Answered) > LongestPause && t.HasReplicated()
}

// Standing is for how long a hold may be trusted, after all its writes. The zero
// value trusts nothing.
type Standing struct {
	last                  Trust
	replicated, witnessed time.Time
}

// Record takes in a write. Answers may come out of order.
func (s *Standing) Record(t Trust) {
	s.until()
	if t.Replicated {
		s.replicated = later(s.replicated, t.Expiry)
	}
	if !t.Sent.Before(s.last.Sent) {
		s.last = t
	}
}

// Expiry gives the soonest that the server can let the hold go.
func (s *Standing) Expiry() time.Time { return later(s.last.Expiry, s.replicated) }

// until gives the times until which nobody else can be granted the lock: by the last
// write that the replicas have, and by the last witness.
func (s *Standing) until() (replicated, witnessed time.Time) {
	if t := &s.last; t.Session != nil && !t.Replicated {
		t.Replicated = t.Session.hasReplicated(t.Answered)
		if t.Replicated {
			s.replicated = later(s.replicated, t.Expiry)
		} else if t.OnWitness {
			s.witnessed = later(s.witnessed, earlier(t.Expiry, t.Session.Witnessed().Add(WitnessLife)))
		}
	}
	return s.replicated, s.witnessed
}

// Deadline gives the time at which the work must be told to stop, so that it has its
// grace, and the time by which it must have stopped.
func (s *Standing) Deadline(ttl, grace time.Duration) (stop, end time.Time) {
	replicated, witnessed := s.until()
	replicated, witnessed = replicated.Add(-Margin(ttl)), witnessed.Add(-Margin(min(ttl, WitnessLife)))
	return later(replicated.Add(-grace), witnessed.Add(-min(grace, WitnessGrace))), later(replicated, witnessed)
}

// Margin is how long before the end of a TTL its holder gives up: time for a late timer,
// and a thousandth for clocks that run at different rates.
func Margin(ttl time.Duration) time.Duration {
	return max(20*time.Millisecond, min(ttl/10, 100*time.Millisecond)) + ttl/1000
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
