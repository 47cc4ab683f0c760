package store

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
)

// Health is the state of one primary.
type Health struct {
	Addr, Topology, Version string
	RoundTrip               time.Duration
	Info, Config            map[string]string
	Denied                  []string
	Replicas                []Replica
	Acknowledging           int
	Basis, NoWitness        string
	Sentinels               int
	NoStrongWitness         string
	HeldBack                time.Duration
	Full, Cache             bool
	Trouble                 error
	// lacking has the commands that the script needs, and the user may not run.
	lacking []string
}

// Replica is one that counts.
type Replica struct{ Addr, State string }

// Ready says why some primary could not grant just now, if one could not.
func (s *Store) Ready(ctx context.Context) error {
	primaries, err := s.primaries(ctx)
	for _, p := range primaries {
		state, failure := p.rehearse(ctx)
		err = cmp.Or(err, failure, p.trouble(state))
	}
	return err
}

// readiness is that of a primary's least ready partition.
type readiness struct {
	heldBack    time.Duration
	full        bool
	unconfirmed error
}

// rehearse makes a write in each partition that must count as a grant must.
func (p *primary) rehearse(ctx context.Context) (state readiness, err error) {
	var ops []*Op
	for _, part := range p.owned() {
		o := Script(part.Partition, script.Rehearse())
		o.effect, ops = renewal, append(ops, o)
	}
	if err := p.store.Run(ctx, ops...); err != nil {
		return state, err
	}
	for _, o := range ops {
		state.full, state.unconfirmed = state.full || o.call.Full, cmp.Or(state.unconfirmed, o.call.unconfirmed)
		if !p.skipsPause() {
			state.heldBack = max(state.heldBack, script.Span(o.call.record.Opens-o.Now()))
		}
	}
	return state, nil
}

func (p *primary) trouble(state readiness) error {
	facts := p.node.Facts()
	if facts == nil {
		return nil
	}
	err := cmp.Or(p.store.evicts(facts), state.unconfirmed)
	switch {
	case err != nil:
		return err
	case state.full:
		return lock.ErrFull
	case state.heldBack > 0:
		return lock.ErrPaused
	}
	return nil
}

// Inspect examines every primary.
func (s *Store) Inspect(ctx context.Context) ([]Health, error) {
	primaries, err := s.primaries(ctx)
	all := make([]Health, len(primaries))
	for i, p := range primaries {
		all[i], err = await(ctx, s, p.examineOnConn)
		if err == nil {
			err = p.assess(ctx, &all[i])
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(all, func(a, b Health) int { return cmp.Compare(a.Addr, b.Addr) })
	return all, err
}

func (p *primary) examineOnConn() (h Health, err error) {
	err = p.store.link.Retry(func() error {
		conn, err := p.node.Take()
		if err != nil {
			return err
		}
		defer p.node.Put(conn)
		h, err = p.examine(conn)
		if err != nil {
			return p.store.link.Classify(err)
		}
		return nil
	})
	return h, err
}

// examine reads what needs no script.
func (p *primary) examine(conn *link.Conn) (Health, error) {
	s, facts := p.store, p.node.Facts()
	h := Health{Addr: p.node.Addr(), Topology: s.link.Topology(), Version: facts.Version, Config: map[string]string{}}
	h.Sentinels, h.NoStrongWitness = p.node.Examine()
	trips := make([]time.Duration, 5)
	for i := range trips {
		sent := time.Now()
		if err := conn.Exec(0, link.Command("ping")); err != nil {
			return h, err
		}
		trips[i] = time.Since(sent)
	}
	slices.Sort(trips)
	h.RoundTrip = trips[len(trips)/2]

	optional := []*redis.Cmd{
		link.Command("info"), link.Command("wait", 0, 1), link.Command("scan", 0, "match", s.channels, "count", 1),
		link.Command("publish", s.channels+"nobody", ""),
	}
	settings := []*redis.Cmd{link.Command("config", "get", "appendfsync"), link.Command("config", "get", "save")}
	if err := conn.Exec(0, slices.Concat(optional, settings)...); err != nil {
		return h, err
	}
	for _, cmd := range optional {
		if cmd.Err() != nil && !facts.Embedded {
			h.Denied = append(h.Denied, strings.ToUpper(cmd.Name()))
		}
	}
	lacking := link.Command(script.Lacking(p.owned()[0].Partition)...)
	if err := conn.Exec(0, lacking); err != nil {
		return h, err
	}
	h.lacking, _ = lacking.StringSlice() // without scripts, the next call says so
	if !p.node.MaySubscribe() {
		h.Denied = append(h.Denied, "SUBSCRIBE")
	}
	for _, setting := range settings {
		maps.Copy(h.Config, link.Fields(setting.Val()))
	}
	if info, err := optional[0].Text(); err == nil {
		h.Info = map[string]string{}
		for line := range strings.Lines(info) {
			field, value, _ := strings.Cut(strings.TrimSpace(line), ":")
			h.Info[field] = value
		}
	}
	return h, nil
}

// assess finds what grants would rest on.
func (p *primary) assess(ctx context.Context, h *Health) error {
	h.Basis, h.Cache = "nothing", p.store.sparesHolds(p.node.Facts())
	if len(h.lacking) > 0 {
		h.Trouble = lock.Misconfigured("the Redis user may not run %s: add +%s to its ACL",
			strings.Join(h.lacking, ", "), strings.ToLower(strings.Join(h.lacking, " +")))
		return nil
	}
	_, err := p.rehearse(ctx) // so that the records are known
	if err == nil {
		h.Acknowledging, err = await(ctx, p.store, func() (int, error) {
			if p.node.NoWitness() == "" && !p.node.Facts().Embedded {
				_ = p.witness(0, nil) // only asking shows whether that is allowed
			}
			return p.audit(longestWait)
		})
	}
	var state readiness
	if err == nil {
		state, err = p.rehearse(ctx)
	}
	h.NoWitness = p.node.NoWitness()
	if errors.Is(err, lock.ErrMisconfigured) || link.IsAnswer(err) {
		h.Trouble = err
		return nil
	} else if err != nil {
		return err
	}
	h.HeldBack, h.Full, h.Trouble = state.heldBack, state.full, p.trouble(state)

	p.mu.Lock()
	defer p.mu.Unlock()
	h.Replicas = p.replicas()
	need := p.need()
	switch {
	case state.unconfirmed != nil:
	case p.store.cfg.Replicas == 0:
		h.Basis = "unchecked"
	case need == 0:
		h.Basis = "alone"
	case h.Acknowledging >= need:
		h.Basis = "replicas"
	default:
		h.Basis = "witness"
	}
	return nil
}

// replicas needs p.mu.
func (p *primary) replicas() (all []Replica) {
	listed, roster := p.node.Facts().Replicas, p.roster()
	for _, r := range listed {
		state := "online"
		if r.Offset == 0 {
			state = "loading"
		}
		all = append(all, Replica{r.Addr, state})
	}
	for range p.hidden {
		all = append(all, Replica{State: "online"})
	}
	for _, addr := range roster.Members {
		if p.hidden == 0 && !slices.ContainsFunc(listed, func(r link.Replica) bool { return r.Addr == addr }) {
			all = append(all, Replica{addr, "gone"})
		}
	}
	for len(all) < roster.Quorum {
		all = append(all, Replica{State: "gone"})
	}
	return all
}
