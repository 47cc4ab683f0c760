package dibs

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/dibs/dibs/internal/lock"
)

const shortestRequestID = 22

// RequestID lets a claim or a [Handle] be asked for again, through any client, as the same request.
// That keeps its place in the queue, and finds a grant whose answer was lost. The id must be random,
// with 22 to 256 characters, and is as secret as the lease. It counts only for the same owner, names
// and options, but for [Wait], [OnWait] and [MaxQueue].
//
// Such a call is not undone when its context ends: its place stops counting after 3 s. Then, and also after
// a wait that has run out, the place is given back if it is asked for again within a minute.
func RequestID(id string) Option {
	return Option{"RequestID", useDetached | useClaim, func(o *options) error {
		o.requestID = id
		if len(id) < shortestRequestID || len(id) > lock.MaxOwner {
			return invalid("request id", "must have from %d to %d random characters, got %d", shortestRequestID, lock.MaxOwner, len(id))
		}
		return nil
	}}
}

// digest gives a hash of the request and its id, another for each purpose, or "" without an id.
func (o *options) digest(purpose string, names []string) string {
	if o.requestID == "" {
		return ""
	}
	request, _ := json.Marshal([]any{ // plain values always encode
		purpose, o.requestID, names, o.First, o.Kind, o.Owner, o.Tab, o.Display, o.Note, o.TTL, o.Limit, o.Take,
		o.Quota, o.Priority, o.Supersede, o.Role, o.Job, o.Remember,
	})
	sum := sha256.Sum256(request)
	return hex.EncodeToString(sum[:16])
}
