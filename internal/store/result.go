package store

import (
	"errors"
	"fmt"
	"time"

	"github.com/dibs/dibs/internal/link"
)

// Status is the script's answer in a word.
type Status string

// The statuses. An operation that failed has none.
const (
	OK         Status = "ok"
	Busy       Status = "busy"
	Queued     Status = "queued"
	Early      Status = "early" // the server has just started; a Wait is queued
	Lost       Status = "lost"
	OtherLimit Status = "limit"
)

// ErrFull means that Redis has no room for a new hold or waiter.
var ErrFull = errors.New("out of memory (OOM): Redis has reached maxmemory, and takes no new lock until some is freed")

// Hold is a holder or a waiter. Zero values are unknown.
type Hold struct {
	Kind, Owner, Display, Note, Host string
	Fence                            int64
	Since, Expires                   time.Time
	Left                             time.Duration
	Limit                            int
}

// View is one lock as an operation left it.
type View struct {
	Key           Key
	Held, Waiting int
	// Holds has the hold that the operation was about, if it succeeded, and
	// otherwise the lock's holders.
	Holds, Waiters []Hold
}

// Result is what became of an Op.
type Result struct {
	link.Outcome
	Status Status
	// Views has the locks granted, or those in the way. Watch adds a second view
	// of its lock, whose Holds are the grants after Request.Fence.
	Views []View
	// Fence stands in place of Views for a lease that the shortcut granted at Now.
	Fence int64

	Had   int   // Busy: how many of the locks the caller had claimed before
	Place int   // Queued: 1 at the front
	Until int64 // Queued: the end of the place, in the server's Unix ms

	// Lost: set if someone displaced the hold.
	At                    time.Time
	By, ByDisplay, Reason string
}

// Result decodes the outcome of a finished operation.
func (s *Store) Result(op *Op) Result {
	res := Result{Outcome: op.link.Outcome}
	if res.Err != nil {
		return res
	}
	if fence, ok := res.Reply.(int64); ok {
		// A bare number is a lease's release, or the fence of a shortcut grant.
		res.Status, res.Fence = OK, fence
		return res
	}
	reply := listOf(res.Reply)
	detail := reply.list(2)
	for _, v := range reply.list(1) {
		v := listOf(v)
		if i := v.number(0); i >= 0 && i < int64(len(op.keys)) {
			res.Views = append(res.Views, View{
				Key: op.keys[i], Held: int(v.number(1)), Waiting: int(v.number(2)),
				Holds: v.list(3).holds(res.Now), Waiters: v.list(4).holds(res.Now),
			})
		}
	}
	switch status := Status(reply.text(0)); status {
	case OK, OtherLimit:
		res.Status = status
	case Busy:
		res.Status, res.Had = status, int(detail.number(0))
	case Queued, Early:
		res.Status, res.Place, res.Until = status, int(detail.number(0)), detail.number(1)
	case Lost:
		res.Status, res.At = status, instant(detail.number(0))
		res.By, res.Reason, res.ByDisplay = detail.text(1), detail.text(2), detail.text(3)
	case "full":
		res.Err = ErrFull
	case "error":
		res.Err, res.Doubt = s.link.Explain(detail.text(0)), true
	default:
		res.Err, res.Doubt = fmt.Errorf("unexpected reply %q", status), true
	}
	return res
}

// Granted gives the hold that the request became at since, in Unix ms.
func (r *Request) Granted(fence, since int64, left time.Duration) Hold {
	return Hold{
		Kind: r.Kind, Owner: r.Owner, Display: r.Display, Note: r.Note, Host: r.Host, Limit: r.Limit,
		Fence: fence, Since: instant(since), Expires: instant(since).Add(left), Left: left,
	}
}

func instant(unixMilli int64) time.Time {
	if unixMilli <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(unixMilli)
}

// list is an array in a reply. What it lacks reads as zero.
type list []any

func listOf(v any) list {
	l, _ := v.([]any)
	return l
}

func item[T any](l list, i int) (v T) {
	if i < len(l) {
		v, _ = l[i].(T)
	}
	return v
}

func (l list) text(i int) string  { return item[string](l, i) }
func (l list) number(i int) int64 { return item[int64](l, i) }
func (l list) list(i int) list    { return item[[]any](l, i) }

// longestLeft keeps a foreign key's TTL within a time.Duration.
const longestLeft = 200 * 365 * 24 * int64(time.Hour/time.Millisecond)

func (l list) holds(now int64) []Hold {
	var holds []Hold
	for _, v := range l {
		f := listOf(v)
		h := Hold{
			Kind: f.text(0), Owner: f.text(1), Note: f.text(2), Host: f.text(3),
			Fence: f.number(4), Since: instant(f.number(5)), Limit: int(f.number(7)), Display: f.text(8),
		}
		if left := min(f.number(6), longestLeft); left >= 0 {
			h.Left, h.Expires = time.Duration(left)*time.Millisecond, instant(now+left)
		}
		holds = append(holds, h)
	}
	return holds
}
