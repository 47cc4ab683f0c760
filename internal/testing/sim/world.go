// Package sim is a Redis deployment in memory, for a testing/synctest bubble: primaries,
// replicas, sentinels and the network between them. The real client reaches it through
// [Host.Dial], and its servers answer the script from the reference model.
//
// docs/simulation.md says what the package's tests do with it.
package sim

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/dibs/dibs/internal/testing/model"
)

// Topology says who appoints primaries.
type Topology string

// The topologies.
const (
	Address  Topology = "address" // one address, which moves
	Sentinel Topology = "sentinel"
	Balancer Topology = "balancer" // one address for every server that says it is a primary, with sentinels behind it
	Cluster  Topology = "cluster"
)

// Config is the shape of a World.
type Config struct {
	Topology Topology
	Replicas int // of each primary
	// Cache makes the servers volatile-lru. NoInfo denies INFO, and so any witness.
	// HideReplicas leaves them out of INFO.
	Cache, NoInfo, HideReplicas bool
	Seed                        uint64
	// Trace, if set, sees each script call, with the world locked.
	Trace func(server string, call *model.Call, result *model.Result)
}

// World is a deployment. Exported fields of its parts may be set only within Change.
type World struct {
	Config
	Shards []*Shard
	// Rift is the way between the hosts that are Apart and the others.
	Rift Way

	mu        sync.Mutex
	rng       *rand.Rand
	changed   chan struct{} // closed at each change
	listeners map[string]listener
	conns     map[*conn]bool
	observers []*observer
	processes int
	balanced  int // counts the balancer's connections
	stop      chan struct{}
	running   sync.WaitGroup
}

// listener is a server or a sentinel.
type listener interface {
	host() *Host
	// process changes with each start, and is empty while it is down.
	process() string
	frozen() bool
	// answer runs a command. It is called with the world locked.
	answer(c *conn, args []string) any
}

const (
	fixedAddr  = "redis.invalid:6379"
	masterName = "dibs"
	// tendEvery is how often replicas reconnect, and observers hear of a promotion.
	tendEvery = 100 * time.Millisecond
)

// New starts a world, which must be closed. Its names are in the domain .invalid.
func New(cfg Config) *World {
	w := &World{
		Config: cfg, rng: rand.New(rand.NewPCG(cfg.Seed, 0)), changed: make(chan struct{}),
		listeners: map[string]listener{}, conns: map[*conn]bool{}, stop: make(chan struct{}),
	}
	shards := 1
	if cfg.Topology == Cluster {
		shards = 3
	}
	for i := range shards {
		w.Shards = append(w.Shards, w.newShard(i, shards))
	}
	w.addObservers()
	w.Change(func() {})
	w.running.Go(func() {
		for ticker := time.NewTicker(tendEvery); ; {
			select {
			case <-ticker.C:
				w.mu.Lock()
				w.tend()
				w.mu.Unlock()
			case <-w.stop:
				return
			}
		}
	})
	return w
}

// Close ends all connections.
func (w *World) Close() {
	close(w.stop)
	w.Change(func() {
		for c := range w.conns {
			c.reset()
		}
	})
	w.running.Wait()
}

// Change sets fields of the world's parts, and has all else follow.
func (w *World) Change(set func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tend()
	set()
	w.tend()
	for c := range w.conns {
		if way := c.way(); way == Reset || way == Open && c.to.process() != c.process {
			c.reset()
		}
	}
	close(w.changed)
	w.changed = make(chan struct{})
}

func (w *World) tend() {
	for _, o := range w.observers {
		o.listen()
		if w.Topology == Balancer {
			o.greet()
		}
	}
	for _, sh := range w.Shards {
		for _, s := range sh.Servers {
			s.replicate()
		}
	}
}

// URL is for dibs.Open.
func (w *World) URL() string {
	var addrs []string
	for _, o := range w.observers {
		addrs = append(addrs, o.addr)
	}
	url := "redis://" + addrs[0] + "?addr=" + strings.Join(addrs[1:], "&addr=")
	switch w.Topology {
	case Sentinel:
		return url + "&master_name=" + masterName
	case Cluster:
		return url
	}
	return "redis://" + fixedAddr
}

func (w *World) newProcess() string {
	w.processes++
	return fmt.Sprintf("%040x", w.processes)
}

func (w *World) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.rng.Int64N(int64(most-least)+1))
}

// sleep unlocks the world until a signal, a change, or the time if that is not zero.
func (w *World) sleep(until time.Time, timer *time.Timer, signal <-chan struct{}) {
	if !until.IsZero() {
		timer.Reset(time.Until(until))
	}
	changed := w.changed
	w.mu.Unlock()
	select {
	case <-timer.C:
	case <-signal:
	case <-changed:
	}
	timer.Stop()
	w.mu.Lock()
}

func idleTimer() *time.Timer {
	timer := time.NewTimer(time.Hour)
	timer.Stop()
	return timer
}

// sooner takes the zero time for never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
