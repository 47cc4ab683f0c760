package child

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ownProgram names this very program, also after a deploy has replaced its file.
func ownProgram() (string, error) { return "/proc/self/exe", nil }

// adoptOrphans makes the orphans among this process's descendants its children, so
// that they can still be found, and are reaped.
func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// setName replaces "exe" as the name that ps and [processes] give for this process.
func setName(name string) { _ = os.WriteFile("/proc/self/comm", []byte(name), 0) }

// pids lists the processes that can be seen.
func pids() (all []int) {
	// The /proc of another PID namespace has numbers that mean other processes here.
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			all = append(all, pid)
		}
	}
	return all
}

// processes describes each of [pids].
func processes() (all []process) {
	for _, pid := range pids() {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		// The name is in brackets, and may have brackets of its own.
		from, to := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
		if from < 0 || to < from {
			continue // it has just ended
		}
		p, state := process{pid: pid, name: string(stat[from+1 : to])}, ""
		if _, err := fmt.Sscan(string(stat[to+1:]), &state, &p.parent, &p.group, &p.session); err == nil {
			p.zombie = state == "Z"
			all = append(all, p)
		}
	}
	return all
}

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
