package model

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
)

// Call is the arguments of one script call, as lua/main.lua describes them.
type Call struct {
	Header Header
	Ops    []Op
}

// Header is what all operations of a call share.
type Header struct {
	Server, Channel    string
	Term, Pause, Sweep int64
	Floor              int64 `json:",string"`
	Hasty, Cache       bool
	News               *News
}

// Op is one operation. One on locks has Who and More, and any other a Query.
type Op struct {
	Verb string
	// Ticket is the text of Who, by which a queue knows it.
	Ticket string
	Keys   []string
	Who    Who
	More   More
	Query  Query
}

// Who is a request. A hold starts as a copy of it.
type Who struct {
	Kind, Owner, Display, Host, Note, Role, Job string
	UID                                         uid
	Tab, Req                                    string
	TTL, Keep, Remember                         int64
	Limit                                       int
	Fence                                       int64 `json:",string"`
	Exit                                        *int
	Detached, AnyTab, Long                      bool
}

// uid is text, or for a claim perhaps a number.
type uid string

func (u *uid) UnmarshalJSON(text []byte) error {
	*u = uid(strings.Trim(string(text), `"`))
	return nil
}

// More is the arguments that are no part of a ticket.
type More struct {
	Stale                int64 `json:",string"`
	Fence                int64 `json:",string"`
	Since, Waited, Lasts int64
	Quota                int
	Reason               string
	Routine              bool
}

// Query is a request about the index or the history.
type Query struct {
	Prefix, After, From, To, Needle string
	Most                            int
	Classes                         []string
	Backwards                       bool
}

// Parse reads the script's ARGV.
func Parse(args []string) (*Call, error) {
	call := &Call{Header: Header{Channel: args[0], Cache: args[1] != ""}}
	call.Header.Sweep, _ = strconv.ParseInt(args[3], 10, 64) // it is empty for none
	err := json.Unmarshal([]byte(args[4]), &call.Header)
	for args = args[7:]; err == nil && len(args) > 0; {
		if n, _ := strconv.Atoi(args[0]); n > 0 {
			args, err = call.addRun(n, args[1], args[4:])
			continue
		}
		count, _ := strconv.Atoi(args[3])
		var keys []string
		for i := range count {
			keys = append(keys, args[4+2*i])
		}
		args, err = args[4+2*count:], call.add(args[0], args[1], args[2], keys...)
	}
	return call, err
}

// addRun reads only what a single operation has too. The rest merely saves the script work.
func (c *Call) addRun(n int, verb string, columns []string) (rest []string, err error) {
	width := 3
	for i := range n {
		request, more := columns[2*n+i], ""
		switch verb {
		case "reclaim":
			width, more = 4, columns[3*n+i]
		case "check", "renew", "release":
			width, request = 5, request+columns[3*n+i]
		}
		err = errors.Join(err, c.add(verb, request+"}", more, columns[i]))
	}
	return columns[width*n:], err
}

func (c *Call) add(verb, ticket, more string, keys ...string) (err error) {
	op := Op{Verb: verb, Ticket: ticket, Keys: keys}
	if keys == nil {
		err = json.Unmarshal([]byte(ticket), &op.Query)
	} else if err = json.Unmarshal([]byte(ticket), &op.Who); more != "" {
		err = errors.Join(err, json.Unmarshal([]byte(more), &op.More))
	}
	c.Ops = append(c.Ops, op)
	return err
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

	Status    string         `json:"status"`
	Error     string         `json:"error,omitempty"`
	Locks     []View         `json:"locks,omitempty"`
	Had       int            `json:"had,omitempty"`
	Place     int            `json:"place,omitempty"`
	Note      *Note          `json:"note,omitempty"`
	Missing   bool           `json:"missing,omitempty"`
	Resent    bool           `json:"resent,omitempty"`
	Lines     []string       `json:"lines,omitempty"`
	To        string         `json:"to,omitempty"`
	Complete  bool           `json:"complete,omitempty"`
	Retention map[string]any `json:"retention,omitempty"`
}

func short(numbers ...int64) Reply { return Reply{Short: numbers} }

// Encode gives the script's reply, as go-redis would read it.
func (r *Result) Encode() []any {
	all := []any{r.Now, encode(&r.After), int64(0), int64(0)}
	if r.Chosen {
		all[3] = int64(1)
	}
	for i := range r.Replies {
		switch reply := &r.Replies[i]; len(reply.Short) {
		case 0:
			all = append(all, encode(reply))
		case 1:
			all = append(all, reply.Short[0])
		default:
			all = append(all, []any{reply.Short[0], reply.Short[1]})
		}
	}
	return all
}

func encode(value any) string {
	text, _ := json.Marshal(value) // plain values always encode
	return string(text)
}
