package store

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strconv"
	"time"

	"github.com/dibs/dibs/internal/lock"
)

// requestOp gives the operation for a request's keys, which share a slot.
func requestOp(r *lock.Request, keys ...key) *op {
	var o *op
	switch l, inRun := likeOf(r); {
	case inRun:
		o = runOp(r, l, keys[0])
	case r.Verb == lock.Get:
		o = newOp("get", "{}", "", keys...)
	case r.Verb == lock.Check, r.Verb == lock.Renew, r.Verb == lock.Release:
		request, _ := holder(make(object, 0, 256), r)
		o = newOp(string(r.Verb), request.end(), "", keys...)
	default:
		o = newOp(string(r.Verb), ticket(make(object, 0, 256), r.Ask).end(), more(r), keys...)
	}
	switch r.Verb {
	case lock.Try, lock.Any, lock.Wait, lock.TakeOver:
		o.effect = grant
	case lock.Renew, lock.Reclaim:
		o.effect = renewal
	case lock.Release:
		if r.Ask.Succeeded(r.Exit) {
			o.effect = renewal
		}
	}
	return o
}

// ticket gives the ask as it stands in a queue, and as a hold starts.
func ticket(b object, a *lock.Ask) object {
	b, _ = identity(b, a)
	switch b = b.number("dibs", 1); {
	case a.Kind != lock.Claim:
		b = b.text("owner", a.Owner)
	case a.NumericOwner && isInteger(a.Owner):
		b = append(b.name("uid"), a.Owner...)
	default:
		b = b.text("uid", a.Owner)
	}
	b = strconv.AppendInt(b.name("ttl"), millis(a.TTL), 10)
	b = b.text("display", a.Display).text("host", a.Host).text("note", a.Note).number("limit", int64(a.Limit))
	return b.number("keep", millis(a.MinHold)).text("role", a.Role).text("job", a.Job).flag("detached", a.Secret != "")
}

// holder gives a request about a hold that the caller has, and the length of its identity.
func holder(b object, r *lock.Request) (request object, shared int) {
	b, shared = identity(b, r.Ask)
	b = b.flag("anyTab", r.AnyTab)
	if r.Verb == lock.Renew {
		b = b.number("ttl", millis(r.Ask.TTL))
	}
	if r.Exit != nil {
		b = strconv.AppendInt(b.name("exit"), int64(*r.Exit), 10)
	}
	if r.Ask.Succeeded(r.Exit) {
		b = b.text("job", r.Ask.Job).number("remember", millis(r.Ask.Remember))
	}
	return b.number("keep", millis(r.MinHold)).flag("long", r.Long).digits("fence", r.Fence), shared
}

// identity starts a request. Its first bytes, up to shared, are the same in every request of
// one holder, and in no other's.
func identity(b object, a *lock.Ask) (_ object, shared int) {
	if b = b.text("kind", string(a.Kind)); a.HasProcess() {
		b = append(append(append(b.name("uid"), `"lease:`...), a.ID...), '"')
		return b, len(b)
	}
	// PHP shows every stored field, so only hashes of secrets are stored.
	if a.Secret != "" {
		b = b.text("uid", "lease:"+hash(a.Owner+"\n"+a.Secret))
	} else if a.Kind == lock.Claim {
		b = b.text("owner", a.Owner)
	}
	if a.Tab != "" {
		b = b.text("tab", hash(a.Tab))
	}
	return b.text("req", a.ID), len(b) + len(`,"req"`)
}

// more gives the arguments that are no part of a ticket.
func more(r *lock.Request) string {
	b := object(nil).digits("stale", r.Stale).digits("fence", r.Fence).text("reason", r.Reason).flag("routine", r.Routine)
	if b = b.number("quota", int64(r.Ask.Quota)); r.Hold != nil {
		b = b.number("since", r.Hold.Since.UnixMilli()).number("waited", millis(r.Hold.Waited)).number("lasts", max(millis(r.Lasts), 1))
	}
	return b.end()
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:16])
}

// millis rounds up, so that Redis never keeps a hold for less than was asked.
func millis(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }

func isInteger(text string) bool {
	n, err := strconv.ParseInt(text, 10, 64)
	return err == nil && strconv.FormatInt(n, 10) == text
}

// object builds a JSON object, and leaves out members that are zero. json.Marshal took a
// sixth of a busy client's time.
type object []byte

func (b object) name(member string) object {
	opening := byte(',')
	if len(b) == 0 {
		opening = '{'
	}
	return append(append(append(b, opening, '"'), member...), '"', ':')
}

// end gives "" for an object without members.
func (b object) end() string {
	if len(b) == 0 {
		return ""
	}
	return string(append(b, '}'))
}

func (b object) flag(member string, set bool) object {
	if !set {
		return b
	}
	return append(b.name(member), "true"...)
}

func (b object) number(member string, n int64) object {
	if n == 0 {
		return b
	}
	return strconv.AppendInt(b.name(member), n, 10)
}

// digits writes a number as text, which Lua does not round.
func (b object) digits(member string, n int64) object {
	if n == 0 {
		return b
	}
	return append(strconv.AppendInt(append(b.name(member), '"'), n, 10), '"')
}

func (b object) text(member, text string) object {
	if text == "" {
		return b
	}
	b = b.name(member)
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(text) // a string always encodes
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), text...), '"')
}
