package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

var serial atomic.Int64

func newName() string { return fmt.Sprint(tag, serial.Add(1)) }

// try takes a name that nobody else uses, and releases it.
func (s *site) try(locks *dibs.Client) error {
	return locks.Do(s.Context(), newName(), func(context.Context, int64) error { return nil }, dibs.Wait(0))
}

// grant tries until the client can reach a primary that grants.
func (s *site) grant(locks *dibs.Client) {
	s.Helper()
	testbed.Eventually(s, "a lock is granted", func() bool {
		err := s.try(locks)
		if err != nil {
			s.Log("not yet:", err)
		}
		return err == nil
	})
}

// follow is grant, until that is from the server that is the primary now.
func (s *site) follow(locks *dibs.Client) {
	s.Helper()
	primary := s.primary
	for _, replica := range s.replicas {
		if replica.Info("role") == "master" {
			primary = replica
		}
	}
	testbed.Eventually(s, "the present primary grants a lock", func() bool {
		l, err := locks.TryAcquire(s.Context(), newName())
		return err == nil && s.has(primary, l.Name())
	})
}

func (*site) has(server *testbed.Server, name string) bool {
	return len(server.Keys("dibs:*lock:"+name)) == 1
}

func (s *site) acquire(locks *dibs.Client, name string, opts ...dibs.Option) *dibs.Lease {
	s.Helper()
	lease, err := locks.TryAcquire(s.Context(), name, opts...)
	s.must(err)
	return lease
}

// acquireMany takes n leases, each on a new name.
func (s *site) acquireMany(locks *dibs.Client, n int, opts ...dibs.Option) []*dibs.Lease {
	s.Helper()
	leases, errs := make([]*dibs.Lease, n), make([]error, n)
	const callers = 100
	var calls sync.WaitGroup
	for first := range callers {
		calls.Go(func() {
			for i := first; i < n; i += callers {
				leases[i], errs[i] = locks.TryAcquire(s.Context(), newName(), opts...)
			}
		})
	}
	calls.Wait()
	s.must(errors.Join(errs...))
	return leases
}

// fleet starts n clients at once, with a lease each.
func (s *site) fleet(n int, start func() *dibs.Client, opts ...dibs.Option) ([]*dibs.Client, []*dibs.Lease) {
	clients, leases := make([]*dibs.Client, n), make([]*dibs.Lease, n)
	var all sync.WaitGroup
	for i := range clients {
		all.Go(func() {
			clients[i] = start()
			var err error
			leases[i], err = clients[i].Acquire(s.Context(), newName(), append(slices.Clip(opts), dibs.Wait(soon))...)
			s.must(err)
		})
	}
	if all.Wait(); s.Failed() {
		s.FailNow()
	}
	s.Cleanup(func() { // together, since each may wait for a server that is away
		for _, locks := range clients {
			all.Go(func() { _ = locks.Close() })
		}
		all.Wait()
	})
	return clients, leases
}

// allLive fails the test if any of the leases has ended.
func (s *site) allLive(leases []*dibs.Lease) {
	s.Helper()
	ended := slices.DeleteFunc(slices.Clone(leases), func(l *dibs.Lease) bool { return l.Context().Err() == nil })
	if len(ended) > 0 {
		s.Fatalf("%d of %d leases ended, the first with: %v", len(ended), len(leases), context.Cause(ended[0].Context()))
	}
}

// allKept is allLive, and wants the observer to find each hold with its fence.
func (s *site) allKept(leases []*dibs.Lease, observer *dibs.Client) {
	s.Helper()
	s.allLive(leases)
	var holds []dibs.Hold
	for _, l := range leases {
		holds = append(holds, l.Holds()...)
	}
	for part := range slices.Chunk(holds, 1000) {
		locks, err := observer.Get(s.Context(), namesOf(part)...)
		s.must(err)
		for i, h := range part {
			if !slices.ContainsFunc(locks[i].Holders, func(stored dibs.Hold) bool { return stored.Fence == h.Fence && stored.Limit == h.Limit }) {
				s.Fatalf("Redis lacks %+v, and has %+v", h, locks[i].Holders)
			}
		}
	}
}

func namesOf(holds []dibs.Hold) (names []string) {
	for _, h := range holds {
		names = append(names, h.Name)
	}
	return names
}

// repeat calls step in the background until stop is called, or the test ends.
func (s *site) repeat(rest time.Duration, step func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(s.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			step(ctx)
			select {
			case <-ctx.Done():
			case <-time.After(rest):
			}
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	s.Cleanup(stop)
	return stop
}

// besiege has the rival try for the leases' names without rest, and fails the
// test if it gets one.
func (s *site) besiege(rival *dibs.Client, leases []*dibs.Lease) (stop func()) {
	var names []string
	for _, l := range leases {
		names = append(names, namesOf(l.Holds())...)
	}
	parts, next := slices.Collect(slices.Chunk(names, 100)), 0
	return s.repeat(10*time.Millisecond, func(ctx context.Context) {
		next++
		if l, err := rival.AcquireAny(ctx, parts[next%len(parts)]); err == nil && ctx.Err() == nil {
			s.Errorf("a rival was granted %q", l.Name())
		}
	})
}

// referee watches the leases on one name, whichever clients they are of.
type referee struct {
	*site
	name string
	ttl  time.Duration

	mu     sync.Mutex
	last   *dibs.Lease
	grants map[*dibs.Client]int
}

func (s *site) referee() *referee {
	return &referee{site: s, name: newName(), ttl: 5 * time.Second, grants: map[*dibs.Client]int{}}
}

// admit fails the test unless the last lease has ended, and the new one's fence is higher.
func (r *referee) admit(locks *dibs.Client, l *dibs.Lease) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if l.Context().Err() != nil {
		return
	}
	if last := r.last; last != nil && (last.Context().Err() == nil && time.Now().Before(last.Deadline()) || last.Fence() >= l.Fence()) {
		r.Errorf("the fence %d was granted after %d, whose lease has the error %v", l.Fence(), last.Fence(), last.Context().Err())
	}
	r.last = l
	r.grants[locks]++
}

// contend has the client take the name again and again, each time for hold.
func (r *referee) contend(locks *dibs.Client, hold time.Duration) {
	r.repeat(20*time.Millisecond, func(ctx context.Context) {
		l, err := locks.Acquire(ctx, r.name, dibs.TTL(r.ttl))
		if err != nil {
			r.Log("no turn:", err)
			return
		}
		r.admit(locks, l)
		select {
		case <-time.After(hold):
		case <-l.Context().Done():
		case <-ctx.Done():
		}
		_ = l.Release(ctx) // it may be cut off
	})
}

// awaitGrant waits until the client has had the name once more.
func (r *referee) awaitGrant(locks *dibs.Client) {
	r.Helper()
	count := func() int {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.grants[locks]
	}
	before := count()
	testbed.Eventually(r, "the client has its turn", func() bool { return count() > before })
}
