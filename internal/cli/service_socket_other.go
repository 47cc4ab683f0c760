//go:build !unix

package cli

import "net"

func listenPrivately(string) (net.Listener, error) {
	return nil, invalid("listen", "a socket needs the file permissions of Unix: give HOST:PORT")
}
