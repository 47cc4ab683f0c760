package sim

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dibs/dibs/internal/testing/model"
)

// replication is what one process knows of it.
type replication struct {
	// offset counts the writes that it has, and promotedAt those that it had when it was promoted.
	offset, promotedAt int64
	hadReplicas        bool

	// A replica's. It is listed by the primary's process source, and receives what is pending.
	primary *Server
	source  string
	pending []write
	// It last told the primary then that it had so many writes.
	acknowledged time.Time
	reported     int64
}

// write is a script call, or a new memo, or else a flush.
type write struct {
	key     string
	call    *model.Call
	memo    *string
	at, due time.Time
}

// replicas gives those that the server lists. One whose host is silent stays listed.
func (s *Server) replicas() (listed []*Server) {
	for _, r := range s.shard.Servers {
		if r.primary == s && r.source == s.id {
			listed = append(listed, r)
		}
	}
	return listed
}

func (s *Server) propagate(w write) (offset int64) {
	for _, r := range s.replicas() {
		w.due = time.Now().Add(r.Lag + 100*time.Microsecond)
		r.pending = append(r.pending, w)
	}
	s.offset++
	return s.offset
}

func (s *Server) uplink() Way { return max(s.Link, s.world.way(s.Host, s.primary.Host)) }

// replicate keeps a replica connected to its primary, if it can be.
func (s *Server) replicate() {
	if s.primary == nil {
		return
	}
	p, way := s.primary, s.uplink()
	if way == Reset || way == Open && (s.id == "" || s.source != p.id || p.primary != nil) {
		s.source, s.pending = "", nil
	}
	running := s.id != "" && p.id != "" && !s.Frozen && !p.Frozen && !p.loading()
	if s.source == "" && way == Open && running && p.primary == nil {
		s.replication = replication{offset: p.offset, hadReplicas: true, primary: p, source: p.id, acknowledged: time.Now(), reported: p.offset}
		s.memo = p.memo
		s.data, s.loaded, p.hadReplicas = p.data.Clone(), time.Now().Add(s.LoadTime), true
	}
	s.receive()
}

// receive applies the writes that have arrived, and gives the time at which the next one will.
func (s *Server) receive() (next time.Time) {
	if s.id == "" || s.source != s.primary.id || s.Frozen || max(s.Link, s.world.passage(s.primary.Host, s.Host)) != Open {
		return time.Time{}
	}
	if s.loading() {
		return s.loaded
	}
	defer s.acknowledge()
	for ; len(s.pending) > 0; s.pending, s.offset = s.pending[1:], s.offset+1 {
		switch w := s.pending[0]; {
		case time.Now().Before(w.due):
			return w.due
		case w.memo != nil:
			s.memo = *w.memo
		case w.call == nil:
			s.data, s.memo = model.Database{}, ""
		default:
			s.data.Of(w.key).Run(w.call, w.at)
		}
	}
	return time.Time{}
}

func (s *Server) acknowledge() {
	if s.uplink() == Open {
		s.acknowledged, s.reported = time.Now(), s.offset
	}
}

// acked is how much a replica has acknowledged.
func (s *Server) acked() int64 {
	if s.loading() {
		return 0
	}
	return s.reported
}

func (s *Server) wait(c *conn, want int, patience time.Duration) any {
	if s.primary != nil {
		return refusal("ERR WAIT cannot be used with replica instances")
	}
	for end := time.Now().Add(patience); !c.broken && s.id == c.process; {
		if s.Frozen {
			s.world.sleep(time.Time{}, c.up.timer, nil)
			continue
		}
		if s.primary != nil {
			return refusal("UNBLOCKED force unblock from blocking operation, instance state changed")
		}
		count, next := 0, end
		for _, r := range s.replicas() {
			next = sooner(next, r.receive())
			if r.acked() >= c.offset {
				count++
			}
		}
		if count >= want || !time.Now().Before(end) {
			return count
		}
		s.world.sleep(next, c.up.timer, nil)
	}
	return 0 // which nobody reads
}

func (s *Server) replicationInfo() string {
	if s.primary != nil {
		return "role:slave\r\n"
	}
	backlog := 0
	if s.hadReplicas {
		backlog = 1
	}
	text := fmt.Sprintf("role:master\r\nmaster_repl_offset:%d\r\nsecond_repl_offset:%d\r\nrepl_backlog_active:%d\r\n",
		s.offset, cmp.Or(s.promotedAt, -1), backlog)
	for i, r := range s.replicas() {
		r.receive()
		if !s.world.HideReplicas {
			text += fmt.Sprintf("slave%d:ip=%s,port=6379,state=online,offset=%d,lag=%d\r\n", i, r.name, r.acked(), time.Since(r.acknowledged)/time.Second)
		}
	}
	return text
}
