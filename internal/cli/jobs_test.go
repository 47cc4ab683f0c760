//go:build unix

package cli_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dibs/dibs/internal/testing/testbed"
	"github.com/dibs/dibs/internal/wire"
)

func (u *user) TestOnceRunsUntilItHasSucceeded() {
	u.run("echo failed >> log; exit 3", "--once", "v1").exits(3)
	u.run("echo v1 >> log", "--once", "v1").exits(0)
	u.run("echo again >> log", "--once", "v1").exits(0).says("done already", "v1")
	u.run("echo v2 >> log", "--once", "v2").exits(0)
	u.run("echo again >> log", "--once", "v1", "--json").exits(0).says(`"done":true`)
	u.equal("the log", u.file("log"), "failed\nv1\nv2\n")
}

func (u *user) TestOnceWaitsForTheRunThatIsUnderWay() {
	first := u.hold("--once", "v1")
	u.run("touch ran", "--once", "v1", "-n").exits(75)
	second := u.run("touch ran", "--once", "v1").says("waiting")
	first.finish().exits(0)
	second.exits(0).says("done already")
	u.sh("test ! -e ran").exits(0)
}

func (u *user) TestStoppedJobIsNotDoneWhateverItsStatus() {
	u.run("trap 'exit 0' TERM; while sleep 0.05; do :; done", "--once", "v1", "--at-most", "0.5").exits(76)
	u.run("echo ran", "--once", "v1").exits(0).prints("ran")
}

func (u *user) TestSuccessIsForgottenAfterRemember() {
	u.run("true", "--once", "v1", "--remember", "1").exits(0)
	testbed.Eventually(u, "the job runs again", func() bool {
		time.Sleep(200 * time.Millisecond)
		return u.run("echo ran", "--once", "v1").exits(0).stdout.String() == "ran\n"
	})
}

func (u *user) TestRunInsideRunIsRefusedOrEnters() {
	u.run(`dibs run -n -E 0 $L -- touch ran`, "--owner", "outer").exits(64).says("outer", "--reentrant")
	u.run(`dibs run $L/other -- dibs run $L -- touch ran`).exits(64)
	u.sh("test ! -e ran").exits(0)
	u.run(`dibs run --reentrant $L -- sh -c "test \$DIBS_FENCE = $DIBS_FENCE && exit 9"; echo inner $?
		env -u DIBS_HELD dibs run -n $L -- true; echo rival $?`).exits(0).prints("inner 9", "rival 75")
	u.run(`dibs run -s $L -- echo shared`, "-s").exits(0).prints("shared")
	u.run("echo alone", "--reentrant").exits(0).prints("alone")
}

func (u *user) TestAtLeastHoldsWhenDibsIsKilled() {
	u.hold("--ttl", "3", "--at-least", "10m").signal(syscall.SIGKILL).exits(-1)
	u.run("true", "-w", "4").exits(75)
}

func (u *user) TestShortJobUnderAtLeastShowsAsFinished() {
	u.run("exit 3", "--at-least", "10m").exits(3)
	u.dibs("show", u.lock).exits(0).prints("Finished with exit status 3")
	u.dibs("ls", u.lock).exits(0).prints("Finished (3)")
}

func (u *user) TestCrowdOfRunsAllRun() {
	u.sh(`for i in $(seq 40); do dibs run $L/$((i % 20)) -- echo ran >> log || echo "failed with $?" >> log & done; wait`).exits(0)
	u.equal("the log", u.file("log"), strings.Repeat("ran\n", 40))
}

// noonOfDay gives a TZ in which it is now noon, that many days from today. A test of
// periods then needs no waiting, and a slow machine cannot make it miss one.
func (u *user) noonOfDay(day int) string {
	now := time.Now()
	offset := now.Truncate(24 * time.Hour).Add(time.Duration(24*day+12) * time.Hour).Sub(now)
	zone := append([]byte("TZif"), make([]byte, 16)...)
	// The counts of a file with one zone and no transitions, then that zone.
	zone, err := binary.Append(zone, binary.BigEndian, []int32{0, 0, 0, 0, 1, 4, int32(offset.Seconds())})
	u.must(err)
	file := filepath.Join(u.dir, fmt.Sprint("zone", day))
	u.must(os.WriteFile(file, append(zone, "\x00\x00DAY\x00"...), 0o600))
	return "TZ=" + file
}

func (u *user) TestEachOfFiftyPeriodsIsDoneOnceWhileRunnersAreKilled() {
	const periods = 50
	var want string
	for day := range periods {
		zone := u.noonOfDay(day)
		var hosts []*process
		for host := range 3 {
			hosts = append(hosts, u.withEnv(zone, "run", "--every", "1d", "--ttl", "4", "--owner", fmt.Sprint("host-", (day+host)%3), u.lock, "--",
				"sh", "-c", fmt.Sprintf("echo running; read go && echo %d >> log", day)))
			if host == 0 {
				hosts[0].prints("running") // so that the hosts take turns at being killed
			}
		}
		// After KILL the standby waits out the TTL, so most periods use TERM.
		if day%10 == 0 {
			hosts[0].signal(syscall.SIGKILL).exits(-1)
		} else {
			hosts[0].signal(syscall.SIGTERM).exits(128 + int(syscall.SIGTERM))
		}
		for _, standby := range hosts[1:] {
			fmt.Fprintln(standby.stdin)
		}
		u.equal("runs by standbys", hosts[1].exits(0).stdout.String()+hosts[2].exits(0).stdout.String(), "running\n")
		want += fmt.Sprintln(day)
	}
	u.equal("the work", u.file("log"), want)

	var done []string
	ends := map[string]int{}
	for _, e := range u.history(u.lock) {
		if ends[endOf(e)]++; endOf(e) == "released 0" {
			done = append(done, e.Key)
		}
	}
	u.equal("how the holds ended", fmt.Sprint(ends), "map[expired:5 released 0:50 released 143:45]")
	slices.Sort(done)
	u.equal("periods recorded as done", len(slices.Compact(done)), periods)
}

func (u *user) history(args ...string) []wire.Entry {
	u.Helper()
	return answer[wire.History](u.dibs(append([]string{"history", "--json"}, args...)...), 0).Holds
}

// endOf gives the outcome, and any exit status.
func endOf(e wire.Entry) string {
	switch {
	case e.Outcome == nil:
		return "held"
	case e.ExitStatus == nil:
		return string(*e.Outcome)
	}
	return fmt.Sprint(*e.Outcome, " ", *e.ExitStatus)
}
