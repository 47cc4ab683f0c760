package link

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// EchoMark is in the name of each channel on which a strong witness listens.
const EchoMark = ":echo:"

// majority appoints the node that most of a Cluster's primaries take for one.
type majority struct {
	address
	cluster *cluster
	// mute says that the user may not subscribe or publish.
	mute atomic.Bool
}

// view is what one primary says of another.
type view struct {
	// voter says that it is a primary itself, and named that the other is.
	voter, named bool
	heard        bool
	primaries    int
}

func (m *majority) witness(ctx context.Context, n *Node, q question) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	known := m.cluster.layout.Load()
	id, serves := known.ids[n]
	if !serves {
		return ErrDeposed
	}
	replies := make(chan reply[view])
	for voter, own := range known.ids {
		ask(ctx, m.cluster.peers, voter.name, replies, func(ctx context.Context, client *redis.Client) (view, error) {
			slots, err := askSlots(ctx, client)
			ids := map[string]bool{}
			for _, s := range slots {
				ids[s.Nodes[0].ID] = true
			}
			v := view{voter: ids[own], named: ids[id], primaries: len(ids)}
			v.heard = v.named && (!q.strong || voter == n || m.hears(ctx, client, n))
			return v, err
		})
	}
	named, total := 0, len(known.ids)
	for range known.ids {
		select {
		case r := <-replies:
			if r.err == nil && !r.value.named {
				m.cluster.link.Reload()
				return ErrDeposed
			}
			total = max(total, r.value.primaries)
			if r.value.voter && r.value.heard {
				named++
			}
		case <-ctx.Done():
		}
		if named > total/2 {
			return nil
		}
	}
	m.cluster.link.Reload()
	if q.strong {
		return fmt.Errorf("%d of the Cluster's %d primaries name this server and hear from it", named, total)
	}
	return fmt.Errorf("%d of the Cluster's %d primaries name this server", named, total)
}

// hears reports whether published messages pass between the primary and the voter, which they do over
// the Cluster's bus. They must pass both ways: a primary that nothing reaches can still get a message
// out, though it is about to be replaced. Where the user may not try that, the voter's word must do.
//
// The pong-recv of CLUSTER NODES would be cheaper, but cannot show this. Healthy nodes may ping
// each other only once in half the node timeout, and they take that time from gossip too.
func (m *majority) hears(ctx context.Context, voter *redis.Client, primary *Node) bool {
	own := m.cluster.peers.client(primary.name)
	if own == nil {
		return false
	}
	var there, back error
	var both sync.WaitGroup
	both.Go(func() { back = m.echo(ctx, voter, own) })
	there = m.echo(ctx, own, voter)
	both.Wait()
	err := cmp.Or(there, back)
	forbidden := IsUnsupported(err)
	if err == nil || forbidden {
		m.mute.Store(forbidden)
	}
	return err == nil || forbidden
}

func (m *majority) echo(ctx context.Context, from, to *redis.Client) error {
	channel := m.cluster.link.cfg.Channel + EchoMark + rand.Text()
	subscriber := to.Subscribe(ctx, channel)
	defer func() { _ = subscriber.Close() }()
	if _, err := subscriber.ReceiveTimeout(ctx, witnessTime); err != nil {
		return err
	}
	if err := from.Publish(ctx, channel, "").Err(); err != nil {
		return err
	}
	_, err := subscriber.ReceiveTimeout(ctx, witnessTime)
	return err
}

func (m *majority) weakness(*Node) string {
	if m.mute.Load() {
		return "this user may not publish and subscribe, which shows whether the other primaries hear this one: " +
			"add +publish, +subscribe and dibs's channels to the user's ACL"
	}
	return ""
}
