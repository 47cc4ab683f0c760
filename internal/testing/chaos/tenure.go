package chaos

import (
	"context"
	"errors"
	"time"

	"github.com/dibs/dibs"
)

// tenure is the record of one grant, kept up to date in the journal.
type tenure struct {
	w          *worker
	holds      []Hold
	increments []Increment
}

// begin records a grant, and reads the counters that it may write.
func (w *worker) begin(call Call, granted []dibs.Hold, ttl time.Duration, deadline Instant) *tenure {
	t := &tenure{w: w}
	for _, h := range granted {
		var slots uint64
		for _, slot := range h.Slots {
			slots |= 1 << slot
		}
		t.holds = append(t.holds, Hold{
			ID: w.journal.nextID(), Worker: w.Worker, Op: call.Op, Name: h.Name, Owner: h.Owner, Claim: h.Kind == dibs.KindClaim || call.Op == OpDetached,
			Limit: h.Limit, Fence: h.Fence, TTL: ttl, Asked: call.From, Queued: call.Queued, Span: Span{From: call.To},
			Terms: call.Terms, Repeats: call.Repeats, Slots: slots, Since: onServer(h.Since),
		})
	}
	t.promise(deadline)
	for _, h := range t.holds {
		if h.Limit == 0 && h.Op != OpFresh {
			var begun Increment
			must(w.resource.Call("Resource.Read", Increment{Name: h.Name, Fence: h.Fence}, &begun))
			t.increments = append(t.increments, begun)
		}
	}
	return t
}

func (t *tenure) update(change func(*Hold)) {
	for i := range t.holds {
		h := &t.holds[i]
		before := *h
		change(h)
		if *h != before {
			t.w.journal.write(entry{Hold: h})
		}
	}
}

// promise makes the holds live until the deadline, unless more is heard of them.
func (t *tenure) promise(deadline Instant) {
	t.update(func(h *Hold) { h.To, h.Deadline = deadline, deadline })
}

// write ends the increments, whether or not the holds have lasted. That is what a
// paused process does, and it leaves the counters to the fence.
func (t *tenure) write() {
	for _, inc := range t.increments {
		must(t.w.resource.Call("Resource.Write", inc, new(bool)))
	}
}

// heed records the loss that err reports, if any.
func (t *tenure) heed(err error) {
	if lost, ok := errors.AsType[*dibs.LostError](err); ok {
		at := now()
		t.update(func(h *Hold) {
			if h.Name == lost.Name && h.Lost == 0 {
				h.Lost = at
			}
		})
	}
}

// compareExpiry takes holds that were read just now, after the deadline had been given.
func (t *tenure) compareExpiry(stored []dibs.Hold, deadline Instant) {
	at := now()
	for _, s := range stored {
		t.update(func(h *Hold) {
			if h.Name != s.Name || h.Fence != s.Fence {
				return
			}
			h.Looked = at
			if h.Short == 0 && at+s.Left < deadline {
				h.Short = at
			}
		})
	}
}

func (t *tenure) names() (names []string) {
	for _, h := range t.holds {
		names = append(names, h.Name)
	}
	return names
}

// letGo records that a client has undertaken to release the holds.
func (t *tenure) letGo(by server) {
	at := now()
	t.update(func(h *Hold) { h.LetGo, h.Releaser = at, by })
}

// release makes a call that frees the holds.
func (t *tenure) release(op Op, do func() error) {
	if call := t.call(op, do); call.Outcome == OK {
		t.update(func(h *Hold) { h.Released = call.To })
	}
}

// call makes a call about the holds.
func (t *tenure) call(op Op, do func() error) Call {
	return t.w.call(context.Background(), Call{Op: op, Names: t.names()}, func(*Call) error {
		err := do()
		t.heed(err)
		return err
	})
}
