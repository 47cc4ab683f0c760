package tenure

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/lock"
)

const (
	// mostEndings of each kind are remembered. At a rate that exceeds it, the oldest are long replicated.
	mostEndings = 8192
	// deliveryTime is how long Close tries to make them last. A server's pause does not count.
	deliveryTime = 4 * time.Second
)

var errUndelivered = errors.New("some releases could not be confirmed, so those locks may stay taken until their TTL is over")

// endings has the releases, breaks and jobs' successes that may not last: they got no answer, or a
// failover or a restart may yet undo them. Each is sent again, as a copy that cannot end a later hold.
type endings struct {
	mu sync.Mutex
	// undelivered ones are sent at each tick of the keeper, unless they are under way.
	undelivered map[endingID]*delivery
	// Those that were answered are sent again only if their server turns out to be new to its locks.
	// A flood of plain releases does not push out the others.
	releases, others recent
	// reopened is when they last were.
	reopened time.Time
}

type endingID struct {
	ask   *lock.Ask
	name  string
	fence int64
}

// ending is what a copy is made from.
type ending struct {
	endingID
	verb            lock.Verb
	exit            *int
	minHold         time.Duration
	reason          string
	routine, anyTab bool
	memorable       bool
	sentAt          int64

	// unreached says that this client has yet to reach Redis at all.
	unreached bool
	durable   bool
	trust     authority.Trust
}

type delivery struct {
	ending
	underWay bool
}

func (n *ending) copy() lock.Request {
	return lock.Request{
		Verb: n.verb, Names: []string{n.name}, Ask: n.ask, Fence: n.fence, SentAt: n.sentAt,
		Exit: n.exit, MinHold: n.minHold, Reason: n.reason, Routine: n.routine, AnyTab: n.anyTab, Memorable: n.memorable,
	}
}

// recent is a ring of the latest endings.
type recent struct {
	all  []ending
	next int
}

func (r *recent) add(n *ending) {
	if len(r.all) < mostEndings {
		r.all = append(r.all, *n)
		return
	}
	r.all[r.next], r.next = *n, (r.next+1)%mostEndings
}

// remove takes out those that it picks.
func (r *recent) remove(picks func(*ending) bool) (removed []ending) {
	kept := slices.Concat(r.all[r.next:], r.all[:r.next])
	r.all, r.next = kept[:0], 0
	for i := range kept {
		if picks(&kept[i]) {
			removed = append(removed, kept[i])
		} else {
			r.all = append(r.all, kept[i])
		}
	}
	return removed
}

// ended takes in the answer to a release or a break, or to a copy of one.
func (e *Engine) ended(r *lock.Request, answer lock.Answer) {
	n := ending{
		endingID: endingID{r.Ask, r.Names[0], r.Fence}, verb: r.Verb, sentAt: r.SentAt,
		exit: r.Exit, minHold: r.MinHold, reason: r.Reason, routine: r.Routine, anyTab: r.AnyTab, memorable: r.Memorable,
	}
	s := &e.endings
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.undelivered) > 0 {
		delete(s.undelivered, n.endingID)
	}
	switch a := answer.(type) {
	case lock.Failed:
		if !errors.Is(a.Err, lock.ErrMisconfigured) && a.SentAt != 0 {
			n.unreached = a.Unreached
			s.deliverLater(n, a.SentAt)
		}
	case lock.HeldBack:
		s.deliverLater(n, a.SentAt)
	case lock.Lost:
		// An attempt whose answer went missing may have ended the hold, and one without a process may still be in a
		// replica's older data. A job's success would have been found.
		if (a.Resent || !r.Ask.HasProcess()) && a.At.IsZero() && r.Verb == lock.Release && !r.Ask.Succeeded(r.Exit) {
			s.deliverLater(n, a.SentAt)
		}
	case lock.Ended:
		n.durable, n.trust = a.Durable, a.Trust
		if n.sentAt == 0 {
			n.sentAt = a.At.UnixMilli()
		}
		// A client without a witness may not notice a failover, so it goes on until the replicas have it.
		isPlain := r.Verb == lock.Release && r.Ask.HasProcess() && r.Exit == nil && r.SentAt == 0
		// An answer that was under way at a new epoch may be the former server's.
		if !a.Durable && !a.Trust.OnWitness && !isPlain || a.Trust.Sent.Before(s.reopened) {
			s.deliverLater(n, n.sentAt)
		}
		// A release that found nothing may be the resend of one that worked, and goes by its holder.
		if n.fence != 0 || len(a.Holds) == 0 && r.Verb == lock.Release {
			e.remember(n)
			break
		}
		for i := range a.Holds {
			n.fence = a.Holds[i].Fence
			if n.fence != 0 {
				e.remember(n)
			}
		}
	}
	e.keeper.start(e)
}

// remember needs the endings' mutex.
func (e *Engine) remember(n ending) {
	if n.verb == lock.Break || !n.ask.HasProcess() {
		e.custody.forget(n.name, n.fence)
	}
	if n.verb == lock.Release && n.exit == nil {
		e.endings.releases.add(&n)
	} else {
		e.endings.others.add(&n)
	}
}

// deliverLater needs the mutex.
func (s *endings) deliverLater(n ending, sentAt int64) {
	if n.sentAt == 0 {
		n.sentAt = sentAt
	}
	if len(s.undelivered) < 4*mostEndings {
		s.undelivered[n.endingID] = &delivery{ending: n}
	}
}

// reopen counts those of the answered endings that it picks as undelivered.
func (s *endings) reopen(picks func(*ending) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, n := range append(s.releases.remove(picks), s.others.remove(picks)...) {
		s.deliverLater(n, n.sentAt)
	}
}

// newEpoch has those sent again that the server may lack.
func (s *endings) newEpoch() {
	s.mu.Lock()
	s.reopened = time.Now()
	s.mu.Unlock()
	s.reopen(func(n *ending) bool { return !n.trust.HasSettled() })
}

// dropSettled frees the memory of a client that has gone quiet.
func (s *endings) dropSettled() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range []*recent{&s.releases, &s.others} {
		if len(r.all) > 0 && r.all[r.next].trust.HasSettled() {
			r.remove(func(n *ending) bool { return n.trust.HasSettled() })
		}
	}
}

// deliver sends the copies that are due, and gives a channel with their answers.
func (e *Engine) deliver() <-chan []lock.Answer {
	s := &e.endings
	var requests []lock.Request
	s.mu.Lock()
	for _, d := range s.undelivered {
		if !d.underWay {
			d.underWay, requests = true, append(requests, d.copy())
		}
	}
	s.mu.Unlock()
	done := make(chan []lock.Answer, 1)
	if requests == nil {
		done <- nil
		return done
	}
	e.send(lock.Calls(func(answers []lock.Answer) {
		for i, answer := range answers {
			e.ended(&requests[i], answer)
		}
		done <- answers
	}, requests...))
	return done
}

// deliverAll is for a client that closes, and so will not be there to send anything again.
func (e *Engine) deliverAll() error {
	s, began := &e.endings, time.Now()
	deadline := time.NewTimer(deliveryTime)
	defer deadline.Stop()
	for pause := time.Duration(0); ; pause = 2 * lock.RetryPause {
		s.reopen(func(n *ending) bool { return !n.durable && !n.trust.HasReplicated() })
		s.mu.Lock()
		// Their callers have had the error, and the address may simply be wrong.
		maps.DeleteFunc(s.undelivered, func(_ endingID, d *delivery) bool { return d.unreached })
		left := len(s.undelivered)
		s.mu.Unlock()
		if left == 0 {
			return nil
		}
		time.Sleep(pause)
		select {
		case answers := <-e.deliver():
			isPaused := slices.ContainsFunc(answers, func(a lock.Answer) bool { _, ok := a.(lock.HeldBack); return ok })
			if isPaused && time.Since(began) < authority.LongestPause {
				deadline.Reset(deliveryTime)
			}
		case <-deadline.C:
			return errUndelivered
		}
	}
}
