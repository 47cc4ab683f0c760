//go:build unix

package child

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// lookEvery is how often a group is looked at while it is expected to end.
const lookEvery = 20 * time.Millisecond

// group is the command's process group, which the command leads.
type group struct {
	id       int
	grace    time.Duration
	guard    *guard
	terminal *terminal // nil without a controlling terminal
	signals  chan os.Signal

	exited    bool // the leader has
	status    int
	signalled bool
	gone      chan struct{}
}

func newGroup() (*group, error) {
	guard, err := startGuard()
	if err != nil {
		return nil, err
	}
	g := &group{guard: guard, signals: make(chan os.Signal, 32), gone: make(chan struct{})}
	// From now on, so that none is lost between the grant and the start.
	NotifyEnd(g.signals)
	// A closed stderr must not end this process. Ignoring would pass to the command.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	return g, nil
}

func (g *group) close() { g.guard.dismiss() }

func (g *group) start(path string, args []string, deadline time.Time, grace time.Duration) (err error) {
	adoptOrphans()
	children := make(chan os.Signal, 1)
	signal.Notify(children, unix.SIGCHLD)
	signal.Notify(g.signals, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGWINCH)

	attr := &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setpgid: true}}
	if g.terminal = openTerminal(g.signals); g.terminal != nil {
		attr.Sys.Foreground, attr.Sys.Ctty = g.terminal.wanted, g.terminal.fd
	}
	g.id, err = syscall.ForkExec(path, args, attr)
	if errors.Is(err, unix.ENOEXEC) { // a script with no #! line, which execvp runs too
		g.id, err = syscall.ForkExec("/bin/sh", append([]string{"sh", "--", path}, args[1:]...), attr)
	}
	if err != nil {
		if attr.Sys.Foreground {
			g.terminal.giveTo(g.terminal.own)
		}
		return err
	}
	g.grace = grace
	g.limit(deadline)
	if g.terminal != nil {
		g.terminal.attach(g.id)
	}
	go g.tend(children)
	return nil
}

// limit has the guard stop the group at the deadline.
func (g *group) limit(deadline time.Time) {
	_ = g.guard.order(g.id, deadline, g.grace) // stop makes up for a guard that has gone
}

// stop leaves the TERM to the guard, which may have sent it already.
func (g *group) stop(from time.Time) {
	if g.guard.order(g.id, from, g.grace) != nil {
		terminate(g.id)
	}
}

func (g *group) kill() { send(g.id, unix.SIGKILL) }

// send signals a group. One that has gone, or is another user's, is past helping.
func send(group int, sig syscall.Signal) { _ = unix.Kill(-group, sig) }

// terminate also wakes the group, since a stopped process cannot act on TERM.
func terminate(group int) {
	send(group, unix.SIGTERM)
	send(group, unix.SIGCONT)
}

func isEmpty(group int) bool { return errors.Is(unix.Kill(-group, 0), unix.ESRCH) }

// tend passes signals on and reaps, until the group is empty.
func (g *group) tend(children <-chan os.Signal) {
	defer close(g.gone)
	var look <-chan time.Time
	for {
		select {
		case sig := <-g.signals:
			g.relay(sig.(syscall.Signal))
		case <-children:
		case <-look:
		}
		if g.reap(); !g.exited {
			continue
		}
		if isEmpty(g.id) {
			break
		}
		look = time.After(lookEvery) // those that remain need not be children
	}
	if g.terminal != nil {
		g.terminal.close()
	}
}

func (g *group) relay(sig syscall.Signal) {
	switch sig {
	case unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU:
		g.terminal.onJobStop(sig)
	default:
		send(g.id, sig)
	}
}

// reap takes every child, because a zombie would count as a member of the group.
func (g *group) reap() {
	for {
		var status unix.WaitStatus
		pid, _ := unix.Wait4(-1, &status, unix.WNOHANG|unix.WUNTRACED, nil)
		switch {
		case pid <= 0:
			return
		case !status.Exited() && !status.Signaled():
			if group, _ := unix.Getpgid(pid); group == g.id && g.terminal != nil {
				g.terminal.onCommandStop(status.StopSignal())
			}
		case pid == g.guard.pid:
			g.guard.pid = 0
		case pid == g.id && status.Signaled():
			g.exited, g.signalled, g.status = true, true, 128+int(status.Signal())
		case pid == g.id:
			g.exited, g.status = true, status.ExitStatus()
		}
	}
}
