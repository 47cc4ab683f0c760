package sim_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/testing/chaos"
	"github.com/dibs/dibs/internal/testing/model"
)

// surroundings lists the faults of the half minute before a moment, in times from it.
func surroundings(h *chaos.History, at chaos.Instant) string {
	var text strings.Builder
	for _, f := range h.Faults {
		if f.From > at || f.To < at-20*time.Second {
			continue
		}
		fmt.Fprintf(&text, "\t%s of worker %d, from %v to %v", f.Kind, f.Worker, (f.From - at).Round(time.Millisecond), (f.To - at).Round(time.Millisecond))
		if f.Loss != nil {
			fmt.Fprintf(&text, ", which loses data until %v", (f.Loss.To - at).Round(time.Millisecond))
		}
		text.WriteString("\n")
	}
	return text.String()
}

var emptyField = regexp.MustCompile(`\w+:(0|false|<nil>)? `)

// trace is every operation that a server ran.
type trace []traceLine

type traceLine struct {
	at     chaos.Instant
	server string
	op     *model.Op
	reply  *model.Reply
	// pause is how much is left of the server's, in ms.
	pause int64
}

func (t *trace) add(server string, call *model.Call, result *model.Result) {
	for i := range call.Ops {
		*t = append(*t, traceLine{chaos.Now(), server, &call.Ops[i], &result.Replies[i], max(result.After.Opens-result.Now, 0)})
	}
}

// before gives the last operations on the violation's lock. A recovery may be stuck on any lock,
// so for that it gives the last of all while it lasted.
func (t trace) before(v chaos.Violation) string {
	var lines []string
	for _, l := range t {
		concerned := l.at <= v.At && slices.ContainsFunc(l.op.Keys, func(key string) bool { return strings.HasSuffix(key, ":lock:"+v.Name) })
		if v.Rule == chaos.Recovery {
			concerned = l.at <= v.At+15*time.Second && l.op.Keys != nil
		}
		if concerned && l.op.Verb != "get" {
			reply, _ := json.Marshal(l.reply)
			asked := emptyField.ReplaceAllString(fmt.Sprintf("%+v %+v", l.op.Who, l.op.More), "")
			lines = append(lines, fmt.Sprintf("\t%v %s, pause %d: %s %s %s = %s\n", l.at-v.At, l.server, l.pause, l.op.Verb, l.op.Keys, asked, reply))
		}
	}
	return strings.Join(lines[max(len(lines)-40, 0):], "")
}
