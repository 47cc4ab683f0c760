//go:build unix

package cli_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/creack/pty"

	"github.com/dibs/dibs/internal/testing/testbed"
)

const ctrlC, ctrlZ = "\x03", "\x1a"

type screen struct {
	*process
	keys *os.File
	read int // how much of the output has been expected
}

func (u *user) onTerminal(cmd *exec.Cmd) *screen {
	u.Helper()
	keys, tty, err := pty.Open()
	u.must(err)
	u.must(pty.Setsize(tty, &pty.Winsize{Rows: 24, Cols: 200}))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	s := &screen{process: u.start(cmd), keys: keys}
	u.must(tty.Close())
	go func() { _, _ = io.Copy(&s.stdout, keys) }()
	u.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGHUP) // which a shell passes on to its jobs
		_ = keys.Close()
	})
	return s
}

// shell is an interactive shell with job control, and a script that asks twice.
func (u *user) shell() *screen {
	u.Helper()
	script := "echo asking; read a; echo \"got $a\"; read a; echo \"got $a\"\n"
	u.must(os.WriteFile(filepath.Join(u.dir, "ask"), []byte(script), 0o600))
	return u.onTerminal(u.command(testbed.Need(u, "bash"), "--norc", "--noediting", "-i", "-b")).sees("prompt> ")
}

func (s *screen) types(text string) *screen {
	s.u.Helper()
	_, err := s.keys.WriteString(text)
	s.u.must(err)
	return s
}

func (s *screen) sees(text string) *screen {
	s.u.Helper()
	testbed.Eventually(s.u, "the terminal shows "+text, func() bool {
		at := strings.Index(s.stdout.String()[s.read:], text)
		if at >= 0 {
			s.read += at + len(text)
		}
		return at >= 0
	})
	return s
}

func (s *screen) succeeds() {
	s.u.Helper()
	s.sees("prompt> ").types("echo status $?\n").sees("status 0")
}

func (u *user) TestPromptIsAnsweredAndCtrlCArrivesOnce() {
	const command = `dibs run $L -- sh -c 'trap "echo interrupted" INT; echo asking; until read a; do :; done; echo "got $a"'`
	// dibs leads the session, and then is one step of a script that goes on to read.
	for _, script := range []string{"exec " + command, "trap : INT; " + command + `; read b; test "$b" = more`} {
		s := u.onTerminal(u.command("sh", "-c", script))
		s.sees("asking").types(ctrlC).sees("interrupted").types("yes\n").sees("got yes").types("more\n").exits(0)
		u.equal("interrupts", strings.Count(s.stdout.String(), "interrupted"), 1)
	}
}

func (u *user) TestCtrlCStopsALoopOrScript() {
	const loop = `for i in 1 2; do dibs run $L -- sh -c "echo round \$((40 + $i)); exec sleep 20"; done`
	s := u.shell()
	for _, line := range []string{loop, "bash -c '" + loop + "'"} {
		s.types(line + "\n").sees("round 41").types(ctrlC).sees("prompt> ").types("echo status $?\n").sees("status 130")
	}
	s.omits("round 42")
	s.types("for i in 1 2; do dibs run $L -- sh -c 'exit 130'; echo after $? $i; done\n").sees("after 130 2")
	u.run("true").exits(0)
}

func (u *user) TestWaitingLineIsLiveOnATerminal() {
	holder := u.hold("--owner", "ada")
	s := u.onTerminal(u.command("sh", "-c", "dibs run $L -- echo ran"))
	s.sees("\r\x1b[Kdibs: waited").sees("place 1").sees("held by ada").sees("\r\x1b[Kdibs: waited")
	holder.finish()
	s.sees("\r\x1b[Kran\r\n").exits(0)
	u.equal("lines", strings.Count(s.stdout.String(), "\n"), 1)
}

func (u *user) TestCtrlZSuspendsTheJobAndFgResumesIt() {
	s := u.shell()
	for _, command := range []string{"dibs run $L -- sh ask", "sh -c 'dibs run $L -- sh ask; exit'", "dibs run $L -- dibs run $L/2 -- sh ask"} {
		s.types(command + "\n").sees("asking").types("one\n").sees("got one")
		s.types(ctrlZ).sees("Stopped").sees("prompt> ").types("fg\n").sees("sh ask").types("two\n").sees("got two").succeeds()
	}
}

func (u *user) TestSuspendedJobDoesNotOutliveItsLease() {
	s := u.shell()
	s.types("dibs run --ttl 4 $L -- sh ask | cat\n").sees("asking").types("one\n").sees("got one").types(ctrlZ).sees("Stopped")
	u.run("true").exits(0)
	s.types("set -o pipefail; fg\n").sees("lost").sees("prompt> ").types("two\n").omits("got two")
}

func (u *user) TestBackgroundJobLeavesTheTerminalAlone() {
	s := u.shell()
	s.types("dibs run $L -- expr 6 \\* 7 & wait $!\n").sees("42\r\n").succeeds()
	s.types("dibs run $L -- sh ask &\n").sees("Stopped")
	s.types("fg\n").sees("fg\r\n").sees("sh ask").types("one\ntwo\n").sees("got two").succeeds()
}

func (u *user) TestPagerAndCommandShareTheTerminal() {
	u.must(syscall.Mkfifo(filepath.Join(u.dir, "gate"), 0o600))
	s := u.shell()
	s.types(`dibs run $L -- sh -c 'read a; echo $a; cat gate' | sh -c 'read a; echo "page $a"; read k </dev/tty; echo "key $k" >gate; cat'` + "\n")
	s.types("one\n").sees("page one").types("q\n").sees("key q").succeeds()
}
