package store

import (
	"cmp"
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
)

// effect says what an operation may do, and so what it needs of the server.
type effect int

const (
	plain   effect = iota // never waits for replicas: a read, a leave, a restore, a skip, or the release of a process's lease
	ending                // waits for them, and is sent again later if they lack it
	renewal               // counts once it is replicated or witnessed
	grant                 // the same, and is refused by a server that may evict it
)

// Op is one operation of the script, or one plain command, for a partition. Its Err and its
// answer are set when it is over.
type Op struct {
	link.Op
	Partition *script.Partition
	// Answer is that of the script, and Reply that of a plain command.
	Answer script.Answer
	Reply  *redis.Cmd

	script  script.Op
	command []any
	effect  effect
	// unattended says that its write needs a strong witness, where it needs one at all.
	unattended bool
	// roams says that it is about a hold without a process, which may have been granted through another primary.
	roams bool
	// sentAt is the earliest that the server's clock can have read when an ending was first sent.
	sentAt int64
	// names are those of a request.
	names []string
	// One of these two hears that it is over.
	caller *lock.Call
	done   func()

	call *call
	// heldBack is how long its write must wait before it can count.
	heldBack time.Duration
	// unheard says why it cannot, if that is for want of a strong witness.
	unheard error
}

func newOp(p *script.Partition) *Op {
	o := &Op{Partition: p}
	o.Body, o.Slot = o, p.Slot
	return o
}

// Script makes an operation of the script.
func Script(p *script.Partition, op script.Op) *Op {
	o := newOp(p)
	o.script = op
	return o
}

// Command makes a plain command for the primary that has the partition. It must be safe to run twice.
func Command(p *script.Partition, args ...any) *Op {
	o := newOp(p)
	o.command = args
	return o
}

// Request makes the operation for a request on these of its names, which are in the partition.
func Request(p *script.Partition, r *lock.Request, names []string) *Op {
	o := newOp(p)
	locks := make([]script.Lock, 0, 1)
	for _, name := range names {
		locks = append(locks, p.Lock(name))
	}
	o.script, o.names, o.Size = script.Encode(r, locks...), names, len(names)
	o.effect = effectOf(r)
	o.roams = o.effect != grant && r.Ask != nil && !r.Ask.HasProcess()
	o.unattended = o.effect == ending || o.effect == grant && r.Ask.Unattended() && r.Ask.TTL > 0 ||
		o.effect == renewal && (!r.Ask.HasProcess() || r.Verb == lock.Release)
	return o
}

func effectOf(r *lock.Request) effect {
	switch r.Verb {
	case lock.Try, lock.Any, lock.Wait, lock.TakeOver:
		return grant
	case lock.Renew, lock.Reclaim, lock.Cancel, lock.Forget:
		return renewal
	case lock.Break:
		return ending
	case lock.Release:
		if r.Ask.Succeeded(r.Exit) && r.SentAt == 0 {
			return renewal
		}
		if !r.Ask.HasProcess() || r.Exit != nil || r.SentAt != 0 {
			return ending
		}
	}
	return plain
}

// Finish is for the link.
func (o *Op) Finish() {
	if o.caller == nil {
		o.done()
		return
	}
	o.caller.Done(o.answer(&o.caller.Request))
}

// Now gives the server's time at the operation, in Unix ms.
func (o *Op) Now() int64 { return o.call.Now }

// Epoch gives the partition's epoch at the operation.
func (o *Op) Epoch() string { return o.call.record.Epoch }

// Backlog reports whether the partition's sweep had more to do.
func (o *Op) Backlog() bool { return o.call.Backlog }

// Views gives the locks that the answer shows.
func (o *Op) Views() []lock.View { return o.Answer.Views(o.Partition, o.call.Now) }

// take reads the script's answer.
func (o *Op) take(raw any, l *link.Link) {
	o.Answer, o.heldBack, o.unheard = script.ReadAnswer(raw), 0, nil
	switch o.Answer.Status {
	case "error":
		o.Err, o.MayHaveRun = classify(l, script.Error(o.Answer.Text)), true
	case "deferred":
		o.Err = link.ErrDeferred
	}
}

func classify(l *link.Link, err error) error {
	if _, problem, damaged := strings.Cut(err.Error(), script.Damaged+" "); damaged {
		return lock.Misconfigured("%s", problem)
	}
	return l.Classify(err)
}

// succeeded reports whether the operation did what its effect says.
func (o *Op) succeeded() bool {
	status := o.Answer.Status
	return o.Err == nil && (status == "" || status == "granted" || status == "kept" || status == "ended" || status == "cancelled")
}

// misses reports whether the server knows nothing of a hold that roams. A former primary would say so too.
func (o *Op) misses() bool {
	a := &o.Answer
	return o.roams && o.Err == nil && (a.Status == "lost" && a.Text == "" || a.Status == "ended" && len(o.Views()) == 0)
}

// Start sends the operations together, and calls done when all are over. done must not block.
func (s *Store) Start(done func(), ops ...*Op) {
	if len(ops) == 0 {
		done()
		return
	}
	var finished atomic.Int64
	each := func() {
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

// Run is Start for a caller that waits. Its error is the first that any operation met. If ctx has
// ended, the operations must not be looked at.
func (s *Store) Run(ctx context.Context, ops ...*Op) (err error) {
	finished, withdrawn := make(chan struct{}), new(atomic.Bool)
	for _, o := range ops {
		o.Withdrawn = withdrawn
	}
	s.Start(func() { close(finished) }, ops...)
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
