package link

import (
	"context"
	_ "embed"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// settleTime is how long writes don't count after a replica has gone. It may
	// have been promoted, and then the client needs this long to hear of it.
	settleTime = 3 * time.Second
	// A primary keeps its count of replicas for countLife after a client last
	// compared it, which a busy client does every countRefresh.
	countLife    = 24 * time.Hour
	countRefresh = time.Hour
)

//go:embed count.lua
var countScript string

// usesSentinel goes by the placeholder address, go-redis's only sign of it.
func usesSentinel(rdb *redis.Client) bool { return rdb.Options().Addr == "FailoverClient" }

// settling reports whether a write sent then may have gone to a deposed primary.
// A client with a fixed address would never hear of a new one, so its holders
// would pay for the doubt with their leases and gain nothing.
func (n *node) settling(effect Effect, sent time.Time, known facts) bool {
	follows := n.link.cluster != nil || usesSentinel(n.origin)
	return (effect == Grant || effect == Renewal && follows) && sent.Before(known.settled)
}

// compareCount tells a new client of a fall that it was not there to see. It is
// for Sentinel, which leaves a deposed primary open to writes for some seconds.
func (n *node) compareCount(ctx context.Context, known facts) (facts, error) {
	if !usesSentinel(n.origin) || n.link.cfg.Replicas != AllReplicas || known.noInfo || time.Until(known.compareAt) > 0 {
		return known, nil
	}
	cmd := newCommand(ctx, "eval", countScript, 1, n.link.cfg.CountKey+known.runID,
		known.online, countLife.Milliseconds(), settleTime.Milliseconds())
	_ = n.rdb.Process(ctx, cmd)
	left, err := cmd.Int64()
	if err != nil {
		return n.server.update(func(f *facts) { f.at = time.Time{} }), n.link.classify(err)
	}
	return n.server.update(func(f *facts) {
		if f.runID != known.runID || f.online != known.online {
			return
		}
		f.compareAt = time.Now().Add(countRefresh)
		if left > 0 {
			f.compareAt = time.Now().Add(time.Duration(left) * time.Millisecond)
			if f.compareAt.After(f.settled) {
				f.settled = f.compareAt
			}
		}
	}), nil
}
