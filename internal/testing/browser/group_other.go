//go:build !unix

package browser

import "os/exec"

func inOwnGroup(cmd *exec.Cmd) func() { return func() { _, _ = cmd.Process.Kill(), cmd.Wait() } }
