package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
)

// Call is the arguments of one script call, as the script's main.lua describes them.
type Call struct {
	Header Header
	Ops    []Op
}

// Header is what all operations of a call share.
type Header struct {
	Server, Channel    string
	Term, Pause, Epoch int64
	Prefix             string
	SkipPause          bool
	Floor              int64
	Sweep              bool
	News               *News
}

// Op is one operation.
type Op struct {
	Verb string
	// Ticket is the text of Who, by which a queue knows it. A request about a hold has none.
	Ticket string
	Keys   []string
	Who    Who
	More   More
}

// Who is a request. A hold starts as a copy of it.
type Who struct {
	Kind      string `json:"kind"`
	UID       uid    `json:"uid,omitempty"`
	Owner     string `json:"owner,omitempty"`
	Display   string `json:"display,omitempty"`
	Host      string `json:"host,omitempty"`
	Note      string `json:"note,omitempty"`
	Role      string `json:"role,omitempty"`
	Job       string `json:"job,omitempty"`
	Tab       string `json:"tab,omitempty"`
	Req       string `json:"req,omitempty"`
	TTL       int64  `json:"ttl"`
	Keep      int64  `json:"keep,omitempty"`
	Limit     int    `json:"limit,omitempty"`
	Of        int    `json:"of,omitempty"`
	Take      int    `json:"take,omitempty"`
	Slots     string `json:"slots,omitempty"`
	Priority  int64  `json:"priority,omitempty"`
	Supersede string `json:"supersede,omitempty"`
	Rank      int64  `json:"rank,omitempty"`
	Resumable bool   `json:"resumable,omitempty"`
	Period    string `json:"period,omitempty"`
	Heard     int64  `json:"heard,omitempty"`
	Quota     int    `json:"quota,omitempty"`
	Detached  bool   `json:"detached,omitempty"`
	Fence     int64  `json:"fence,omitempty,string"`
	Exit      *int   `json:"exit,omitempty"`

	// Only a request about a hold has these.
	Remember  int64 `json:"remember,omitempty"`
	AnyTab    bool  `json:"anyTab,omitempty"`
	Memorable bool  `json:"memorable,omitempty"`
}

// uid is text, or for a claim perhaps a number.
type uid string

func (u *uid) UnmarshalJSON(text []byte) error {
	*u = uid(strings.Trim(string(text), `"`))
	return nil
}

// More is the arguments that are no part of a ticket.
type More struct {
	Stale                          int64 `json:",string"`
	Fence                          int64 `json:",string"`
	Since, Waited, Lasts           int64
	Arrival                        int64 `json:",string"`
	Sent                           int64
	Quota, Cap                     *int
	Reason, Slots, Address, Target string
	Routine                        bool
	Keys                           []string `json:"more"`
}

// Parse reads the script's ARGV. It takes a request from its ticket, and leaves aside the copies
// of some fields that merely save the script from decoding that.
func Parse(args []string) (*Call, error) {
	call := &Call{}
	err := json.Unmarshal([]byte(args[0]), &call.Header)
	call.Header.Floor, call.Header.Sweep = number(args[1]), args[2] != ""
	if args[3] != "" {
		err = errors.Join(err, json.Unmarshal([]byte(args[3]), &call.Header.News))
	}
	for args = args[4:]; len(args) > 0; args = args[7:] {
		op, failure := parseOp(args[0], args[1], args[3], args[4], args[5], []byte(cmp.Or(args[6], "{}")))
		call.Ops, err = append(call.Ops, op), errors.Join(err, failure)
	}
	return call, err
}

func parseOp(verb, key, holder, subject, ms string, options []byte) (Op, error) {
	op := Op{Verb: verb}
	err := json.Unmarshal(options, &op.More)
	if key != "" {
		op.Keys = []string{key}
	}
	for i := 0; i < len(op.More.Keys); i += 2 {
		op.Keys = append(op.Keys, op.More.Keys[i])
	}
	if strings.HasPrefix(subject, "{") {
		op.Ticket, op.More.Lasts = subject, number(ms)
		err = errors.Join(err, json.Unmarshal([]byte(subject), &op.Who))
		op.Who.Limit = cmp.Or(op.Who.Of, op.Who.Limit)
		return op, err
	}
	op.Who = Who{Kind: "lease", UID: uid(holder), Owner: holder, Fence: number(subject), TTL: number(ms)}
	if owner, tab, isClaim := strings.Cut(holder, "\n"); isClaim {
		op.Who.Kind, op.Who.Owner, op.Who.Tab = "claim", owner, tab
	}
	return op, errors.Join(err, json.Unmarshal(options, &op.Who))
}

// number gives 0 for "".
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// Result is all that comes of a call.
type Result struct {
	Now     int64
	After   Record
	Replies []Reply
	Notices []Notice
	// Chosen says that the caller is to ask the witness.
	Chosen bool
	// Wrote says that the replicas have something to receive.
	Wrote bool
}

// Notice is a message that the script publishes.
type Notice struct{ Channel, Text string }

// Reply answers one operation. The commonest successes are Short, and have nothing else.
type Reply struct {
	Short []int64 `json:"short,omitempty"`

	Status string `json:"status"`
	Locks  []View `json:"locks,omitempty"`
	Number int    `json:"number,omitempty"`
	Text   string `json:"text,omitempty"`
}

func short(numbers ...int64) Reply { return Reply{Short: numbers} }

// Encode gives the script's reply, as go-redis would read it.
func (r *Result) Encode() []any {
	all := []any{r.Now, encode(&r.After), int64(0)}
	if r.Chosen {
		all[2] = int64(1)
	}
	for i := range r.Replies {
		all = append(all, r.Replies[i].encode())
	}
	return all
}

func (r *Reply) encode() any {
	switch len(r.Short) {
	case 1:
		return r.Short[0]
	case 2:
		return []any{r.Short[0], r.Short[1]}
	}
	views := []any{}
	for _, v := range r.Locks {
		views = append(views, []any{v.Key, int64(v.Held), int64(v.Waiting), encodeShown(v.Holds), encodeShown(v.Waiters)})
	}
	return []any{r.Status, views, int64(r.Number), r.Text}
}

func encodeShown(all []Shown) []any {
	list := []any{}
	for _, s := range all {
		list = append(list, s.Text, s.Time)
	}
	return list
}

func encode(value any) string {
	text, _ := json.Marshal(value) // plain values always encode
	return string(text)
}
