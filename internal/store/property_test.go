package store

import (
	"cmp"
	"context"
	_ "embed"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

//go:embed testdata/clock.lua
var clock string

var seeds = flag.Int("seeds", 60, "how many random histories the property test runs")

// machine runs the script on a real server, at a time that the test sets.
type machine struct {
	*Store
	t      testing.TB
	server *testbed.Server
	script *redis.Script
}

func newMachine(t testing.TB) *machine {
	server := testbed.Start(t)
	s, err := New(server.Admin, Config{Namespace: "dibs", KeyPrefix: "dibs:lock:", NoRestartPause: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return &machine{s, t, server, redis.NewScript(clock + Script())}
}

func (m *machine) run(verb Verb, r Request, names ...string) Result {
	m.t.Helper()
	var keys []Key
	for _, name := range names {
		keys = append(keys, m.Key(name))
	}
	op := NewOp(verb, r, keys...)
	header, args := m.header(link.Call{Slot: -1, Grants: op.link.Effect == link.Grant})
	replies, err := m.script.Run(context.Background(), m.server.Admin, append(header, op.link.Keys...), append(args, op.link.Args[:]...)).Slice()
	if err != nil {
		m.t.Fatal(err)
	}
	op.link.Now, op.link.Reply = replies[0].(int64), replies[1]
	res := m.Result(op)
	if res.Err != nil {
		m.t.Fatalf("%s %+v: %v", verb, r, res.Err)
	}
	return res
}

func (m *machine) answer(verb Verb, res Result) answer {
	a := answer{Status: res.Status, Place: res.Place, Had: res.Had, By: res.By}
	if res.Fence != 0 {
		a.Fences = []int64{res.Fence}
	}
	for _, v := range res.Views {
		if res.Status == OK && verb != Release && verb != Break {
			a.Fences = append(a.Fences, v.Holds[0].Fence)
		} else if res.Status == Busy && (verb == Try || verb == Any) {
			a.Blocked = append(a.Blocked, m.Name(v.Key))
		}
	}
	return a
}

type step struct {
	verb    Verb
	request Request
	names   []string
}

// history makes random steps, and keeps the script and the model side by side.
type history struct {
	*machine
	model  model
	random *rand.Rand
	steps  []step
	log    []string
}

var names = []string{"a", "b", "c"}

func pick[T any](h *history, from ...T) T { return from[h.random.IntN(len(from))] }

func TestScriptFollowsTheModel(t *testing.T) {
	m := newMachine(t)
	seen := map[string]bool{}
	for seed := range uint64(*seeds) {
		m.server.Do("flushall")
		h := &history{machine: m, random: rand.New(rand.NewPCG(seed, 0)), log: []string{fmt.Sprint("seed ", seed)}}
		h.model = model{now: 1_800_000_000_000, locks: map[string]*modelLock{}}
		h.pass(0)
		for range 200 {
			switch n := h.random.IntN(100); {
			case n < 12:
				h.pass(pick[int64](h, 1, 499, 500, 500, 1000, 1000, 3000))
			case n < 14:
				h.interfere()
			default:
				s := h.next()
				seen[fmt.Sprint(s.verb, " ", h.do(s))] = true
			}
			h.compare()
		}
		h.pass((2 * time.Hour).Milliseconds())
		m.run(Get, Request{}, names...)
		if left := m.server.Keys("dibs:*"); len(left) != 1 {
			t.Fatalf("seed %d leaves %q", seed, left)
		}
	}
	want := "any busy,any limit,any ok,break lost,break ok,check lost,check ok,leave ok,release lost,release ok,renew lost,renew ok," +
		"takeover busy,takeover lost,takeover ok,try busy,try limit,try ok,wait limit,wait ok,wait queued"
	if got := strings.Join(slices.Sorted(maps.Keys(seen)), ","); got != want {
		t.Fatalf("the histories reached\n%s\nof\n%s", got, want)
	}
}

func (h *history) pass(ms int64) {
	h.model.now += ms
	h.server.Do("set", "clock", h.model.now)
	h.log = append(h.log, fmt.Sprint("pass ", ms))
}

// interfere does to a lock key what PHP might.
func (h *history) interfere() {
	name, owner := pick(h, names...), pick(h, "ada", "3", "", "deleted")
	l, key := h.model.lock(name), h.Key(name).Lock
	h.log = append(h.log, fmt.Sprintf("PHP sets %s to %q", name, owner))
	h.server.Do("del", key)
	if l.holds = nil; owner == "deleted" {
		return
	}
	hold, value := &modelHold{Request: Request{Kind: Foreign}, expiry: h.model.now + 2000}, "token"
	if owner != "" {
		hold.Kind, hold.Owner = Claim, owner
		value = `{"localTime":1798691137,"uid":` + strings.Replace(owner, "ada", `"ada"`, 1) + "}"
	}
	l.holds = []*modelHold{hold}
	h.server.Do("set", key, value)
	h.server.Do("zadd", "expiries", hold.expiry, key)
}

func (h *history) next() step {
	if len(h.steps) > 0 && h.random.IntN(4) == 0 {
		// A resend, a heartbeat, or a request that the network kept for a while.
		s := pick(h, h.steps[max(0, len(h.steps)-12):]...)
		if (s.verb == Try || s.verb == Any || s.verb == Wait) && h.random.IntN(3) == 0 {
			s.verb = Leave
		}
		return s
	}
	r := Request{Kind: pick(h, Lease, Claim), ID: h.ID(uint64(len(h.steps))), Owner: pick(h, "ada", "bob", "3")}
	r.TTL = pick(h, 500*time.Millisecond, 2*time.Second, 5*time.Second)
	if r.Kind == Lease {
		r.Limit = pick(h, 0, 0, Unlimited, Unlimited, 2)
	} else {
		r.Tab, r.NumericOwner = pick(h, "", "", "tab"), pick(h, true, false)
	}
	s := step{pick(h, Try, Any, Wait, Wait, Wait, Renew, Check, Release, Release, Break, TakeOver), r, slices.Clone(names)}
	h.random.Shuffle(len(names), reflect.Swapper(s.names))
	switch s.verb {
	case Try, Any:
		s.names = s.names[:pick(h, 1, 1, 2, 3)]
	case Wait:
		s.names = s.names[:1]
	default:
		s.names = s.names[:1]
		h.aimAtAHold(&s)
	}
	return s
}

func (h *history) aimAtAHold(s *step) {
	target := s.request
	target.Fence = h.model.fence
	if holds := h.model.lock(s.names[0]).holds; len(holds) > 0 && h.random.IntN(5) > 0 {
		if hold := pick(h, holds...); hold.Kind != Foreign && !strings.HasSuffix(hold.ID, "released") {
			target = hold.Request
		}
	}
	r := &s.request
	switch {
	case s.verb == Break:
		*r = Request{ID: r.ID, Owner: "boss", Fence: pick(h, target.Fence, target.Fence, 0)}
	case s.verb == TakeOver:
		r.Kind, r.Limit, r.Fence = Claim, 0, max(target.Fence, 1)
	case target.Kind == Lease:
		*r = Request{Kind: Lease, ID: target.ID, Limit: target.Limit, Fence: target.Fence, Keep: pick(h, 0, 0, 0, time.Second)}
	default:
		*r = Request{
			Kind: Claim, ID: r.ID, Owner: target.Owner, Tab: pick(h, target.Tab, target.Tab, "tab"), TTL: pick(h, 0, r.TTL),
			Fence: pick(h, target.Fence, 0), AnyTab: s.verb == Release && h.random.IntN(4) == 0,
		}
	}
}

func (h *history) do(s step) Status {
	h.steps = append(h.steps, s)
	got, want := h.answer(s.verb, h.run(s.verb, s.request, s.names...)), h.model.apply(s.verb, s.request, s.names)
	if s.verb == TakeOver && want.Status == Lost {
		got.By, want.By = "", "" // about the caller's earlier claims, and of no use to it
	}
	h.log = append(h.log, fmt.Sprintf("%s %v %s: %+v", s.verb, s.names, s.request.encode(), got))
	if !reflect.DeepEqual(got, want) {
		h.t.Fatalf("%s\nthe model answers %+v", strings.Join(h.log, "\n"), want)
	}
	return got.Status
}

func (h *history) compare() {
	views := h.run(Get, Request{}, names...).Views
	views[0] = h.run(pick(h, Get, Get, Get, Get, Watch), Request{}, names[0]).Views[0]
	for i, v := range views {
		l := h.model.lock(names[i])
		got, want := []any{v.Held, v.Waiting}, []any{len(l.holds), len(l.queue)}
		slices.SortFunc(v.Holds, func(a, b Hold) int { return cmp.Compare(a.Fence, b.Fence) })
		for _, hold := range v.Holds {
			got = append(got, hold.Kind, hold.Owner, hold.Fence, hold.Limit, hold.Left.Milliseconds())
		}
		for _, hold := range l.holds {
			want = append(want, hold.Kind, hold.Owner, hold.Fence, hold.Limit, hold.expiry-h.model.now)
		}
		for _, w := range v.Waiters {
			got = append(got, w.Kind, w.Owner)
		}
		for _, w := range l.queue {
			want = append(want, w.Kind, w.Owner)
		}
		if !slices.Equal(got, want) {
			h.t.Fatalf("%s\nlock %s is %v\nthe model has %v", strings.Join(h.log, "\n"), names[i], got, want)
		}
	}
}
