package script

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/lock"
)

// Op is the arguments of one operation, as lua/main.lua describes them.
type Op struct{ Verb, Key, Alive, Holder, Subject, MS, Options string }

// AppendTo adds them to a command. Unlike a string, a pointer to one needs no allocation there.
func (o *Op) AppendTo(args []any) []any {
	return append(args, &o.Verb, &o.Key, &o.Alive, &o.Holder, &o.Subject, &o.MS, &o.Options)
}

// Rehearse only writes, so that its caller sees whether a grant would count.
func Rehearse() Op { return Op{Verb: "rehearse"} }

// Watch keeps the log of changes up for a few seconds.
func Watch() Op { return Op{Verb: "watch"} }

// Sweep makes a step of the sweep.
func Sweep() Op { return Op{Verb: "tidy"} }

// Retain is Sweep that also trims the history, and answers with its state.
func Retain() Op { return Op{Verb: "tidy", Options: `{"history":true}`} }

// SetRetention is Retain that first stores how much history is kept.
func SetRetention(age time.Duration, room int64) Op {
	return Op{Verb: "tidy", Options: object(nil).flag("history", true).numberOrZero("age", millis(age)).number("room", room).end()}
}

// Count asks how many holds the owner has.
func Count(owner string) Op { return Op{Verb: "count", Holder: owner} }

// Index enters a lock that the index may lack.
func Index(l Lock) Op { return Op{Verb: "index", Key: l.Key, Alive: l.Alive} }

// Lapsed asks when a hold on any of the locks last expired.
func Lapsed(locks []Lock) Op {
	return Op{Verb: "lapsed", Key: locks[0].Key, Alive: locks[0].Alive, Options: further(nil, locks).end()}
}

// Encode gives the operation for a request on these locks, which are in one partition.
func Encode(r *lock.Request, locks ...Lock) Op {
	op := Op{Verb: string(r.Verb), Key: locks[0].Key, Alive: locks[0].Alive}
	if r.Verb == lock.Get {
		return op
	}
	a := r.Ask
	op.Holder = holder(a)
	options := further(make(object, 0, 128), locks)
	switch r.Verb {
	case lock.Check, lock.Renew:
		op.Subject, options = positive(r.Fence), options.flag("anyTab", r.AnyTab)
		if r.Verb == lock.Renew {
			op.MS, options = positive(millis(a.TTL)), options.number("keep", millis(a.MinHold))
		}
		if !a.HasProcess() {
			options = options.text("req", a.ID)
		}
	case lock.Release:
		op.Subject, options = positive(r.Fence), releaseOptions(options, r)
	case lock.Reclaim, lock.Restore:
		op.Subject, op.MS, options = ticketOf(r.Hold, a, op.Holder), positive(max(millis(r.Lasts), 1)), originOptions(options, r.Hold)
	case lock.Break, lock.TakeOver, lock.Cancel:
		op.Subject, op.MS, options = ticket(a, op.Holder), positive(millis(a.TTL)), quotaOption(options, r)
		options = options.digits("fence", r.Fence).text("reason", r.Reason).flag("routine", r.Routine).number("sent", r.SentAt)
		options = options.text("target", r.Target).text("after", r.After)
	case lock.Skip:
		why := r.Skipped
		op.Subject = ticket(a, op.Holder)
		options = options.text("req", a.ID).text("cause", why.Cause).text("reason", why.Reason).text("by", why.By).text("display", why.Display)
	case lock.Forget:
		options = options.text("job", a.Job)
	default:
		op.Subject, op.MS, options = ticket(a, op.Holder), positive(millis(a.Lasts())), acquireOptions(options, r)
	}
	op.Options = options.end()
	if r.Again {
		op.MarkResent()
	}
	return op
}

// MarkResent says that the operation may have run before. A waiter may have been removed since,
// which the script then looks for even if the lock is free.
func (o *Op) MarkResent() {
	if o.Verb == string(lock.Wait) {
		o.Verb = "rejoin"
	}
}

func acquireOptions(options object, r *lock.Request) object {
	a := r.Ask
	options = options.number("limit", int64(a.Limit)).number("take", weight(a.Take)).number("priority", int64(a.Priority))
	options = quotaOption(options, r).text("job", a.Job).digits("stale", r.Stale).text("arrival", r.Arrival).text("address", r.Address)
	options = options.number("sent", r.SentAt)
	if a.Cap != nil {
		options = options.numberOrZero("cap", int64(*a.Cap))
	}
	return options
}

func quotaOption(options object, r *lock.Request) object {
	if r.Ask.Quota == 0 {
		return options
	}
	return options.numberOrZero("quota", int64(r.Ask.Quota-r.HeldElsewhere))
}

func originOptions(options object, h *lock.Hold) object {
	var slots []string
	for _, slot := range h.Slots {
		slots = append(slots, strconv.Itoa(slot))
	}
	options = options.digits("fence", h.Fence).number("since", h.Since.UnixMilli()).number("waited", millis(h.Waited))
	return options.number("limit", int64(h.Limit)).number("take", weight(h.Take)).text("slots", strings.Join(slots, ",")).number("keep", millis(h.MinHold))
}

// weight gives 0 for the usual weight of one, which is not stored.
func weight(take int) int64 {
	if take <= 1 {
		return 0
	}
	return int64(take)
}

func further(options object, locks []Lock) object {
	var keys []string
	for _, l := range locks[1:] {
		keys = append(keys, l.Key, l.Alive)
	}
	return options.texts("more", keys)
}

func releaseOptions(options object, r *lock.Request) object {
	a := r.Ask
	if a.Secret != "" || a.Kind == lock.Claim && r.Fence == 0 {
		options = options.text("req", a.ID)
	}
	if r.Exit != nil {
		options = options.numberOrZero("exit", int64(*r.Exit))
	}
	if a.Succeeded(r.Exit) {
		options = options.text("job", a.Job).number("remember", millis(a.Remember))
	}
	return options.flag("anyTab", r.AnyTab).flag("memorable", r.Memorable).number("keep", millis(r.MinHold)).number("sent", r.SentAt)
}

// holder is the same in every request of one holder, and in no other's. PHP shows every stored
// field, so only hashes of secrets are stored.
func holder(a *lock.Ask) string {
	switch {
	case a.Secret != "":
		return "lease:" + hash(a.Owner+"\n"+a.Secret)
	case a.HasProcess() && !a.Inherited():
		return "lease:" + a.ID
	case a.Kind == lock.Claim:
		return a.Owner + "\n" + hash(a.Tab)
	}
	return ""
}

// ticket gives the ask as it stands in a queue, and as its hold starts.
func ticket(a *lock.Ask, holder string) string {
	b := make(object, 0, 256).text("kind", string(a.Kind))
	switch {
	case a.Kind != lock.Claim:
		b = b.text("uid", holder)
	case a.NumericOwner && isInteger(a.Owner):
		b = append(b.name("uid"), a.Owner...)
	default:
		b = b.text("uid", a.Owner)
	}
	if !a.HasProcess() {
		b = b.text("req", a.ID)
	}
	b = b.text("owner", a.Owner).text("tab", hash(a.Tab)).number("dibs", 1).numberOrZero("ttl", millis(a.TTL))
	b = b.text("display", a.Display).text("host", a.Host).text("note", a.Note)
	if weight(a.Take) > 0 { // lua/hold.lua says why
		b = b.number("of", int64(a.Limit)).number("take", weight(a.Take))
	} else {
		b = b.number("limit", int64(a.Limit))
	}
	b = b.number("priority", int64(a.Priority)).text("supersede", a.Supersede).number("rank", a.Rank).flag("resumable", a.Resumable)
	b = b.number("quota", int64(a.Quota)).number("keep", millis(a.MinHold))
	return b.text("role", a.Role).text("job", a.Job).digits("period", int64(a.Period)).flag("detached", a.Secret != "").end()
}

// ticketOf gives the ticket that a hold was made from. One who renews a hold knows that only from its text.
func ticketOf(h *lock.Hold, a *lock.Ask, holder string) string {
	var fields map[string]json.RawMessage
	if h.Text == "" || json.Unmarshal([]byte(h.Text), &fields) != nil {
		return ticket(a, holder)
	}
	for _, added := range []string{"fence", "since", "waited", "slots", "localTime", "expires"} {
		delete(fields, added)
	}
	text, _ := json.Marshal(fields) // they have just been decoded
	return string(text)
}

// hash gives "" for "".
func hash(text string) string {
	if text == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:16])
}

// millis rounds up, so that Redis never keeps a hold for less than was asked.
func millis(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }

// positive gives "" for a number that is not.
func positive(n int64) string {
	if n <= 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

func isInteger(text string) bool {
	n, err := strconv.ParseInt(text, 10, 64)
	return err == nil && strconv.FormatInt(n, 10) == text
}
