package sim

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/catalog"
	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/testing/model"
)

// Server is a Redis server, through all its restarts.
type Server struct {
	Host   *Host
	Frozen bool
	// Skew is how far its clock is ahead.
	Skew time.Duration
	// Link is the way to its primary, on which writes take Lag. A full copy takes LoadTime.
	Link          Way
	Lag, LoadTime time.Duration

	world    *World
	shard    *Shard
	name, id string
	// ip is only ever named, in hellos.
	ip string
	// memo is the key in which clients note what they know of sentinels. No snapshot has it.
	memo            string
	started, loaded time.Time
	data, snapshot  model.Database
	hasScript       bool
	replication
}

func (s *Server) host() *Host     { return s.Host }
func (s *Server) process() string { return s.id }
func (s *Server) frozen() bool    { return s.Frozen }
func (s *Server) loading() bool   { return time.Now().Before(s.loaded) }

// Kill ends the process.
func (s *Server) Kill() { s.world.Change(func() { s.id, s.Frozen, s.pending = "", false, nil }) }

// Save takes the snapshot that the next start loads.
func (s *Server) Save() { s.world.Change(func() { s.snapshot = s.data.Clone() }) }

// Start makes a new process, which takes loadTime to load its snapshot if it has one. It
// follows the shard's primary, unless it is that.
func (s *Server) Start(loadTime time.Duration) { s.world.Change(func() { s.start(loadTime) }) }

// StartAsPrimary makes a new process that takes itself for the primary, until [Shard.Demote].
func (s *Server) StartAsPrimary() {
	s.world.Change(func() {
		s.start(0)
		s.primary = nil
	})
}

func (s *Server) start(loadTime time.Duration) {
	s.memo = ""
	s.id, s.started, s.loaded = s.world.newProcess(), time.Now(), time.Now().Add(loadTime)
	s.data, s.snapshot, s.hasScript, s.replication = s.snapshot, nil, false, replication{offset: 1}
	if s.data == nil {
		s.data = model.Database{}
	}
	if s != s.shard.primary {
		s.primary = s.shard.primary
	}
}

// Flush is FLUSHALL, and SCRIPT FLUSH.
func (s *Server) Flush() {
	s.world.Change(func() {
		s.data, s.memo, s.hasScript = model.Database{}, "", false
		s.propagate(write{})
	})
}

func (s *Server) answer(c *conn, args []string) any {
	switch args[0] {
	case "hello":
		return s.hello(args)
	case "info":
		return s.info()
	case "subscribe":
		c.channel = args[1]
		return []any{"subscribe", c.channel, 1}
	case "publish":
		s.publish(model.Notice{Channel: args[1], Text: args[2]})
		return 0
	case "ping": // only subscribers do
		return []any{"pong", ""}
	case "cluster":
		return s.world.observerOf(s).slots()
	case "wait":
		return s.wait(c, number(args[1]), time.Duration(number(args[2]))*time.Millisecond)
	case "eval", "evalsha":
		if args[1] != catalog.ReadScript {
			return s.eval(c, args)
		}
	}
	if s.loading() {
		return refusal("LOADING Redis is loading the dataset in memory")
	}
	if s.world.Topology == Balancer {
		reply, known := s.answerSurvey(args)
		if known {
			return reply
		}
	}
	if args[0] == "exists" { // only the keys of an earlier format are asked for
		return 0
	}
	if reply, known := s.data.Read(args); known {
		return reply
	}
	return unknown(args)
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func (s *Server) mode() string {
	if s.world.Topology == Cluster {
		return "cluster"
	}
	return "standalone"
}

func (s *Server) hello(args []string) any {
	if len(args) > 1 {
		return refusal("NOPROTO unsupported protocol version")
	}
	role := "master"
	if s.primary != nil {
		role = "replica"
	}
	return []any{"version", "8.0.0", "mode", s.mode(), "role", role}
}

func (s *Server) info() any {
	if s.world.NoInfo {
		return refusal("NOPERM this user has no permissions to run the 'info' command")
	}
	memory := "maxmemory:0\r\nmaxmemory_policy:noeviction"
	if s.world.Cache {
		memory = "maxmemory:1000000000\r\nmaxmemory_policy:volatile-lru"
	}
	return fmt.Sprintf("redis_version:8.0.0\r\nredis_mode:%s\r\nrun_id:%s\r\nuptime_in_seconds:%d\r\n%s\r\n%s",
		s.mode(), s.id, time.Since(s.started)/time.Second, memory, s.replicationInfo())
}

func (s *Server) eval(c *conn, args []string) any {
	keys := args[3 : 3+number(args[2])]
	argv := args[3+len(keys):]
	switch {
	case s.loading():
		return refusal("LOADING Redis is loading the dataset in memory")
	case len(argv) == 0 || args[0] == "evalsha" && !s.hasScript:
		return refusal("NOSCRIPT No matching script")
	case s.primary != nil && s.world.Topology == Cluster:
		return refusal(fmt.Sprintf("MOVED %d %s:6379", script.Slot(keys[0]), s.primary.name))
	case s.primary != nil:
		return refusal("READONLY this server is a replica")
	}
	call, err := model.Parse(argv)
	if err != nil {
		return refusal("ERR " + err.Error())
	}
	at := time.Now().Add(s.Skew)
	result := s.data.Of(keys[0]).Run(call, at)
	s.hasScript = true
	if result.Wrote {
		c.offset = s.propagate(write{key: keys[0], call: call, at: at})
	}
	if s.world.Trace != nil {
		s.world.Trace(s.name, call, result)
	}
	for _, notice := range result.Notices {
		s.publish(notice)
	}
	return result.Encode()
}

// publish reaches the server's own subscribers, and in a Cluster those of the other nodes.
func (s *Server) publish(n model.Notice) {
	w := s.world
	for c := range w.conns {
		reached := c.to == s || w.Topology == Cluster && w.passage(s.Host, c.to.host()) == Open
		deaf := c.from.Deaf && !strings.Contains(n.Channel, link.EchoMark) && n.Channel != helloChannel // a witness's word is no notice
		if reached && c.channel == n.Channel && !deaf {
			c.send(&c.down, appendReply(nil, []any{"message", n.Channel, n.Text}), 0)
		}
	}
}
