package link

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// factsLife is how old facts may be before a batch asks for them again.
	factsLife = 400 * time.Millisecond

	rollCallEvery = 5 * time.Second
	rollCallTime  = 50 * time.Millisecond
	everyReplica  = 1000
)

var errReplica = errors.New("this server is a replica, and locks live on the primary")

// facts is what the link knows about the server behind a node.
type facts struct {
	at         time.Time // when they were asked for; zero if they can't be relied on
	runID      string
	replica    bool
	online     int       // replicas
	members    []string  // their addresses, where INFO gives them
	settled    time.Time // see settling
	unverified bool      // see askSentinels
	compareAt  time.Time // see compareCount
	evicts     error     // why grants are refused
	rollCall   time.Time // see probeCommand
	noInfo     bool
	noScript   bool
}

type server struct {
	mu    sync.Mutex
	facts facts
}

func (s *server) update(change func(*facts)) facts {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.facts)
	return s.facts
}

// factsFor gives the facts to send a batch by. Routine checks ride along with a
// batch; a round trip of its own is made only where a write depends on them.
func (n *node) factsFor(ctx context.Context, effect Effect) (facts, error) {
	known := n.server.update(func(*facts) {})
	if effect == Plain {
		return known, nil
	}
	if known.at.IsZero() || known.evicts != nil && effect == Grant {
		var err error
		if known, err = n.probe(ctx, known); err != nil {
			return known, err
		}
	}
	return n.checkSentinel(ctx, known)
}

// refresh asks again if the facts are older than factsLife.
func (n *node) refresh(ctx context.Context, known facts) (facts, error) {
	if time.Since(known.at) <= factsLife {
		return known, nil
	}
	return n.probe(ctx, known)
}

func (n *node) probe(ctx context.Context, known facts) (facts, error) {
	cmd, sent := probeCommand(ctx, known), time.Now()
	_ = n.rdb.Process(ctx, cmd)
	return n.afterProbe(ctx, cmd, sent)
}

// afterProbe takes in the answer, and asks in another way if INFO was denied.
func (n *node) afterProbe(ctx context.Context, probe command, sent time.Time) (facts, error) {
	learnt, err := n.learn(probe, sent)
	if err == nil && probe.Name() == "info" && learnt.noInfo {
		return n.probe(ctx, learnt)
	}
	return learnt, err
}

// probeCommand falls back on WAIT, which gives a lower bound on the replicas. On a
// busy server only one that waits for them counts them all, so that is done at
// first, after a failure, and now and then.
func probeCommand(ctx context.Context, known facts) command {
	switch {
	case !known.noInfo:
		return newCommand(ctx, "info")
	case known.at.IsZero() || time.Since(known.rollCall) > rollCallEvery:
		return newCommand(ctx, "wait", everyReplica, rollCallTime.Milliseconds())
	}
	return newCommand(ctx, "wait", 0, 1)
}

// isUnsupported reports whether the command is denied, renamed or missing.
func isUnsupported(err error) bool {
	return isAnswer(err) && (isDenied(err) || strings.Contains(err.Error(), "unknown command"))
}

// learn records the answer to a probeCommand.
func (n *node) learn(probe command, sent time.Time) (facts, error) {
	answer, err := probe.Result()
	if redis.HasErrorPrefix(err, "WAIT cannot be used with replica") {
		return n.server.update(func(f *facts) { f.at, f.replica = time.Time{}, true }), errReplica
	}
	if err != nil && !isUnsupported(err) {
		return n.server.update(func(f *facts) { f.at = time.Time{} }), n.link.classify(err)
	}
	var before facts
	after := n.server.update(func(f *facts) {
		before = *f
		if sent.Before(f.at) {
			return // a later probe has answered
		}
		f.at = sent
		switch answer := answer.(type) {
		case string:
			f.readInfo(answer, n.link.cfg.AllowEviction)
		case int64:
			f.replica = false
			rollCall := probe.Args()[1] == everyReplica
			if rollCall {
				f.rollCall = sent
			}
			// A lower bound shows a fall only once a real WAIT has come up short.
			if rollCall && before.at.IsZero() || int(answer) > f.online {
				f.online = int(answer)
			}
		default:
			if !f.noInfo {
				f.noInfo, f.at = true, time.Time{}
			}
		}
		if f.runID != before.runID || !slices.Equal(f.members, before.members) {
			f.compareAt = time.Time{}
		}
		if f.runID != before.runID {
			f.settled, f.unverified = time.Time{}, false
		} else if f.lacksOneOf(before) && n.link.cfg.Replicas == AllReplicas {
			f.settleFor(settleTime)
		}
		if f.replica {
			f.at = time.Time{}
		}
	})
	n.report(before, after)
	if after.replica {
		return after, errReplica
	}
	return after, nil
}

// lacksOneOf reports whether a replica has gone, even if another has come.
func (f *facts) lacksOneOf(before facts) bool {
	return f.online < before.online || slices.ContainsFunc(before.members, func(m string) bool { return !slices.Contains(f.members, m) })
}

func (f *facts) readInfo(info string, allowEviction bool) {
	var limit, policy string
	f.members = nil
	for line := range strings.Lines(info) {
		switch field, value, _ := strings.Cut(strings.TrimSpace(line), ":"); {
		case field == "run_id":
			f.runID = value
		case field == "role":
			f.replica = value != "master"
		case field == "maxmemory":
			limit = value
		case field == "maxmemory_policy":
			policy = value
		case strings.HasPrefix(field, "slave") && strings.Contains(value, "state=online"):
			address, _, _ := strings.Cut(value, ",state=")
			f.members = append(f.members, address)
		}
	}
	f.online = len(f.members)
	f.evicts = nil
	if !allowEviction && limit != "0" && policy != "" && policy != "noeviction" {
		f.evicts = misconfigured("Redis may evict a held lock, because its maxmemory-policy is %q and maxmemory is set: "+
			"set maxmemory-policy to noeviction, or accept the risk with --allow-eviction (dibs.AllowEviction in Go)", policy)
	}
}

func (n *node) report(before, after facts) {
	log, addr := n.link.cfg.Logger, n.rdb.Options().Addr
	if after.noInfo && !before.noInfo {
		log.Warn("dibs: INFO is not allowed, so eviction and restarts cannot be checked, and the count of replicas is a lower bound", "redis", addr)
	}
	if after.online < before.online {
		log.Warn("dibs: fewer replicas are online", "redis", addr, "was", before.online, "now", after.online)
	}
	if after.runID != before.runID && before.runID != "" {
		n.link.sub.renew()
		n.link.cfg.OnGap()
	}
}

func (n *node) replicasNeeded(known facts) int {
	if n.link.cfg.Replicas == AllReplicas {
		return known.online
	}
	return n.link.cfg.Replicas
}

// confirm says why a batch's writes don't count, if they don't. asked is the
// count that its WAIT was given, and known may be newer than that.
func (n *node) confirm(known facts, asked int, wait command) error {
	acked := 0
	if wait.Cmd != nil {
		var err error
		if acked, err = wait.Int(); isUnsupported(err) {
			return misconfigured("the primary has replicas, so dibs needs the WAIT command: %w", err)
		} else if err != nil {
			n.server.update(func(f *facts) { f.at = time.Time{} })
			return fmt.Errorf("%w: %w", ErrUnacknowledged, n.link.classify(err))
		}
	}
	need := n.replicasNeeded(known)
	if acked >= need {
		return nil
	}
	// A later probe may reach another server, so it can't confirm these writes.
	// It only tells whether asking again would be judged by another count.
	ctx, cancel := context.WithTimeout(n.link.ctx, n.timeout)
	defer cancel()
	latest, err := n.probe(ctx, n.server.update(func(f *facts) { f.at = time.Time{} }))
	if err == nil && (n.replicasNeeded(latest) != asked || latest.runID != known.runID) {
		return ErrSettling
	}
	return fmt.Errorf("%w: %d of %d acknowledged in time", ErrUnacknowledged, acked, need)
}
