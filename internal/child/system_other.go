//go:build unix && !linux

package child

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func ownProgram() (string, error) { return os.Executable() }

// adoptOrphans leaves them to init, which reaps them.
func adoptOrphans() {}

func setName(string) {}

// processes lists none, so a family is only the command's group. Without
// adoptOrphans a list would not show whose descendant an orphan is.
func processes() []process { return nil }

func pids() []int { return nil }

// sendStop sends STOP, because os/signal cannot give a signal that it has caught
// its default effect back. It spares a session's first group, which no shell
// could continue.
func sendStop(target int, _ syscall.Signal) (restore func()) {
	session, _ := unix.Getsid(0)
	if group, _ := unix.Getpgid(0); group != session {
		_ = unix.Kill(target, unix.SIGSTOP)
	}
	return func() {}
}

// foregroundOf gives the group that has the terminal, or 0.
func foregroundOf(fd int) int {
	group, _ := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return group
}
