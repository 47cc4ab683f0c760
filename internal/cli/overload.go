package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/dibs/dibs"
)

// On a host that is overloaded, as when cron starts hundreds of jobs at once, a call
// runs out of time although Redis is up. So each second for which this process was
// kept from a CPU gives Redis overloadFactor more, up to longestOverload.
const (
	overloadFactor  = 10
	longestOverload = 2 * time.Minute
)

// dueToOverload reports whether an error that came after elapsed may be this host's fault.
func dueToOverload(err error, elapsed, starved time.Duration) bool {
	return errors.Is(err, dibs.ErrUnavailable) && !errors.Is(err, dibs.ErrMisconfigured) &&
		elapsed > time.Second && // what comes sooner is a refusal
		elapsed < min(overloadFactor*starved, longestOverload)
}

// starvation gives the time that this process's threads have waited for a CPU. Only
// Linux tells, and elsewhere it is 0.
func starvation() (total time.Duration) {
	threads, _ := filepath.Glob("/proc/self/task/*/schedstat")
	for _, thread := range threads {
		var ran, waited time.Duration
		stat, _ := os.ReadFile(thread)
		_, _ = fmt.Sscan(string(stat), &ran, &waited) // a thread that has just ended adds 0
		total += waited
	}
	return total
}
