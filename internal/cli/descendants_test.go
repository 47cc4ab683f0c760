//go:build linux

package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// apart runs a script that finds, in ./work, a worker that outlives TERM. timeout(1)
// gives that a process group of its own.
func (u *user) apart(script string, flags ...string) *process {
	u.Helper()
	const work = "trap 'echo term' TERM; echo ready; while echo worker >> log; do sleep 0.01; done\n"
	u.install("work", work)
	return u.run(script, flags...).prints("ready")
}

func (u *user) TestAtMostStopsDescendantsInOtherGroups() {
	p := u.apart("timeout 60 ./work; true", "--at-most", "3", "--kill-after", "1")
	u.rivalRunsAlone()
	p.exits(76).prints("term")
}

func (u *user) TestTermReachesDescendantsInOtherGroups() {
	p := u.run(`timeout 60 sh -c 'trap "echo term" TERM; echo ready; until read line; do :; done'; true`).prints("ready")
	p.signal(syscall.SIGTERM).prints("term").says("waiting for", "timeout (pid")
	u.run("true", "-n").exits(75)
	fmt.Fprintln(p.stdin, "cleaned up")
	p.exits(128 + int(syscall.SIGTERM))
}

func (u *user) TestOrphansInOtherGroupsDoNotOutliveAKilledWrapper() {
	u.apart("(env -i timeout 60 ./work &); cat", "--ttl", "4").signal(syscall.SIGKILL).prints("term")
	u.rivalRunsAlone()
}

func (u *user) TestCommandIsGuardedFromItsFirstInstruction() {
	// The command's first act is to kill dibs, whose pid the shell before it has noted.
	u.sh(`exec dibs run --ttl 4 $L -- sh -c "trap '' TERM; kill -9 $$; echo worker >> log; echo ready; while echo worker >> log; do sleep 0.01; done"`).prints("ready")
	u.rivalRunsAlone()
}

func (u *user) TestDescendantsDoNotOutliveAKilledGuard() {
	p := u.apart("timeout 60 ./work & read go; kill -9 $PPID; wait", "--kill-after", "1")
	fmt.Fprintln(p.stdin)
	u.rivalRunsAlone()
	p.exits(76).says("lock-guard", "stopping the command")
}

func (u *user) TestFrozenGuardIsWokenToStopTheCommand() {
	p := u.apart("kill -STOP $PPID; ./work", "--at-most", "3", "--kill-after", "0.5")
	u.rivalRunsAlone()
	p.exits(76)
}

func (u *user) TestRunSaysWhatItWaitsFor() {
	p := u.run("nohup sleep 60 & echo $! > pid; exit 3").says("the command has ended", "sleep (pid", "setsid")
	u.kill("pid")
	p.exits(3)
}

func (u *user) TestDaemonIsNeitherWaitedForNorStopped() {
	const daemon = "setsid sh -c 'echo $$ > pid; exec sleep 60' </dev/null >/dev/null 2>&1 & until test -s pid; do sleep 0.01; done"
	u.run(daemon).exits(0)
	u.kill("pid")
	u.run(daemon + "; echo ready; cat").prints("ready").signal(syscall.SIGTERM).exits(128 + int(syscall.SIGTERM))
	u.kill("pid")
}

func (u *user) TestNestedRunPassesASignalOnOnce() {
	p := u.run(`trap : TERM; dibs run $L/inner -- sh -c 'trap "echo got" TERM; echo ready; until read line; do :; done'`, "--kill-after", "0.4").prints("ready")
	fmt.Fprintln(p.signal(syscall.SIGTERM).prints("got").stdin)
	u.equal("stdout", p.exits(0).stdout.String(), "ready\ngot\n")
}

// passesOn is a command that passes a signal on to its child, and waits for the child's clean-up.
func (u *user) passesOn(signal string, flags ...string) *process {
	u.Helper()
	u.install("tool", "trap 'echo got; left=20' "+signal+"; echo ready; left=-1; while test $left != 0; do sleep 0.02; left=$((left - 1)); done")
	script := "sh tool & trap 'kill -" + signal + " $!' " + signal + "; echo set; wait; wait"
	return u.run(script, append(flags, "--ttl", "10m", "--kill-after", "2m")...).prints("ready", "set")
}

func (u *user) TestChildGetsOneSignalWhenTheCommandPassesItOn() {
	count := func(p *process) int { return strings.Count(p.stdout.String(), "got") }
	u.equal("TERMs", count(u.passesOn("TERM").signal(syscall.SIGTERM).exits(0).isSilent()), 1)
	u.equal("HUPs", count(u.passesOn("HUP").signal(syscall.SIGHUP).exits(0).isSilent()), 1)
	broken := u.passesOn("TERM")
	u.dibs("break", u.lock, "--force").exits(0)
	u.equal("TERMs after a break", count(broken.exits(76).omits("Terminated")), 1)
}

func (u *user) TestThoseLeftGetTermAsSoonAsTheCommandHasGone() {
	p := u.run("sleep 600 & echo ready; wait", "--ttl", "3h", "--kill-after", "1h").prints("ready")
	p.signal(syscall.SIGTERM).exits(128 + int(syscall.SIGTERM))
}

func (u *user) TestTermSparesTheCleanUpOfTheCommand() {
	p := u.run(`trap 'head -n 1; exit' TERM
		sh -c 'trap "echo got; exit" TERM; echo ready; while sleep 0.02; do :; done; sleep 60' & echo set; wait`, "--kill-after", "2").prints("ready", "set")
	fmt.Fprintln(p.signal(syscall.SIGTERM).prints("got").stdin, "cleaned up")
	p.prints("cleaned up")
}

func (u *user) TestCtrlCReachesWhatTheCommandLeftBehind() {
	s := u.shell()
	s.types("dibs run $L -- bash -c 'set -m; sleep 60 &'\n").sees("waiting for sleep").types(ctrlC).sees("prompt> ")
	u.run("true", "-n").exits(0)
}

// kill ends the process whose pid is in the file, and fails if it has ended already.
func (u *user) kill(file string) {
	u.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(u.file(file)))
	u.must(err)
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	u.must(err)
	u.equal("being a zombie", strings.Contains(string(stat), ") Z "), false)
	u.must(syscall.Kill(pid, syscall.SIGKILL))
	u.must(os.Remove(filepath.Join(u.dir, file)))
}
