package script

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/dibs/dibs/internal/authority"
)

// Caller is what a client says of itself and of the server, as lua/call.lua describes it.
type Caller struct {
	Channel, Server, Epoch string
	Term, Memory           int64
	Pause                  time.Duration
	SkipPause              bool
	Partitions             int
}

// Encode gives the text for a [Header] of this partition.
func (c Caller) Encode(p *Partition) string {
	b := object(nil).text("channel", c.Channel).text("prefix", p.ownPrefix).number("partitions", int64(c.Partitions))
	if c.Server != "" {
		b = b.text("server", c.Server).numberOrZero("term", c.Term)
	}
	if epoch, err := strconv.ParseInt(c.Epoch, 10, 64); err == nil {
		b = b.number("epoch", epoch)
	}
	return b.number("pause", c.Pause.Milliseconds()).flag("skipPause", c.SkipPause).number("memory", max(c.Memory, 0)).end()
}

// News is something for a partition's record, as lua/record.lua describes it.
type News struct {
	Epoch     string `json:"epoch,omitempty"`
	Returned  bool   `json:"returned,omitempty"`
	Witnessed int64  `json:"witnessed,omitempty"`
	By        string `json:"by,omitempty"`
	Strong    bool   `json:"strong,omitempty"`
	Volunteer bool   `json:"volunteer,omitempty"`
	Roster    string `json:"roster,omitempty"`
	Was       string `json:"was,omitempty"`
}

// Header is the start of a call's arguments.
type Header struct {
	Caller string
	Floor  int64
	Sweep  bool
	News   News
}

// AppendTo adds the partition's keys and the header to a command that has named the script.
func (h *Header) AppendTo(args []any, p *Partition) []any {
	var sweep, news any = "", ""
	if h.Sweep {
		sweep = "sweep"
	}
	if h.News != (News{}) {
		text, _ := json.Marshal(h.News) // plain values always encode
		news = string(text)
	}
	return append(args, 2, &p.Record, &p.Guard, &h.Caller, &h.Floor, sweep, news)
}

// Result is the reply to a call.
type Result struct {
	Now    int64 // the server's Unix ms
	Record string
	// Chosen says that the caller is to ask the witness. Swept says that the sweep has removed
	// something, and Backlog that it has more to do.
	Chosen, Full, Backlog, Swept bool
	Answers                      []any
}

// ReadResult reads the reply to a call of that many operations.
func ReadResult(reply []any, ops int) (Result, error) {
	const header = 3
	if len(reply) != header+ops {
		return Result{}, Error(fmt.Sprintf("the script gave %d answers to %d requests", len(reply)-header, ops))
	}
	flags := number(reply, 2)
	return Result{
		Now: number(reply, 0), Record: text(reply, 1), Answers: reply[header:],
		Chosen: flags&1 != 0, Full: flags&2 != 0, Backlog: flags&4 != 0, Swept: flags&8 != 0,
	}, nil
}

// Record is what the script keeps of a partition. Times are the server's, in Unix ms.
type Record struct {
	Epoch                string
	Before, Began, Opens int64
	// Witnesses has when each was last asked, and named this server. Its name with a + has when
	// it had also just heard from the server.
	Witnesses  map[string]int64
	RosterText string `json:"roster"`

	Text   string           `json:"-"`
	Roster authority.Roster `json:"-"`
}

// ReadRecord reads the record of a partition.
func (p *Partition) ReadRecord(text string) (*Record, error) {
	r := &Record{Text: text}
	if err := json.Unmarshal([]byte(text), r); err != nil {
		return nil, Error(fmt.Sprintf("%s %s is not a record of dibs's: delete that key", Damaged, p.Record))
	}
	_ = json.Unmarshal([]byte(r.RosterText), &r.Roster) // a new record has none
	return r, nil
}

// Damaged starts the text of an Error about a key that only a person can put right.
const Damaged = "DAMAGED"

// Error is a refusal by the script, which a resend would only meet again.
type Error string

func (e Error) Error() string { return string(e) }

// RedisError marks it for go-redis.
func (Error) RedisError() {}
