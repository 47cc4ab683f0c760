package dibs_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var bg = context.Background()

// start gives a parallel test a server and a client of its own.
func start(t *testing.T, opts ...dibs.ClientOption) (*testbed.Server, *dibs.Client) {
	t.Helper()
	t.Parallel()
	server := testbed.Start(t)
	return server, connect(t, server.Client(), opts...)
}

func connect(t testing.TB, rdb redis.UniversalClient, opts ...dibs.ClientOption) *dibs.Client {
	t.Helper()
	opts = append([]dibs.ClientOption{dibs.NoRestartPause(), dibs.Logger(slog.New(slog.DiscardHandler))}, opts...)
	locks, err := dibs.New(rdb, opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = locks.Close() })
	return locks
}

// behindProxy gives a client whose link to the server can be made to fail.
func behindProxy(t *testing.T, server *testbed.Server, opts ...dibs.ClientOption) (*testbed.Proxy, *dibs.Client) {
	t.Helper()
	proxy := testbed.StartProxy(t, server.Addr)
	return proxy, connect(t, proxy.Client(), opts...)
}

// outcome is what a call returned, and when.
type outcome[T any] struct {
	value T
	err   error
	at    time.Time
}

func got[T any](value T, err error) outcome[T] { return outcome[T]{value, err, time.Now()} }

func (o outcome[T]) must(t testing.TB) T {
	t.Helper()
	noError(t, o.err)
	return o.value
}

// fails checks that the error is the wanted one, and none of the other three.
func (o outcome[T]) fails(t testing.TB, want ...error) {
	t.Helper()
	wantError(t, o.err, want...)
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

func wantError(t testing.TB, err error, want ...error) {
	t.Helper()
	for _, target := range want {
		if !errors.Is(err, target) {
			t.Fatalf("got error %v, want %v", err, target)
		}
	}
	for _, other := range []error{dibs.ErrBusy, dibs.ErrLost, dibs.ErrInvalid, dibs.ErrUnavailable} {
		if errors.Is(err, other) && !slices.Contains(want, other) {
			t.Fatalf("error %q also matches %v", err, other)
		}
	}
}

func detail[E error](t testing.TB, err error) E {
	t.Helper()
	e, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("got error %v, want a %T", err, e)
	}
	return e
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func between(t testing.TB, what string, got, least, most time.Duration) {
	t.Helper()
	if got < least || got > most {
		t.Fatalf("%s: got %v, want from %v to %v", what, got, least, most)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q lacks %q", text, part)
		}
	}
}

// later runs a call in the background.
func later[T any](call func() (T, error)) <-chan outcome[T] {
	done := make(chan outcome[T], 1)
	go func() { done <- got(call()) }()
	return done
}

func receive[T any](t testing.TB, ch <-chan T) T {
	t.Helper()
	select {
	case v := <-ch:
		return v
	case <-time.After(30 * time.Second):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

// enqueue starts an acquire, and returns once it has a place in the queue.
func enqueue(ctx context.Context, t testing.TB, locks *dibs.Client, name string, opts ...dibs.Option) <-chan outcome[*dibs.Lease] {
	t.Helper()
	queued := make(chan struct{}, 1)
	opts = append(opts, dibs.OnWait(func(dibs.Lock, int) {
		select {
		case queued <- struct{}{}:
		default:
		}
	}))
	done := later(func() (*dibs.Lease, error) { return locks.Acquire(ctx, name, opts...) })
	receive(t, queued)
	return done
}

func state(t testing.TB, locks *dibs.Client, name string) dibs.Lock {
	t.Helper()
	return got(locks.Get(bg, name)).must(t)[0]
}

// owners gives a lock's holders as sorted text.
func owners(lock dibs.Lock) string {
	var all []string
	for _, h := range lock.Holders {
		all = append(all, h.Owner)
	}
	slices.Sort(all)
	return strings.Join(all, ",")
}

func awaitWaiting(t testing.TB, locks *dibs.Client, name string, n int) {
	t.Helper()
	testbed.Eventually(t, "the queue has its length", func() bool { return state(t, locks, name).Waiting == n })
}

func awaitFree(t testing.TB, locks *dibs.Client, name string) {
	t.Helper()
	testbed.Eventually(t, "the lock is free", func() bool { return state(t, locks, name).Held == 0 })
}

func awaitEnd(t testing.TB, lease *dibs.Lease) error {
	t.Helper()
	receive(t, lease.Context().Done())
	return context.Cause(lease.Context())
}

func within(t testing.TB, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(bg, d)
	t.Cleanup(cancel)
	return ctx
}

func cancelled() context.Context {
	ctx, cancel := context.WithCancel(bg)
	cancel()
	return ctx
}

func listed(t testing.TB, locks *dibs.Client, filter dibs.Filter) []string {
	t.Helper()
	var names []string
	for lock, err := range locks.List(bg, filter) {
		noError(t, err)
		names = append(names, lock.Name)
	}
	slices.Sort(names)
	return names
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	return string(got(os.ReadFile(path)).must(t))
}

// lockKeys gives the keys that belong to some lock, and not to the server as a whole.
func lockKeys(server *testbed.Server) []string {
	ownKey := regexp.MustCompile(`^dibs:(\{\d+\}:)?sys:(fence|server|sentinels|format|\{\d+\}home|index:(scanned|due)|ended(:\w+)?|jobs(:order)?)$`)
	return slices.DeleteFunc(server.Keys("*"), ownKey.MatchString)
}

func nothing(context.Context, int64) error { return nil }

// history gives the entries as "name owner outcome".
func history(t testing.TB, locks *dibs.Client, q dibs.Query) (entries []dibs.Entry, summary string) {
	t.Helper()
	var lines []string
	for e, err := range locks.History(bg, q) {
		noError(t, err)
		entries, lines = append(entries, e), append(lines, strings.TrimSpace(e.Name+" "+e.Owner+" "+string(e.Outcome)))
	}
	return entries, strings.Join(lines, ", ")
}
