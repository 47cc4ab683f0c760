//go:build unix

package child

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// stopTime is how long a signal gets to stop this process. The kernel drops it
// where no shell could continue the job.
const stopTime = 100 * time.Millisecond

// terminal makes two process groups act as one job: the command's, and this
// process's own, which may hold a pager or the calling script too. Only one group
// can use the terminal at a time, so it goes to whichever last asked for it.
type terminal struct {
	fd           int
	own, command int
	signals      chan<- os.Signal
	wanted       bool // by the command
	pausing      bool // the command has been sent TSTP
}

func openTTY() (fd int, err error) {
	return unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
}

func openTerminal(signals chan<- os.Signal) *terminal {
	fd, err := openTTY()
	if err != nil {
		return nil
	}
	own, _ := unix.Getpgid(0)
	t := &terminal{fd: fd, own: own, signals: signals}
	// A command typed by itself at a prompt has nobody to share with.
	t.wanted = own == os.Getpid() && t.foreground() == own && term.IsTerminal(0) && term.IsTerminal(1)
	signal.Notify(signals, unix.SIGTTIN, unix.SIGTTOU, unix.SIGTSTP)
	return t
}

// leaveCommand takes the terminal back from the command's group, which is empty.
func (t *terminal) leaveCommand() {
	if t.foreground() == t.command {
		t.reclaim()
	}
}

// say lets f write to the terminal, also where `stty tostop` is set.
func (t *terminal) say(f func()) {
	signal.Ignore(unix.SIGTTOU)
	defer signal.Notify(t.signals, unix.SIGTTOU)
	f()
}

func (t *terminal) close() {
	t.leaveCommand()
	signal.Ignore(unix.SIGTTIN, unix.SIGTTOU)
	_ = unix.Close(t.fd)
}

func (t *terminal) foreground() int { return foregroundOf(t.fd) }

func (t *terminal) giveTo(group int) {
	signal.Ignore(unix.SIGTTOU) // which a background process gets for this
	_ = unix.IoctlSetPointerInt(t.fd, unix.TIOCSPGRP, group)
	signal.Notify(t.signals, unix.SIGTTOU)
}

// reclaim also wakes those of the job that were stopped for want of the terminal.
func (t *terminal) reclaim() {
	t.giveTo(t.own)
	send(t.own, unix.SIGCONT)
}

func (t *terminal) inForeground() bool {
	group := t.foreground()
	return group == t.own || group == t.command
}

// onJobStop handles a signal that would have stopped this process.
func (t *terminal) onJobStop(sig syscall.Signal) {
	if sig != unix.SIGTSTP && t.inForeground() {
		t.wanted = false
		t.reclaim()
		return
	}
	// This process follows once the command has stopped, and renews until then.
	t.pausing = true
	send(t.command, unix.SIGTSTP)
}

// onCommandStop handles a signal that has stopped the command.
func (t *terminal) onCommandStop(sig syscall.Signal) {
	switch {
	case sig == unix.SIGTTIN || sig == unix.SIGTTOU:
		t.wanted = true
		if !t.inForeground() {
			suspend(-t.own, sig)
		}
	case t.foreground() == t.command: // so the rest of the job has seen no Ctrl-Z
		t.giveTo(t.own)
		suspend(-t.own, unix.SIGTSTP)
	case t.pausing:
		suspend(os.Getpid(), unix.SIGTSTP)
	default:
		return // whoever stopped it can continue it
	}
	t.pausing = false
	if t.wanted && t.foreground() == t.own {
		t.giveTo(t.command)
	}
	send(t.command, unix.SIGCONT)
}

// suspend stops this process, or its group, and returns when it is continued.
func suspend(target int, sig syscall.Signal) {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, unix.SIGCONT)
	defer signal.Stop(continued)
	restore := sendStop(target, sig)
	defer restore()
	select {
	case <-continued:
	case <-time.After(stopTime):
	}
}

// OwnsTerminal reports whether this process may redraw a line on stderr, which is
// a terminal: not from the background of a shell.
func OwnsTerminal() bool {
	own, _ := unix.Getpgid(0)
	group := foregroundOf(unix.Stderr)
	return group == own || group == 0 // not the controlling terminal, so no shell minds
}

// DieOfInterrupt ends this process by INT, if a shell at a terminal started it.
// The shell reports 130 either way, but only this stops its loop or script.
func DieOfInterrupt() {
	tty, err := os.Open("/dev/tty")
	if session, _ := unix.Getsid(0); err != nil || tty.Close() != nil || session == os.Getpid() {
		return
	}
	signal.Reset(unix.SIGINT)
	_ = unix.Kill(os.Getpid(), unix.SIGINT)
	time.Sleep(stopTime) // another thread may be the one to get it
}
