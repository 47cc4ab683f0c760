package testbed

import "strconv"

// BusLink is [Host.Link] for the connection that this host's Cluster node makes to another node.
func (h *Host) BusLink(to *Server) *Proxy {
	port, _ := strconv.Atoi(to.Port())
	return h.net.link(route{h, to.Host, strconv.Itoa(port + busOffset)})
}
