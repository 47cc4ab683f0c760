package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs/internal/authority"
	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
)

// effect says what an operation may do, and so what it needs of the server.
type effect int

const (
	plain   effect = iota // reads and releases, which never wait for replicas
	renewal               // counts once it is replicated or witnessed
	grant                 // the same, and is refused by a server that may evict it
)

// op is one operation of the script.
type op struct {
	link.Op
	effect effect
	// like is the run that it may join, if any. Then args has its columns, as direct.lua describes
	// them. Otherwise they are as verbs.lua does.
	like like
	args []string
	few  [6]string // spares an operation on one lock an allocation
	done func(*op)

	// raw is the script's answer, and reply its content if that is JSON.
	raw   any
	reply *reply
	now   int64 // the server's Unix ms
	// heldBack is how long a grant must wait before it can count.
	heldBack time.Duration
	*tripResult
}

// tripResult is what the operations of one round trip share.
type tripResult struct {
	record        *record
	full, backlog bool
	// trust lacks only the expiry. alone says that there are no replicas to wait for.
	trust authority.Trust
	alone bool
	// unconfirmed says why writes do not count, and doubted why even reads are in doubt.
	unconfirmed, doubted error
}

// reply has the fields of all the script's answers.
type reply struct {
	Status string
	Error  string
	Locks  []shownLock
	Had    int
	Place  int
	Note   *note
	// Missing says that a lease may reclaim its hold.
	Missing, Resent bool

	// The readers of the index, the history and the log of changes use these.
	Lines     []string
	From, To  string
	Complete  bool
	Retention map[string]any
}

func newOp(verb, request, more string, keys ...key) *op {
	o := &op{}
	o.Body, o.args = o, append(o.few[:0], verb, request, more, strconv.Itoa(len(keys)))
	for _, k := range keys {
		o.Slot, o.args = k.slot, append(o.args, k.lock, k.alive)
	}
	return o
}

// Finish is for the link.
func (o *op) Finish() { o.done(o) }

func (o *op) locks() int {
	if o.like.verb != "" {
		return 1
	}
	return len(o.args)/2 - 2
}

// key gives the key of its i-th lock.
func (o *op) key(i int) string {
	if o.like.verb != "" {
		return o.args[0]
	}
	return o.args[4+2*i]
}

// take reads the script's answer.
func (o *op) take(raw any, l *link.Link) {
	o.raw, o.reply, o.heldBack = raw, nil, 0
	text, ok := raw.(string)
	if !ok {
		return
	}
	o.reply = &reply{}
	switch err := json.Unmarshal([]byte(text), o.reply); {
	case err != nil:
		o.Err = scriptError("unreadable answer: " + err.Error())
	case o.reply.Status != "error":
	case strings.HasPrefix(o.reply.Error, "MOVING") && !link.IsDenied(errors.New(o.reply.Error)):
		o.Err = lock.ErrMoving
	default:
		o.Err, o.Doubt = l.Classify(scriptError(o.reply.Error)), true
	}
}

// succeeded reports whether the operation did what its effect says.
func (o *op) succeeded() bool {
	return o.Err == nil && (o.reply == nil || o.reply.Status == "granted" || o.reply.Status == "kept")
}

// scriptError is a refusal by Redis, which a resend would only meet again.
type scriptError string

func (e scriptError) Error() string { return string(e) }

// RedisError marks it for go-redis.
func (scriptError) RedisError() {}

// start sends the operations together, and calls done when all are over.
func (s *Store) start(done func(), ops ...*op) {
	var finished atomic.Int64
	each := func(*op) {
		if finished.Add(1) == int64(len(ops)) {
			done()
		}
	}
	sent := make([]*link.Op, len(ops))
	for i, o := range ops {
		o.done, sent[i] = each, &o.Op
	}
	s.link.Send(false, sent...)
}

// run is start for a caller that waits. Its error is the first that any operation met.
func (s *Store) run(ctx context.Context, ops ...*op) (err error) {
	finished, withdrawn := make(chan struct{}), new(atomic.Bool)
	for _, o := range ops {
		o.Withdrawn = withdrawn
	}
	s.start(func() { close(finished) }, ops...)
	select {
	case <-finished:
	case <-ctx.Done():
		withdrawn.Store(true)
		return lock.Interrupted(ctx, lock.ErrNoAnswer)
	}
	for _, o := range ops {
		err = cmp.Or(err, o.Err)
	}
	return err
}

// op makes an operation on this primary as a whole.
func (p *primary) op(verb string, request any) *op {
	text, err := json.Marshal(request)
	if err != nil {
		panic(fmt.Sprintf("a request of plain values does not encode: %v", err))
	}
	o := newOp(verb, string(text), "")
	o.Node = p.node
	return o
}

// fields are the arguments of such an operation.
type fields map[string]any

// ask runs one, and gives it with its answer.
func (p *primary) ask(ctx context.Context, verb string, request fields) (*op, error) {
	o := p.op(verb, request)
	if err := p.store.run(ctx, o); err != nil {
		return nil, err
	}
	return o, nil
}
