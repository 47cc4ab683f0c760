package tenure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/lock"
)

const (
	// Heartbeats are rounded up to beatGrid, so that a client's waiters share a round trip.
	beatGrid = 100 * time.Millisecond
	// foreignPoll is for a holder that is not dibs, and so hands nothing on.
	foreignPoll = 100 * time.Millisecond
	// leastHandOff is how much of a hand-off must be left to start work on it.
	leastHandOff = lock.Liveness / 2
	// quietRedis is how long a request may be unanswered before a wait that runs out is put
	// down to Redis, and not to the holder.
	quietRedis = time.Second
	// mostSlowGrants are asked for again, because little of their TTL was left on arrival.
	mostSlowGrants = 2
	mostQuotaRaces = 6
	// leastAnswerTime is how long even the shortest wait gives Redis for its first answer.
	leastAnswerTime = 400 * time.Millisecond
)

// waiter is one call on its way to a grant:
//
//	asking ─→ granted
//	  ↑ ├───→ queued ─→ (handed over)
//	  │ ├───→ heldBack
//	  │ └───→ cutOff
//	  └─ each of these asks again
type waiter struct {
	engine *Engine
	want   *Want
	ctx    context.Context
	start  time.Time
	ask    *lock.Ask // of this attempt
	// address is where the notices of a resumable ask go.
	address string
	// restarts counts the attempts before this one.
	restarts int

	// These two are under the engine's mutex. needsCheck has a lease checked as soon as it begins.
	notices    chan lock.Notice
	needsCheck bool

	// request is the one being pursued, and step the context in which it is sent next.
	request    lock.Request
	step       context.Context
	slowGrants int
	heldSince  time.Time

	// The latest answers of the store. Once it has been reached, outages are ridden out.
	reached bool
	refusal *Refusal
	outage  error
	grant   lock.Granted
	handed  bool // the grant is a hand-off that has still to be extended

	// wrote says that the attempt may have left something, and unfinished is closed when
	// requests that it gave up on are over.
	wrote      bool
	unfinished <-chan struct{}

	// taken are the names of a group that are held while the next is awaited.
	taken  []string
	keptAt time.Time
	// arrivals has, while it waits for the first free name, its arrival at each queue that has taken it in.
	arrivals map[string]string

	withinWait, withinAnswer context.Context
	cancel, cancelAnswer     context.CancelFunc
	timer                    *time.Timer
}

// pursue sends the request until it is granted or has failed. Each state is a function that
// takes the answer which led to it, and says whether to ask again.
func (w *waiter) pursue(verb lock.Verb, ask *lock.Ask, names []string) error {
	w.request = lock.Request{Verb: verb, Ask: ask, Names: names, Address: w.address, Again: ask.Resumable}
	w.step, w.slowGrants = w.answering(), 0
	for {
		answer, err := w.asking()
		w.request.Again = true
		again := false
		switch a := answer.(type) {
		case lock.Granted:
			again, err = w.granted(a)
		case lock.Queued:
			again, err = w.queued(a)
		case lock.HeldBack:
			again, err = true, w.heldBack(a)
		case lock.Failed:
			again, err = true, w.cutOff(a)
		case lock.Refused:
			err = w.refused(a)
		case lock.Done:
			err = ErrDone
		}
		if err != nil || !again {
			return err
		}
	}
}

// asking sends the request, which also keeps a place in a queue. Before that it keeps the
// names that a group has taken. A renewal would not do: it makes a claim the owner's for
// good, and this call may yet fail.
func (w *waiter) asking() (lock.Answer, error) {
	if now := time.Now(); len(w.taken) > 0 && now.Sub(w.keptAt) > lock.Heartbeat/2 {
		switch answer, err := w.exchange(lock.Request{Verb: lock.Try, Ask: w.request.Ask, Names: w.taken}); answer.(type) {
		case lock.Granted, lock.HeldBack:
			w.keptAt = now
		case lock.Refused:
			return nil, errStartOver
		default:
			return answer, err
		}
	}
	return w.exchange(w.request)
}

func (w *waiter) exchange(r lock.Request) (lock.Answer, error) {
	sent := time.Now()
	answer, unfinished := w.send(r)
	if unfinished != nil {
		w.wrote, w.unfinished = true, unfinished
		if w.reached && time.Since(sent) < quietRedis {
			return nil, w.ranOut(w.step)
		}
		return nil, lock.Interrupted(w.step, lock.ErrNoAnswer)
	}
	switch a := answer.(type) {
	case lock.Failed:
		w.wrote = w.wrote || a.Wrote
		return a, nil
	case lock.Refused:
		w.wrote = w.wrote || a.Partial
	case lock.Done:
		w.wrote = false
	default:
		w.wrote = true
	}
	if _, held := answer.(lock.HeldBack); !held && r.Verb == w.request.Verb {
		w.heldSince = time.Time{}
	}
	w.reached, w.outage = true, nil
	return answer, nil
}

func (w *waiter) send(r lock.Request) (answer lock.Answer, unfinished <-chan struct{}) {
	if r.Verb != lock.Wait || len(r.Names) == 1 {
		answers, unfinished := lock.Run(w.step, w.engine.store, r)
		if unfinished != nil {
			return nil, unfinished
		}
		return answers[0], nil
	}
	w.wrote = true
	return w.sendToEach(r)
}

func (w *waiter) refused(r lock.Refused) error {
	refusal := &Refusal{Refused: r, Ask: w.request.Ask, First: w.want.First}
	if r.Why == lock.OverQuota && r.Partial {
		w.refusal = refusal
		return errStartOver
	}
	return refusal
}

// granted takes the grant, unless its fence may be too low, or its answer was so slow that
// little of a lease is left. Asking again cures both.
func (w *waiter) granted(g lock.Granted) (again bool, err error) {
	w.grant, w.handed = g, false
	ask := w.request.Ask
	if ask.TTL == 0 {
		return false, nil
	}
	if g.Inherited {
		for _, h := range g.Holds {
			w.request.Stale = max(w.request.Stale, h.Fence)
		}
		return true, nil
	}
	if !ask.HasProcess() {
		return false, nil
	}
	var spent time.Duration
	for _, t := range g.Trust {
		spent = max(spent, time.Since(t.Sent))
	}
	usable := ask.TTL - authority.Margin(ask.TTL) - w.want.Terms.Grace
	w.slowGrants++
	if spent > usable/2 && w.slowGrants <= mostSlowGrants {
		return true, nil
	}
	if spent >= usable {
		return false, fmt.Errorf("an answer takes %v, too long for a TTL of %v", spent.Round(time.Millisecond), ask.TTL)
	}
	return false, nil
}

// queued waits until it is time to ask again, or the lock is handed over.
func (w *waiter) queued(q lock.Queued) (again bool, err error) {
	ask := w.request.Ask
	w.refusal, w.step = &Refusal{Refused: lock.Refused{Locks: []lock.View{q.Lock}}, Ask: ask, First: w.want.First}, w.limited()
	w.request.Arrival = cmp.Or(w.request.Arrival, q.Arrival)
	listening := w.engine.store.Listen()
	if w.want.OnWait != nil {
		w.want.OnWait(q.Lock, q.Place)
	}
	n, err := w.await(w.step, w.nextBeat(q, listening))
	if err != nil || !w.startsOnNotice(n, q) {
		return true, err
	}
	h := ask.Hold(q.Lock.Name, n.Fence, n.Since)
	h.Waited = n.Waited
	w.grant, w.handed = lock.Granted{Holds: []lock.Hold{h}, Trust: []authority.Trust{q.Trust}}, true
	return false, nil
}

// startsOnNotice reports whether work may start on the notice alone, a round trip sooner.
// A hand-off lasts until the end of the place that it went to. The lease then extends it. A notice
// does not say which slots of a limit the hold has.
func (w *waiter) startsOnNotice(n lock.Notice, q lock.Queued) bool {
	ask, terms := w.request.Ask, &w.want.Terms
	return n.Fence > w.request.Stale && n.Until.Equal(q.Until) && q.Trust.Replicated &&
		ask.HasProcess() && !terms.Fixed && ask.TTL >= lock.Liveness && ask.MinHold == 0 && ask.Limit <= 0 &&
		time.Until(q.Trust.Expiry)-authority.Margin(ask.TTL)-terms.Grace >= leastHandOff
}

// nextBeat gives the time to the next request. It is short where no notice would say that
// the lock has come free.
func (w *waiter) nextBeat(q lock.Queued, listening bool) time.Duration {
	due := q.Trust.Sent.Sub(w.engine.born) + lock.Heartbeat
	d := due.Truncate(beatGrid) + beatGrid - time.Since(w.engine.born)
	if !listening {
		d = min(d, time.Duration(q.Place)*lock.RetryPause)
	}
	if holds := q.Lock.Holds; q.Place == 1 {
		if len(holds) == 0 || holds[0].Fence == 0 {
			d = min(d, foreignPoll)
		}
		if len(holds) > 0 && !holds[0].Expires.IsZero() {
			d = min(d, holds[0].Left+2*time.Millisecond)
		}
	}
	return d
}

// heldBack sits out a server's pause. A try does too, and a wait does until its limit.
func (w *waiter) heldBack(h lock.HeldBack) error {
	if w.heldSince.IsZero() {
		w.heldSince = time.Now()
	}
	if time.Since(w.heldSince) > longestHoldBack && time.Since(w.start) > w.want.Wait {
		return lock.ErrPaused
	}
	w.step, w.request.Arrival = w.answering(), cmp.Or(w.request.Arrival, h.Arrival)
	_, err := w.await(w.step, holdBackPause(h, w.request.Ask.TTL))
	return err
}

// cutOff rides out an outage, if the call waits and Redis has been reached. A grant that
// did not count stays while it is asked for again, and so keeps its turn.
func (w *waiter) cutOff(f lock.Failed) error {
	final := errors.Is(f.Err, lock.ErrMisconfigured) || errors.Is(f.Err, lock.ErrClosed) || errors.Is(f.Err, lock.ErrFull)
	w.reached = w.reached || errors.Is(f.Err, lock.ErrMoving) || errors.Is(f.Err, lock.ErrUnconfirmed)
	if final || !w.reached || w.want.Wait == 0 {
		return f.Err
	}
	w.outage, w.step, w.request.Stale = f.Err, w.limited(), max(w.request.Stale, f.Stale)
	_, err := w.await(w.step, 2*lock.RetryPause)
	if err == nil && w.request.Verb == lock.Try {
		return errStartOver // it may hold some of a group, out of order
	}
	return err
}
