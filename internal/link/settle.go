package link

import (
	"context"
	_ "embed"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// settleTime is how long writes don't count after a replica has gone. It may
	// have been promoted, and then the client needs this long to hear of it.
	settleTime = 3 * time.Second
	// A primary keeps its count of replicas for countLife after a client last
	// compared it, which a client that writes does every countRefresh.
	countLife    = 24 * time.Hour
	countRefresh = 2 * time.Second
)

//go:embed count.lua
var countScript string

// usesSentinel goes by the placeholder address, go-redis's only sign of it.
func usesSentinel(rdb *redis.Client) bool { return rdb.Options().Addr == "FailoverClient" }

// settling reports whether a write sent then may have gone to a deposed primary.
// A client with a fixed address would never hear of a new one, so its holders
// would pay for the doubt with their leases and gain nothing.
func (n *node) settling(effect Effect, sent time.Time, known facts) bool {
	if usesSentinel(n.origin) {
		return effect > Plain && (known.unverified || sent.Before(known.settled))
	}
	return (effect == Grant || effect == Renewal && n.link.cluster != nil) && sent.Before(known.settled)
}

func (f *facts) settleFor(d time.Duration) {
	if until := time.Now().Add(d); until.After(f.settled) {
		f.settled, f.unverified = until, true
	}
}

// checkSentinel brings the facts up to date before a write. Sentinel leaves a
// deposed primary open to writes for some seconds, and the only sign of it there
// is that a replica has gone.
func (n *node) checkSentinel(ctx context.Context, known facts) (_ facts, err error) {
	if !usesSentinel(n.origin) || n.link.cfg.Replicas != AllReplicas {
		return known, nil
	}
	if known.unverified && time.Until(known.settled) < 0 {
		if known, err = n.askSentinels(ctx, known); err != nil {
			return known, err
		}
	}
	if known.noInfo || time.Until(known.compareAt) > 0 {
		return known, nil
	}
	if known, err = n.refresh(ctx, known); err != nil {
		return known, err
	}
	return n.compareCount(ctx, known)
}

// askSentinels ends the time to settle. go-redis may have missed the news of a
// failover; it asks for the primary whenever it dials, and then drops its
// connections to any other. Only a subscription is sure to be dialled anew.
func (n *node) askSentinels(ctx context.Context, known facts) (facts, error) {
	ps := n.origin.Subscribe(ctx)
	err := ps.Ping(ctx)
	if _ = ps.Close(); err != nil {
		return known, n.link.classify(err)
	}
	return n.probe(ctx, n.server.update(func(f *facts) {
		if f.settled.Equal(known.settled) {
			f.settled, f.unverified = time.Now(), false
		}
	}))
}

// compareCount tells a client of a fall that it was not there to see.
func (n *node) compareCount(ctx context.Context, known facts) (facts, error) {
	cmd := newCommand(ctx, "eval", countScript, 1, n.link.cfg.CountKey+known.runID,
		strings.Join(known.members, " "), countLife.Milliseconds(), settleTime.Milliseconds())
	_ = n.rdb.Process(ctx, cmd)
	left, err := cmd.Int64()
	if err != nil {
		return n.server.update(func(f *facts) { f.at = time.Time{} }), n.link.classify(err)
	}
	if left > 0 { // or a replica has joined, and others have counted it first
		latest, err := n.probe(ctx, known)
		if err != nil {
			return latest, err
		}
		if known.lacksOneOf(latest) {
			return n.compareCount(ctx, latest)
		}
	}
	return n.server.update(func(f *facts) {
		if f.runID != known.runID || !slices.Equal(f.members, known.members) {
			return
		}
		f.compareAt = time.Now().Add(countRefresh)
		if left > 0 {
			f.settleFor(time.Duration(left) * time.Millisecond)
		}
	}), nil
}
