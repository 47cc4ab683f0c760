// Package embedded is a store for dibs that runs inside the process, for trials
// and unit tests. It runs the same scripts as Redis does, and time passes in it.
//
// It keeps nothing when it stops, has no password, and manages some hundreds of
// calls a second. It says nothing about how Redis behaves under faults.
package embedded

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
	"github.com/redis/go-redis/v9"
)

// info has no uptime: nobody held a lock here before the start, so there is no
// reason to hold grants back.
const info = "# Server\r\ndibs_embedded:1\r\nredis_mode:standalone\r\n" +
	"# Memory\r\nmaxmemory:0\r\nmaxmemory_policy:noeviction\r\n" +
	"# Replication\r\nrole:master\r\nconnected_slaves:0\r\n"

// Store speaks the Redis protocol on a TCP port, so other processes can share it.
type Store struct {
	redis  *miniredis.Miniredis
	addr   string
	client *redis.Client
	clock  sync.Mutex
	close  func() error
}

// Start starts a store on a free loopback port.
func Start() (*Store, error) { return Listen("127.0.0.1:0") }

// Listen starts a store at the address, a host and port.
func Listen(addr string) (*Store, error) {
	if addr == "" {
		return nil, errors.New("embedded: the address is empty")
	}
	s := &Store{redis: miniredis.NewMiniRedis()}
	s.tick()
	s.redis.ClockTTL(true)
	if err := s.redis.StartAddr(addr); err != nil {
		return nil, fmt.Errorf("embedded: %w", err)
	}
	s.redis.Server().SetPreHook(s.before)
	s.addr = s.redis.Addr()
	// A script runs far more slowly here, above all under the race detector.
	s.client = redis.NewClient(&redis.Options{Addr: s.addr, ReadTimeout: 10 * time.Second})

	stop, stopped := make(chan struct{}), make(chan struct{})
	go s.keepTime(stop, stopped)
	s.close = sync.OnceValue(func() error {
		close(stop)
		<-stopped
		defer s.redis.Close()
		return s.client.Close()
	})
	return s, nil
}

// Client gives a Redis client for dibs.New. Close closes it.
func (s *Store) Client() *redis.Client { return s.client }

// URL gives the store's address as a redis:// URL.
func (s *Store) URL() string { return "redis://" + s.addr }

// Close stops the store. Close the dibs clients that use it first.
func (s *Store) Close() error { return s.close() }

// tick moves the store's clock, which stands still in between: as in Redis, no
// key may expire in the middle of a script.
func (s *Store) tick() {
	s.clock.Lock()
	defer s.clock.Unlock()
	s.redis.SetTime(time.Now())
}

// keepTime lets keys expire for clients that send plain commands.
func (s *Store) keepTime(stop <-chan struct{}, stopped chan<- struct{}) {
	defer close(stopped)
	ticker := time.NewTicker(20 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.tick()
		case <-stop:
			return
		}
	}
}

// before also sees the commands of a script, when tick would deadlock. The
// script sends none of those that tick here.
func (s *Store) before(peer *server.Peer, command string, _ ...string) (answered bool) {
	switch command {
	case "EVAL", "EVALSHA", "SCAN":
		s.tick()
	case "INFO":
		peer.WriteBulk(info)
		return true
	}
	return false
}
