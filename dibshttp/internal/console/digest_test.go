package console

import (
	"fmt"
	"testing"
	"time"

	"github.com/dibs/dibs"
)

func TestAFloodOfNewNamesLeavesTheDigestBoundedAndTheNightlyJobInIt(t *testing.T) {
	d := digest{runs: map[string][]*dibs.Entry{}}
	run := func(name string, n int64) {
		d.add(dibs.Entry{Hold: dibs.Hold{Name: name, Role: dibs.RoleJob, Fence: n, Since: time.Unix(n, 0), Waited: time.Second}})
	}
	run("nightly", 1)
	run("nightly", 2)
	for n := range int64(mostWaits) {
		run(fmt.Sprint("cache/", n), n+3)
		if n%mostJobs == 0 {
			d.trim()
		}
	}
	d.trim()
	if len(d.runs) > mostJobs || len(d.waits) > mostWaits || d.runs["nightly"] == nil {
		t.Errorf("kept %d jobs and %d waits, and of the nightly job %v", len(d.runs), len(d.waits), d.runs["nightly"])
	}
	if first := d.waits[0].ended; !d.waitsFrom.Equal(first.Add(-time.Second)) {
		t.Errorf("the waits are said to be complete from %v, and the first is from %v", d.waitsFrom, first)
	}
}
