package store

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/script"
)

// errResend has the link send operations again whose answer may be out of date.
var errResend = errors.New("the server has just changed")

// primary is the link's sender for one primary: it turns operations into round trips. trip.go makes
// those, knowledge.go has what they show, and confirm.go whether their writes count.
type primary struct {
	store *Store
	node  *link.Node
	// partitions has all of them, since any may come here. It must not be called before the link knows its shape.
	partitions func() []*partition

	mu sync.Mutex // also guards the partitions
	replication
	lastAnswered   time.Time       // when the last round trip that worked was sent
	strongQuestion *strongQuestion // the one under way

	// witnessing has an element while the witness is being asked.
	witnessing chan struct{}
	chores     chores
}

// partition is what a client knows of one partition on one primary.
type partition struct {
	*script.Partition
	record *script.Record
	// roster is the record's, with what this client has seen since.
	roster authority.Roster
	// lastAnswered is when the record was last asked for with success, and tried when at all.
	lastAnswered, tried time.Time
	// outdated says that the next round trip should come here too.
	outdated bool
	paused   bool

	// session began at joined, on the process server.
	session *authority.Session
	joined  time.Time
	server  string
	// epochs has the last epoch of each process that has served this client.
	epochs map[string]string

	// caller is the header's text for these facts.
	caller   string
	facts    *link.Facts
	noScript bool
	sweeps   sweeps
}

func newPrimary(s *Store, n *link.Node) *primary {
	return &primary{
		store: s, node: n, witnessing: make(chan struct{}, 1), chores: chores{born: time.Now()},
		partitions: sync.OnceValue(func() (all []*partition) {
			for _, p := range s.keyspace() {
				all = append(all, &partition{Partition: p})
			}
			return all
		}),
	}
}

// owned gives the partitions that the latest layout has here.
func (p *primary) owned() []*partition {
	all := p.partitions()
	isElsewhere := func(part *partition) bool { return p.store.link.PrimaryOf(part.Slot) != p.node }
	if !slices.ContainsFunc(all, isElsewhere) {
		return all
	}
	return slices.DeleteFunc(slices.Clone(all), isElsewhere)
}

// Attempt implements [link.Sender].
func (p *primary) Attempt(batch []*link.Op) {
	t := &trip{waitTime: longestWait}
	for i, sent := range batch {
		o, _ := sent.Body.(*Op)
		t.add(p.partitions()[o.Partition.Number], o, len(batch)-i)
	}
	err := p.travel(t)
	if err == nil {
		err = p.confirm(t)
	}
	// A full server may have room now, if the sweep has removed something there.
	madeRoom := slices.ContainsFunc(t.calls, func(c *call) bool { return c.Swept })
	for _, c := range t.calls {
		c.fail(err)
		for _, o := range c.ops {
			if madeRoom && o.Err == nil && o.Answer.Status == "full" {
				o.Err = link.ErrDeferred
			}
		}
	}
}
