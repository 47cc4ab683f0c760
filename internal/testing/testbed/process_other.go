//go:build !linux

package testbed

import "os/exec"

// EndWithTests does nothing: only Linux ties a process to its parent.
func EndWithTests(*exec.Cmd) {}
