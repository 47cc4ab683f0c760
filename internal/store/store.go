// Package store is the lock state machine: its keys, its Lua source, and the
// encoding of its operations and replies. docs/storage.md describes the format.
package store

import (
	"context"
	"crypto/rand"
	"embed"
	"io/fs"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/link"
)

// Liveness is how long a silent waiter keeps its place: LIVENESS in the script.
const Liveness = 3 * time.Second

//go:embed lua/*.lua
var sources embed.FS

// Script gives the state machine's source.
var Script = sync.OnceValue(func() string {
	var script strings.Builder
	files, _ := fs.Glob(sources, "lua/*.lua") // embedded files cannot fail to be read
	for _, file := range files {
		source, _ := sources.ReadFile(file)
		script.Write(source)
	}
	return script.String()
})

// Config is fixed for the life of a Store.
type Config struct {
	Namespace, KeyPrefix string // the prefix does not start with Sys
	Replicas             int
	AllowEviction        bool
	NoRestartPause       bool
	Logger               *slog.Logger
	// OnNotice receives the news that the script publishes for this Store.
	OnNotice func(Notice)
	// OnGap is called when such news may have been missed.
	OnGap func()
}

// Notice says that a request was handed its lock, or, with no Fence, that a
// lease was displaced.
type Notice struct {
	Serial uint64
	Fence  int64
	// Since and Until bound the hand-off, in the server's Unix ms.
	Since, Until int64
}

// Store runs operations for one client.
type Store struct {
	link         *link.Link
	prefix, sys  string
	client       string // random; the start of each request id
	restartPause bool
}

// New does no I/O.
func New(rdb redis.UniversalClient, cfg Config) (*Store, error) {
	s := &Store{
		prefix: cfg.KeyPrefix, sys: Sys(cfg.Namespace),
		client: rand.Text()[:20], restartPause: !cfg.NoRestartPause,
	}
	var err error
	s.link, err = link.New(rdb, link.Config{
		Script: Script(), Header: s.header, KeyIn: s.tagged, CountKey: s.sys + "replicas:",
		Replicas: cfg.Replicas, AllowEviction: cfg.AllowEviction, Logger: cfg.Logger,
		Channel: s.sys + "wake:" + s.client, OnGap: cfg.OnGap,
		OnMessage: func(payload string) { cfg.OnNotice(readNotice(payload)) },
	})
	return s, err
}

// readNotice leaves at zero what is missing. No request has the serial 0.
func readNotice(payload string) Notice {
	var numbers [4]int64
	for i := range numbers {
		var word string
		word, payload, _ = strings.Cut(payload, " ")
		if word != "" {
			numbers[i], _ = strconv.ParseInt(word, 10, 64)
		}
	}
	return Notice{uint64(numbers[0]), numbers[1], numbers[2], numbers[3]}
}

func (s *Store) header(call link.Call) (keys, args []string) {
	flags := ""
	if call.Grants {
		flags += "g"
	}
	if s.restartPause && call.HasInfo {
		flags += "p"
	}
	if call.Slot < 0 {
		return []string{s.sys + "fence"}, []string{s.sys + "wake:", flags}
	}
	// The guard key never exists, so Redis turns the call away while the slot is
	// moving, when some of a lock's keys may be on another node.
	tagged := s.tagged(call.Slot)
	return []string{tagged + "fence", tagged + "guard"}, []string{s.sys + "wake:", flags + "c"}
}

// ID gives the request id with this serial number. Notices carry the number.
func (s *Store) ID(serial uint64) string { return s.client + "-" + strconv.FormatUint(serial, 10) }

// Listen starts the delivery of notices.
func (s *Store) Listen() { s.link.Listen() }

// Listening reports whether notices can be expected to arrive.
func (s *Store) Listening() bool { return s.link.Listening() }

// Close fails the operations that are pending.
func (s *Store) Close() { s.link.Close() }

// Scan makes one step through the names with this prefix. Some may not be locks.
func (s *Store) Scan(ctx context.Context, prefix, cursor string) (names []string, next string, err error) {
	keys, next, err := s.link.Scan(ctx, globEscaper.Replace(s.prefix+prefix)+"*", cursor)
	for _, key := range keys {
		if name, ok := strings.CutPrefix(key, s.prefix); ok && !s.Reserved(name) {
			names = append(names, name)
		}
	}
	return names, next, err
}
