package link

import (
	"sync/atomic"
	"time"
)

// Patience is how long a request is resent before it fails.
const Patience = 4 * time.Second

// Effect says what a request may do, and so what it needs of the server.
type Effect int

// The effects, from the least demanding.
const (
	Plain   Effect = iota // reads and releases: always sent, never wait for replicas
	Renewal               // counts once the replicas have it
	Grant                 // as Renewal, and is refused by a server that may evict
)

// Request is one operation of a script call. It must be safe to run twice.
type Request struct {
	Effect Effect
	Slot   int
	Keys   []string
	Args   [4]string
	// Done is called on a sender's goroutine, and must not block.
	Done func()

	Outcome

	giveUp    time.Time
	tries     int
	alone     bool // gets a script call of its own
	withdrawn atomic.Bool
}

// Outcome may be read once Done has been called.
type Outcome struct {
	Reply any
	Err   error
	// Now is the server's time, in Unix ms, and Sent the local time just before
	// the attempt that was answered.
	Now  int64
	Sent time.Time
	// Doubt is set if an attempt got no answer, and so may have run.
	Doubt bool
	// Replicated is set where writes count only once replicas have them, and
	// Unconfirmed then says why these don't.
	Replicated  bool
	Unconfirmed error
}

// Withdraw stops the request from being sent, or sent again. Done still follows.
func (r *Request) Withdraw() { r.withdrawn.Store(true) }

func fail(reqs []*Request, err error) {
	for _, r := range reqs {
		r.Err = err
		r.Done()
	}
}
