package cli

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// garbageRoom is how much garbage the service lets gather between two collections.
const garbageRoom = 24 << 20

// paceCollector keeps the garbage near garbageRoom until ctx ends, unless GOGC is set.
//
// Go lets the garbage grow as large as all that is in use, and that suits the service at
// neither end. One with short requests uses a few megabytes, and would collect dozens of
// times a second. One with thousands of open waits uses hundreds, and would take twice that.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	const usual = 100
	defer debug.SetGCPercent(usual)
	inUse := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	ticker := time.NewTicker(time.Second / 4)
	defer ticker.Stop()
	for current := usual; ; {
		metrics.Read(inUse)
		percent := garbagePercent(inUse[0].Value.Uint64() + inUse[1].Value.Uint64())
		if percent != current { // setting it stops every goroutine for a moment
			debug.SetGCPercent(percent)
			current = percent
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// garbagePercent gives garbageRoom as a share of the bytes in use. The lower limit keeps a
// large service from collecting without a rest, and the upper one a burst from overshooting.
func garbagePercent(inUse uint64) int {
	const least, most = 10, 400
	return int(min(max(100*garbageRoom/max(inUse, 1), least), most))
}
