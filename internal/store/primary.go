package store

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
)

const (
	// factsLife is how old a server's facts may be before a round trip asks for them again.
	factsLife = 400 * time.Millisecond
	// longestWait is how long replicas get to acknowledge before a witness is asked.
	longestWait = 400 * time.Millisecond
	// mostCallLocks keeps one script call to a few milliseconds of the server's time.
	mostCallLocks = 128
)

// errResend has the link send operations again whose answer may be out of date.
var errResend = errors.New("the server has just changed")

// primary is the link's sender for one primary: it turns operations into round trips.
// knowledge.go has what it learns from them, and confirm.go whether their writes count.
type primary struct {
	store *Store
	node  *link.Node

	mu sync.Mutex
	knowledge
	home     home
	noScript bool
	sweeps   sweeps

	witnessing chan struct{} // has an element while the witness is being asked
	chores     chores
}

func newPrimary(s *Store, n *link.Node) *primary {
	return &primary{store: s, node: n, witnessing: make(chan struct{}, 1), chores: chores{born: time.Now()}}
}

// trip is one round trip: the script calls, perhaps a WAIT, and perhaps an INFO.
type trip struct {
	ops  []*op
	news news
	// acks is how many replicas to wait for, for at most waitTime.
	acks     int
	waitTime time.Duration
	timeout  time.Duration
	freshen  bool // ask for the server's facts, however young they are

	tripResult
	calm                     calm // has the record as the last call left it
	now                      int64
	server                   string
	wrote, chosen, contended bool
	acked                    int
}

// Attempt implements [link.Sender].
func (p *primary) Attempt(batch []*link.Op) {
	t := &trip{ops: make([]*op, len(batch)), waitTime: longestWait}
	for i, o := range batch {
		t.ops[i], _ = o.Body.(*op)
	}
	err := p.travel(t)
	if err == nil {
		err = p.confirm(t)
	}
	for _, o := range t.ops {
		if err != nil && o.Err == nil {
			o.Err, o.Doubt = err, o.Doubt || !t.trust.Sent.IsZero()
		}
		o.tripResult = &t.tripResult
	}
}

// travel makes the round trip, and takes in what it shows of the server.
func (p *primary) travel(t *trip) error {
	conn, err := p.node.Take()
	if err != nil {
		return err
	}
	defer p.node.Put(conn)
	if err := p.prepare(conn, t); err != nil {
		return err
	}
	facts := p.node.Facts()
	calls, cmds := p.scriptCommands(t, facts)
	var wait, info, count *redis.Cmd
	if t.acks > 0 {
		wait = link.Command("wait", t.acks, t.waitTime.Milliseconds())
		cmds = append(cmds, wait)
	}
	sent := time.Now()
	if facts.HasInfo && (t.freshen || sent.Sub(facts.At) > factsLife) {
		info = link.Command("info")
		if cmds = append(cmds, info); facts.Replicas == nil && wait == nil && p.canWait() {
			count = link.Command("wait", 0, 1) // it counts replicas that INFO hides
			cmds = append(cmds, count)
		}
	}
	t.trust.Sent = sent
	if err := conn.Exec(t.timeout, cmds...); err != nil {
		return p.store.link.Classify(err)
	}
	t.trust.Answered = time.Now()
	p.node.Took(t.trust.Answered.Sub(sent))

	if err = p.node.Current(conn); err == nil && info != nil && info.Err() == nil {
		text, _ := info.Text()
		err = p.node.Learn(conn, text, sent)
	}
	if err != nil {
		return err
	}
	if latest := p.node.Facts(); latest.Term > facts.Term || p.store.asCache(latest) != p.store.asCache(facts) {
		p.store.cfg.Listener.NewEpoch()
		return errResend
	}
	t.calm = calm{server: facts.ID, term: facts.Term}
	if err = p.deliver(t, calls, cmds); err == nil {
		t.acked, err = p.acknowledged(wait)
	}
	if err != nil {
		return err
	}
	counted, _ := p.acknowledged(count) // it is only a lower bound
	t.server = conn.Facts.ID
	return p.learn(t, max(t.acked, counted))
}

// prepare does what must come before the round trip, and decides whether it waits for replicas.
func (p *primary) prepare(conn *link.Conn, t *trip) error {
	if err := p.findHome(conn, false); err != nil {
		return err
	}
	strongest := plain
	for _, o := range t.ops {
		strongest = max(strongest, o.effect)
	}
	if strongest == plain {
		return nil
	}
	if strongest == grant && p.store.evicts(p.node.Facts()) != nil {
		info, sent := link.Command("info"), time.Now() // the operator may have mended it just now
		if err := conn.Exec(0, info); err != nil {
			return p.store.link.Classify(err)
		}
		text, _ := info.Text()
		if err := p.node.Learn(conn, text, sent); err != nil {
			return err
		}
		if refusal := p.store.evicts(p.node.Facts()); refusal != nil {
			for _, o := range t.ops {
				if o.effect == grant {
					o.Err = refusal
				}
			}
		}
	}
	if err := p.countHidden(conn); err != nil {
		return err
	}
	t.acks = p.worthWaitingFor()
	return nil
}

// scriptCommands splits the trip's operations into script calls. There is at least one.
func (p *primary) scriptCommands(t *trip, facts *link.Facts) (calls [][]*op, cmds []*redis.Cmd) {
	calls = append(calls, make([]*op, 0, min(len(t.ops), mostCallLocks)))
	locks := 0
	for _, o := range t.ops {
		if o.Err != nil {
			continue
		}
		if locks >= mostCallLocks {
			calls, locks = append(calls, nil), 0
		}
		calls[len(calls)-1], locks = append(calls[len(calls)-1], o), locks+max(o.locks(), 1)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, ops := range calls {
		args := append(make([]any, 0, 24+5*len(ops)), "evalsha", scriptHash())
		if i == 0 && p.noScript {
			args[0], args[1] = "eval", Script()
		}
		if home := p.homeKeys(); p.home.tag == "" {
			args = append(args, 1, home+"server")
		} else {
			// The guard key never exists, so Redis turns the call away while the home's slot moves.
			args = append(args, 2, home+"server", home+"guard")
		}
		h := p.header(t, facts, ops, i == 0)
		args = appendOps(h.appendTo(args), ops)
		cmds = append(cmds, link.Command(args...))
	}
	return calls, cmds
}

// deliver gives each operation its answer. If any call failed, all count as failed: the rest
// are safe to run again.
func (p *primary) deliver(t *trip, calls [][]*op, cmds []*redis.Cmd) error {
	const before = 4 // the time, the record, from when it is calm, and the flags
	for i, ops := range calls {
		replies, err := cmds[i].Slice()
		if err == nil && len(replies) != before+len(ops) {
			err = scriptError(fmt.Sprintf("the script gave %d answers to %d requests", len(replies)-before, len(ops)))
		}
		if err != nil {
			return p.refused(t, err, len(calls) == 1)
		}
		now, _ := replies[0].(int64)
		flags, _ := replies[3].(int64)
		t.calm.record, _ = replies[1].(string)
		t.calm.from, _ = replies[2].(int64)
		t.chosen, t.full, t.backlog = t.chosen || flags&1 != 0, flags&2 != 0, flags&4 != 0
		for j, o := range ops {
			o.take(replies[before+j], p.store.link)
			o.now = now
			t.contended = t.contended || o.reply != nil && o.reply.Status == "granted"
			t.wrote = t.wrote || o.effect != plain && o.succeeded()
		}
		t.now = now
	}
	return nil
}

// refused takes in that Redis has refused a script call.
func (p *primary) refused(t *trip, err error, onlyCall bool) error {
	if onlyCall && !strings.Contains(err.Error(), "user_script") { // it did not fail halfway
		t.trust.Sent = time.Time{}
	}
	err = p.store.link.Classify(err)
	homeless := strings.Contains(err.Error(), "HOMELESS")
	p.mu.Lock()
	defer p.mu.Unlock()
	p.noScript = p.noScript || redis.HasErrorPrefix(err, "NOSCRIPT")
	if homeless || errors.Is(err, lock.ErrMoving) {
		p.home.checksum = ""
	}
	if homeless {
		return errResend
	}
	return err
}

// acknowledged reads the answer to a WAIT, if one was sent.
func (p *primary) acknowledged(wait *redis.Cmd) (int, error) {
	if wait == nil {
		return 0, nil
	}
	acked, err := wait.Int()
	if link.IsUnsupported(err) {
		p.mu.Lock()
		p.noWait = true
		p.mu.Unlock()
		return 0, nil
	}
	if redis.HasErrorPrefix(err, "WAIT cannot be used with replica") {
		p.node.Drop()
		return 0, link.ErrReplica
	}
	if err != nil {
		return 0, p.store.link.Classify(err)
	}
	return acked, nil
}
