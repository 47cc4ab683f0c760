//go:build unix

package browser

import (
	"os/exec"
	"syscall"
	"time"
)

// inOwnGroup prepares a command, and gives the way to end it with its children.
func inOwnGroup(cmd *exec.Cmd) func() {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return func() {
		group := -cmd.Process.Pid
		_ = syscall.Kill(group, syscall.SIGTERM) // so that a virtual screen removes its lock file
		go func() { _ = cmd.Wait() }()
		for deadline := time.Now().Add(2 * time.Second); syscall.Kill(group, 0) == nil && time.Now().Before(deadline); {
			time.Sleep(20 * time.Millisecond)
		}
		_ = syscall.Kill(group, syscall.SIGKILL)
	}
}
