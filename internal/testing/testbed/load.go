package testbed

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"time"
)

// Padding ends the keys that make a snapshot slow to load.
const Padding = ":padding"

// pad writes enough keys for a slow load, and gives the arguments with which a
// server takes about d over this one's data, answering LOADING meanwhile.
func (s *Server) pad(d time.Duration) []string {
	s.t.Helper()
	ctx, value, args := context.Background(), make([]byte, 1024), []string{"--loading-process-events-interval-bytes", "1024"}
	if s.isRedis6() { // it answers only after each 2 MB
		value, args = make([]byte, 128<<10), nil
	}
	_, _ = rand.Read(value) // or it would be compressed
	// In a Cluster, the keys of other nodes' slots are refused.
	pipe := s.Admin.Pipeline()
	for i := range 200 {
		pipe.Set(ctx, fmt.Sprint(i, Padding), value, 0)
	}
	_, _ = pipe.Exec(ctx)
	keys, _ := s.Do("dbsize").(int64)
	return append(args, "--key-load-delay", strconv.FormatInt(d.Microseconds()/max(keys, 1), 10))
}

// SaveSlow saves a snapshot that the next start takes about d to load.
func (s *Server) SaveSlow(d time.Duration) {
	s.t.Helper()
	s.nextArgs = s.pad(d)
	s.Do("save")
}

// LoadingReplica starts a replica that takes about d to load the server's data, and
// returns once the server calls it online. It acknowledges nothing in that time.
func (s *Server) LoadingReplica(d time.Duration) *Server {
	s.t.Helper()
	replica := s.startBeside(s.pad(d)...)
	replica.Follow(s)
	Eventually(s.t, "the replica loads", func() bool { return replica.Info("loading") == "1" })
	return replica
}

// ReloadUnder is LoadingReplica for a server that is there: it restarts empty, as a
// replica of primary.
func (s *Server) ReloadUnder(primary *Server, d time.Duration) {
	s.t.Helper()
	s.Kill()
	s.DropSnapshot()
	s.setPrimary(primary)
	s.launch(primary.pad(d))
	Eventually(s.t, "the replica loads", func() bool { return s.Info("loading") == "1" })
}

// FinishLoading waits for a slow load to end, and makes later loads quick.
func (s *Server) FinishLoading() {
	s.t.Helper()
	Eventually(s.t, "the server has loaded", func() bool { // a sentinel may close the connection
		return s.Info("loading") == "0" && s.Admin.ConfigSet(context.Background(), "key-load-delay", "0").Err() == nil
	})
}

// LaggingReplica starts a replica, and gives the proxy between it and the server.
// Stall that to leave the replica behind, or Delay it.
func (s *Server) LaggingReplica() (*Server, *Proxy) {
	s.t.Helper()
	if s.Host != nil {
		replica := s.Replica()
		return replica, replica.Host.Link(s)
	}
	link := StartProxy(s.t, s.Addr)
	return s.replicaAt(link.Addr), link
}
