//go:build unix

package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/dibs/dibs/internal/testing/testbed"
	"github.com/dibs/dibs/internal/wire"
)

func (u *user) TestRunPassesStatusAndArgumentsThrough() {
	p := u.dibs("run", u.lock, "--", "sh", "-c", `printf '[%s]' "$@"; echo oops >&2; exit 42`, "sh", "-v", "a b", "", "--", "--json").exits(42)
	u.equal("stdout", p.stdout.String(), "[-v][a b][][--][--json]")
	u.equal("stderr", p.stderr.String(), "oops\n")
	u.run("kill -9 $$").exits(128 + 9)
	u.dibs("run", "--", "-"+u.lock, "--", "printenv", "DIBS_NAME").exits(0).prints("-" + u.lock)
	u.equal("holders", u.state().Held, 0)
}

func (u *user) TestRunRefusesWhatCannotRunWithoutQueueing() {
	u.sh("echo 'echo no shebang $1' > bare; cp bare plain; echo '#!/no/such' > broken; chmod +x bare broken").exits(0)
	u.dibs("run", u.lock, "--", "./bare", "x").exits(0).prints("no shebang x")
	u.dibs("run", u.lock, "--", "./broken").exits(127)
	u.equal("holders", u.state().Held, 0)
	u.hold()
	u.equal("stdout", u.dibs("run", u.lock, "--", "no-such-program").exits(127).says("command not found").stdout.String(), "")
	u.dibs("run", u.lock, "--", "./missing").exits(127)
	u.dibs("run", u.lock, "--", "./plain").exits(126).says("permission denied")
	u.dibs("run", u.lock, "--", u.dir).exits(126)
}

func (u *user) TestRunPassesFilesThrough() {
	p := u.sh(`echo pipe | dibs run $L -- cat
		echo file > in; dibs run $L -- cat < in
		dibs run $L -- sh -c 'cat <&3; echo seven >&7' 3< in 7>&1
		dibs run $L -- yes | head -1`).exits(0)
	u.equal("stdout", p.stdout.String(), "pipe\nfile\nfile\nseven\ny\n")
}

func (u *user) TestRunGivesNameAndFence() {
	p := u.run(`echo "$DIBS_NAME $DIBS_FENCE"`, "--json", "--owner", "ada", "--note", "why").exits(0)
	hold := decode[wire.Hold](u, p.stderr.String())
	u.equal("stdout", p.stdout.String(), fmt.Sprintln(u.lock, *hold.Fence))
	u.equal("owner and note", *hold.Owner+" "+*hold.Note, "ada why")
	u.run(`dibs run $L/inner -- env | grep ^DIBS_NAME`).exits(0).prints("/inner\n").omits(u.lock + "\n")
}

func (u *user) TestRunLosesNoUpdate() {
	u.sh(`echo 0 > n
		for i in $(seq 20); do
			for j in 1 2 3; do dibs run $L -- sh -c 'n=$(cat n); echo $((n+1)) > n'; done &
		done; wait`).exits(0)
	u.equal("the count", u.file("n"), "60\n")
}

func (u *user) TestRunRefusalNamesTheHolder() {
	host, _ := os.Hostname()
	u.hold("--owner", "ada")
	u.run("echo ran", "-n").exits(75).says("ada", host, "left").omits("ran\n")
	u.run("true", "-w", "0").exits(75)
	u.run("true", "-w", "0.2", "-E", "3").exits(3).says("wait ran out")
	u.run("true", "-n", "-E", "0").exits(0)
	p := u.run("true", "-w", "0.1", "--json").exits(75)
	u.equal("the holder", *decode[wire.Problem](u, p.stderr.String()).Holders[0].Owner, "ada")
	u.equal("stdout", p.stdout.String(), "")
}

func (u *user) TestRunSharesAndLimits() {
	readers := []*process{u.hold("-s"), u.hold("-s")}
	u.run("true", "-n").exits(75)
	for _, p := range readers {
		p.finish().exits(0)
	}
	u.hold("--limit", "2")
	u.hold("--limit", "2")
	u.run("true", "-n", "--limit", "2").exits(75)
}

func (u *user) TestRunAtLeastRunsACronJobOnce() {
	const job = "echo ran >> log; sleep 0.05"
	u.run(job, "-n", "--at-least", "10m", "--owner", "host-1").exits(0)
	u.run(job, "-n", "--at-least", "10m", "--owner", "host-2").exits(75).says("host-1")
	u.run(job, "-n", "--at-least", "10m", "--owner", "host-3").exits(75).says("host-1")
	u.equal("the log", u.file("log"), "ran\n")
}

func (u *user) TestInterruptedWaitLeavesTheQueue() {
	u.hold("--owner", "ada")
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		p := u.run("touch ran").says("held by ada", "place 1").signal(sig).exits(128 + int(sig))
		u.equal("lines on stderr", strings.Count(p.stderr.String(), "\n"), 1)
		u.equal("waiting", u.state().Waiting, 0)
	}
	u.sh("test ! -e ran").exits(0)
}

func (u *user) TestWaitRidesOutAnOutage() {
	holder, proxy := u.hold(), testbed.StartProxy(u, u.server.Addr)
	waiter := u.run("echo ran", "--redis", proxy.URL()).says("waiting")
	proxy.Cut()
	testbed.Eventually(u, "the waiter has lost its place", func() bool { return u.state().Waiting == 0 })
	holder.finish().exits(0)
	proxy.Heal()
	waiter.exits(0).prints("ran")
}

func (u *user) TestSignalsArriveOnceAndTheLockIsKeptForTheCleanUp() {
	for name, sig := range map[string]syscall.Signal{"TERM": syscall.SIGTERM, "INT": syscall.SIGINT, "HUP": syscall.SIGHUP, "QUIT": syscall.SIGQUIT} {
		// The inner shell is not the command itself, but another of its group.
		p := u.run(fmt.Sprintf(`trap : %[1]s; sh -c 'trap "echo got" %[1]s; echo ready; until read line; do :; done'; exit 7`, name), "--kill-after", "0.4").prints("ready")
		p.signal(sig).prints("got")
		u.run("true", "-n").exits(75)
		fmt.Fprintln(p.stdin, "cleaned up")
		u.equal("stdout after "+name, p.exits(7).stdout.String(), "ready\ngot\n")
	}
}

func (u *user) TestIgnoredHangUpStaysIgnored() {
	p := u.sh(`trap '' HUP; exec dibs run $L -- sh -c 'kill -HUP $$; echo ready; cat'`).prints("ready")
	p.signal(syscall.SIGHUP).finish().exits(0)
}

func (u *user) TestLockIsHeldUntilTheGroupHasEnded() {
	u.must(syscall.Mkfifo(filepath.Join(u.dir, "gate"), 0o600))
	p := u.run(`(while kill -0 $$ 2>/dev/null; do sleep 0.02; done; echo orphaned; cat gate) & exit 5`).prints("orphaned")
	u.run("true", "-n").exits(75)
	u.sh("echo > gate").exits(0)
	p.exits(5)
	u.run("true", "-n").exits(0)
}

// stubborn starts a worker that outlives TERM.
func (u *user) stubborn(flags ...string) *process {
	u.Helper()
	return u.run(`(trap '' TERM; echo ready; while echo worker >> log; do sleep 0.01; done) &
		trap 'echo term' TERM; echo set
		while ! wait; do :; done`, flags...).prints("ready", "set")
}

func (u *user) rivalRunsAlone() {
	u.Helper()
	u.run("echo rival >> log; sleep 0.3").exits(0)
	if log := u.file("log"); !strings.HasSuffix(log, "worker\nrival\n") {
		u.Fatalf("the log ends with %q", log[max(0, len(log)-60):])
	}
}

func (u *user) TestGroupIsGoneBeforeARivalWhenRedisIsUnreachable() {
	proxy := testbed.StartProxy(u, u.server.Addr)
	p := u.stubborn("--ttl", "4s", "--redis", proxy.URL())
	proxy.Swallow()
	u.rivalRunsAlone()
	p.exits(76).says("lost", "stopping the command")
	u.equal("TERMs", strings.Count(p.stdout.String(), "term"), 1)
}

func (u *user) TestKillComesEarlyWhenTheLockRestsOnAWitness() {
	primary := testbed.Start(u)
	replica, link := primary.LaggingReplica()
	proxy := testbed.StartProxy(u, primary.Addr)
	u.run("true", "--redis", proxy.URL()).exits(0)
	link.Stall()
	p := u.stubborn("--ttl", "10m", "--kill-after", "3m", "--redis", proxy.URL())
	proxy.Swallow()
	replica.Do("replicaof", "no", "one")
	u.url = replica.URL()
	u.rivalRunsAlone()
	p.exits(76).says("lost")
}

func (u *user) TestGroupDoesNotOutliveAKilledWrapper() {
	p := u.stubborn("--ttl", "4s").signal(syscall.SIGKILL).prints("term")
	u.rivalRunsAlone()
	p.exits(-1)
}

func (u *user) TestGroupDoesNotOutliveAFrozenWrapper() {
	p := u.stubborn("--ttl", "4s").signal(syscall.SIGSTOP)
	u.rivalRunsAlone()
	p.prints("term").signal(syscall.SIGCONT).exits(76).says("lost")
}

func (u *user) TestAtMostStopsTheGroupBeforeItReleases() {
	p := u.stubborn("--at-most", "3", "--kill-after", "1")
	u.rivalRunsAlone()
	p.exits(76).prints("term").says("--at-most of 3s")
}

func (u *user) TestRunOutlastsItsTTL() {
	u.run("sleep 4.5; echo done", "--ttl", "4").exits(0).prints("done")
}

func (u *user) TestBreakStopsTheCommandAtOnce() {
	p := u.stubborn("--ttl", "1h", "--kill-after", "0.5")
	u.dibs("break", u.lock, "--fence", u.fence(), "--owner", "grace", "--reason", "stuck").exits(0).prints("which was held by")
	p.exits(76).prints("term").says("grace", "stuck")
}

func (u *user) TestLossOutranksTheCommandsStatus() {
	u.run(`trap '' TERM; dibs break $L --force`).exits(76).says("lost")
}

func (u *user) TestFailedReleaseKeepsTheCommandsStatus() {
	proxy := testbed.StartProxy(u, u.server.Addr)
	p := u.hold("--redis", proxy.URL(), "--ttl", "10m")
	proxy.Cut()
	p.finish().exits(0).says("was not released")
}

func (u *user) TestUserSignalsArePassedOn() {
	p := u.run(`trap 'echo got' USR1; echo ready; until read line; do :; done`).prints("ready")
	fmt.Fprintln(p.signal(syscall.SIGUSR1).prints("got").stdin)
	p.exits(0)
}

func (u *user) TestFlocksFlagsWork() {
	u.dibs("run", "-x", u.lock, "-c", "echo $DIBS_NAME | tr -d '\\n'; exit 3").exits(3).prints(u.lock)
	u.run("true", "-e", "-o", "--close", "--verbose").exits(0).says("got", "after")
	u.run("true", "-e", "-s").exits(64)
	u.run("true", "-F").exits(64).says("leave out")
	u.run("true", "-u").exits(64).says("dibs release")
	u.hold("--exclusive")
	u.run("true", "--nb").exits(75)
	u.run("true", "--nonblocking").exits(75)
	u.run("true", "--timeout", "0.1").exits(75).says("wait ran out")
}
