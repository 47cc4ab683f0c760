// Package store is the [lock.Store] on Redis. It sends each operation to its partition, a round trip
// at a time for each primary, and decides whether the answers count.
package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
)

// Config is fixed for the life of a Store.
type Config struct {
	Namespace, KeyPrefix string // the prefix does not start with script.Sys
	Replicas             int    // or authority.AllReplicas
	AllowEviction        bool
	NoPause              bool
	Logger               *slog.Logger
	Listener             lock.Listener

	// Prepare, if it is set, must succeed once before any request is sent. It may use Run.
	Prepare func(s *Store) error
	// Maintain, if it is set, is called in the background every MaintainEvery, from the first answer on.
	Maintain func()
}

// MaintainEvery is how often [Config.Maintain] is called.
const MaintainEvery = 5 * time.Second

// Store runs requests for one client.
type Store struct {
	cfg      Config
	link     *link.Link
	client   string // random; the start of each request's id
	channels string

	// keyspace must not be called before the link knows its shape.
	keyspace func() script.Keyspace
	ready    atomic.Bool
	mu       sync.Mutex
	arrived  []func(error) // those who wait for the store to be ready

	// floor is the highest fence seen, and joined says of each partition whether any epoch has been.
	floor  atomic.Int64
	joined [script.Partitions]atomic.Bool
	warned sync.Map
	// clocks has for each partition what its server's clock read, at least, when this store was born.
	clocks [script.Partitions]atomic.Int64
	born   time.Time

	refusal atomic.Pointer[error] // of all grants
}

var _ lock.Store = (*Store)(nil)

// New does no I/O.
func New(source *link.Source, cfg Config) *Store {
	s := &Store{cfg: cfg, born: time.Now(), client: rand.Text()[:20], channels: script.Sys(cfg.Namespace) + "wake:"}
	s.link = link.New(source, link.Config{
		NewSender: func(n *link.Node) link.Sender { return newPrimary(s, n) },
		Logger:    cfg.Logger, Probe: script.Sys(cfg.Namespace), Channel: s.channels + s.client,
		OnSubscribed: func() { cfg.Listener.Gap() },
		OnMessage:    func(payload string) { cfg.Listener.Notice(script.ReadNotice(payload)) },
	})
	s.keyspace = sync.OnceValue(func() script.Keyspace {
		if s.link.ChecksSlots() {
			return script.Partitioned(cfg.Namespace)
		}
		return script.Whole(cfg.Namespace, cfg.KeyPrefix)
	})
	return s
}

// ID implements [lock.Store].
func (s *Store) ID(serial uint64) string {
	return string(strconv.AppendUint(append(append(make([]byte, 0, 48), s.client...), '-'), serial, 10))
}

// Listen implements [lock.Store]. It is only called after an answer, when the link knows its shape.
func (s *Store) Listen() bool { return s.link.Listen() }

// Close implements [lock.Store].
func (s *Store) Close() { s.link.Close() }

// Config gives what the store was made with.
func (s *Store) Config() Config { return s.cfg }

// Keyspace may be called once the store is connected.
func (s *Store) Keyspace() script.Keyspace { return s.keyspace() }

// Sleep reports whether the store is still open after d.
func (s *Store) Sleep(d time.Duration) bool { return s.link.Sleep(d) }

// SharesKeys reports whether other programs may write under the key prefix.
func (s *Store) SharesKeys() bool { return s.cfg.KeyPrefix != script.DefaultPrefix(s.cfg.Namespace) }

// WarnOnce logs a warning, unless it has been logged.
func (s *Store) WarnOnce(message string, args ...any) {
	if _, told := s.warned.LoadOrStore(message, true); !told {
		s.cfg.Logger.Warn("dibs: "+message, args...)
	}
}

// serverTime gives a time in Unix ms that the clock of the partition's server has reached.
func (s *Store) serverTime(p *script.Partition) int64 {
	return cmp.Or(s.clocks[p.Number].Load(), s.born.UnixMilli()) + time.Since(s.born).Milliseconds()
}

// readClock takes in a time that the server gave between sent and answered. It keeps the earlier reckoning
// if that fits, since a slow answer says little, and the copy of an ending spares whatever seems to be later.
func (s *Store) readClock(p *script.Partition, now int64, sent, answered time.Time) {
	least, most := now-answered.Sub(s.born).Milliseconds(), now-sent.Sub(s.born).Milliseconds()
	known := s.clocks[p.Number].Load()
	if known < least || known > most+1 {
		s.clocks[p.Number].Store(least)
	}
}

func (s *Store) sawFence(fence int64) {
	for known := s.floor.Load(); fence > known && !s.floor.CompareAndSwap(known, fence); {
		known = s.floor.Load()
	}
}

// Connected calls then once the store is ready for requests, or with the reason why it is not.
// It returns at once, and callers share the attempt that is under way.
func (s *Store) Connected(then func(error)) {
	s.mu.Lock()
	ready := s.ready.Load()
	if !ready {
		s.arrived = append(s.arrived, then)
	}
	first := len(s.arrived) == 1
	s.mu.Unlock()
	if ready {
		then(nil)
		return
	}
	if first {
		s.link.Connect(func(err error) {
			if err != nil {
				s.admit(err)
			} else if !s.link.Go(func() { s.admit(s.prepare()) }) {
				s.admit(lock.ErrClosed)
			}
		})
	}
}

func (s *Store) prepare() error {
	if s.link.ChecksSlots() && s.SharesKeys() {
		return lock.Misconfigured("this server checks slots, so dibs keeps its locks under hash tags, " +
			"which a key prefix of your own rules out: use a namespace instead")
	}
	if s.cfg.Prepare == nil {
		return nil
	}
	return s.cfg.Prepare(s)
}

// admit ends an attempt to get ready.
func (s *Store) admit(err error) {
	s.mu.Lock()
	arrived := s.arrived
	s.arrived = nil
	s.ready.Store(err == nil)
	s.mu.Unlock()
	if err == nil && s.cfg.Maintain != nil {
		s.link.Go(func() {
			for pause := time.Second; s.link.Sleep(pause); pause = MaintainEvery {
				s.cfg.Maintain()
			}
		})
	}
	for _, then := range arrived {
		then(err)
	}
}

// await runs work in the background once the store is ready, so that the caller can leave when ctx ends.
func await[T any](ctx context.Context, s *Store, work func() (T, error)) (result T, err error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	s.Connected(func(err error) {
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

// Connect returns once the store is ready for requests.
func (s *Store) Connect(ctx context.Context) (script.Keyspace, error) {
	if s.ready.Load() {
		return s.keyspace(), nil
	}
	return await(ctx, s, func() (script.Keyspace, error) { return s.keyspace(), nil })
}

// ByPrimary groups the partitions by the primary that has them, as far as that is known.
func (s *Store) ByPrimary() (groups [][]*script.Partition) {
	place := map[*link.Node]int{}
	for _, p := range s.keyspace() {
		node := s.link.PrimaryOf(p.Slot)
		if _, known := place[node]; !known {
			place[node], groups = len(groups), append(groups, nil)
		}
		groups[place[node]] = append(groups[place[node]], p)
	}
	return groups
}

// primaries gives those that have a partition, and asks a Cluster anew.
func (s *Store) primaries(ctx context.Context) ([]*primary, error) {
	return await(ctx, s, func() (all []*primary, err error) {
		nodes, err := s.link.Primaries(true)
		for _, n := range nodes {
			p, _ := n.Sender.(*primary)
			if len(p.owned()) > 0 {
				all = append(all, p)
			}
		}
		return all, err
	})
}

// TopSlots gives the highest slot of each primary.
func (s *Store) TopSlots() (tops []int) {
	seen := map[*link.Node]bool{}
	for slot := link.Slots - 1; slot >= 0; slot-- {
		node := s.link.PrimaryOf(slot)
		if !seen[node] {
			seen[node], tops = true, append(tops, slot)
		}
	}
	return tops
}

// IsCluster reports whether the primaries are found through a map of slots.
func (s *Store) IsCluster() bool { return s.link.Shape() == link.Cluster }

// Go runs f in a goroutine that Close waits for, unless the store is closed.
func (s *Store) Go(f func()) bool { return s.link.Go(f) }
