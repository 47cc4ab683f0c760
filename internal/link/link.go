// Package link has dibs's own connections to Redis. It finds the primaries, knows which
// server process is behind each connection, gathers operations into batches, and resends
// what got no answer. It does not know what an operation means.
package link

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs/internal/lock"
)

// patienceTime is how long an operation is resent before it fails.
const patienceTime = 4 * time.Second

// Config is fixed for the life of a Link.
type Config struct {
	// NewSender gives what turns a primary's operations into commands.
	NewSender func(*Node) Sender
	Logger    *slog.Logger
	// Probe starts two keys that the user may name, to see whether the server checks slots.
	Probe string
	// Channel is where notices arrive. OnMessage receives them, and OnSubscribed is
	// called for each new subscription, before which some may have been missed.
	Channel      string
	OnMessage    func(payload string)
	OnSubscribed func()
}

// Sender speaks to one primary.
type Sender interface {
	// Attempt sends the operations once, and sets the Err of those that failed.
	// Several attempts may be under way at once.
	Attempt(ops []*Op)
	// Tick is called every TickEvery once the primary has been reached, or has taken over from another.
	Tick()
}

// Op is one operation. It must be safe to run twice.
type Op struct {
	// It goes to the primary of Slot.
	Slot int
	// Size is how many plain operations it is worth, if that is more than one.
	Size int
	// Withdrawn, once true, stops it from being sent again.
	Withdrawn *atomic.Bool
	// Body's Finish is called exactly once, and must not block.
	Body interface{ Finish() }

	Err error
	// MayHaveRun says that an attempt may have run without an answer that counts.
	MayHaveRun bool

	patience patience
}

// Shape is how a deployment spreads its keys.
type Shape int32

// The shapes.
const (
	Unknown Shape = iota
	Single        // one primary, perhaps under Sentinel
	Sharded       // one address, behind which a script's keys must share a slot
	Cluster
)

// Link is the connection of one client to its Redis deployment.
type Link struct {
	cfg    Config
	source *Source

	// shape is stored last: once it is known, single or cluster is set for good.
	shape   atomic.Int32
	single  *Node
	cluster *cluster

	ctx    context.Context
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	mu      sync.Mutex
	arrived []func(error) // those who wait for the first contact

	sub subscription
}

// New does no I/O.
func New(source *Source, cfg Config) *Link {
	l := &Link{cfg: cfg, source: source}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

// Close fails what is pending, and waits for the link's goroutines.
func (l *Link) Close() {
	l.mu.Lock()
	l.cancel()
	l.mu.Unlock()
	l.tasks.Wait()
}

// Go runs f in a goroutine that Close waits for, unless the link is closed.
func (l *Link) Go(f func()) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil {
		return false
	}
	l.tasks.Go(f)
	return true
}

// Sleep reports whether the link is still open after d.
func (l *Link) Sleep(d time.Duration) bool {
	t := time.NewTimer(d)
	defer t.Stop()
	select {
	case <-t.C:
		return true
	case <-l.ctx.Done():
		return false
	}
}

// Shape is Unknown until Connect has succeeded.
func (l *Link) Shape() Shape { return Shape(l.shape.Load()) }

// ChecksSlots reports whether the keys of a script must share a slot. The Shape must be known.
func (l *Link) ChecksSlots() bool {
	return l.Shape() == Sharded || l.Shape() == Cluster && !l.source.oneServer
}

// Send queues the operations, in one batch where they share a primary. With here, it may
// make the round trip on the caller's goroutine. The Shape must be known.
func (l *Link) Send(here bool, ops ...*Op) {
	now := time.Now()
	for _, op := range ops {
		op.patience.began = now
	}
	l.route(ops, here)
}

func (l *Link) route(ops []*Op, here bool) {
	if l.Shape() != Cluster {
		l.single.lanes.add(ops, here)
		return
	}
	groups := map[*Node][]*Op{}
	var unserved []*Op
	for _, op := range ops {
		n := l.PrimaryOf(op.Slot)
		if n == nil {
			op.Err, unserved = errUnserved, append(unserved, op)
		} else {
			groups[n] = append(groups[n], op)
		}
	}
	for n, group := range groups {
		n.lanes.add(group, here && len(groups) == 1)
	}
	l.settle(unserved)
}

// attempt makes one attempt at each operation that is still wanted.
func (l *Link) attempt(sender Sender, batch []*Op) {
	closed := l.ctx.Err() != nil
	live := make([]*Op, 0, len(batch))
	for _, op := range batch {
		switch {
		case closed:
			op.Err = lock.ErrClosed
		case op.Withdrawn != nil && op.Withdrawn.Load():
			op.Err = lock.ErrNoAnswer
		case op.patience.over():
			if op.Err == nil {
				op.Err = lock.ErrNoAnswer
			}
		default:
			op.Err, live = nil, append(live, op)
			continue
		}
		op.Body.Finish()
	}
	if len(live) > 0 {
		sender.Attempt(live)
		l.settle(live)
	}
}

// settle finishes each operation, or sends it again after a pause that grows with its failures.
func (l *Link) settle(ops []*Op) {
	var again, deferred []*Op
	var pause time.Duration
	for _, op := range ops {
		switch {
		case op.Err == nil:
			op.Body.Finish()
		case errors.Is(op.Err, ErrDeferred):
			deferred = append(deferred, op)
		case l.worthResending(op.Err, op.MayHaveRun, &op.patience):
			again, pause = append(again, op), max(pause, op.patience.next())
		default:
			op.Body.Finish()
		}
	}
	if deferred != nil {
		l.Send(false, deferred...)
	}
	if again == nil {
		return
	}
	l.Reload()
	resent := l.Go(func() {
		l.Sleep(pause)
		l.route(again, false)
	})
	if !resent {
		for _, op := range again {
			op.Err = lock.ErrClosed
			op.Body.Finish()
		}
	}
}

// PrimaryOf gives the primary of a slot, or nil if none serves it. The Shape must be known.
func (l *Link) PrimaryOf(slot int) *Node {
	if l.Shape() != Cluster {
		return l.single
	}
	return l.cluster.layout.Load().owners[slot]
}

// Primaries gives the primaries in an order that all clients agree on. With fresh, a
// Cluster is asked first. The Shape must be known.
func (l *Link) Primaries(fresh bool) ([]*Node, error) {
	if l.Shape() != Cluster {
		return []*Node{l.single}, nil
	}
	if fresh {
		if err := l.cluster.reload(); err != nil {
			return nil, err
		}
	}
	return l.cluster.layout.Load().primaries, nil
}
