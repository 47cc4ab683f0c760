package store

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
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/testing/model"
	"github.com/dibs/dibs/internal/testing/testbed"
)

//go:embed testdata/clock.lua
var virtualClock string

var seeds = flag.Int("seeds", 30, "how many random histories the property test runs")

var twinKeys = keyspace{DefaultPrefix("dibs"), Sys("dibs")}

// twins sends the same calls to the script, on a real server whose time the test sets, and
// to the model.
type twins struct {
	t      *testing.T
	server *testbed.Server
	script *redis.Script
	model  *model.Data
	now    int64
	// These go in each call's header.
	process, term int
	cache         bool
	calm          calm

	// reclaimed has the fences that came back. Such a hold may also have expired before that,
	// which is recorded only if a sweep came between.
	reclaimed []int64

	log     []string
	reached map[string]bool
}

func TestScriptFollowsTheModel(t *testing.T) {
	t.Parallel()
	server, script, reached := testbed.Start(t), redis.NewScript(virtualClock+Script()), map[string]bool{}
	for seed := range uint64(*seeds) {
		server.Do("flushall")
		w := &twins{server: server, script: script, model: model.New(), now: 1_800_000_000_000, cache: seed%2 == 1, reached: reached}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w.t = t
			w.follow(&story{twins: w, random: rand.New(rand.NewPCG(seed, 0))})
		})
	}
	const want = "a calm record,any busy,any early,any granted,any limit,any quota,any short,break ended,break lost,check early,check kept,check lost,check short," +
		"lapsed short,leave ended,reclaim lost,reclaim short,release ended,release lost,release short,renew early,renew kept,renew lost,renew short," +
		"takeover busy,takeover early,takeover kept,takeover lost,try busy,try done,try early,try granted,try limit,try quota,try short," +
		"wait done,wait early,wait granted,wait limit,wait queued,wait quota,wait short," +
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
	}
	w.call(header{}) // which begins any pause that is due
	w.pass(2 * time.Hour.Milliseconds())
	w.call(header{sweep: 10_000})
	w.compareLocks()
	w.compareHistory()
	if left := slices.DeleteFunc(w.server.Keys("dibs:*"), lastingKey.MatchString); len(left) > 0 {
		w.fail("these keys are left: %q", left)
	}
}

var lastingKey = regexp.MustCompile(`^dibs:sys:(fence|server|history(:\w+)?)$`)

func (w *twins) note(format string, args ...any) { w.log = append(w.log, fmt.Sprintf(format, args...)) }

func (w *twins) fail(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("%s\n%s", strings.Join(w.log, "\n"), fmt.Sprintf(format, args...))
}

func (w *twins) same(what string, script, model any) {
	w.t.Helper()
	if !reflect.DeepEqual(script, model) {
		got, _ := json.Marshal(script)
		want, _ := json.Marshal(model)
		w.fail("they differ in %s\nscript: %s\nmodel:  %s", what, got, want)
	}
}

func (w *twins) decode(text string, into any) {
	if err := json.Unmarshal([]byte(text), into); err != nil {
		w.fail("%q: %v", text, err)
	}
}

func (w *twins) pass(ms int64) {
	w.now += ms
	w.note("%d ms pass", ms)
}

// call runs the operations as one batch, and compares all that comes of it.
func (w *twins) call(h header, asked ...*op) (replies []model.Reply) {
	h.channel, h.server, h.term = "wake:", fmt.Sprint("p", w.process), int64(w.term)
	h.pause, h.cache, h.calm = 3*time.Second, w.cache, w.calm
	var args []string
	ops := slices.Clone(asked)
	for _, arg := range appendOps(h.appendTo(nil), ops) {
		args = append(args, fmt.Sprint(reflect.Indirect(reflect.ValueOf(arg))))
	}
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
	run, notices := w.script.EvalSha(ctx, pipe, []string{twinKeys.sys + "server"}, args), pipe.LPopCount(ctx, "notices", 1000)
	_, _ = pipe.Exec(ctx) // each command has its own error
	raw, err := run.Slice()
	if err != nil {
		w.fail("%v", err)
	}
	for i, o := range ops {
		w.same(fmt.Sprint("the answer to ", o.args), w.reply(raw[4+i], want.Replies[i]), want.Replies[i])
		w.reached[parsed.Ops[i].Verb+" "+cmp.Or(want.Replies[i].Status, "short")] = true
		if parsed.Ops[i].Verb == "reclaim" && want.Replies[i].Short != nil {
			w.reclaimed = append(w.reclaimed, parsed.Ops[i].More.Fence)
		}
	}
	if from := raw[2].(int64); from > 0 {
		w.calm = calm{raw[1].(string), from, h.server, h.term}
	} else {
		w.reached["a calm record"] = true
	}
	var record model.Record
	w.decode(raw[1].(string), &record)
	w.same("the record", []any{record, raw[3].(int64)&1 == 1}, []any{want.After, want.Chosen})
	var published []string
	for _, n := range want.Notices {
		published = append(published, n.Channel+" "+n.Text)
	}
	w.same("the notices", strings.Join(notices.Val(), ","), strings.Join(published, ","))
	for _, o := range asked {
		replies = append(replies, want.Replies[slices.Index(ops, o)])
	}
	return replies
}

// reply reads the script's answer. It may spell out a new hold where the model is short.
func (w *twins) reply(raw any, want model.Reply) (got model.Reply) {
	switch raw := raw.(type) {
	case int64:
		got.Short = []int64{raw}
	case []any:
		got.Short = []int64{raw[0].(int64), raw[1].(int64)}
	case string:
		if w.decode(raw, &got); got.Status == "granted" && want.Short != nil && len(got.Locks) == 1 {
			return model.Reply{Short: []int64{got.Locks[0].Holds[0].Fence}}
		}
		// The index is a hint, and keeps what a hold was before it came back until that is swept.
		got.Lines = slices.DeleteFunc(got.Lines, func(line string) bool {
			fence, _ := strconv.ParseInt(line[strings.LastIndex(line, "\n")+1:], 10, 64)
			return slices.Contains(w.reclaimed, fence) && !slices.Contains(want.Lines, line)
		})
		if len(got.Lines) == 0 {
			got.Lines = nil
		}
	}
	return got
}

// compareLocks reads every lock, and the whole index by name and by owner.
func (w *twins) compareLocks() {
	list := func(prefix string) *op { return newOp("list", fmt.Sprintf(`{"prefix":%q,"most":1000}`, prefix), "") }
	w.call(header{}, storyOp(lock.Request{Verb: lock.Get, Names: storyNames}), list("n"), list("o"))
	if w.cache {
		if evictable := w.server.Admin.ZRange(w.t.Context(), "expiries", 0, -1).Val(); len(evictable) > 0 {
			w.fail("on a cache, %q have a TTL", evictable)
		}
	}
}

// compareHistory leaves aside the order of holds that one call recorded.
func (w *twins) compareHistory() {
	var want []string
	ended := map[int64]bool{}
	describe := func(e model.Entry) string {
		text, _ := json.Marshal(e)
		return string(text)
	}
	for _, e := range w.model.History {
		want, w.reached[e.Class+" "+e.Outcome] = append(want, describe(e)), true
	}
	for _, class := range Classes {
		for _, chunk := range w.server.Admin.ZRange(w.t.Context(), twinKeys.sys+"history:"+class, 0, -1).Val() {
			for _, line := range strings.Split(chunk, "\n")[1:] {
				parts := strings.SplitN(line, "\t", 5)
				e := model.Entry{Key: parts[0], Class: class, Outcome: parts[2]}
				e.Ended, _ = strconv.ParseInt(parts[1], 10, 64)
				if w.decode(parts[4], &e.Hold); class == "breaks" {
					w.decode(parts[3], &e.Note)
				} else {
					w.decode(parts[3], &e.Hold) // the exit status
				}
				ended[e.Hold.Fence] = true
				if i := slices.Index(want, describe(e)); i >= 0 {
					want = slices.Delete(want, i, i+1)
				} else if e.Outcome != "expired" || !slices.Contains(w.reclaimed, e.Hold.Fence) {
					w.fail("only the script's history has %s", describe(e))
				}
			}
		}
	}
	for _, e := range w.model.History {
		if e.Outcome == "expired" && ended[e.Hold.Fence] && slices.Contains(w.reclaimed, e.Hold.Fence) {
			want = slices.DeleteFunc(want, func(text string) bool { return text == describe(e) })
		}
	}
	if len(want) > 0 {
		w.fail("only the model's history has %s", want)
	}
}
