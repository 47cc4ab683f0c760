package link

import (
	"cmp"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// mostLanes batches may be under way at once, so that one stuck connection
	// or slow WAIT does not hold up renewals and heartbeats.
	mostLanes = 3
	// mostBatched requests go in one round trip.
	mostBatched = 1024
	// longestAttempt is short enough to resend within Patience.
	longestAttempt = 2 * time.Second
	// senderIdle is how long a sender goroutine outlives its last batch.
	senderIdle = 30 * time.Second
)

// node is the sender for one primary. Requests gather while batches are under
// way, so a batch grows with the load and a lone request leaves at once.
type node struct {
	link    *Link
	origin  *redis.Client
	rdb     *redis.Client // origin, with the attempt's timeout
	timeout time.Duration
	lanes   int
	server  server
	wake    chan struct{}

	mu      sync.Mutex
	pending []*Request
	busy    int  // lanes in use
	called  bool // a sender has a lane, and is on its way to take what is pending
	parked  int  // senders waiting on wake
}

func newNode(l *Link, rdb *redis.Client) *node {
	opt := rdb.Options()
	timeout := longestAttempt
	if opt.ReadTimeout > 0 {
		timeout = min(timeout, opt.ReadTimeout)
	}
	return &node{
		link: l, origin: rdb, rdb: rdb.WithTimeout(timeout), timeout: timeout,
		lanes: max(1, min(mostLanes, opt.PoolSize)), wake: make(chan struct{}, mostLanes),
	}
}

func (n *node) add(reqs []*Request, here bool) {
	n.mu.Lock()
	if here && n.busy == 0 && len(reqs) <= mostBatched {
		n.busy++
		n.mu.Unlock()
		n.send(reqs)
		n.mu.Lock()
		n.busy--
	} else {
		n.pending = append(n.pending, reqs...)
	}
	n.callSender()
}

// callSender finds a sender for what is pending, and unlocks n.mu.
func (n *node) callSender() {
	if len(n.pending) == 0 || n.called || n.busy == n.lanes {
		n.mu.Unlock()
		return
	}
	n.busy++
	n.called = true
	if n.parked > 0 {
		n.parked--
		n.wake <- struct{}{}
		n.mu.Unlock()
		return
	}
	n.mu.Unlock()
	if !n.link.spawn(n.sender) {
		n.drain() // the link is closed, so this fails them without I/O
	}
}

func (n *node) sender() {
	idle := time.NewTicker(senderIdle)
	defer idle.Stop()
	for {
		n.drain()
		n.mu.Lock()
		n.parked++
		n.mu.Unlock()
		select {
		case <-n.wake:
			continue
		case <-idle.C:
		case <-n.link.ctx.Done():
		}
		if !n.unpark() {
			return
		}
	}
}

// unpark reports whether a call came in just as the sender meant to leave.
func (n *node) unpark() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	select {
	case <-n.wake:
		return true
	default:
		n.parked--
		return false
	}
}

// drain sends batches on the lane that callSender took, and then frees it.
func (n *node) drain() {
	n.mu.Lock()
	n.called = false
	for len(n.pending) > 0 && !n.called {
		size := min(len(n.pending), mostBatched)
		batch := n.pending[:size:size]
		if n.pending = n.pending[size:]; len(n.pending) == 0 {
			n.pending = nil
		}
		n.mu.Unlock()
		n.send(batch)
		n.mu.Lock()
	}
	n.busy--
	n.mu.Unlock()
}

// send makes one attempt at each request that is still wanted, and then
// finishes it or has it sent again.
func (n *node) send(batch []*Request) {
	now, closed := time.Now(), n.link.ctx.Err() != nil
	live := make([]*Request, 0, len(batch))
	for _, r := range batch {
		switch {
		case closed:
			r.Err = ErrClosed
		case r.withdrawn.Load() || now.After(r.giveUp):
			r.Err = cmp.Or(r.Err, errNoAnswer)
		default:
			r.Err = nil
			live = append(live, r)
			continue
		}
		r.Done()
	}
	if len(live) == 0 {
		return
	}
	n.attempt(live)

	var again []*Request
	failed := false
	for _, r := range live {
		failed = failed || r.Err != nil && !isNoScript(r.Err)
		if r.Err != nil && (n.link.worthResending(r) || r.alone && r.tries == 0) {
			again = append(again, r)
		} else {
			r.Done()
		}
	}
	if failed && n.link.cluster != nil {
		n.link.cluster.ReloadState(n.link.ctx)
	}
	if len(again) > 0 {
		n.link.resend(again)
	}
}
