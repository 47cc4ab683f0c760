package store

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// Whatever is at a lock's key, reading it works, and it is busy and left alone.
func FuzzStoredValue(f *testing.F) {
	for _, value := range []string{
		"", "token", "1798691137", "null", "[]", "{}", "\xff\x00", strings.Repeat("[", 5000),
		`{"localTime":1798691137,"uid":3}`, `{"uid":"a","localTime":"x"}`, `{"uid":1e999}`, `{"uid":{"uid":1}}`, `{"uid":null}`,
		`{"uid":nan,"localTime":nan}`, `{"dibs":2,"uid":"a"}`,
		`{"dibs":1,"uid":"lease:a-1","kind":"lease","owner":"o","ttl":30000,"fence":"5","since":1,"localTime":0}`,
		`{"dibs":1,"uid":"a","kind":"claim","owner":"a","ttl":0.5,"fence":"99999999999999999999","since":1e13,"note":[]}`,
		`{"dibs":1,"uid":"lease:a-1","kind":"pool","owner":"","ttl":0,"limit":2,"fence":"5","since":1}`,
	} {
		f.Add(value)
	}
	m := newMachine(f)
	m.server.Do("set", "clock", 1_800_000_000_000)
	f.Fuzz(func(t *testing.T, value string) {
		m := &machine{m.Store, t, m.server, m.script}
		ctx, key := context.Background(), m.Key("a").Lock
		if err := m.server.Admin.Set(ctx, key, value, 0).Err(); err != nil {
			t.Fatal(err)
		}
		lease := Request{Kind: Lease, ID: m.ID(1), Owner: "me", TTL: time.Second, Limit: 2}
		claim := Request{Kind: Claim, ID: m.ID(2), Owner: m.ID(3), TTL: time.Second}
		if v := m.run(Get, Request{}, "a").Views[0]; v.Held != 1 || len(v.Holds) != 1 || v.Holds[0].Fence > 1<<53 {
			t.Fatalf("read as %+v", v)
		}
		for _, r := range []Request{lease, claim} {
			for verb, want := range map[Verb]Status{Try: Busy, Any: Busy, Renew: Lost, Release: Lost, Leave: OK} {
				if got := m.run(verb, r, "a").Status; got != want {
					t.Fatalf("%s gives %s", verb, got)
				}
			}
		}
		if now := m.server.Admin.Get(ctx, key).Val(); now != value {
			t.Fatalf("changed to %q", now)
		}
		m.run(Break, Request{ID: m.ID(4), Owner: "boss"}, "a")
		if m.run(Try, claim, "a").Status != OK {
			t.Fatal("a forced break left it")
		}
		m.server.Admin.Del(ctx, m.server.Admin.Keys(ctx, "dibs:*").Val()...)
	})
}

// Whatever the name, its keys share the slot that Redis computes, and a listing
// by that name finds it and nothing else.
func FuzzName(f *testing.F) {
	for _, name := range []string{"a", "a{b}c", "{}", "}x", "{", "{{a}}", "a*", "?", "[a-z]", `\`, "订单/9", "dibs:sys:x", "^-"} {
		f.Add("dibs:lock:", name)
		f.Add("", name)
	}
	f.Add("{app}*", "a")
	cluster, plain := testbed.Start(f, "--cluster-enabled", "yes"), testbed.Start(f)
	f.Fuzz(func(t *testing.T, prefix, name string) {
		if strings.HasPrefix(prefix, Sys("dibs")) {
			return
		}
		s, err := New(plain.Admin, Config{Namespace: "dibs", KeyPrefix: prefix})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		ctx, key := context.Background(), s.Key(name)
		if s.Name(key) != name || s.Reserved(name) != strings.HasPrefix(key.Lock, "dibs:sys:") {
			t.Fatalf("%+v: name %q, reserved %t", key, s.Name(key), s.Reserved(name))
		}
		for _, k := range []string{key.Lock, key.alive} {
			if slot := cluster.Admin.ClusterKeySlot(ctx, k).Val(); int(slot) != key.slot {
				t.Fatalf("%q is in slot %d, not %d", k, slot, key.slot)
			}
		}
		if s.Reserved(name) || name == "" || strings.HasPrefix("decoy", name) {
			return
		}
		plain.Admin.FlushAll(ctx)
		plain.Admin.MSet(ctx, key.Lock, "", prefix+"decoy", "")
		if found, _, err := s.Scan(ctx, name, ""); err != nil || len(found) != 1 || found[0] != name {
			t.Fatalf("found %q, %v", found, err)
		}
	})
}

// A request is written by hand, so any text must come back from a JSON decoder.
func FuzzRequest(f *testing.F) {
	for _, text := range []string{"ada", "3", "-7", "007", `"`, `\`, "\x00\n\x7f", "订单", `","fence":"1`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r := Request{Kind: Claim, ID: "a-1", Owner: text, Display: text, Host: text, Note: text, Reason: text, NumericOwner: true}
		var got struct{ Owner, Display, Host, Note, Reason, Fence string }
		if err := json.Unmarshal([]byte("{"+r.encode()+"}"), &got); err != nil {
			t.Fatal(err)
		}
		if all := got.Owner + got.Display + got.Host + got.Note + got.Reason + got.Fence; utf8.ValidString(text) && all != strings.Repeat(text, 5) {
			t.Fatalf("read back as %+v", got)
		}
	})
}
