package link

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// listenAfter is how old a client is before it listens without need. Most runs of the
	// command are over by then.
	listenAfter = time.Second
	// hearPoll is how often a witness looks whether enough hellos have come.
	hearPoll = 20 * time.Millisecond
)

// fixed appoints whatever answers at one address, unless sentinels watch it and name another.
//
// A balancer in front of Sentinel sends clients to each server that says it is a primary. After a
// planned failover, or a restart of the former primary, two do so for about 10 s. The sentinels
// may be out of the client's reach, but they publish a hello on both, which names the right one.
//
// A hello takes up to 2 s to come, so a client waits for one only where it has reason for doubt:
//
//   - for a witness, which the store asks on a server that is new to its locks or has lost a replica;
//   - before it changes to another server;
//   - before it first uses one that has no replica, and that no client has heard them name.
type fixed struct {
	address
	born    time.Time
	tending atomic.Bool

	mu      sync.Mutex
	watches map[string]*watch // by process
	// elected is the hello with which this client heard a failover happen.
	elected hello
	// blind is the server's refusal to say whether it is watched, and deaf its refusal to let
	// the client listen. With either, the address alone is the witness.
	blind, deaf error
	deafAt      time.Time
}

func newFixed(a address) *fixed {
	return &fixed{address: a, born: time.Now(), watches: map[string]*watch{}}
}

// review is that of the watch, with the latest facts of its server. It needs f.mu.
func (f *fixed) review(n *Node, w *watch) (sight, standing) {
	if facts := n.Facts(); facts != nil && facts.ID == w.facts.ID && facts.At.After(w.facts.At) {
		w.facts = facts
	}
	return w.review()
}

// heeded gives the watch of a process, or nil unless its sentinels count. It needs f.mu.
func (f *fixed) heeded(n *Node, id string) (*watch, sight, standing) {
	if w := f.watches[id]; w != nil && f.deaf == nil {
		s, standing := f.review(n, w)
		if !w.dismissed() && standing != translated {
			return w, s, standing
		}
	}
	return nil, sight{}, unheard
}

// heeds reports whether sentinels are the witness of the node's server.
func (f *fixed) heeds(n *Node) bool {
	facts := n.Facts()
	if facts == nil {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	w, _, _ := f.heeded(n, facts.ID)
	return w != nil
}

// sentinels gives how many are known to name the process.
func (f *fixed) sentinels(n *Node, id string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if w, _, standing := f.heeded(n, id); standing == named {
		return w.memo.Sentinels
	}
	return 0
}

// justElected needs f.mu.
func (f *fixed) justElected(w *watch) bool {
	return f.elected.primary == w.address && time.Since(f.elected.at) < justHeard
}

// refusal says why the answers of a process do not count, if they do not.
func (f *fixed) refusal(n *Node, id string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	w, s, standing := f.heeded(n, id)
	switch {
	case w == nil:
		return nil
	case standing == unnamed:
		return twoServersError{w.address, w.memo.Other}
	case n.serves(id), s.heard > 0, f.justElected(w):
		return nil
	case n.Facts() == nil && (standing == named || w.facts.Replicas != nil):
		return nil
	}
	return fmt.Errorf("the address may lead to two servers, and no sentinel has been heard to name the one at %s%s", w.address, n.ifSentinelsAreGone())
}

func (n *Node) ifSentinelsAreGone() string {
	return fmt.Sprintf(" (if the sentinels are gone for good, delete the key %s)", n.link.memoKey())
}

// connect makes a connection whose answers count. It tries a second time, since a balancer
// may take turns between two servers.
func (f *fixed) connect(n *Node) (*Conn, error) {
	var refusal error
	for range 2 {
		c, err := f.dialPrimary(n)
		if err != nil || c.Facts.IsReplica {
			return c, err
		}
		refusal = f.refusal(n, c.Facts.ID)
		if refusal == nil {
			return c, nil
		}
		f.listen(n, c)
	}
	return nil, refusal
}

// witness makes a new connection also where there are sentinels, since the address may have
// moved to a server that is none of theirs.
func (f *fixed) witness(ctx context.Context, n *Node, q question) error {
	asked := time.Now()
	c, err := f.dialPrimary(n)
	if err != nil {
		return err
	}
	usable := !c.Facts.IsReplica && f.refusal(n, c.Facts.ID) == nil
	stays := c.Facts.ID == q.id
	if usable || c.Facts.IsReplica && (stays || !f.heeds(n)) {
		usable = n.learn(c, c.Facts) == nil
	}
	f.putAside(n, c)
	if !n.serves(q.id) || stays && c.Facts.IsReplica {
		return ErrDeposed
	}
	if err := f.awaitHellos(ctx, n, q, asked); !errors.Is(err, errNoSentinels) {
		return err
	}
	if !usable || !stays {
		return ErrDeposed
	}
	return nil
}

var errNoSentinels = errors.New("no sentinels count here")

// awaitHellos waits until a majority has named the server just before the question, or since.
// That may outlast ctx, if the client has only begun to listen.
func (f *fixed) awaitHellos(ctx context.Context, n *Node, q question, asked time.Time) error {
	for {
		settled, err := f.tally(n, q, asked)
		if err == nil || errors.Is(err, errNoSentinels) || errors.Is(err, ErrDeposed) {
			return err
		}
		if settled && ctx.Err() != nil || time.Since(asked) > helloTime+witnessTime {
			return err
		}
		f.ensureListening(n, q.id)
		if !n.link.Sleep(hearPoll) {
			return n.link.Classify(err)
		}
	}
}

// tally gives nil if the hellos confirm the server. settled says that all have had time to come.
func (f *fixed) tally(n *Node, q question, asked time.Time) (settled bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	w, s, standing := f.heeded(n, q.id)
	if w == nil {
		return true, errNoSentinels
	}
	naming, majority := w.naming(asked, q.strong), w.memo.majority()
	switch {
	case standing == unnamed:
		return true, twoServersError{w.address, w.memo.Other}
	case naming >= majority, !q.strong && f.justElected(w):
		return true, nil
	case w.memo.doesWithoutMajority(s):
		return true, errNoSentinels
	}
	settled = !w.majorityAt.IsZero() && time.Since(w.majorityAt) > helloTime+witnessTime
	return settled, fmt.Errorf("%d of the %d sentinels that are needed name this server%s", naming, majority, n.ifSentinelsAreGone())
}

func (f *fixed) weakness(n *Node) string {
	const access = ": add +pubsub|numsub, +client|info and &" + helloChannel + " to the user's ACL, or connect to the sentinels with ?master_name="
	facts := n.Facts()
	f.mu.Lock()
	defer f.mu.Unlock()
	if facts == nil || facts.Embedded {
		return ""
	}
	w := f.watches[facts.ID]
	switch {
	case f.blind != nil && facts.Replicas != nil:
		return "this user cannot see whether sentinels watch the server" + access
	case w == nil || w.dismissed():
		return ""
	case f.deaf != nil:
		return "sentinels watch the server, but this user may not listen to them" + access
	}
	if _, standing := f.review(n, w); standing == translated {
		return fmt.Sprintf("sentinels watch the server, but not under its own address %s, so that they cannot be understood: "+
			"connect to the sentinels with ?master_name=", w.address)
	}
	return ""
}
