package store

import (
	"context"
	"strconv"
	"sync/atomic"

	"github.com/dibs/dibs/internal/link"
)

// Verb names an operation of the script.
type Verb string

// The verbs. Try, Any, Leave and Get take several keys, the others one.
const (
	Try      Verb = "try"
	Any      Verb = "any"
	Wait     Verb = "wait"
	Leave    Verb = "leave"
	Renew    Verb = "renew"
	Check    Verb = "check"
	Release  Verb = "release"
	Break    Verb = "break"
	TakeOver Verb = "takeover"
	Get      Verb = "get"
	Watch    Verb = "watch"
)

// Op is one operation. It is started once.
type Op struct {
	keys []Key
	link link.Request
	// one spares an operation on one lock two allocations.
	one struct {
		key  [1]Key
		keys [2]string
	}
}

// NewOp prepares an operation on keys that Split has kept together.
func NewOp(verb Verb, r Request, keys ...Key) *Op {
	op := &Op{}
	op.keys, op.link.Keys = append(op.one.key[:0], keys...), op.one.keys[:0]
	op.link.Slot = keys[0].slot
	op.link.Args = [4]string{string(verb), strconv.Itoa(len(keys)), r.encode(), r.shortcut(verb, keys)}
	for _, key := range keys {
		op.link.Keys = append(op.link.Keys, key.Lock, key.alive)
	}
	switch verb {
	case Try, Any, Wait, TakeOver:
		op.link.Effect = link.Grant
	case Renew:
		op.link.Effect = link.Renewal
	}
	return op
}

// Start sends the operations together and returns at once. done is called when
// all have a Result, and must not block.
func (s *Store) Start(done func(), ops ...*Op) { s.link.Send(requests(done, ops)...) }

// StartEach is Start with a call of done for each operation, so that a primary
// that does not answer holds up only its own.
func (s *Store) StartEach(ops []*Op, done func(i int)) {
	reqs := make([]*link.Request, len(ops))
	for i, op := range ops {
		op.link.Done = func() { done(i) }
		reqs[i] = &op.link
	}
	if len(reqs) > 0 {
		s.link.Send(reqs...)
	}
}

func requests(done func(), ops []*Op) []*link.Request {
	each := done
	if len(ops) > 1 {
		var finished atomic.Int64
		each = func() {
			if finished.Add(1) == int64(len(ops)) {
				done()
			}
		}
	}
	reqs := make([]*link.Request, len(ops))
	for i, op := range ops {
		op.link.Done = each
		reqs[i] = &op.link
	}
	return reqs
}

// Run sends the operations together and waits for them. It returns nil if all
// have a Result. If ctx ends first they are not sent again, and Run returns a
// channel that is closed when the attempts under way are over.
func (s *Store) Run(ctx context.Context, ops ...*Op) (unfinished <-chan struct{}) {
	finished := make(chan struct{})
	reqs := requests(func() { close(finished) }, ops)
	if ctx.Done() == nil {
		s.link.SendHere(reqs...)
		<-finished
		return nil
	}
	s.link.Send(reqs...)
	select {
	case <-finished:
		return nil
	case <-ctx.Done():
		for _, r := range reqs {
			r.Withdraw()
		}
		return finished
	}
}
