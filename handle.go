package dibs

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/lock"
)

// handleMark starts the text of a handle, so that it is never taken for a flag.
const handleMark = "dibs_"

// Handle is a lease that has no process to renew it, so that it can outlast the one that took it:
// for a caller over HTTP, or through the steps of a pipeline. Whoever has it can renew and release
// it, with [Client.RenewAll] and [Client.ReleaseAll] given its Holds and [Secret], or work under it
// with [Client.Resume].
type Handle struct {
	Secret string
	// Holds has one for each name. After [ParseHandle] they have only Name, Owner and Fence.
	Holds []Hold
}

// handleText is what the text of a handle encodes.
type handleText struct {
	Secret string   `json:"s"`
	Owner  string   `json:"o"`
	Names  []string `json:"n"`
	Fences []int64  `json:"f"`
}

// Text gives the handle as one word, for [ParseHandle]. It is as secret as the Secret.
func (h Handle) Text() string {
	content := handleText{Secret: h.Secret}
	for _, hold := range h.Holds {
		content.Owner, content.Names, content.Fences = hold.Owner, append(content.Names, hold.Name), append(content.Fences, hold.Fence)
	}
	text, _ := json.Marshal(content) // plain values always encode
	return handleMark + base64.RawURLEncoding.EncodeToString(text)
}

// String leaves out the secret, so that a handle can be logged.
func (h Handle) String() string {
	var names []string
	for _, hold := range h.Holds {
		names = append(names, hold.Name)
	}
	return fmt.Sprintf("a handle on %q", names)
}

// GoString is [Handle.String].
func (h Handle) GoString() string { return h.String() }

// LogValue is [Handle.String].
func (h Handle) LogValue() slog.Value { return slog.StringValue(h.String()) }

// ParseHandle reads what [Handle.Text] gave. Spaces around it do not matter.
func ParseHandle(text string) (Handle, error) {
	encoded, marked := strings.CutPrefix(strings.TrimSpace(text), handleMark)
	decoded, err := base64.RawURLEncoding.DecodeString(encoded)
	var content handleText
	if !marked || err != nil || json.Unmarshal(decoded, &content) != nil || len(content.Names) == 0 || len(content.Names) != len(content.Fences) {
		return Handle{}, invalid("handle", "must be the whole word that was given for the lock, which starts with %s", handleMark)
	}
	h := Handle{Secret: content.Secret}
	for i, name := range content.Names {
		h.Holds = append(h.Holds, Hold{Name: name, Kind: KindLease, Owner: content.Owner, Fence: content.Fences[i]})
	}
	return h, nil
}

// AcquireHandle takes a [Handle] on all the names, or with [FirstFree] on one. Unlike a claim it is
// new for each call, so it also excludes the same owner. It does not wait unless told to.
//
// With [Key] or [Every] it is a job's that runs once: it fails with [ErrDone] if that has succeeded,
// and a release with Exit(0) records the success.
//
// The other options are [TTL], [OwnerName], [Note], [Shared], [Limit], [Take], [Wait], [OnWait], [Priority],
// [Supersede], [MaxQueue], [Quota], [RequestID], [Job], [Remember] and [At].
func (c *Client) AcquireHandle(ctx context.Context, names []string, owner string, opts ...Option) (Handle, error) {
	return c.acquireHandle(ctx, "AcquireHandle", names, owner, opts)
}

// AcquireDetached is [Client.AcquireHandle] for one name. Whoever has the secret keeps the lease with
// [Client.Renew] and frees it with [Client.Release], given the owner and [Secret].
func (c *Client) AcquireDetached(ctx context.Context, name, owner string, opts ...Option) (hold Hold, secret string, err error) {
	h, err := c.acquireHandle(ctx, "AcquireDetached", []string{name}, owner, opts)
	hold, err = first(h.Holds, err)
	return hold, h.Secret, err
}

func (c *Client) acquireHandle(ctx context.Context, call string, names []string, owner string, opts []Option) (Handle, error) {
	o := asking(lock.Ask{Kind: lock.Lease, Owner: owner, TTL: defaultLeaseTTL})
	err := cmp.Or(checkOwner(owner), o.read(call, useDetached|usePool|useClaimWait|useNames|useOnce|usePeriod|useKey, opts))
	err = cmp.Or(err, o.readJob(len(names)))
	if err != nil {
		return Handle{}, err
	}
	o.Secret = cmp.Or(o.digest("secret", names), rand.Text())
	if o.Job != "" {
		o.Secret += jobSuffix(&o.Ask)
	}
	holds, err := c.detached(ctx, names, o)
	if err != nil {
		return Handle{}, err
	}
	return Handle{o.Secret, holds}, nil
}

// jobSuffix is how a job's secret ends. It has the key, so that a release can record the success even
// if Redis has lost the hold.
func jobSuffix(a *lock.Ask) string {
	return "." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d %s", a.Remember, a.Job))
}

func readJobSuffix(a *lock.Ask) {
	_, suffix, _ := strings.Cut(a.Secret, ".")
	text, _ := base64.RawURLEncoding.DecodeString(suffix) // a secret that was never given names no hold
	remember, job, _ := strings.Cut(string(text), " ")
	if d, err := time.ParseDuration(remember + "ns"); err == nil && d > 0 && d <= longestRemember && checkLabel("key", job, 1, lock.MaxOwner) == nil {
		a.Job, a.Remember = job, d
	}
}

// Resume gives a lease under a handle, for one step of the work. It renews the handle's holds while
// it lasts, and its context ends if they are lost. Its release leaves them held, for their TTL.
// Leases under one handle do not exclude each other.
//
// The options are [Grace], which is cut down to a third of the handle's TTL, and [MaxHold].
func (c *Client) Resume(ctx context.Context, h Handle, opts ...Option) (*Lease, error) {
	o := asking(lock.Ask{Kind: lock.Lease, TTL: lock.MaxTTL})
	if err := o.read("Resume", useResume, opts); err != nil {
		return nil, err
	}
	kept, err := c.keep(ctx, "Resume", lock.Renew, h.Holds, useFence, []Option{Secret(h.Secret)})
	if err != nil {
		return nil, err
	}
	var holds []lock.Hold
	for _, k := range kept {
		holds = append(holds, k.Lock.Holds[0])
	}
	l := c.newLease(ctx, o)
	l.own, err = c.engine.Borrow(ctx, lock.Ask{Kind: lock.Lease, Owner: holds[0].Owner, Secret: h.Secret}, &o.Terms, holds)
	if err != nil {
		return nil, explain(err)
	}
	return l, nil
}
