package chaos

import (
	"context"
	"math"
	"time"

	"golang.org/x/sys/unix"
)

// Instant is a time on the machine's monotonic clock, which all processes share.
type Instant = time.Duration

// origin is that clock's zero. Go hides it, so it is found from the narrowest of
// many pairs of readings.
var origin = func() (zero time.Time) {
	narrowest := time.Duration(math.MaxInt64)
	for range 200 {
		var reading unix.Timespec
		before := time.Now()
		if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &reading); err != nil {
			panic(err)
		}
		if width := time.Since(before); width < narrowest {
			narrowest, zero = width, before.Add(width/2-time.Duration(reading.Nano()))
		}
	}
	return zero
}()

func now() Instant { return time.Since(origin) }

func instant(t time.Time) Instant { return t.Sub(origin) }

// onServer converts a server's time. Its clock is never ahead of this machine's.
func onServer(t time.Time) Instant {
	if t.IsZero() {
		return 0
	}
	at := time.Now()
	return instant(at) + t.Sub(at)
}

// sleep reports whether all of d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

// unseenStall is the longest that a process may stand still without it being reported.
const unseenStall = 500 * time.Millisecond

// watchStalls reports each stretch in which this process did not run.
func watchStalls(ctx context.Context, report func(Span)) {
	const tick = 50 * time.Millisecond
	for last := now(); sleep(ctx, tick); {
		at := now()
		if at-last > unseenStall {
			report(Span{last, at})
		}
		last = at
	}
}
