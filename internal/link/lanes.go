package link

import (
	"runtime"
	"sync"
	"time"
)

const (
	// nearLanes batches may be under way at once, so that one stuck connection or slow
	// WAIT does not hold up renewals and heartbeats. More would only make batches smaller,
	// unless the network is what they wait for: then a lane is added, up to mostLanes,
	// whenever farBatch operations have gathered.
	nearLanes = 3
	mostLanes = 8
	farBatch  = 32
	// mostBatched operations go in one round trip, which must be over well within its timeout.
	mostBatched = 1024
	// senderIdle is how long a sender goroutine outlives its last batch.
	senderIdle = 30 * time.Second
)

// lanes batches one primary's operations. They gather while batches are under way, so a
// batch grows with the load, and a lone operation leaves at once.
type lanes struct {
	link *Link
	send func([]*Op)
	far  func() bool
	wake chan struct{}

	mu      sync.Mutex
	pending []*Op
	busy    int  // lanes in use
	called  bool // a sender has a lane, and is on its way to take what is pending
	parked  int  // senders waiting on wake
	crowded bool // the last batch had several operations
}

func (q *lanes) add(ops []*Op, here bool) {
	q.mu.Lock()
	if here && q.busy == 0 && !q.crowded && fitting(ops) == len(ops) {
		q.busy++
		q.mu.Unlock()
		q.send(ops)
		q.mu.Lock()
		q.busy--
	} else {
		q.pending = append(q.pending, ops...)
	}
	q.callSender()
}

// callSender finds a sender for what is pending, and unlocks q.mu.
func (q *lanes) callSender() {
	hasLane := q.busy < nearLanes || q.busy < mostLanes && len(q.pending) >= farBatch && q.far()
	if len(q.pending) == 0 || q.called || !hasLane {
		q.mu.Unlock()
		return
	}
	q.busy++
	q.called = true
	if q.parked > 0 {
		q.parked--
		q.wake <- struct{}{}
		q.mu.Unlock()
		return
	}
	q.mu.Unlock()
	if !q.link.Go(q.sender) {
		q.drain() // the link is closed, so this fails them without I/O
	}
}

func (q *lanes) sender() {
	idle := time.NewTicker(senderIdle)
	defer idle.Stop()
	for {
		q.drain()
		q.mu.Lock()
		q.parked++
		q.mu.Unlock()
		select {
		case <-q.wake:
			continue
		case <-idle.C:
		case <-q.link.ctx.Done():
		}
		if !q.unpark() {
			return
		}
	}
}

// unpark reports whether a call came in just as the sender meant to leave.
func (q *lanes) unpark() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	select {
	case <-q.wake:
		return true
	default:
		q.parked--
		return false
	}
}

// drain sends batches on the lane that callSender took, and then frees it.
func (q *lanes) drain() {
	q.mu.Lock()
	q.gather()
	q.called = false
	for len(q.pending) > 0 && !q.called {
		size := fitting(q.pending)
		batch := q.pending[:size:size]
		q.pending = q.pending[size:]
		if len(q.pending) == 0 {
			q.pending = nil
		}
		q.callSender() // for the rest, if there is one
		q.send(batch)
		q.mu.Lock()
		q.crowded = size > 1
		q.gather()
	}
	q.busy--
	q.mu.Unlock()
}

// gather lets the callers run that the last batch has woken. Otherwise the first of them
// would leave in a batch of its own. It needs q.mu, and unlocks it meanwhile.
func (q *lanes) gather() {
	if q.crowded {
		q.mu.Unlock()
		runtime.Gosched()
		q.mu.Lock()
	}
}

// fitting gives how many of the operations go in one batch.
func fitting(ops []*Op) int {
	room := mostBatched
	for i, o := range ops {
		room -= max(o.Size, 1)
		if room < 0 {
			return max(i, 1)
		}
	}
	return len(ops)
}
