package script_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/testing/model"
)

var storyNames = []string{"a", "b", "c"}

// story makes up a random history for the property test.
type story struct {
	*twins
	random   *rand.Rand
	sent     []lock.Request
	granted  []storyGrant
	snapshot *model.Data
	arrivals map[string]string // by the request's id
}

// storyGrant is a hold that someone was told of. It may be long over.
type storyGrant struct {
	ask  *lock.Ask
	hold lock.Hold
}

func oneOf[T any](s *story, from ...T) T { return from[s.random.IntN(len(from))] }

func (s *story) chance(in int) bool { return s.random.IntN(in) == 0 }

func (s *story) encode(r lock.Request) script.Op {
	var locks []script.Lock
	for _, name := range r.Names {
		locks = append(locks, s.partition.Lock(name))
	}
	return script.Encode(&r, locks...)
}

func (s *story) step() {
	switch n := s.random.IntN(100); {
	case n < 16:
		s.pass(oneOf[int64](s, 1, 499, 500, 500, 1000, 1000, 3000))
	case n < 18 && s.withPHP:
		s.interfere()
	case n == 19 && s.chance(3):
		s.stepBack()
	case n == 20 && !s.overwritten:
		s.call(header{}, script.Lapsed([]script.Lock{s.partition.Lock(oneOf(s, storyNames...))}))
	case n == 18:
		s.upset()
	default:
		s.batch()
	}
}

// stepBack sets the clock back under new holds. The old ones are long over by then, since
// whether one that has just expired comes back depends on when it was last looked at.
func (s *story) stepBack() {
	s.pass(2 * time.Hour.Milliseconds())
	for range 5 {
		s.batch()
	}
	s.pass(-1500)
}

// interfere does to a lock key what PHP might.
func (s *story) interfere() {
	key, owner := s.partition.Lock(oneOf(s, storyNames...)).Key, oneOf(s, "ada", "3", "", "nobody")
	s.note("PHP gives %s to %q", key, owner)
	s.sweep()
	s.server.Do("del", key)
	s.unsure, s.overwritten = append(s.unsure, s.model.Overwrite(key)...), true
	if owner == "nobody" {
		return
	}
	hold, value := &model.Hold{Who: model.Who{Kind: "foreign"}, Expires: s.now + 2000}, "token"
	if owner != "" {
		hold.Kind, hold.Owner, hold.Since = "claim", owner, 1798691137000
		value = `{"localTime":1798691137,"uid":` + map[string]string{"ada": `"ada"`, "3": "3"}[owner] + "}"
	}
	s.model.Overwrite(key, hold)
	s.server.Do("set", key, value)
	s.server.Do("zadd", "expiries", hold.Expires, key)
}

// upset takes a snapshot, or makes the server new to its locks.
func (s *story) upset() {
	s.pass(1)
	switch what := oneOf(s, "flush", "promotion", "snapshot", "snapshot"); {
	case what == "flush":
		s.compareHistory()
		s.server.Do("flushdb")
		s.model = model.New()
	case what == "promotion":
		s.term++
	case s.snapshot == nil:
		for _, key := range s.server.Keys("*") {
			s.server.Do("copy", key, key, "db", 1)
		}
		s.snapshot = s.model.Clone()
		s.note("a snapshot is taken")
		return
	default:
		s.compareHistory()
		s.server.Do("flushdb")
		s.server.Do("swapdb", 0, 1)
		s.model, s.snapshot, s.process = s.snapshot, nil, s.process+1
	}
	s.note("the server is new to its locks")
}

func (s *story) header() (h header) {
	record := s.model.Record
	if s.withQuotas || s.chance(3) {
		h.Sweep = true
	}
	if s.chance(100) {
		h.Floor = (s.now + 2000) * 1000
	}
	if s.chance(150) {
		h.epoch = fmt.Sprint(record.Epoch + oneOf[int64](s, 0, 1))
	}
	if s.chance(20) {
		h.skipPause = true
	}
	if s.chance(10) {
		h.News = script.News{
			Epoch: fmt.Sprint(record.Epoch - oneOf[int64](s, 0, 0, 0, 1)), Returned: s.chance(30), Volunteer: s.chance(2), Strong: s.chance(2),
			Witnessed: oneOf(s, 0, s.now-700, s.now, s.now+1), By: oneOf(s, "sentinels", "host:1"),
			Roster: oneOf(s, "", "r1", "r2"), Was: oneOf(s, record.Roster, "r1"),
		}
	}
	return h
}

func (s *story) batch() {
	h := s.header()
	s.note("call at %d with %+v", s.now, h)
	requests := make([]lock.Request, oneOf(s, 1, 1, 2, 4, 12))
	var ops []script.Op
	for i := range requests {
		requests[i] = s.request()
		s.sent, ops = append(s.sent, requests[i]), append(ops, s.encode(requests[i]))
		s.note("  %q", ops[i])
	}
	for i, reply := range s.call(h, ops...) {
		s.note("  = %s %v", reply.Status, reply.Number)
		s.learn(requests[i], reply)
	}
}

func (s *story) learn(r lock.Request, reply answer) {
	if !slices.Contains([]lock.Verb{lock.Try, lock.Any, lock.Wait, lock.TakeOver}, r.Verb) {
		return
	}
	if reply.Status == "queued" && s.arrivals[r.Ask.ID] == "" {
		s.arrivals[r.Ask.ID] = reply.Arrival
	}
	// Nobody hears the answer to a request that arrives after its lease was released.
	if slices.ContainsFunc(s.sent, func(sent lock.Request) bool { return sent.Verb == lock.Release && sent.Ask.ID == r.Ask.ID }) {
		return
	}
	if reply.Status == "" {
		s.granted = append(s.granted, storyGrant{r.Ask, r.Ask.Hold(r.Names[0], reply.Number, script.Instant(s.now))})
	}
	for _, view := range reply.Locks {
		if reply.Status == "granted" || reply.Status == "kept" {
			s.granted = append(s.granted, storyGrant{r.Ask, view.Holds[0]})
		}
	}
}

func (s *story) request() lock.Request {
	switch n := s.random.IntN(10); {
	case s.chance(30):
		boss := &lock.Ask{ID: fmt.Sprint("client-", len(s.sent)+1), Owner: "boss", Job: "monday"}
		return lock.Request{Verb: oneOf(s, lock.Cancel, lock.Cancel, lock.Forget), Ask: boss, Names: []string{oneOf(s, storyNames...)}, Target: "ada", Reason: "why"}
	case n < 3 && len(s.sent) > 0:
		return s.repeat(oneOf(s, s.sent[max(0, len(s.sent)-oneOf(s, 3, 12, 40)):]...))
	case n < 7 && len(s.granted) > 0:
		return s.about(oneOf(s, s.granted[max(0, len(s.granted)-oneOf(s, 1, 3, 6)):]...))
	}
	r := lock.Request{Verb: oneOf(s, lock.Try, lock.Try, lock.Any, lock.Wait, lock.Wait, lock.Wait), Ask: s.ask(), Names: slices.Clone(storyNames)}
	s.random.Shuffle(len(r.Names), reflect.Swapper(r.Names))
	if r.Names = r.Names[:oneOf(s, 1, 1, 2, 3)]; r.Verb == lock.Wait || r.Ask.Job != "" {
		r.Names = r.Names[:1]
	}
	if r.Ask.Resumable {
		r.Again, r.Address = true, fmt.Sprint("process-", len(s.sent))
	}
	return r
}

func (s *story) ask() *lock.Ask {
	a := &lock.Ask{
		Kind: oneOf(s, lock.Lease, lock.Lease, lock.Claim), ID: fmt.Sprint("client-", len(s.sent)+1), Owner: oneOf(s, "ada", "bob", "3"),
		TTL: oneOf(s, 500*time.Millisecond, 2*time.Second, 5*time.Second), Note: oneOf(s, "", `"why"`), Quota: oneOf(s, 0, 0, 0, 0, 0, 1, 2),
	}
	if !s.withQuotas {
		a.Quota = 0
	}
	a.Priority, a.Supersede = oneOf(s, 0, 0, 0, 0, 1, 1000, -1, -1000), oneOf(s, "", "", "", "all")
	if s.chance(6) {
		a.Cap = new(oneOf(s, 0, 1, 2))
	}
	if a.Kind == lock.Claim {
		a.Resumable = s.chance(4)
		a.Tab, a.NumericOwner, a.Display = oneOf(s, "", "", "tab"), s.chance(2), oneOf(s, "", "Zoë")
		return a
	}
	a.Limit = oneOf(s, 0, 0, 0, lock.Unlimited, 2, 4, 4, 4, 2000)
	if a.Limit >= 4 {
		a.Take = oneOf(s, 1, 1, a.Limit/2, a.Limit-1)
	}
	switch s.random.IntN(8) {
	case 0:
		a.Secret = a.ID
	case 1:
		a.MinHold = 4 * time.Second
	case 2, 3:
		a.Limit, a.Take, a.Role, a.Job, a.Remember = 0, 0, "job", oneOf(s, "monday", "monday", "tuesday"), 10*time.Second
		if s.chance(2) {
			a.Supersede, a.Rank, a.Period = "1000", oneOf[int64](s, 1, 2, 3), time.Microsecond
		}
	}
	return a
}

// repeat gives a resend, a heartbeat or a request that the network kept for a while, or
// what a waiter sends next under the same identity.
func (s *story) repeat(r lock.Request) lock.Request {
	if r.Verb != lock.Try && r.Verb != lock.Any && r.Verb != lock.Wait {
		return r
	}
	r.Again, r.Arrival = r.Again || s.chance(2), oneOf(s, "", s.arrivals[r.Ask.ID])
	switch s.random.IntN(8) {
	case 0, 1:
		r.Verb = lock.Leave
		if r.Ask.Resumable {
			r.SentAt = s.sentAt()
		}
	case 2:
		r.Verb, r.Ask, r.Names = oneOf(s, lock.Wait, lock.Wait, lock.Try), r.Ask.Provisional(), r.Names[:1]
	case 3:
		if len(s.granted) > 0 {
			r.Stale = s.granted[len(s.granted)-1].hold.Fence
		}
	}
	return r
}

// about gives a request about a hold, by its holder or by a rival.
func (s *story) about(g storyGrant) lock.Request {
	r := lock.Request{Verb: oneOf(s, lock.Check, lock.Renew, lock.Release, lock.Release), Ask: g.ask, Names: []string{g.hold.Name}, Fence: g.hold.Fence}
	other := s.ask()
	switch n := s.random.IntN(10); {
	case n == 0:
		r.Verb, r.Ask, r.Fence = lock.Break, &lock.Ask{ID: other.ID, Owner: "boss"}, oneOf(s, r.Fence, r.Fence, 0)
		r.Reason, r.Routine, r.SentAt = oneOf(s, "", "stuck"), s.chance(4), s.sentAt()
	case n == 1:
		r.Verb, r.Routine = lock.TakeOver, s.chance(4)
		r.Ask = &lock.Ask{Kind: lock.Claim, ID: other.ID, Owner: other.Owner, TTL: other.TTL, Quota: other.Quota}
	case n < 4 && !g.ask.HasProcess() && g.ask.TTL > 0:
		r.Verb, r.Hold, r.Lasts = lock.Restore, &g.hold, oneOf(s, g.ask.TTL, 300*time.Millisecond)
	case n == 2 && g.ask.HasProcess():
		r.Verb, r.Ask = lock.Check, &lock.Ask{Kind: lock.Lease, Borrowed: true}
	case !g.ask.HasProcess():
		r.Ask = &lock.Ask{Kind: g.ask.Kind, ID: other.ID, Owner: g.ask.Owner, Secret: g.ask.Secret, Tab: g.ask.Tab, TTL: oneOf(s, 0, other.TTL)}
		if r.Fence = oneOf(s, r.Fence, 0); g.ask.Kind == lock.Claim && s.chance(4) {
			r.Ask.Tab, r.AnyTab = "other", s.chance(2)
		}
	case n < 5 && g.ask.TTL > 0:
		r.Verb, r.Hold, r.Lasts = lock.Reclaim, &g.hold, oneOf(s, g.ask.TTL, 300*time.Millisecond)
	case r.Verb == lock.Release:
		r.MinHold, r.Memorable = g.ask.MinHold, g.ask.Role != "" || s.chance(4)
		if g.ask.Role != "" {
			r.Exit = new(oneOf(s, 0, 0, 1))
		}
	}
	if r.Verb == lock.Release {
		r.SentAt = s.sentAt()
	}
	return r
}

// sentAt makes some endings copies.
func (s *story) sentAt() int64 { return oneOf(s, 0, 0, 0, 0, s.now, s.now-1000) }
