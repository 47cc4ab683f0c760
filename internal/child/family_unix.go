//go:build unix

package child

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A family that is expected to end is polled after firstPoll, and then less and less
// often. SIGCHLD tells of a death, but nothing tells when a member becomes a daemon.
const firstPoll, longestPoll = 10 * time.Millisecond, 500 * time.Millisecond

type process struct {
	pid, parent, group, session int
	name                        string
	zombie                      bool
	nested                      bool // it is, or is under, the guard of another dibs run
}

// family is the command's process group, and every other descendant of root that
// is still in root's session. One that has a session of its own is a daemon.
type family struct {
	root  int // adopts the orphans
	group int // which the command leads; 0 if that is not known
}

// members picks the family from all processes.
func (f family) members(all []process) (members []process) {
	children := map[int][]process{}
	var root process
	for _, p := range all {
		if p.pid == f.root {
			root = p
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	if root.pid == 0 {
		return nil
	}
	for next := []process{root}; len(next) > 0; next = next[1:] {
		parent := next[0]
		for _, p := range children[parent.pid] {
			if p.group == root.group {
				continue // left to dibs by a script that ended in `exec dibs run`
			}
			p.nested = parent.nested || p.name == guardName
			next = append(next, p)
			// A zombie counts, since it may have forked while the list was read,
			// unless its parent is a daemon, which may never reap it.
			if p.session == root.session && (!p.zombie || parent.session == root.session) {
				members = append(members, p)
			}
		}
	}
	return members
}

// signal sends sig to each member once. It goes to whole groups where it can,
// which also reaches a process that is being forked.
func (f family) signal(sig syscall.Signal) {
	all := processes()
	members := f.members(all)
	outsiders := map[int]int{} // in each group
	for _, p := range all {
		outsiders[p.group]++
	}
	for _, p := range members {
		outsiders[p.group]--
	}
	send(f.group, sig)
	sent := map[int]bool{f.group: true}
	for _, p := range members {
		switch {
		case sent[p.group]:
		case p.nested && sig != unix.SIGKILL: // the inner dibs passes it on
		case outsiders[p.group] > 0 || p.group <= 1:
			_ = unix.Kill(p.pid, sig)
		default:
			sent[p.group] = true
			send(p.group, sig)
		}
	}
}

// askToEnd sends sig to the command, and then to the others: when commandGone is
// closed, or after patience.
//
// Many commands pass such a signal on to their children, and some programs take a
// second one as an order to quit without cleaning up. So the command gets time to end
// its children in its own way. A shell that waits for a child passes nothing on, and
// so the others cannot be left out for good.
func (f family) askToEnd(sig syscall.Signal, patience time.Duration, commandGone <-chan struct{}) {
	present := pids()
	if present == nil || isClosed(commandGone) {
		f.signal(sig)
		return
	}
	_ = unix.Kill(f.group, sig)
	go func() {
		select {
		case <-commandGone:
			f.signal(sig)
		case <-time.After(patience):
			f.signalOthers(sig, present)
		}
	}()
}

// signalOthers sends sig to the members among pids and to their descendants, but not to
// the command. What that has started since is its clean-up, and is spared as well.
func (f family) signalOthers(sig syscall.Signal, pids []int) {
	signalled := map[int]bool{}
	for _, p := range f.members(processes()) { // parents come first
		if p.pid == f.group || p.nested {
			continue
		}
		if signalled[p.parent] || slices.Contains(pids, p.pid) {
			signalled[p.pid] = true
			_ = unix.Kill(p.pid, sig)
		}
	}
}

// wake lets members that are stopped act on the signals that they were sent.
func (f family) wake() { f.signal(unix.SIGCONT) }

// killAfter sends KILL after d, and again until gone is closed, because a member
// may start a new group between the look and the signal. The command's group does not
// wait for the look, which on a busy host can take longer than the lock has left.
func (f family) killAfter(d time.Duration, gone <-chan struct{}) {
	for pause := firstPoll; ; d, pause = pause, min(2*pause, longestPoll) {
		select {
		case <-gone:
			return
		case <-time.After(d):
			send(f.group, unix.SIGKILL)
			f.signal(unix.SIGKILL)
		}
	}
}

// wait reaps until the family has gone. Only root can call it. If the command is
// still to end, running is true, and seen is told of that and of each stop.
func (f family) wait(running bool, seen func(pid int, status unix.WaitStatus)) {
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, unix.SIGCHLD)
	defer signal.Stop(deaths)
	var look <-chan time.Time
	for pause := firstPoll; ; {
		childless := reap(func(pid int, status unix.WaitStatus) {
			running = running && (pid != f.group || !ended(status))
			seen(pid, status)
		})
		if !running {
			if isEmpty(f.group) && (childless || len(f.members(processes())) == 0) {
				return
			}
			look, pause = time.After(pause), min(2*pause, longestPoll)
		}
		select {
		case <-deaths:
		case <-look:
		}
	}
}

// reap collects the status of each child that has ended or stopped, and reports whether no child is left.
func reap(seen func(pid int, status unix.WaitStatus)) (childless bool) {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG|unix.WUNTRACED, nil)
		if pid <= 0 {
			return errors.Is(err, unix.ECHILD)
		}
		seen(pid, status)
	}
}

func ended(status unix.WaitStatus) bool { return status.Exited() || status.Signaled() }

// send signals a group. Nothing can be done about one that has gone, or is another user's.
func send(group int, sig syscall.Signal) {
	if group > 0 {
		_ = unix.Kill(-group, sig)
	}
}

func isEmpty(group int) bool { return group == 0 || errors.Is(unix.Kill(-group, 0), unix.ESRCH) }
