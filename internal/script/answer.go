package script

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/lock"
)

// Answer is the script's answer to one operation. The commonest successes are only a number,
// or for a release two, and then the Status is empty.
type Answer struct {
	Status         string
	Number, Second int64
	Text           string
	views          []any
}

// ReadAnswer reads one of a [Result]'s answers.
func ReadAnswer(raw any) Answer {
	list, isList := raw.([]any)
	if !isList {
		n, _ := raw.(int64)
		return Answer{Number: n}
	}
	if text(list, 0) == "" {
		return Answer{Number: number(list, 0), Second: number(list, 1)}
	}
	return Answer{Status: text(list, 0), views: item[[]any](list, 1), Number: number(list, 2), Text: text(list, 3)}
}

// item gives the zero value for what is missing, as the end of a Lua list is that has nil.
func item[T any](list []any, i int) (value T) {
	if i < len(list) {
		value, _ = list[i].(T)
	}
	return value
}

func text(list []any, i int) string  { return item[string](list, i) }
func number(list []any, i int) int64 { return item[int64](list, i) }

// Views gives the locks that the answer shows, as they were at the server's time now.
func (a *Answer) Views(p *Partition, now int64) []lock.View {
	views := make([]lock.View, len(a.views))
	for i := range views {
		view := item[[]any](a.views, i)
		v := lock.View{Name: strings.TrimPrefix(text(view, 0), p.Prefix), Held: int(number(view, 1)), Waiting: int(number(view, 2))}
		for holds := item[[]any](view, 3); len(holds) >= 2; holds = holds[2:] {
			h, left := readHold(v.Name, text(holds, 0), now), number(holds, 1)
			if left >= 0 {
				h.Left = Span(left)
				h.Expires = Instant(now).Add(h.Left)
			}
			v.Holds = append(v.Holds, h)
		}
		for waiters := item[[]any](view, 4); len(waiters) >= 2; waiters = waiters[2:] {
			w := ReadHold(v.Name, text(waiters, 0))
			w.Since = Instant(number(waiters, 1))
			v.Waiters = append(v.Waiters, w)
		}
		views[i] = v
	}
	return views
}

// stored has the fields of a hold or a ticket that callers are shown. Lua writes numbers as it likes.
type stored struct {
	Kind                                         lock.Kind
	Owner, Display, Note, Host, Role, Job, Fence string
	Req, Slots, Supersede, Period                string
	UID                                          json.RawMessage
	Since, Heard, Waited, TTL, Keep              float64
	Limit, Of, Take, Priority                    float64
	Exit                                         *int
}

// ReadHold reads the text of a hold that has ended, or of a ticket. What makes no sense is another program's.
func ReadHold(name, text string) lock.Hold { return readHold(name, text, 0) }

func readHold(name, text string, now int64) lock.Hold {
	var s stored
	err := json.Unmarshal([]byte(text), &s)
	fence, _ := strconv.ParseInt(s.Fence, 10, 64) // other programs' holds have none
	if err != nil || fence > lock.MaxFence || s.Kind != lock.Lease && s.Kind != lock.Claim {
		return lock.Hold{Name: name, Kind: lock.Foreign, Since: Instant(int64(s.Since))}
	}
	h := lock.Hold{
		Name: name, Kind: s.Kind, Owner: s.Owner, Display: s.Display, Note: s.Note, Host: s.Host, Role: s.Role, Job: s.Job,
		Fence: fence, Since: Instant(int64(s.Since)), Waited: Span(int64(s.Waited)), TTL: Span(int64(s.TTL)), MinHold: Span(int64(s.Keep)),
		Limit: int(cmp.Or(s.Of, s.Limit)), Take: int(s.Take), Priority: int(s.Priority), Supersedes: s.Supersede != "", Exit: s.Exit,
		Finished: s.Kind == lock.Lease && strings.HasSuffix(string(s.UID), `:released"`), Requests: s.Req, Text: text,
	}
	h.Abandoned = !h.Finished && s.Keep > 0 && float64(now) > max(s.Since, s.Heard)+s.TTL
	if period, err := strconv.ParseInt(cmp.Or(s.Period, "0"), 10, 64); err == nil {
		h.Period = time.Duration(period)
	}
	for slot := range strings.FieldsFuncSeq(s.Slots, func(r rune) bool { return r == ',' }) {
		number, _ := strconv.Atoi(slot) // the script wrote it
		h.Slots = append(h.Slots, number)
	}
	return h
}

// Glimpse reads the fence and the expiry of an exclusive hold without decoding it, or gives zeros.
func Glimpse(text string) (fence, expires int64) {
	_, afterFence, _ := strings.Cut(text, `"fence":"`)
	digits, _, _ := strings.Cut(afterFence, `"`)
	_, end, _ := strings.Cut(text[max(len(text)-27, 0):], `"expires":`)
	fence, _ = strconv.ParseInt(digits, 10, 64)
	expires, err := strconv.ParseInt(strings.TrimSuffix(end, "}"), 10, 64)
	if err != nil {
		return 0, 0
	}
	return fence, expires
}

// ReadNote reads who displaced a hold, and with what status a job ended. Either may be missing.
func ReadNote(text string) (d lock.Displacement, exit *int) {
	var note struct {
		At                  int64
		By, Display, Reason string
		Cause               string
		Repeats             int
		Exit                *int
	}
	if text != "" && text != "{}" {
		_ = json.Unmarshal([]byte(text), &note) // what cannot be read says nothing
	}
	return lock.Displacement{At: Instant(note.At), By: note.By, Display: note.Display, Reason: note.Reason, Cause: note.Cause, Repeats: note.Repeats}, note.Exit
}

// ReadNotice leaves at zero what is missing. No request has the serial 0.
func ReadNotice(payload string) lock.Notice {
	var n [5]int64
	for i := range n {
		var word string
		word, payload, _ = strings.Cut(payload, " ")
		if word != "" {
			n[i], _ = strconv.ParseInt(word, 10, 64)
		}
	}
	return lock.Notice{Serial: uint64(n[0]), Fence: n[1], Since: Instant(n[2]), Until: Instant(n[3]), Waited: Span(n[4])}
}

// Instant gives the zero time for 0.
func Instant(unixMilli int64) time.Time {
	if unixMilli <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(unixMilli)
}

// Span keeps even a foreign key's TTL within a time.Duration.
func Span(ms int64) time.Duration {
	const longest = int64(200 * 365 * 24 * time.Hour / time.Millisecond)
	return time.Duration(min(ms, longest)) * time.Millisecond
}
