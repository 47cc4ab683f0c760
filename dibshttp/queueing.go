package dibshttp

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/library"
)

// The bytes of a request id. 22 characters of base64 are 128 bits.
const (
	shortestRequestID = 22
	longestRequestID  = 256
)

// queueing is what a request for a lock says about its place in the queue.
type queueing struct {
	Wait      whole   `json:"wait_ms,omitempty" minimum:"0" maximum:"3153600000000" doc:"How long to queue. Without poll_ms, it may be 10 minutes, unless the operator says otherwise."`
	RequestID *string `json:"request_id,omitempty" doc:"22 to 256 random characters, as secret as a lease. Sent again with them, to any instance, the request keeps its place in the queue and finds its grant."`
	Poll      *whole  `json:"poll_ms,omitempty" minimum:"100" maximum:"86400000" doc:"With request_id: answer within this long, with the code waiting if the request is to be sent again."`
	Priority  whole   `json:"priority,omitempty" minimum:"-1000" maximum:"1000" doc:"Goes ahead of waiters with a lower one. The role user has 0 at most."`
	Supersede bool    `json:"supersede,omitempty" doc:"Replaces the earlier waiters that said so too. It is not for the role user."`
	MaxQueue  *whole  `json:"max_queue,omitempty" minimum:"0" maximum:"1000000" doc:"Is busy at once if this many wait already."`
}

// errWaiting ends a poll. The library leaves the place of a request with an id, as when a connection drops.
var errWaiting = refuse(http.StatusConflict, "waiting", "the request is still in the queue: send it again, with the wait that is left")

func (q queueing) options(c call) ([]dibs.Option, error) {
	opts := []dibs.Option{dibs.Wait(q.Wait.millis()), dibs.Priority(int(q.Priority))}
	switch {
	case c.role() == RoleUser && (q.Priority > 0 || q.Supersede):
		return nil, forbidden("the role user cannot go ahead of others or remove them: supersede, and a priority above 0, need the role service or admin")
	case q.RequestID == nil && q.Poll != nil:
		return nil, library.Invalid("poll_ms", "needs request_id, by which the next request finds its place")
	case q.RequestID != nil && (len(*q.RequestID) < shortestRequestID || len(*q.RequestID) > longestRequestID):
		return nil, library.Invalid("request_id", "must be from %d to %d random characters, got %d", shortestRequestID, longestRequestID, len(*q.RequestID))
	case q.RequestID != nil:
		opts = append(opts, dibs.RequestID(ownID(c, *q.RequestID)))
	}
	if q.Supersede {
		opts = append(opts, dibs.Supersede())
	}
	if q.MaxQueue != nil {
		opts = append(opts, dibs.MaxQueue(int(*q.MaxQueue)))
	}
	return opts, nil
}

// ownID makes a request's id count only for its caller, who need not be its owner. The library
// sees to it that it counts only for the same request.
func ownID(c call, id string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(c.Owner+"\n"+id)))
}

// queue makes a call that may wait for these names, within the service's limits.
func (h *Handler) queue(ctx context.Context, c call, q queueing, names []string, wait func(context.Context) error) error {
	open := q.Wait.millis()
	switch {
	case open == 0:
		return wait(ctx)
	case q.Poll != nil && h.maxWait > 0:
		open = min(open, q.Poll.millis(), h.maxWait)
	case open > h.maxWait:
		return library.Invalid("wait_ms", "must be from 0 to %d, got %.0f: for a longer wait, give request_id and poll_ms", h.maxWait.Milliseconds(), q.Wait)
	}
	c.extendWriteDeadline(open)
	ctx, done, err := h.admit(ctx, c, names)
	if err != nil {
		return err
	}
	defer done()
	// A deadline would be taken for the end of the wait.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if open < q.Wait.millis() {
		poll := time.AfterFunc(open, func() { cancel(errWaiting) })
		defer poll.Stop()
	}
	err = wait(ctx)
	if errors.Is(err, context.Canceled) && errors.Is(context.Cause(ctx), errWaiting) {
		return errWaiting
	}
	return err
}
