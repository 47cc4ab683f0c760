package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/dibs/dibs"
)

const (
	// longestOverload is the most time that an overloaded host gives Redis.
	longestOverload = 2 * time.Minute
	// longestSpread is the most time between two attempts.
	longestSpread = 20 * time.Second
)

// load says how overloaded this host is, as when cron starts hundreds of jobs at once.
// Calls then run out of time although Redis is up.
type load struct {
	// starved is how long this process has waited for a CPU, also under a container's limit.
	starved time.Duration
	// crowd is how many threads want each CPU. They may starve a Redis on this host.
	crowd float64
}

// explains reports whether an error that came after elapsed may be this host's fault. Redis
// is given ten times as long as this process was starved, or a second for each of the crowd.
func (l load) explains(err error, elapsed time.Duration) bool {
	return errors.Is(err, dibs.ErrUnavailable) && !errors.Is(err, dibs.ErrMisconfigured) &&
		elapsed > time.Second && // what comes sooner is a refusal
		elapsed < min(max(10*l.starved, time.Duration(l.crowd*float64(time.Second))), longestOverload)
}

// hostLoad is zero but on Linux, which alone tells.
func hostLoad() (l load) {
	threads, _ := filepath.Glob("/proc/self/task/*/schedstat")
	for _, thread := range threads {
		var ran, waited time.Duration
		stat, _ := os.ReadFile(thread)
		_, _ = fmt.Sscan(string(stat), &ran, &waited) // a thread that has just ended adds 0
		l.starved += waited
	}
	var lastMinute, longer, present float64
	averages, _ := os.ReadFile("/proc/loadavg")
	_, _ = fmt.Sscanf(string(averages), "%f %f %f %f/", &lastMinute, &longer, &longer, &present)
	l.crowd = max(lastMinute, present) / float64(runtime.NumCPU())
	return l
}
