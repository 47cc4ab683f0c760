package script_test

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/catalog"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/testing/model"
	"github.com/dibs/dibs/internal/testing/testbed"
)

//go:embed testdata/clock.lua
var virtualClock string

var seeds = flag.Int("seeds", 32, "how many random histories the property test runs")

// twins sends the same calls to the script, on a real server whose time the test sets, and
// to the model.
type twins struct {
	t         *testing.T
	server    *testbed.Server
	script    *redis.Script
	partition *script.Partition
	model     *model.Data
	now       int64
	// These go in each call's header.
	process, term int

	// withPHP has another program write lock keys. Once it has, the index may have entries too many.
	withPHP, overwritten bool
	// withQuotas has each call sweep, as the script does by itself when a quota may be reached.
	withQuotas bool
	// unsure has the fences of holds that came back, or that another program overwrote. Whether
	// the history has those as expired depends on when a sweep came.
	unsure []int64

	log     []string
	reached map[string]bool
}

func TestScriptFollowsTheModel(t *testing.T) {
	t.Parallel()
	server, source, reached := testbed.Start(t), redis.NewScript(virtualClock+script.Source()), map[string]bool{}
	own, shared := script.Whole("dibs", script.DefaultPrefix("dibs"))[0], script.Whole("dibs", "php_")[0]
	for seed := range uint64(*seeds) {
		server.Do("flushall")
		w := &twins{server: server, script: source, model: model.New(), now: 1_800_000_000_000, reached: reached, withPHP: seed%4 >= 2, withQuotas: seed%8 < 2}
		w.partition = []*script.Partition{own, script.Partitioned("dibs")[3], own, shared}[seed%4]
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w.t = t
			w.follow(&story{twins: w, arrivals: map[string]string{}, random: rand.New(rand.NewPCG(seed, 0))})
		})
	}
	const want = "any busy,any early,any granted,any quota,any short,break ended,break lost,check early,check kept,check lost,check short," +
		"lapsed short,leave ended,reclaim lost,reclaim short,release ended,release lost,release short,renew early,renew kept,renew lost,renew short," +
		"takeover busy,takeover early,takeover kept,takeover lost,try busy,try done,try early,try granted,try quota,try short," +
		"wait done,wait early,wait granted,wait queued,wait quota,wait short," +
		"wait crowded,wait removed,rejoin removed,rejoin granted,rejoin queued,cancel cancelled,forget short,restore short,restore lost," +
		"claims expired,claims released,leases expired,leases released,jobs expired,jobs released,breaks broken,breaks taken-over"
	for outcome := range strings.SplitSeq(want, ",") {
		if !reached[outcome] {
			t.Errorf("no history reached %q, only %q", outcome, slices.Sorted(maps.Keys(reached)))
		}
	}
}

// follow compares the twins after each step, and wants nothing left once all has expired.
func (w *twins) follow(s *story) {
	for range 200 {
		s.step()
		w.compareLocks()
		if s.chance(8) {
			w.compareIndex()
		}
	}
	w.call(header{}) // which begins any pause that is due
	w.pass(2 * time.Hour.Milliseconds())
	w.compareHistory()
	w.pass(2 * time.Minute.Milliseconds()) // for the keys of a pool that has just been found to be over
	w.compareHistory()
	w.compareLocks()
	if left := slices.DeleteFunc(w.server.Keys("*"), lastingKey.MatchString); len(left) > 0 {
		w.fail("these keys are left: %q", left)
	}
}

var lastingKey = regexp.MustCompile(`^clock$|:sys:(fence|server|ended(:\w+)?|jobs(:order)?)$`)

func (w *twins) note(format string, args ...any) { w.log = append(w.log, fmt.Sprintf(format, args...)) }

func (w *twins) fail(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("%s\n%s", strings.Join(w.log, "\n"), fmt.Sprintf(format, args...))
}

func (w *twins) same(what string, script, model any) {
	w.t.Helper()
	if got, want := asJSON(script), asJSON(model); got != want {
		from := 0
		for from+100 < min(len(got), len(want)) && got[:from+100] == want[:from+100] {
			from += 20
		}
		w.fail("they differ in %s\nscript: %s\nmodel:  %s", what, got[from:], want[from:])
	}
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return storedText.ReplaceAllString(string(text), "")
}

// storedText is a hold's, whose fields may be in any order.
var storedText = regexp.MustCompile(`,"Text":"(\\.|[^"\\])*"`)

func (w *twins) pass(ms int64) {
	w.now += ms
	w.note("%d ms pass", ms)
}

// header is what a story sets of a call.
type header struct {
	script.Header
	skipPause bool
	epoch     string
}

// answer is one of the script's, as a client reads it.
type answer struct {
	Status         string
	Number, Second int64
	Locks          []lock.View
	Note           lock.Displacement
	Arrival        string
}

func (w *twins) read(raw any) answer {
	a := script.ReadAnswer(raw)
	if a.Status == "error" {
		w.fail("%s", a.Text)
	}
	note, _ := script.ReadNote(a.Text)
	read := answer{a.Status, a.Number, a.Second, a.Views(w.partition, w.now), note, ""}
	if a.Status == "queued" || a.Status == "early" {
		read.Arrival = a.Text
	}
	for _, v := range read.Locks {
		w.checkLimit(v)
	}
	return read
}

// checkLimit needs no model. Only a hold that has come back may stand beside those of old data.
func (w *twins) checkLimit(v lock.View) {
	taken, slots := 0, map[int]bool{}
	for _, h := range v.Holds {
		if h.Limit < 1 || slices.Contains(w.unsure, h.Fence) {
			continue
		}
		if taken += max(h.Take, 1); taken > h.Limit {
			w.fail("the weights exceed the limit in %+v", v)
		}
		for _, slot := range h.Slots {
			if slots[slot] || slot >= h.Limit {
				w.fail("a slot has two holders in %+v", v)
			}
			slots[slot] = true
		}
	}
}

// call runs the operations as one batch, and compares all that comes of it.
func (w *twins) call(h header, ops ...script.Op) (answers []answer) {
	h.Caller = script.Caller{
		Channel: "wake:", Epoch: h.epoch, Server: fmt.Sprint("p", w.process), Term: int64(w.term), Pause: 3 * time.Second, SkipPause: h.skipPause, Partitions: 1,
	}.Encode(w.partition)
	command := h.AppendTo(nil, w.partition)
	for i := range ops {
		command = ops[i].AppendTo(command)
	}
	var args []string
	for _, arg := range command {
		args = append(args, fmt.Sprint(reflect.Indirect(reflect.ValueOf(arg))))
	}
	keys, args := args[1:3], args[3:]
	parsed, err := model.Parse(args)
	if err != nil {
		w.fail("%v", err)
	}
	want := w.model.Run(parsed, time.UnixMilli(w.now))

	ctx, pipe := w.t.Context(), w.server.Admin.Pipeline()
	pipe.Set(ctx, "clock", w.now, 0)
	if len(w.reached) == 0 {
		w.script.Eval(ctx, pipe, nil) // only to load it
	}
	run, notices := w.script.EvalSha(ctx, pipe, keys, args), pipe.LPopCount(ctx, "notices", 1000)
	_, _ = pipe.Exec(ctx) // each command has its own error
	raw, err := run.Slice()
	if err != nil {
		w.fail("%v", err)
	}
	got, _ := script.ReadResult(raw, len(ops))
	expected, _ := script.ReadResult(want.Encode(), len(ops))
	for i, op := range ops {
		if (op.Verb == "reclaim" || op.Verb == "restore") && want.Replies[i].Status == "" {
			w.unsure = append(w.unsure, parsed.Ops[i].More.Fence)
		}
		a, b := w.read(got.Answers[i]), w.read(expected.Answers[i])
		// The script may spell out a new hold, where a queue has only waiters that have gone silent.
		if a.Status == "granted" && b.Status == "" && len(a.Locks) == 1 {
			a = answer{Number: a.Locks[0].Holds[0].Fence, Locks: b.Locks}
		}
		w.same(fmt.Sprintf("the answer to %q", op), a, b)
		answers, w.reached[op.Verb+" "+cmp.Or(a.Status, "short")] = append(answers, a), true
	}
	var record model.Record
	if err := json.Unmarshal([]byte(got.Record), &record); err != nil {
		w.fail("%v", err)
	}
	w.same("the record", []any{record, got.Chosen}, []any{want.After, want.Chosen})
	var published []string
	for _, n := range want.Notices {
		published = append(published, n.Channel+" "+n.Text)
	}
	w.same("the notices", strings.Join(notices.Val(), ","), strings.Join(published, ","))
	return answers
}

func (w *twins) compareLocks() {
	var ops []script.Op
	for _, name := range storyNames {
		ops = append(ops, script.Encode(&lock.Request{Verb: lock.Get}, w.partition.Lock(name)))
	}
	w.call(header{}, ops...)
	evictable := w.server.Admin.ZRange(w.t.Context(), "expiries", 0, -1).Val()
	if len(evictable) > 0 && !w.withPHP {
		w.fail("%q have a TTL", evictable)
	}
}

// sweep leaves nothing that has expired, also during a pause.
func (w *twins) sweep() {
	w.note("a sweep")
	w.call(header{Header: script.Header{Sweep: true}, skipPause: true})
}

func (w *twins) compareIndex() {
	w.sweep()
	entries, want := w.server.Admin.ZRange(w.t.Context(), w.partition.Sys+"index:names", 0, -1).Val(), w.model.Entries()
	if w.overwritten {
		entries = slices.DeleteFunc(entries, func(entry string) bool { return !slices.Contains(want, entry) })
	}
	w.same("the index", strings.Join(entries, ","), strings.Join(want, ","))
}

// compareHistory leaves aside the order, since a sweep records expired holds late.
func (w *twins) compareHistory() {
	w.sweep()
	read := func(class string, lines []string) (entries []string) {
		for _, line := range lines {
			e, _ := catalog.ReadEntry(w.partition, line)
			w.reached[class+" "+e.Outcome] = true
			if e.Outcome != "expired" || !slices.Contains(w.unsure, e.Fence) {
				entries = append(entries, asJSON(e))
			}
		}
		return entries
	}
	for _, class := range catalog.Classes {
		var lines []string
		for _, entry := range w.server.Admin.XRange(w.t.Context(), w.partition.Sys+"ended:"+class, "-", "+").Val() {
			lines = append(lines, strings.Split(entry.Values["holds"].(string), "\n")...)
		}
		want := read(class, w.model.History(class))
		for _, entry := range read(class, lines) {
			i := slices.Index(want, entry)
			if i < 0 {
				w.fail("only the script's history has %s\nand only the model's, among others, %s", entry, want)
			}
			want = slices.Delete(want, i, i+1)
		}
		if len(want) > 0 {
			w.fail("only the model's history has %s", want)
		}
	}
}
