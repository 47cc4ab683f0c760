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

// showAddresses also has a server give its host's address as its own, which is the one that sentinels know.
func showAddresses(r route) func([]byte) []byte {
	changes := [][2][]byte{{[]byte(aliasPrefix(0)), []byte(aliasPrefix(r.from.number))}}
	if len(r.to.ip) == len("127.0.0.1") {
		changes = append(changes, [2][]byte{[]byte("laddr=127.0.0.1:"), []byte("laddr=" + r.to.ip + ":")})
	}
	return func(reply []byte) []byte {
		for _, change := range changes {
			if bytes.Contains(reply, change[0]) {
				reply = bytes.ReplaceAll(reply, change[0], change[1])
			}
		}
		return reply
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
