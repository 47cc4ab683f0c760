package sim

import (
	"fmt"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/testing/model"
)

const (
	helloChannel = "__sentinel__:hello"
	helloEvery   = 2 * time.Second
)

// behindAddress gives the server to which the fixed address leads the host, or nil. A balancer
// takes turns among those that say they are primaries.
func (w *World) behindAddress(from *Host) listener {
	if w.Topology != Balancer {
		return w.observers[0].named[0].server
	}
	var healthy []*Server
	for _, s := range w.Shards[0].Servers {
		if s.id != "" && s.primary == nil && !s.Frozen && s.Host.Line == Open && s.Host.Apart == from.Apart {
			healthy = append(healthy, s)
		}
	}
	if healthy == nil {
		return nil
	}
	w.balanced++
	return healthy[w.balanced%len(healthy)]
}

func (o *observer) watches(s *Server) bool { return s.id != "" && o.reaches(s) }

// greet publishes a sentinel's hello on every server, at intervals and when it has news.
func (o *observer) greet() {
	named := o.named[0]
	if named.server == nil || time.Since(o.greeted) < helloEvery && o.greetedEpoch == named.epoch {
		return
	}
	if o.greeted.IsZero() { // so that they do not speak in chorus
		o.greeted = time.Now().Add(-o.world.between(0, helloEvery))
		return
	}
	o.greeted, o.greetedEpoch = time.Now(), named.epoch
	hello := fmt.Sprintf("%s,%s,%d,%s,%s,6379,%[3]d", strings.Replace(o.addr, ":", ",", 1), o.addr, named.epoch, masterName, named.server.ip)
	for _, s := range o.world.Shards[0].Servers {
		if o.watches(s) && !s.Frozen {
			s.publish(model.Notice{Channel: helloChannel, Text: hello})
		}
	}
}

// answerSurvey answers the commands with which a client learns of sentinels behind an address.
func (s *Server) answerSurvey(args []string) (reply any, known bool) {
	switch {
	case args[0] == "pubsub":
		return []any{helloChannel, s.helloSubscribers()}, true
	case args[0] == "client" && args[1] == "info":
		return "laddr=" + s.ip + ":6379", true
	case len(args) < 2 || !strings.HasSuffix(args[1], "sys:sentinels"):
		return nil, false
	case args[0] == "get" && s.memo == "":
		return nil, true
	case args[0] == "get":
		return s.memo, true
	}
	s.memo = strings.Join(args[2:], "") // a SET, or a DEL
	s.propagate(write{memo: new(s.memo)})
	return status("OK"), true
}

func (s *Server) helloSubscribers() (n int) {
	for _, o := range s.world.observers {
		if o.watches(s) {
			n++
		}
	}
	for c := range s.world.conns {
		if c.to == s && c.channel == helloChannel {
			n++
		}
	}
	return n
}
