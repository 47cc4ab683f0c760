// Package embedded is a store for dibs that runs inside the process, for trials and
// unit tests. It runs the same scripts as Redis does, and time passes in it, also the
// virtual time of [testing/synctest].
//
// It keeps nothing when it stops, has no password, and manages some hundreds of calls a
// second. It says nothing about how Redis behaves under faults.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// info tells dibs that nobody held a lock here before the start, so there is no reason to
// hold grants back.
const info = "# Server\r\ndibs_embedded:1\r\nredis_mode:standalone\r\n" +
	"# Memory\r\nmaxmemory:0\r\nmaxmemory_policy:noeviction\r\n" +
	"# Replication\r\nrole:master\r\nconnected_slaves:0\r\n"

var errCutOff = errors.New("embedded: the store is cut off")

// Store stands in for a Redis server.
type Store struct {
	redis  *miniredis.Miniredis
	server *server.Server
	client *redis.Client
	tasks  sync.WaitGroup
	clock  sync.Mutex
	close  func() error

	mu       sync.Mutex
	listener net.Listener
	conns    map[net.Conn]bool
	cutOff   bool
}

// Start starts a store. It opens no port until [Store.URL] is called.
func Start() (*Store, error) {
	s := &Store{redis: miniredis.NewMiniRedis(), conns: map[net.Conn]bool{}}
	s.tick()
	s.redis.ClockTTL(true)
	first, err := s.redis.Dial() // miniredis's way to start without a port
	if err != nil {
		return nil, fmt.Errorf("embedded: %w", err)
	}
	_ = first.Close()
	s.server = s.redis.Server()
	s.server.SetPreHook(func(peer *server.Peer, command string, _ ...string) (answered bool) {
		if command == "INFO" {
			peer.WriteBulk(info)
		}
		return command == "INFO"
	})
	// For its maintenance notifications, go-redis would look the address up in the DNS.
	quiet := &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	s.client = redis.NewClient(&redis.Options{Addr: "embedded", Dialer: s.dial, MaintNotificationsConfig: quiet})
	s.close = sync.OnceValue(func() error {
		err := s.client.Close()
		s.CutOff()
		s.mu.Lock()
		if s.listener != nil {
			_ = s.listener.Close()
		}
		s.mu.Unlock()
		s.redis.Close()
		s.tasks.Wait()
		return err
	})
	return s, nil
}

// Listen starts a store that other processes can reach at the address, a host and port.
func Listen(addr string) (*Store, error) {
	if addr == "" {
		return nil, errors.New("embedded: the address is empty")
	}
	s, err := Start()
	if err != nil {
		return nil, err
	}
	if _, err := s.listen(addr); err != nil {
		return nil, errors.Join(fmt.Errorf("embedded: %w", err), s.Close())
	}
	return s, nil
}

// Client gives a Redis client for dibs.New. Close closes it.
func (s *Store) Client() *redis.Client { return s.client }

// URL gives the store's address as a redis:// URL. Unless it has one, it starts to listen
// on a free loopback port, which keeps virtual time from passing. It is empty if there is
// no such port.
func (s *Store) URL() string {
	addr, err := s.listen("127.0.0.1:0")
	if err != nil {
		return ""
	}
	return "redis://" + addr
}

// Close stops the store. Close the dibs clients that use it first.
func (s *Store) Close() error { return s.close() }

// CutOff closes every connection, and refuses new ones until [Store.Reconnect]. Calls are
// then unavailable, and leases end at their deadlines.
func (s *Store) CutOff() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cutOff = true
	for conn := range s.conns {
		_ = conn.Close()
	}
}

// Reconnect undoes [Store.CutOff].
func (s *Store) Reconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cutOff = false
}

func (s *Store) listen(addr string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listener == nil {
		listener, err := net.Listen("tcp", addr)
		if err != nil {
			return "", err
		}
		s.listener = listener
		s.tasks.Go(func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				_ = s.serve(conn, nil) // one that is refused has been closed
			}
		})
	}
	return s.listener.Addr().String(), nil
}

func (s *Store) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	buffered := newOutbox(far)
	return near, s.serve(buffered, buffered.deliver)
}

// serve takes a connection, unless the store is cut off. deliver, if not nil, is its writing goroutine.
func (s *Store) serve(conn net.Conn, deliver func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cutOff {
		_ = conn.Close()
		return errCutOff
	}
	s.conns[conn] = true
	if deliver != nil {
		s.tasks.Go(deliver)
	}
	s.server.ServeConn(served{conn, s})
	return nil
}

// served is the store's end of a connection.
type served struct {
	net.Conn
	store *Store
}

func (c served) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.store.tick()
	if err != nil {
		c.store.mu.Lock()
		defer c.store.mu.Unlock()
		delete(c.store.conns, c.Conn)
	}
	return n, err
}

// tick moves the store's clock, which stands still between requests: as in Redis, no key
// may expire in the middle of a script.
func (s *Store) tick() {
	s.clock.Lock()
	defer s.clock.Unlock()
	s.redis.SetTime(time.Now())
}
