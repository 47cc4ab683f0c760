package child

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ownProgram names this very program, also after a deploy has replaced its file.
func ownProgram() (string, error) { return "/proc/self/exe", nil }

// adoptOrphans makes the command's orphans children of this process. The first
// process of a container may never reap them, and then the group would never end.
func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// sendStop sends a stop signal, which has its default effect on this process
// until restore is called. os/signal cannot give that back to a signal it has caught.
func sendStop(target int, sig syscall.Signal) (restore func()) {
	var byDefault, caught action
	swapAction(sig, &byDefault, &caught)
	_ = unix.Kill(target, sig)
	return func() { swapAction(sig, &caught, nil) }
}

// action has room for the kernel's struct sigaction. All zeros is SIG_DFL.
type action [8]uint64

func swapAction(sig syscall.Signal, to, from *action) {
	const maskSize = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(to)), uintptr(unsafe.Pointer(from)), maskSize, 0, 0)
}

// foregroundOf gives the group that has the terminal, or 0.
func foregroundOf(fd int) int {
	group, _ := unix.IoctlGetUint32(fd, unix.TIOCGPGRP)
	return int(group)
}
