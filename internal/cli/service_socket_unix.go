//go:build unix

package cli

import (
	"net"
	"syscall"
)

// listenPrivately leaves no moment in which another user could connect, as a chmod afterwards would.
func listenPrivately(path string) (net.Listener, error) {
	usual := syscall.Umask(0o177)
	defer syscall.Umask(usual)
	return net.Listen("unix", path)
}
