package link

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// TickEvery is how often a Sender's Tick is called.
	TickEvery = 250 * time.Millisecond
	// longestIdle keeps a connection from being used after a firewall has forgotten it.
	longestIdle = 30 * time.Second
	// farRoundTrip is from where the network counts for more than the server.
	farRoundTrip = 600 * time.Microsecond
)

// Node is the way to one primary, whichever process that is.
type Node struct {
	Sender Sender

	link      *Link
	name      string // its address in a Cluster's layout
	options   *redis.Options
	appointer appointer
	fixed     *fixed // the appointer, if it is of that kind
	lanes     lanes
	facts     atomic.Pointer[Facts]
	quickest  atomic.Int64 // round trip
	retired   atomic.Bool

	ticking, seeking sync.Once

	mu   sync.Mutex
	idle []*Conn
	// generation rises whenever all connections are given up.
	generation int
}

func (l *Link) newNode(options *redis.Options, a appointer) *Node {
	n := &Node{link: l, options: options, appointer: a}
	n.fixed, _ = a.(*fixed)
	n.lanes = lanes{
		link: l, wake: make(chan struct{}, mostLanes),
		send: func(ops []*Op) { l.attempt(n.Sender, ops) },
		far:  func() bool { return n.roundTrip() > farRoundTrip },
	}
	n.Sender = l.cfg.NewSender(n)
	return n
}

// Addr gives the address, which under Sentinel is the sentinels'.
func (n *Node) Addr() string { return n.options.Addr }

// Facts gives the latest facts of the server, or nil before the first connection.
func (n *Node) Facts() *Facts { return n.facts.Load() }

// roundTrip gives the quickest that [Node.Took] has seen.
func (n *Node) roundTrip() time.Duration { return time.Duration(n.quickest.Load()) }

// Took notes how long a round trip took.
func (n *Node) Took(d time.Duration) {
	if known := n.roundTrip(); known == 0 || d < known {
		n.quickest.Store(int64(d))
	}
}

// Take gives a connection, which must be given back with Put.
func (n *Node) Take() (*Conn, error) {
	n.mu.Lock()
	if last := len(n.idle) - 1; last >= 0 {
		c := n.idle[last]
		n.idle = n.idle[:last]
		n.mu.Unlock()
		return c, nil
	}
	n.mu.Unlock()
	c, err := n.dial()
	if err != nil {
		return nil, err
	}
	// Any node of a Cluster shows the way to the others.
	finding := c.Facts.Mode == "cluster" && n.link.Shape() == Unknown
	if err := n.learn(c, c.Facts); err != nil && !finding {
		c.close()
		return nil, err
	}
	n.startTicking()
	if f, ok := n.appointer.(*failover); ok {
		n.seeking.Do(func() { n.link.Go(func() { f.seek(n) }) })
	}
	return c, nil
}

// Put gives a connection back. If it has failed, the others may have too.
func (n *Node) Put(c *Conn) {
	if c.broken {
		c.close()
		n.Drop()
		return
	}
	n.mu.Lock()
	keep := c.generation == n.generation && n.link.ctx.Err() == nil && !n.retired.Load()
	if keep {
		c.idleSince, n.idle = time.Now(), append(n.idle, c)
	}
	n.mu.Unlock()
	if !keep {
		c.close()
	}
}

// Drop gives up all connections, so that the primary is looked for anew.
func (n *Node) Drop() {
	n.mu.Lock()
	idle := n.idle
	n.idle = nil
	n.generation++
	n.mu.Unlock()
	for _, c := range idle {
		c.close()
	}
}

// Learn takes in the answer to an INFO that was sent on c then. It fails if that
// connection's answers no longer count.
func (n *Node) Learn(c *Conn, info string, sent time.Time) error {
	if err := n.Current(c); err != nil {
		return err
	}
	f := readInfo(info, sent)
	f.peer = c.peer
	return n.learn(c, f)
}

// serves reports whether the process with this id is the one that the node uses.
func (n *Node) serves(id string) bool {
	facts := n.Facts()
	return facts != nil && facts.ID == id
}

// Current fails if another process has been found at the address since c was made, or the
// sentinels behind the address have named another.
func (n *Node) Current(c *Conn) error {
	if !n.serves(c.Facts.ID) {
		return ErrDeposed
	}
	if n.fixed != nil {
		return n.fixed.refusal(n, c.Facts.ID)
	}
	return nil
}

func (n *Node) learn(c *Conn, f *Facts) error {
	if f.IsReplica {
		n.Drop()
		n.link.sub.renew()
		return ErrReplica
	}
	n.mu.Lock()
	known := n.Facts()
	newer := known == nil || !f.At.Before(known.At)
	if newer {
		n.facts.Store(f)
	}
	n.mu.Unlock()
	if moved := known != nil && known.ID != f.ID; moved && !newer {
		return ErrDeposed // it was dialled before the address moved
	} else if moved {
		n.Drop()
		n.link.sub.renew()
	}
	if c.Facts == f {
		n.mu.Lock()
		c.generation = n.generation
		n.mu.Unlock()
	}
	return nil
}

func (n *Node) retire() {
	n.retired.Store(true)
	n.Drop()
}

func (n *Node) startTicking() { n.ticking.Do(func() { n.link.Go(n.tick) }) }

func (n *Node) tick() {
	defer n.Drop()
	for n.link.Sleep(TickEvery) && !n.retired.Load() {
		n.mu.Lock()
		var stale *Conn
		if len(n.idle) > 0 && time.Since(n.idle[0].idleSince) > longestIdle {
			stale, n.idle = n.idle[0], n.idle[1:]
		}
		n.mu.Unlock()
		if stale != nil {
			stale.close()
		}
		if n.link.Shape() != Unknown {
			n.Sender.Tick()
		}
		if n.fixed != nil {
			n.fixed.tend(n)
		}
	}
}
