package link

import (
	"cmp"
	"context"
	"errors"
	"net"
	"time"
)

const (
	// witnessTime is how long a witness may take to answer.
	witnessTime = time.Second
	// justHeard is how lately a strong witness has heard from the primary. With the time that
	// a message travels, it stays below 2 s. A sentinel pings every second.
	justHeard = 1800 * time.Millisecond
)

// appointer is whoever says which server is a primary.
type appointer interface {
	// dial connects to that server.
	dial(ctx context.Context) (net.Conn, error)
	// witness gives nil if it still names the process, and ErrDeposed if it names another.
	witness(ctx context.Context, n *Node, q question) error
	// forbidden says why it cannot be asked, with the fix, or is empty.
	forbidden() string
	// weakness says the same of a strong question.
	weakness(n *Node) string
}

// question is what a witness is asked.
type question struct {
	// id is the process that should be the primary.
	id string
	// strong counts only those who have just heard from it themselves.
	strong bool
}

// Witness asks whoever appoints primaries whether that is still the process with this id.
// If it is another, the connections are given up, and the error is ErrDeposed.
func (n *Node) Witness(id string) error { return n.consult(question{id: id}) }

// StrongWitness is Witness, from a majority that has itself just heard from the primary.
// Sentinels and a Cluster go on naming a primary that is cut off from them until their timeout
// is over, but this never confirms one that was cut off 2 s before. It takes the round trips of
// Witness, except in a Cluster, where it also subscribes at each primary and publishes.
func (n *Node) StrongWitness(id string) error { return n.consult(question{id: id, strong: true}) }

func (n *Node) consult(q question) error {
	ctx, cancel := context.WithTimeout(n.link.ctx, witnessTime)
	defer cancel()
	err := n.appointer.witness(ctx, n, q)
	if errors.Is(err, ErrDeposed) && n.Facts().ID == q.id {
		n.Drop()
	}
	return err
}

// HeedsHellos reports whether the witness is sentinels behind an address, whose word may take seconds to come.
func (n *Node) HeedsHellos() bool { return n.fixed != nil && n.fixed.heeds(n) }

// BySentinels is the [Node.Appointer] under Sentinel.
const BySentinels = "sentinels"

// Appointer names whom Witness asks. Clients that ask the same may share the answer.
func (n *Node) Appointer() string {
	switch n.appointer.(type) {
	case *fixed:
		// A client that cannot hear the sentinels may confirm a server that they have deposed.
		if n.fixed.heeds(n) {
			return "sentinels behind " + n.options.Addr
		}
		return n.options.Addr
	case *majority:
		return "cluster"
	}
	return BySentinels
}

// NoWitness says why no witness can be asked, with the fix. It is empty if one can.
func (n *Node) NoWitness() string {
	if f := n.Facts(); f != nil && f.ID == "" && !f.Embedded {
		return "INFO is not allowed, so one server cannot be told from another: add +info to the user's ACL"
	}
	return n.appointer.forbidden()
}

// NoStrongWitness says why StrongWitness cannot ask what it should, with the fix. It is
// empty until a question has shown that.
func (n *Node) NoStrongWitness() string { return cmp.Or(n.NoWitness(), n.appointer.weakness(n)) }

// Examine asks a strong witness, to see what stands in its way. It gives the number of sentinels
// that are the witness behind a fixed address, and then NoStrongWitness. The node must have been reached.
func (n *Node) Examine() (sentinels int, weakness string) {
	if facts := n.Facts(); n.NoWitness() == "" && !facts.Embedded {
		_ = n.StrongWitness(facts.ID) // whether it confirms the server just now is another matter
		if n.fixed != nil {
			sentinels = n.fixed.sentinels(n, facts.ID)
		}
	}
	return sentinels, n.NoStrongWitness()
}
