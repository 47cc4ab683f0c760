package testbed

import (
	"bytes"
	"fmt"
	"net"
)

// A client that learns of a sentinel may dial it without its Dialer, and so from
// Home. To tell whose connection that is, a sentinel has an alias for each host,
// which takes the place of the address that it announces in whatever that host's
// clients read. All are of one length, so that replies stay well-formed.

// alias gives the IP address at which the viewer finds a host's sentinel. Viewer 0
// stands for the servers.
func alias(viewer int, of *Host) string { return fmt.Sprint(aliasPrefix(viewer), of.number) }

func aliasPrefix(viewer int) string { return fmt.Sprintf("127.%d.0.", 100+viewer) }

func showAliases(viewer *Host) func([]byte) []byte {
	announced, own := []byte(aliasPrefix(0)), []byte(aliasPrefix(viewer.number))
	return func(reply []byte) []byte {
		if !bytes.Contains(reply, announced) {
			return reply
		}
		return bytes.ReplaceAll(reply, announced, own)
	}
}

// announce gives the IP address that a new sentinel is to announce.
func (n *Net) announce(sentinel *Server) string {
	n.sentinels = append(n.sentinels, sentinel)
	for _, viewer := range n.hosts {
		n.openAlias(sentinel, viewer)
	}
	ip := alias(0, sentinel.Host)
	sentinel.openDoor(net.JoinHostPort(ip, sentinel.Port()), n.hostOf)
	return ip
}

func (n *Net) openAlias(sentinel *Server, viewer *Host) {
	sentinel.openDoor(net.JoinHostPort(alias(viewer.number, sentinel.Host), sentinel.Port()), func(net.Conn) *Host { return viewer })
}
