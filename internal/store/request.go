package store

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strconv"
	"time"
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

// millis rounds up, so that Redis never keeps a hold for less than was asked.
func millis(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }

// encode gives the request as the members of a JSON object. It is written out
// because json.Marshal took a sixth of a busy client's time. The shortcut stores
// it after the fence, so a release's request is how its hold starts.
func (r *Request) encode() string {
	b := make([]byte, 0, 256)
	if r.Fence != 0 {
		b = append(strconv.AppendInt(append(b, `"fence":"`...), r.Fence, 10), `",`...)
	}
	b = append(b, `"dibs":1`...)
	switch {
	case r.Kind == Lease:
		b = append(append(append(b, `,"uid":"lease:`...), r.ID...), '"')
	case r.Kind == Claim && r.NumericOwner && isInteger(r.Owner):
		b = append(append(b, `,"uid":`...), r.Owner...)
	case r.Kind == Claim:
		b = appendText(b, `,"uid":`, r.Owner)
	}
	if b = appendText(b, `,"kind":`, r.Kind); r.Kind != Lease {
		b = appendText(b, `,"req":`, r.ID)
	}
	b = appendText(b, `,"owner":`, r.Owner)
	b = appendText(b, `,"display":`, r.Display)
	b = appendText(b, `,"host":`, r.Host)
	b = appendText(b, `,"note":`, r.Note)
	b = appendText(b, `,"reason":`, r.Reason)
	b = appendNumber(b, `,"ttl":`, millis(r.TTL))
	b = appendNumber(b, `,"limit":`, int64(r.Limit))
	b = appendNumber(b, `,"keep":`, millis(r.Keep))
	if r.Tab != "" {
		// PHP shows every stored field, and a tab may be a secret.
		sum := sha256.Sum256([]byte(r.Tab))
		b = appendText(b, `,"tab":`, base64.RawURLEncoding.EncodeToString(sum[:16]))
	}
	if r.AnyTab {
		b = append(b, `,"anyTab":true`...)
	}
	return string(b)
}

func isInteger(text string) bool {
	n, err := strconv.ParseInt(text, 10, 64)
	return err == nil && strconv.FormatInt(n, 10) == text
}

func appendNumber(b []byte, member string, n int64) []byte {
	if n == 0 {
		return b
	}
	return strconv.AppendInt(append(b, member...), n, 10)
}

func appendText(b []byte, member, text string) []byte {
	if text == "" {
		return b
	}
	b = append(b, member...)
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(text) // a string always encodes
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), text...), '"')
}

func (r *Request) shortcut(verb Verb, keys []Key) string {
	switch {
	case r.Kind != Lease || r.Limit != 0 || len(keys) > 1:
	case verb == Try || verb == Wait:
		return strconv.FormatInt(millis(r.TTL), 10)
	case verb == Release && r.Keep == 0:
		return "-"
	}
	return ""
}
