package dibsotel_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibsotel"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// traced is a client with spans, a rival without, and a context inside a caller's span.
type traced struct {
	*testing.T
	ctx          context.Context
	server       *testbed.Server
	locks, rival *dibs.Client
	spans        *tracetest.SpanRecorder
}

func start(t *testing.T) traced {
	t.Parallel()
	c := traced{T: t, server: testbed.Start(t), spans: tracetest.NewSpanRecorder()}
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(c.spans))
	c.ctx, _ = provider.Tracer("test").Start(t.Context(), "caller")
	c.locks, c.rival = c.open(dibsotel.Trace(provider)), c.open()
	return c
}

func (c traced) open(opts ...dibs.ClientOption) *dibs.Client {
	locks, err := dibs.Open(c.server.URL(), append(opts, dibs.NoRestartPause(), dibs.Logger(slog.New(slog.DiscardHandler)))...)
	c.expect(err, nil)
	c.Cleanup(func() { _ = locks.Close() })
	return locks
}

func (c traced) expect(err, want error) {
	c.Helper()
	if !errors.Is(err, want) {
		c.Fatalf("got %v, want %v", err, want)
	}
}

func attributeOf(span sdktrace.ReadOnlySpan, key attribute.Key) attribute.Value {
	set := attribute.NewSet(span.Attributes()...)
	value, _ := set.Value(key)
	return value
}

// hasSpans checks all that was recorded, and that it lies in the caller's span.
func (c traced) hasSpans(want ...string) []sdktrace.ReadOnlySpan {
	c.Helper()
	testbed.Eventually(c, "the spans have ended", func() bool { return len(c.spans.Ended()) >= len(want) })
	var got []string
	for _, span := range c.spans.Ended() {
		got = append(got, fmt.Sprint(span.Name(), " ", attributeOf(span, "dibs.name").AsString(), " ", attributeOf(span, "dibs.outcome").AsString(), " ", span.Status().Code))
		if !span.Parent().Equal(trace.SpanContextFromContext(c.ctx)) {
			c.Errorf("%s is outside the caller's span", span.Name())
		}
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		c.Fatalf("got %q, want %q", got, want)
	}
	return c.spans.Ended()
}

func TestTheWaitAndTheHoldAreSpansAndRenewalsAreNot(t *testing.T) {
	c := start(t)
	_, err := c.rival.Claim(c.ctx, "a", "ada", dibs.TTL(time.Minute))
	c.expect(err, nil)
	var queued, working, worked time.Time
	var fence int64
	done := make(chan error)
	go func() {
		done <- c.locks.Do(c.ctx, "a", func(ctx context.Context, f int64) error {
			working, fence = time.Now(), f
			lease, _ := dibs.LeaseFrom(ctx)
			for first := lease.Deadline(); !lease.Deadline().After(first.Add(time.Second)) && ctx.Err() == nil; {
				time.Sleep(20 * time.Millisecond)
			}
			worked = time.Now()
			return nil
		}, dibs.TTL(5*time.Second))
	}()
	testbed.Eventually(t, "the call queues", func() bool {
		locks, err := c.rival.Get(c.ctx, "a")
		queued = time.Now()
		return err == nil && locks[0].Waiting == 1
	})
	c.expect(c.rival.Release(c.ctx, "a", "ada"), nil)
	c.expect(<-done, nil)

	spans := c.hasSpans("dibs.wait a granted Unset", "dibs.hold a released Unset")
	wait, hold := spans[0], spans[1]
	if wait.EndTime().Before(queued) || wait.EndTime().After(working) || !wait.StartTime().Before(wait.EndTime()) {
		t.Errorf("the wait was from %v to %v; queued at %v, working at %v", wait.StartTime(), wait.EndTime(), queued, working)
	}
	if hold.EndTime().Before(worked) || hold.EndTime().Sub(hold.StartTime()) < worked.Sub(working) {
		t.Errorf("the hold was from %v to %v; the work from %v to %v", hold.StartTime(), hold.EndTime(), working, worked)
	}
	for _, span := range spans {
		if got := attributeOf(span, "dibs.fence").AsInt64(); got != fence {
			t.Errorf("%s has the fence %d, want %d", span.Name(), got, fence)
		}
	}
}

func TestALossAndAnOutageAreErrorsAndABusyLockIsNot(t *testing.T) {
	c := start(t)
	lease, err := c.locks.Acquire(c.ctx, "a")
	c.expect(err, nil)
	_, err = c.locks.TryAcquire(c.ctx, "a")
	c.expect(err, dibs.ErrBusy)
	_, err = c.rival.ForceBreak(c.ctx, "a", "stuck")
	c.expect(err, nil)
	c.expect(lease.Release(c.ctx), dibs.ErrLost)
	c.hasSpans("dibs.wait a granted Unset", "dibs.wait a refused Unset", "dibs.hold a lost Error")

	c.spans.Reset()
	c.server.Kill()
	ctx, cancel := context.WithTimeout(c.ctx, 500*time.Millisecond)
	defer cancel()
	_, err = c.locks.TryAcquire(ctx, "b")
	c.expect(err, dibs.ErrUnavailable)
	c.hasSpans("dibs.wait b failed Error")
}

func TestAClaimHasItsHoldWhereItIsReleased(t *testing.T) {
	c := start(t)
	_, err := c.locks.Claim(c.ctx, "a", "ada")
	c.expect(err, nil)
	_, err = c.locks.Renew(c.ctx, "a", "ada")
	c.expect(err, nil)
	c.expect(c.locks.Release(c.ctx, "a", "ada"), nil)
	_, err = c.locks.Renew(c.ctx, "a", "ada")
	c.expect(err, dibs.ErrLost)
	c.hasSpans("dibs.wait a granted Unset", "dibs.hold a released Unset")
}

func TestAMissingProviderIsRefused(t *testing.T) {
	if _, err := dibs.Open("127.0.0.1:1", dibsotel.Trace(nil)); !errors.Is(err, dibs.ErrInvalid) {
		t.Errorf("got %v, want an invalid option", err)
	}
}
