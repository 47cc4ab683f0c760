package store_test

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dibs/dibs/internal/catalog"
	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
	"github.com/dibs/dibs/internal/testing/testbed"
)

type deaf struct{}

func (deaf) Notice(lock.Notice) {}
func (deaf) Gap()               {}
func (deaf) NewEpoch()          {}

type client struct {
	*store.Store
	serial atomic.Uint64
}

func connect(t testing.TB, url, prefix string) *client {
	source, err := link.FromURL(url, nil)
	if err != nil {
		t.Fatal(err)
	}
	s := store.New(source, store.Config{Namespace: "dibs", KeyPrefix: prefix, NoPause: true, Logger: slog.Default(), Listener: deaf{}})
	t.Cleanup(s.Close)
	return &client{Store: s}
}

func (c *client) ask(kind lock.Kind, owner string) *lock.Ask {
	return &lock.Ask{Kind: kind, ID: c.ID(c.serial.Add(1)), Owner: owner, TTL: time.Minute}
}

func (c *client) send(verb lock.Verb, ask *lock.Ask, name string) lock.Answer {
	answers, _ := lock.Run(context.Background(), c, lock.Request{Verb: verb, Ask: ask, Names: []string{name}})
	return answers[0]
}

func want[A lock.Answer](t *testing.T, answer lock.Answer) A {
	t.Helper()
	a, ok := answer.(A)
	if !ok {
		t.Fatalf("got %#v, want a %T", answer, a)
	}
	return a
}

// Whatever is at a lock's key, reading it works, and it is busy and left alone.
func FuzzStoredValue(f *testing.F) {
	for _, value := range []string{
		"", "token", "1798691137", "null", "[]", "{}", "\xff\x00", strings.Repeat("[", 5000),
		`{"localTime":1798691137,"uid":3}`, `{"uid":"a","localTime":"x"}`, `{"uid":1e999}`, `{"uid":{"uid":1}}`, `{"uid":null}`,
		`{"uid":nan,"localTime":nan}`, `{"dibs":2,"uid":"a"}`,
		`{"dibs":1,"uid":"lease:a-1","kind":"lease","owner":"o","ttl":30000,"fence":"5","since":1,"localTime":0}`,
		`{"dibs":1,"uid":"lease:a-1","kind":"lease","owner":"o","ttl":1,"fence":"5","since":1,"note":[],"role":{},"exit":"x","left":[],"value":1}`,
		`{"dibs":1,"uid":"a","kind":"claim","owner":"a","ttl":0.5,"fence":"99999999999999999999","since":1e13,"note":[]}`,
		`{"dibs":1,"uid":"lease:a-1","kind":"pool","owner":"","ttl":0,"limit":2,"fence":"5","since":1}`,
	} {
		f.Add(value)
	}
	server := testbed.Start(f)
	c := connect(f, server.URL(), script.DefaultPrefix("dibs"))
	f.Fuzz(func(t *testing.T, value string) {
		ctx, key := context.Background(), "dibs:lock:a"
		// A TTL overrides any expiry that the value may name.
		if err := server.Admin.Set(ctx, key, value, time.Hour).Err(); err != nil {
			t.Fatal(err)
		}
		if v := want[lock.Seen](t, c.send(lock.Get, nil, "a")).Locks[0]; v.Held != 1 || len(v.Holds) != 1 || v.Holds[0].Fence > 1<<53 {
			t.Fatalf("read as %+v", v)
		}
		lease, claim := c.ask(lock.Lease, "me"), c.ask(lock.Claim, c.ID(0))
		lease.Limit = 2
		for _, ask := range []*lock.Ask{lease, claim} {
			want[lock.Refused](t, c.send(lock.Try, ask, "a"))
			want[lock.Refused](t, c.send(lock.Any, ask, "a"))
			want[lock.Lost](t, c.send(lock.Renew, ask, "a"))
			want[lock.Lost](t, c.send(lock.Release, ask, "a"))
			want[lock.Ended](t, c.send(lock.Leave, ask, "a"))
		}
		if now := server.Admin.Get(ctx, key).Val(); now != value {
			t.Fatalf("changed to %q", now)
		}
		want[lock.Ended](t, c.send(lock.Break, c.ask("", "boss"), "a"))
		want[lock.Granted](t, c.send(lock.Try, claim, "a"))
		server.Admin.FlushAll(ctx)
	})
}

func isLabel(text string) bool {
	return text != "" && len(text) <= lock.MaxOwner && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

// Whatever the name, its slot is the one that Redis computes, and a listing by that name
// finds it and nothing else, through the index and by SCAN.
func FuzzName(f *testing.F) {
	for _, name := range []string{"a", "a{b}c", "{}", "}x", "{", "{{a}}", "a*", "?", "[a-z]", `\`, "订单/9", "^-", "a:alive"} {
		f.Add(name)
	}
	cluster, plain := testbed.Start(f, "--cluster-enabled", "yes"), testbed.Start(f)
	clients := []*client{connect(f, plain.URL(), script.DefaultPrefix("dibs")), connect(f, plain.URL(), "{app}*")}
	f.Fuzz(func(t *testing.T, name string) {
		ctx := context.Background()
		if slot := cluster.Admin.ClusterKeySlot(ctx, name).Val(); int(slot) != script.Slot(name) {
			t.Fatalf("%q is in slot %d, not %d", name, slot, script.Slot(name))
		}
		if !isLabel(name) || strings.HasPrefix("decoy", name) {
			return
		}
		plain.Admin.FlushAll(ctx)
		for _, c := range clients {
			want[lock.Granted](t, c.send(lock.Try, c.ask(lock.Claim, "ada"), name))
			want[lock.Granted](t, c.send(lock.Try, c.ask(lock.Claim, "ada"), "decoy"))
			listing, err := catalog.New(c.Store).List(ctx, catalog.Listing{Prefix: name}, "")
			if err != nil {
				t.Fatal(err)
			}
			if found, err := listing.Step(ctx); err != nil || len(found) != 1 || found[0] != name {
				t.Fatalf("found %q, %v", found, err)
			}
		}
	})
}

// A request is written by hand, so any text must come back from the lock and from the history.
func FuzzRequest(f *testing.F) {
	for _, text := range []string{"ada", "3", "-7", "007", `"`, `\`, "\x00\n\t\x7f", "订单", `","fence":"1`, `,"expires":1}`} {
		f.Add(text)
	}
	server := testbed.Start(f)
	c := connect(f, server.URL(), script.DefaultPrefix("dibs"))
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || len(text) > lock.MaxText {
			return
		}
		server.Admin.FlushAll(context.Background())
		ask := c.ask(lock.Claim, "ada")
		if ask.Display, ask.Host, ask.Note, ask.NumericOwner = text, text, text, true; isLabel(text) {
			ask.Owner = text
		}
		want[lock.Granted](t, c.send(lock.Try, ask, "a"))
		holds := want[lock.Kept](t, c.send(lock.Renew, ask, "a")).Lock.Holds
		want[lock.Ended](t, c.send(lock.Release, ask, "a"))
		err := catalog.New(c.Store).Recall(context.Background(), catalog.Query{Owner: ask.Owner}, "", func(e lock.Entry, _ string) bool {
			holds = append(holds, e.Hold)
			return true
		})
		for _, h := range holds {
			if err != nil || len(holds) != 2 || h.Owner != ask.Owner || h.Display+h.Host+h.Note != strings.Repeat(text, 3) {
				t.Fatalf("read back as %+v, %v", holds, err)
			}
		}
	})
}
