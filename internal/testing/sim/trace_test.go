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
	// pause is how much is left of the server's, in ms, and found the fence counter as its epoch found it.
	pause, found int64
}

func (t *trace) add(server string, call *model.Call, result *model.Result) {
	for i := range call.Ops {
		*t = append(*t, traceLine{chaos.Now(), server, &call.Ops[i], &result.Replies[i], max(result.After.Opens-result.Now, 0), result.After.Found})
	}
}

var fenceInText = regexp.MustCompile(`fence (\d+)`)

// before gives the last operations on the violation's lock by the owners of the holds that it names, or by anyone if it
// names none. A recovery may be stuck on any lock, so for that it gives the last of all while it lasted.
func (t trace) before(h *chaos.History, v chaos.Violation) string {
	owners := map[string]bool{}
	for _, match := range fenceInText.FindAllStringSubmatch(v.Detail, -1) {
		for _, hold := range h.Holds {
			if fmt.Sprint(hold.Fence) == match[1] {
				owners[hold.Owner] = true
			}
		}
	}
	var lines, kinds []string
	for _, l := range t {
		who := &l.op.Who
		if owners[who.Owner] && who.UID != "" { // a lease's later requests have only its uid
			owners[string(who.UID)] = true
		}
		isOnLock := slices.ContainsFunc(l.op.Keys, func(key string) bool { return strings.HasSuffix(key, ":lock:"+v.Name) })
		isRaid := l.op.Verb == "break" || l.op.Verb == "takeover"
		concerned := l.at <= v.At && isOnLock && (len(owners) == 0 || owners[who.Owner] || isRaid)
		if v.Rule == chaos.Recovery {
			concerned = l.at <= v.At+15*time.Second && l.op.Keys != nil
		}
		if concerned && l.op.Verb != "get" {
			reply, _ := json.Marshal(l.reply)
			asked := emptyField.ReplaceAllString(fmt.Sprintf("%+v %+v", l.op.Who, l.op.More), "")
			asked = strings.ReplaceAll(asked, "\n", "") // between a claim's owner and tab
			line := fmt.Sprintf("\t%v %s, pause %d, found %d: %s %s %s = %s\n", l.at-v.At, l.server, l.pause, l.found, l.op.Verb, l.op.Keys, asked, reply)
			// Of a run of like operations, the first and the last are enough.
			kinds = append(kinds, fmt.Sprint(l.server, l.op.Verb, who.Req, l.reply.Status))
			if n := len(kinds); n >= 3 && kinds[n-1] == kinds[n-2] && kinds[n-1] == kinds[n-3] {
				lines = lines[:len(lines)-1]
			}
			lines = append(lines, line)
		}
	}
	return strings.Join(lines[max(len(lines)-40, 0):], "")
}
