package child

import (
	"cmp"
	"os"
	"os/exec"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// killedStatus is that of a process that KILL has ended elsewhere.
const killedStatus = 128 + 9

// job is a job object, whose processes Windows ends if this one dies.
type job struct {
	object    windows.Handle
	result    Result
	gone      chan struct{}
	unguarded chan struct{} // never closed
}

// resumeProcess stands in for ResumeThread, whose handle os/exec does not keep.
var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// Guard returns false: the job object does the guard's work.
func Guard() bool { return false }

func newJob() (*job, error) {
	object, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(object, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		_ = windows.CloseHandle(object)
		return nil, err
	}
	return &job{object: object, gone: make(chan struct{})}, nil
}

func (j *job) close() { _ = windows.CloseHandle(j.object) }

// start leaves the command on this console, where Ctrl-C reaches it directly. The
// command is suspended until it is in the job, so that nothing it starts is outside.
func (j *job) start(path string, args, env []string, _ schedule, _ Limits) error {
	cmd := &exec.Cmd{
		Path: path, Args: args, Env: env, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		SysProcAttr: &windows.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED},
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	var refused error
	_ = cmd.Process.WithHandle(func(process uintptr) {
		refused = windows.AssignProcessToJobObject(j.object, windows.Handle(process))
		if refused != nil {
			return
		}
		if status, _, _ := resumeProcess.Call(process); status != 0 {
			refused = windows.NTStatus(status)
		}
	})
	if refused != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return refused
	}
	go func() {
		defer close(j.gone)
		_ = cmd.Wait()
		j.result.Status = cmd.ProcessState.ExitCode()
		for !j.isEmpty() {
			time.Sleep(pollEvery)
		}
	}()
	return nil
}

func (j *job) isEmpty() bool {
	var accounting struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		_      [4]int64
		_, _   uint32
		active uint32
		_      uint32
	}
	err := windows.QueryInformationJobObject(j.object, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounting)), uint32(unsafe.Sizeof(accounting)), nil)
	return err != nil || accounting.active == 0
}

// limit does nothing, since there is no guard to keep the schedule.
func (j *job) limit(schedule) {}

// stop kills at once, because Windows has no TERM.
func (j *job) stop(schedule) { _ = windows.TerminateJobObject(j.object, killedStatus) }

// Shell gives the arguments that run a command line in the user's shell.
func Shell(line string) []string { return []string{cmp.Or(os.Getenv("ComSpec"), "cmd"), "/C", line} }

// OwnsTerminal reports whether this process may redraw a line on stderr, which is
// a console: only if that obeys escape sequences.
func OwnsTerminal() bool {
	var mode uint32
	return windows.GetConsoleMode(windows.Stderr, &mode) == nil && mode&windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING != 0
}

// DieOfInterrupt does nothing: no shell on Windows asks how a process ended.
func DieOfInterrupt() {}
