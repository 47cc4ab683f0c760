package testbed

import (
	"os/exec"
	"syscall"
)

// EndWithTests has the command killed if the tests end without cleaning up.
func EndWithTests(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
