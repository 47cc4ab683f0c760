//go:build unix

package child

import (
	"cmp"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// lingerTime is how long processes may outlast the command before the user is told.
const lingerTime = time.Second

// job is dibs's side of a command: it gives the guard its orders, passes signals
// on, shares the terminal, and ends the family itself if the guard cannot.
type job struct {
	guard    *os.Process
	socket   *os.File
	family   family
	grace    time.Duration
	terminal *terminal // nil without a controlling terminal
	signals  chan os.Signal
	children chan os.Signal // CHLD

	result    Result
	gone      chan struct{}
	unguarded chan struct{} // closed if the guard dies before the family
}

// Shell gives the arguments that run a command line in the user's shell.
func Shell(line string) []string { return []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", line} }

func newJob() (*job, error) {
	j := &job{signals: make(chan os.Signal, 32), gone: make(chan struct{}), unguarded: make(chan struct{})}
	if err := j.startGuard(); err != nil {
		return nil, err
	}
	j.children = make(chan os.Signal, 1)
	signal.Notify(j.children, unix.SIGCHLD)
	go j.keepGuardAwake()
	// From now on, so that none is lost between the grant and the start.
	NotifyEnd(j.signals)
	// A closed stderr must not end this process.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	return j, nil
}

func (j *job) startGuard() error {
	program, err := ownProgram()
	if err != nil {
		return err
	}
	// The guard's end keeps its number, so that it hides none of the files that the command inherits.
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(ends[1]) }()
	unix.CloseOnExec(ends[0])
	j.socket = os.NewFile(uintptr(ends[0]), guardName)
	// A group of its own keeps it out of reach of the terminal and of signals to the job.
	j.guard, err = os.StartProcess(program, []string{guardName, strconv.Itoa(ends[1])}, &os.ProcAttr{
		Env: []string{}, Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}, Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		_ = j.socket.Close()
	}
	return err
}

// keepGuardAwake wakes the guard whenever someone has stopped it.
func (j *job) keepGuardAwake() {
	for range j.children {
		_ = j.guard.Signal(unix.SIGCONT)
		if os.Getpid() == 1 { // the first process of a container is given the orphans of others too
			reap(func(int, unix.WaitStatus) {})
		}
	}
}

func (j *job) close() {
	signal.Stop(j.children)
	close(j.children)
	_ = j.guard.Kill()
	_, _ = j.guard.Wait()
	_ = j.socket.Close()
}

func (j *job) start(path string, args, env []string, s schedule, l Limits) error {
	adoptOrphans() // in case the guard dies
	notifyRelayed(j.signals)
	j.terminal, j.grace = openTerminal(j.signals), l.Grace
	foreground := j.terminal != nil && j.terminal.wanted
	if gob.NewEncoder(j.socket).Encode(launch{path, args, env, foreground, j.order(s)}) != nil {
		return ErrUnguarded
	}
	reports := gob.NewDecoder(j.socket)
	var first report
	_ = reports.Decode(&first) // the command may have started although the guard has died, and supervise sees to that
	switch {
	case first.Failed != 0:
		if foreground {
			j.terminal.giveTo(j.terminal.own)
		}
		return first.Failed
	case first.Gone:
		close(j.gone)
		return nil
	}
	j.family = family{j.guard.Pid, first.Started}
	if j.terminal != nil {
		j.terminal.command = first.Started
	}
	go j.supervise(receive(reports), l.OnLinger)
	return nil
}

// receive gives the guard's reports, up to the last or until the guard dies.
func receive(from *gob.Decoder) <-chan report {
	reports := make(chan report)
	go func() {
		defer close(reports)
		for r := (report{}); !r.Gone; reports <- r {
			r = (report{})
			if from.Decode(&r) != nil {
				return
			}
		}
	}()
	return reports
}

func (j *job) order(s schedule) order {
	now := clock() // first, so that a pause here makes the times earlier
	return order{now + time.Until(s.term), now + time.Until(s.kill), j.grace}
}

// limit has the guard keep the schedule.
func (j *job) limit(s schedule) {
	_ = binary.Write(j.socket, binary.NativeEndian, j.order(s)) // supervise notices a guard that has gone
}

// stop has the guard end the family, and sends KILL itself only if the guard dies. It sends
// no TERM, since the guard may have sent one already.
func (j *job) stop(s schedule) {
	j.limit(s)
	go func() {
		select {
		case <-j.gone:
		case <-j.unguarded:
			j.orphans().killAfter(time.Until(s.kill), j.gone)
		}
	}()
}

// orphans is the family once the guard has died, and this process has adopted it.
func (j *job) orphans() family { return family{os.Getpid(), j.family.group} }

// supervise passes signals on and follows the guard's reports, until the family has gone.
func (j *job) supervise(reports <-chan report, onLinger func([]string)) {
	defer close(j.gone)
	if j.terminal != nil {
		defer j.terminal.close()
	}
	var linger, look <-chan time.Time
	for {
		select {
		case sig := <-j.signals:
			j.relay(sig.(syscall.Signal))
		case <-linger:
			j.tellOfLingering(onLinger)
		case <-look: // so that Ctrl-C reaches those that remain in other groups
			if isEmpty(j.family.group) {
				j.terminal.leaveCommand()
			}
		case r, guarded := <-reports:
			switch {
			case !guarded:
				j.endOrphans()
				return
			case r.Gone:
				return
			case r.Ended != nil:
				j.result, linger = *r.Ended, time.After(lingerTime)
				if j.terminal != nil {
					look = time.Tick(pollEvery)
				}
			case j.terminal != nil:
				j.terminal.onCommandStop(r.Stopped)
			}
		}
	}
}

// endOrphans stops a family that nothing would stop if dibs died too.
func (j *job) endOrphans() {
	_, _ = j.guard.Wait() // only then have its children become this process's
	j.orphans().signal(unix.SIGTERM)
	j.orphans().wake()
	close(j.unguarded)
	j.orphans().wait(false, func(int, unix.WaitStatus) {})
}

func (j *job) relay(sig syscall.Signal) {
	switch {
	case sig == unix.SIGTSTP || sig == unix.SIGTTIN || sig == unix.SIGTTOU:
		j.terminal.onJobStop(sig)
	case !asksToEnd(sig):
		send(j.family.group, sig)
	case j.terminal != nil && sig != unix.SIGTERM:
		j.family.signal(sig) // a terminal sends Ctrl-C and a hang-up to a whole job at once
	default:
		_ = j.guard.Signal(sig) // as the command's parent, it knows when that has gone
	}
}

func (j *job) tellOfLingering(onLinger func([]string)) {
	var names []string
	for _, p := range j.family.members(processes()) {
		names = append(names, fmt.Sprintf("%s (pid %d)", p.name, p.pid))
	}
	if names == nil {
		names = []string{fmt.Sprintf("process group %d", j.family.group)}
	}
	if j.terminal == nil {
		onLinger(names)
	} else {
		j.terminal.say(func() { onLinger(names) })
	}
}
