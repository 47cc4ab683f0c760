//go:build unix

package child

import (
	"encoding/binary"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// guardName has no "dibs" in it, so that `pkill -9 dibs` spares the guard.
const guardName = "lock-guard"

// guard is a second process of this program. It is told each deadline, and so
// stops the group in time also when this process is frozen or killed.
type guard struct {
	pid    int // 0 once it has been reaped
	orders *os.File
}

// order has a time on the system's clock, not a duration, so that it stays true
// however late it is written or read.
type order struct {
	Group           int64
	Deadline, Grace time.Duration
}

func clock() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // fails only for an unknown clock
	return time.Duration(now.Nano())
}

func startGuard() (*guard, error) {
	program, err := ownProgram()
	if err != nil {
		return nil, err
	}
	in, orders, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }()
	// It has a session of its own, out of reach of the terminal and of signals to
	// the job, and keeps no reader of this process's output waiting.
	pid, err := syscall.ForkExec(program, []string{guardName}, &syscall.ProcAttr{
		Files: []uintptr{in.Fd(), in.Fd(), in.Fd()}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		_ = orders.Close()
		return nil, err
	}
	return &guard{pid, orders}, nil
}

func (g *guard) order(group int, deadline time.Time, grace time.Duration) error {
	now := clock() // first, so that a pause here makes the deadline earlier
	return binary.Write(g.orders, binary.NativeEndian, order{int64(group), now + time.Until(deadline), grace})
}

func (g *guard) dismiss() {
	if g.pid != 0 {
		_ = unix.Kill(g.pid, unix.SIGKILL)
		_, _ = unix.Wait4(g.pid, nil, 0, nil)
	}
	_ = g.orders.Close()
}

// Guard does the guard's work and returns true, if this process was started as
// one. The program must call it before anything else.
func Guard() bool {
	if os.Args[0] != guardName {
		return false
	}
	signal.Ignore(unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM)
	var o order
	if binary.Read(os.Stdin, binary.NativeEndian, &o) != nil {
		return true // no command was started
	}
	o = lastOrder(o)
	group := int(o.Group)
	terminate(group)
	for !isEmpty(group) {
		left := o.Deadline + o.Grace - clock()
		if left <= 0 {
			send(group, unix.SIGKILL)
			break
		}
		time.Sleep(min(left, lookEvery))
	}
	return true
}

// lastOrder reads orders until the deadline of one has passed, or their sender
// has gone. It never acts on an order while a newer one is waiting.
func lastOrder(o order) order {
	stdin := []unix.PollFd{{Fd: 0, Events: unix.POLLIN}}
	for {
		left := o.Deadline - clock()
		// The kernel lets a poll run late by a share of its timeout.
		timeout := min(max(left+time.Millisecond-1, 0), time.Second)
		switch ready, _ := unix.Poll(stdin, int(timeout.Milliseconds())); {
		case ready > 0:
			if binary.Read(os.Stdin, binary.NativeEndian, &o) != nil {
				o.Deadline = min(o.Deadline, clock())
				return o
			}
		case left <= 0:
			return o
		}
	}
}
