package store

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strconv"
	"sync/atomic"
	"time"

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

// The kinds of hold.
const (
	Lease   = "lease"
	Claim   = "claim"
	Foreign = "foreign"
)

// Unlimited is the limit of a shared hold.
const Unlimited = -1

// Request says who asks, and for what. Each verb reads the fields that it needs.
type Request struct {
	Kind string // Lease, Claim, or empty where the caller holds nothing
	// ID is a lease's identity. Of any other request, it tells a resend from a
	// new one.
	ID                     string
	Owner, Tab, Host, Note string
	Display                string // the owner's name for people
	NumericOwner           bool   // write an owner that is an integer as one
	TTL                    time.Duration
	Limit                  int // 0 for an exclusive hold
	Fence                  int64
	Keep                   time.Duration // Release: the minimum hold
	AnyTab                 bool
	Reason                 string
}

// wire is a Request as the script reads it. The shortcut stores it after the
// fence, and knows a lease's hold by that and the first two fields.
type wire struct {
	Version int    `json:"dibs"`
	UID     any    `json:"uid,omitempty"`
	Kind    string `json:"kind,omitempty"`
	Req     string `json:"req,omitempty"`
	Owner   string `json:"owner,omitempty"`
	Display string `json:"display,omitempty"`
	Tab     string `json:"tab,omitempty"`
	Host    string `json:"host,omitempty"`
	Note    string `json:"note,omitempty"`
	TTL     int64  `json:"ttl,omitempty"`
	Limit   int    `json:"limit,omitempty"`
	Fence   int64  `json:"fence,omitempty,string"`
	Keep    int64  `json:"keep,omitempty"`
	AnyTab  bool   `json:"anyTab,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// millis rounds up, so that Redis never keeps a hold for less than was asked.
func millis(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }

func (r *Request) encode() string {
	w := wire{
		Version: 1, Kind: r.Kind, Req: r.ID, Owner: r.Owner, Display: r.Display, Host: r.Host, Note: r.Note,
		TTL: millis(r.TTL), Limit: r.Limit, Fence: r.Fence, Keep: millis(r.Keep), AnyTab: r.AnyTab, Reason: r.Reason,
	}
	switch r.Kind {
	case Lease:
		w.UID, w.Req = "lease:"+r.ID, ""
	case Claim:
		w.UID = r.Owner
		if n, err := strconv.ParseInt(r.Owner, 10, 64); r.NumericOwner && err == nil && strconv.FormatInt(n, 10) == r.Owner {
			w.UID = n
		}
	}
	if r.Tab != "" {
		// PHP shows every stored field, and a tab may be a secret.
		sum := sha256.Sum256([]byte(r.Tab))
		w.Tab = base64.RawURLEncoding.EncodeToString(sum[:16])
	}
	encoded, _ := json.Marshal(&w) // strings and numbers always encode
	return string(encoded)
}

func (r *Request) shortcut(verb Verb, keys []Key) string {
	switch {
	case r.Kind != Lease || r.Limit != 0 || len(keys) > 1:
	case verb == Try || verb == Wait:
		return strconv.FormatInt(millis(r.TTL), 10)
	case verb == Release && r.Keep == 0:
		return `{"fence":"` + strconv.FormatInt(r.Fence, 10) + `","dibs":1,"uid":"lease:` + r.ID + `"`
	}
	return ""
}

// Op is one operation. It is started once.
type Op struct {
	Keys    []Key
	request Request
	link    link.Request
}

// NewOp prepares an operation on keys that Split has kept together.
func NewOp(verb Verb, r Request, keys ...Key) *Op {
	op := &Op{Keys: keys, request: r}
	op.link.Slot = keys[0].slot
	op.link.Args = [4]string{string(verb), strconv.Itoa(len(keys)), r.encode(), r.shortcut(verb, keys)}
	op.link.Keys = make([]string, 0, 2*len(keys))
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
