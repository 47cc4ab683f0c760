package child

import (
	"os"
	"os/exec"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// killedStatus is that of a process that KILL has ended elsewhere.
const killedStatus = 128 + 9

// group is a job object, whose processes Windows ends if this one dies.
type group struct {
	signalled bool // never: Windows has only exit codes
	job       windows.Handle
	status    int
	gone      chan struct{}
}

// Guard returns false: the job object does the guard's work.
func Guard() bool { return false }

func newGroup() (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		_ = windows.CloseHandle(job)
		return nil, err
	}
	return &group{job: job, gone: make(chan struct{})}, nil
}

func (g *group) close() { _ = windows.CloseHandle(g.job) }

// start leaves the command on this console, where Ctrl-C reaches it directly.
func (g *group) start(path string, args []string, _ time.Time, _ time.Duration) error {
	cmd := &exec.Cmd{Path: path, Args: args, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	if err := cmd.Start(); err != nil {
		return err
	}
	var refused error
	_ = cmd.Process.WithHandle(func(process uintptr) {
		refused = windows.AssignProcessToJobObject(g.job, windows.Handle(process))
	})
	// A process that has ended already is refused too, and cannot be killed.
	if refused != nil && cmd.Process.Kill() == nil {
		_ = cmd.Wait()
		return refused
	}
	go func() {
		defer close(g.gone)
		_ = cmd.Wait()
		g.status = cmd.ProcessState.ExitCode()
		for !g.isEmpty() {
			time.Sleep(pollEvery)
		}
	}()
	return nil
}

func (g *group) isEmpty() bool {
	var accounting struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		_      [4]int64
		_, _   uint32
		active uint32
		_      uint32
	}
	err := windows.QueryInformationJobObject(g.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounting)), uint32(unsafe.Sizeof(accounting)), nil)
	return err != nil || accounting.active == 0
}

// limit has nobody to tell.
func (g *group) limit(time.Time) {}

// stop kills at once, because Windows has no TERM.
func (g *group) stop(time.Time) { g.kill() }

func (g *group) kill() { _ = windows.TerminateJobObject(g.job, killedStatus) }

// OwnsTerminal reports whether this process may redraw a line on stderr, which is
// a console: only if that obeys escape sequences.
func OwnsTerminal() bool {
	var mode uint32
	return windows.GetConsoleMode(windows.Stderr, &mode) == nil && mode&windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING != 0
}

// DieOfInterrupt does nothing: no shell on Windows asks how a process ended.
func DieOfInterrupt() {}
