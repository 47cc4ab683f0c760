// Package store is the [lock.Store] on Redis: its keys, its Lua script, the encoding of
// requests and answers, and the checks that make an answer count. It also reads the
// index and the history. docs/storage.md describes what it stores.
package store

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
)

// Config is fixed for the life of a Store.
type Config struct {
	Namespace, KeyPrefix string // the prefix does not start with Sys
	Replicas             int    // or authority.AllReplicas
	AllowEviction        bool
	NoPause              bool
	Logger               *slog.Logger
	Listener             lock.Listener
}

// Store runs requests for one client.
type Store struct {
	cfg            Config
	link           *link.Link
	plain, sharded keyspace
	client         string // random; the start of each request's id
	channels       string
	// floor is the highest fence seen.
	floor atomic.Int64
	// sessions counts the epochs met, on all primaries.
	sessions atomic.Int64
	warned   sync.Map
	scanner  scanner
}

var _ lock.Store = (*Store)(nil)

// New does no I/O.
func New(source *link.Source, cfg Config) *Store {
	s := &Store{
		cfg: cfg, plain: keyspace{cfg.KeyPrefix, Sys(cfg.Namespace)}, sharded: shardedKeys(cfg.Namespace),
		client: rand.Text()[:20], channels: Sys(cfg.Namespace) + "wake:", scanner: scanner{turn: make(chan struct{}, 1)},
	}
	s.link = link.New(source, link.Config{
		NewSender: func(n *link.Node) link.Sender { return newPrimary(s, n) },
		Logger:    cfg.Logger, Probe: s.plain.sys, Channel: s.channels + s.client, OnSubscribed: func() { cfg.Listener.Gap() },
		OnMessage: func(payload string) { cfg.Listener.Notice(readNotice(payload)) },
	})
	return s
}

// readNotice leaves at zero what is missing. No request has the serial 0.
func readNotice(payload string) lock.Notice {
	var n [5]int64
	for i := range n {
		var word string
		if word, payload, _ = strings.Cut(payload, " "); word != "" {
			n[i], _ = strconv.ParseInt(word, 10, 64)
		}
	}
	return lock.Notice{Serial: uint64(n[0]), Fence: n[1], Since: instant(n[2]), Until: instant(n[3]), Waited: time.Duration(n[4]) * time.Millisecond}
}

// ID implements [lock.Store].
func (s *Store) ID(serial uint64) string { return s.client + "-" + strconv.FormatUint(serial, 10) }

// Listen implements [lock.Store]. It is only called after an answer, when the link knows its shape.
func (s *Store) Listen() bool { return s.link.Listen() }

// Close implements [lock.Store].
func (s *Store) Close() { s.link.Close() }

// SharesKeys reports whether other programs may write under the key prefix. The index
// cannot know their locks, and they would never see a hold end that has no TTL.
func (s *Store) SharesKeys() bool { return s.cfg.KeyPrefix != DefaultPrefix(s.cfg.Namespace) }

func (s *Store) warnOnce(message string, args ...any) {
	if _, told := s.warned.LoadOrStore(message, true); !told {
		s.cfg.Logger.Warn("dibs: "+message, args...)
	}
}

func (s *Store) sawFence(fence int64) {
	for known := s.floor.Load(); fence > known && !s.floor.CompareAndSwap(known, fence); {
		known = s.floor.Load()
	}
}

// connected calls then once the link knows its shape, or with the reason why it does not.
func (s *Store) connected(then func(error)) {
	s.link.Connect(func(err error) {
		if err == nil && s.link.Shape() == link.Sharded && s.SharesKeys() {
			err = lock.Misconfigured("this server wants all the keys of a script in one slot, which a key prefix of your own rules out: use a namespace instead")
		}
		then(err)
	})
}

// await runs work in the background, so that the caller can leave when ctx ends.
func await[T any](ctx context.Context, s *Store, work func() (T, error)) (result T, err error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	s.connected(func(err error) {
		if err == nil && s.link.Go(func() { value, err := work(); done <- outcome{value, err} }) {
			return
		}
		if err == nil {
			err = lock.ErrClosed
		}
		done <- outcome{err: err}
	})
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		return result, lock.Interrupted(ctx, lock.ErrNoAnswer)
	}
}

// primaries asks a Cluster anew.
func (s *Store) primaries(ctx context.Context) ([]*primary, error) {
	return await(ctx, s, func() ([]*primary, error) { return s.knownPrimaries(true) })
}

func (s *Store) knownPrimaries(fresh bool) ([]*primary, error) {
	nodes, err := s.link.Primaries(fresh)
	all := make([]*primary, len(nodes))
	for i, n := range nodes {
		all[i], _ = n.Sender.(*primary)
	}
	return all, err
}
