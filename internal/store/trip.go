package store

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
)

const (
	// factsLife is how old a server's facts may be before a round trip asks for them again.
	factsLife = 400 * time.Millisecond
	// longestWait is how long replicas get to acknowledge before a witness is asked.
	longestWait = 400 * time.Millisecond
	// mostCallLocks keeps one script call to a few milliseconds of the server's time.
	mostCallLocks = 128
)

// trip is one round trip: script calls, plain commands, perhaps a WAIT, and perhaps an INFO.
type trip struct {
	calls []*call
	// acks is how many replicas to wait for, for at most waitTime.
	acks     int
	waitTime time.Duration
	timeout  time.Duration
	freshen  bool // ask for the server's facts, however young they are

	sent, answered time.Time
	server         string
	// acked replicas have its writes, and need must.
	acked, need int
}

// call is one call of the script, and the plain commands that follow it in its partition.
type call struct {
	part   *partition
	ops    []*Op
	locks  int
	header script.Header

	store *Store
	cmd   *redis.Cmd
	// err is why the call has no answers. ran says that it may have done something all the same.
	err error
	ran bool
	script.Result
	record *script.Record
	wrote  bool
	// trust lacks only the expiry. alone says that there are no replicas to wait for.
	trust authority.Trust
	alone bool
	// caughtUp says that the replicas are keeping up, so they have what a read shows.
	caughtUp bool
	// unconfirmed says why writes do not count, and unwitnessed why even reads may be a former primary's.
	unconfirmed, unwitnessed error
}

// visit adds a call without operations.
func (t *trip) visit(part *partition, news script.News) *call {
	c := &call{part: part, header: script.Header{News: news}}
	t.calls = append(t.calls, c)
	return c
}

// add puts the operation into the last call of its partition, or a new one. At most that many follow.
func (t *trip) add(part *partition, o *Op, most int) {
	o.call = nil
	for _, c := range t.calls {
		if c.part == part && c.locks < mostCallLocks {
			o.call = c
		}
	}
	if o.call == nil {
		o.call = t.visit(part, script.News{})
		o.call.ops = make([]*Op, 0, min(most, mostCallLocks))
	}
	o.call.ops = append(o.call.ops, o)
	o.call.locks += max(len(o.names), 1)
}

// fail gives the call's operations its own error, or else that one, unless they have theirs.
func (c *call) fail(err error) {
	c.err = cmp.Or(c.err, err)
	for _, o := range c.ops {
		if c.err != nil && o.Err == nil {
			o.Err, o.MayHaveRun = c.err, o.MayHaveRun || c.ran
		}
	}
}

// travel makes the round trip, and takes in what it shows of the server. Its error is one that
// all the calls share, and each may have one of its own.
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
	cmds := p.commands(t, facts)
	var wait, info, count *redis.Cmd
	if t.acks > 0 {
		wait = link.Command("wait", t.acks, t.waitTime.Milliseconds())
		cmds = append(cmds, wait)
	}
	t.sent = time.Now()
	if facts.HasInfo && (t.freshen || t.sent.Sub(facts.At) > factsLife) {
		info = link.Command("info")
		cmds = append(cmds, info)
		if facts.Replicas == nil && wait == nil && p.canWait() {
			count = link.Command("wait", 0, 1) // it counts replicas that INFO hides
			cmds = append(cmds, count)
		}
	}
	if err := conn.Exec(t.timeout, cmds...); err != nil {
		return p.store.link.Classify(err)
	}
	t.answered, t.server = time.Now(), conn.Facts.ID
	p.node.Took(t.answered.Sub(t.sent))

	err = p.node.Current(conn)
	if err == nil && info != nil && info.Err() == nil {
		text, _ := info.Text()
		err = p.node.Learn(conn, text, t.sent)
	}
	if err != nil {
		return err
	}
	if p.node.Facts().Term > facts.Term { // the script was not told of this promotion
		p.store.cfg.Listener.NewEpoch()
		return errResend
	}
	for _, c := range t.calls {
		c.err = p.deliver(c)
	}
	t.acked, err = p.acknowledged(wait)
	if err != nil {
		return err
	}
	counted, _ := p.acknowledged(count) // it is only a lower bound
	p.learn(t, max(t.acked, counted))
	return nil
}

// prepare does what must come before the round trip, and decides whether it waits for replicas.
func (p *primary) prepare(conn *link.Conn, t *trip) error {
	strongest := plain
	for _, c := range t.calls {
		for _, o := range c.ops {
			strongest = max(strongest, o.effect)
		}
	}
	if strongest == plain {
		return nil
	}
	if strongest == grant {
		if err := p.refuseEvictable(conn, t); err != nil {
			return err
		}
		if reason := p.store.refusal.Load(); reason != nil {
			t.failGrants(*reason)
		}
	}
	if err := p.countHidden(conn); err != nil {
		return err
	}
	t.acks = p.worthWaitingFor()
	return nil
}

// commands gives the script calls and the plain commands.
//
// The first round trip to a server process reaches all its partitions. Each record has a roster,
// and one of them may know of a replica that has gone when the others do not.
func (p *primary) commands(t *trip, facts *link.Facts) []*redis.Cmd {
	p.mu.Lock()
	defer p.mu.Unlock()
	owned := p.owned()
	for _, part := range owned {
		due := part.record == nil || part.server != facts.ID || part.outdated
		if due && !slices.ContainsFunc(t.calls, func(c *call) bool { return c.part == part }) && time.Since(part.tried) > link.TickEvery {
			t.visit(part, script.News{})
		}
	}
	cmds, loading := make([]*redis.Cmd, 0, len(t.calls)+2), false
	for _, c := range t.calls {
		args := append(make([]any, 0, 9+7*len(c.ops)), "evalsha", &scriptHash)
		if c.part.noScript && !loading {
			args[0], args[1], loading = "eval", script.Source(), true
		}
		p.fillHeader(c, facts, len(owned))
		args = c.header.AppendTo(args, c.part.Partition)
		for _, o := range c.ops {
			if o.Err == nil && o.command == nil {
				if o.MayHaveRun {
					o.script.MarkResent()
				}
				args = o.script.AppendTo(args)
			}
		}
		c.store, c.cmd, c.ran = p.store, link.Command(args...), true
		cmds = append(cmds, c.cmd)
		for _, o := range c.ops {
			if o.command != nil {
				o.Reply = link.Command(o.command...)
				cmds = append(cmds, o.Reply)
			}
		}
	}
	return cmds
}

var scriptHash = script.Hash()

// fillHeader needs p.mu.
func (p *primary) fillHeader(c *call, facts *link.Facts, partitions int) {
	part := c.part
	if part.facts != facts {
		part.facts, part.caller = facts, script.Caller{
			Channel: p.store.channels, Epoch: part.epochs[facts.ID], Server: facts.ID, Term: facts.Term, Memory: facts.MaxMemory, Partitions: max(partitions, 1),
			Pause: authority.Pause(facts.Term > 0, facts.Replicas != nil), SkipPause: p.skipsPause(),
		}.Encode(part.Partition)
	}
	part.tried = time.Now()
	c.header.Caller, c.header.Floor = part.caller, p.store.floor.Load()
	c.header.Sweep = p.store.ready.Load() && part.sweeps.due(c.ops, part.tried) // Config.Prepare may yet correct the index
	if epoch, known := part.epochs[facts.ID]; known && facts.ID != part.server {
		c.header.News = script.News{Epoch: epoch, Returned: true}
	}
}

// deliver gives each of the call's operations its answer.
func (p *primary) deliver(c *call) error {
	reply, err := c.cmd.Slice()
	if err != nil {
		return p.refused(c, err)
	}
	sent := 0
	for _, o := range c.ops {
		if o.Err == nil && o.command == nil {
			sent++
		}
	}
	c.Result, err = script.ReadResult(reply, sent)
	if err != nil {
		return err
	}
	answers := c.Answers
	for _, o := range c.ops {
		switch {
		case o.Err != nil:
		case o.command == nil:
			o.take(answers[0], p.store.link)
			answers, c.wrote = answers[1:], c.wrote || o.effect != plain && o.succeeded()
		case o.Reply.Err() != nil && !errors.Is(o.Reply.Err(), redis.Nil):
			o.Err = p.store.link.Classify(o.Reply.Err())
		}
	}
	c.Answers, c.cmd = nil, nil // a lease keeps the call alive
	return nil
}

// refused takes in that Redis has refused a script call.
func (p *primary) refused(c *call, err error) error {
	c.ran = strings.Contains(err.Error(), "user_script") // it failed halfway
	if redis.HasErrorPrefix(err, "NOSCRIPT") {
		p.mu.Lock()
		c.part.noScript = true
		p.mu.Unlock()
	}
	err = classify(p.store.link, err)
	if errors.Is(err, lock.ErrMoving) {
		p.store.link.Reload()
	}
	return err
}

// acknowledged reads the answer to a WAIT, if one was sent.
func (p *primary) acknowledged(wait *redis.Cmd) (int, error) {
	if wait == nil {
		return 0, nil
	}
	acked, err := wait.Int()
	switch {
	case err == nil:
		return acked, nil
	case link.IsUnsupported(err):
		p.mu.Lock()
		p.noWait = true
		p.mu.Unlock()
		return 0, nil
	case redis.HasErrorPrefix(err, "WAIT cannot be used with replica"):
		p.node.Drop()
		return 0, link.ErrReplica
	}
	return 0, p.store.link.Classify(err)
}
