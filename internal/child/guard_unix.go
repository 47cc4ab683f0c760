//go:build unix

package child

import (
	"encoding/binary"
	"encoding/gob"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The guard is a second process of this program, and the command's parent. It
// knows the first deadline before the command exists, and is told each new one, so
// it stops the family in time also when dibs is frozen or killed.
//
// Over their socket dibs sends one launch, and after the first report only orders.

// guardName has no "dibs" in it, so that `pkill -9 dibs` spares the guard.
const guardName = "lock-guard"

type launch struct {
	Path       string
	Args, Env  []string
	Foreground bool // give the command the terminal
	Order      order
}

// order has times on the system's clock, not durations, so that it stays true
// however late it is written or read.
type order struct {
	Term, Kill time.Duration
	Grace      time.Duration // from TERM to KILL, if dibs dies before Term
}

// report has one piece of news. The first is Started, Failed or, for a launch that
// came after its deadline, Gone.
type report struct {
	Started int // the command's pid
	Failed  syscall.Errno
	Stopped syscall.Signal // a process of the command's group
	Ended   *Result        // the command
	Gone    bool           // the whole family
}

func clock() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // fails only for an unknown clock
	return time.Duration(now.Nano())
}

// notifyRelayed sends to ch the signals that are passed on to the command.
func notifyRelayed(ch chan<- os.Signal) {
	NotifyEnd(ch)
	signal.Notify(ch, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGWINCH)
}

func asksToEnd(sig os.Signal) bool { return slices.Contains(endSignals, sig.(syscall.Signal)) }

// Guard does the guard's work and returns true, if this process was started as
// one. The program must call it before anything else.
func Guard() bool {
	if os.Args[0] != guardName || len(os.Args) != 2 {
		return false
	}
	fd, err := strconv.Atoi(os.Args[1])
	if err != nil {
		return false
	}
	unix.CloseOnExec(fd)
	guard(os.NewFile(uintptr(fd), "dibs"))
	return true
}

func guard(socket *os.File) {
	signals := make(chan os.Signal, 32)
	notifyRelayed(signals) // a command may signal its parent
	setName(guardName)
	adoptOrphans()
	var l launch
	if gob.NewDecoder(socket).Decode(&l) != nil {
		return // no command is to start
	}
	reports := gob.NewEncoder(socket)
	tell := func(r report) { _ = reports.Encode(r) } // dibs may have been killed
	if l.Order.Term <= clock() {
		tell(report{Gone: true})
		return
	}
	pid, err := l.start()
	if err != nil {
		errno, _ := errors.AsType[syscall.Errno](err)
		tell(report{Failed: errno})
		return
	}
	tell(report{Started: pid})

	f := family{os.Getpid(), pid}
	commandGone, gone := make(chan struct{}), make(chan struct{})
	go func() { // all end with this process
		for sig := range signals {
			if asksToEnd(sig) {
				f.askToEnd(sig.(syscall.Signal), l.Order.Grace/2, commandGone)
			} else {
				send(f.group, sig.(syscall.Signal))
			}
		}
	}()
	go func() {
		o := lastOrder(socket, l.Order)
		go f.killAfter(o.Kill-clock(), gone) // on time, however long the other signals take
		f.askToEnd(unix.SIGTERM, (o.Kill-clock())/2, commandGone)
		f.wake()
	}()
	f.wait(true, func(child int, status unix.WaitStatus) {
		switch {
		case !ended(status):
			if group, _ := unix.Getpgid(child); group == pid {
				tell(report{Stopped: status.StopSignal()})
			}
		case child == pid && !isClosed(commandGone):
			close(commandGone)
			tell(report{Ended: resultOf(status)})
		}
	})
	close(gone)
	tell(report{Gone: true})
}

func resultOf(status unix.WaitStatus) *Result {
	if status.Signaled() {
		return &Result{Status: 128 + int(status.Signal()), Signalled: true}
	}
	return &Result{Status: status.ExitStatus()}
}

func (l launch) start() (pid int, err error) {
	attr := &syscall.ProcAttr{Env: l.Env, Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setpgid: true}}
	if tty, err := openTTY(); err == nil {
		defer func() { _ = unix.Close(tty) }()
		attr.Sys.Foreground, attr.Sys.Ctty = l.Foreground, tty
		// So that the command stops on these even if they were ignored.
		signal.Notify(make(chan os.Signal, 1), unix.SIGTTIN, unix.SIGTTOU)
	}
	pid, err = syscall.ForkExec(l.Path, l.Args, attr)
	if errors.Is(err, unix.ENOEXEC) { // a script with no #! line, which execvp runs too
		return syscall.ForkExec("/bin/sh", append([]string{"sh", "--", l.Path}, l.Args[1:]...), attr)
	}
	return pid, err
}

// lastOrder reads orders until the deadline of one has passed, or their sender
// has gone. It never acts on an order while a newer one is waiting.
func lastOrder(socket *os.File, o order) order {
	fds := []unix.PollFd{{Fd: int32(socket.Fd()), Events: unix.POLLIN}}
	for {
		left := o.Term - clock()
		// The kernel lets a poll run late by a share of its timeout.
		timeout := min(max(left+time.Millisecond-1, 0), time.Second)
		switch ready, err := unix.Poll(fds, int(timeout.Milliseconds())); {
		case errors.Is(err, unix.EINTR):
		case ready > 0:
			if binary.Read(socket, binary.NativeEndian, &o) != nil {
				o.Kill = min(o.Kill, clock()+o.Grace)
				return o
			}
		case left <= 0:
			return o
		}
	}
}
