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
}

// Replica is one that counts.
type Replica struct{ Addr, State string }

// Ready says why some primary could not grant just now, if one could not.
func (s *Store) Ready(ctx context.Context) error {
	primaries, err := s.primaries(ctx)
	for _, p := range primaries {
		var o *op
		if o, err = p.rehearse(ctx); err == nil {
			err = p.trouble(o)
		}
		if err != nil {
			break
		}
	}
	return err
}

// rehearse makes a write that must count as a grant must.
func (p *primary) rehearse(ctx context.Context) (*op, error) {
	o := p.op("rehearse", fields{})
	o.effect = renewal
	return o, p.store.run(ctx, o)
}

func (p *primary) heldBack(o *op) time.Duration {
	if p.skipsPause() {
		return 0
	}
	return time.Duration(max(o.record.Opens-o.now, 0)) * time.Millisecond
}

func (p *primary) trouble(o *op) error {
	switch err := cmp.Or(p.store.evicts(p.node.Facts()), o.unconfirmed); {
	case err != nil:
		return err
	case o.full:
		return lock.ErrFull
	case p.heldBack(o) > 0:
		return lock.ErrHeldBack
	}
	return nil
}

// Inspect examines every primary.
func (s *Store) Inspect(ctx context.Context) ([]Health, error) {
	primaries, err := s.primaries(ctx)
	all := make([]Health, len(primaries))
	for i, p := range primaries {
		if all[i], err = onConn(ctx, p, p.examine); err == nil {
			err = p.assess(ctx, &all[i])
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(all, func(a, b Health) int { return cmp.Compare(a.Addr, b.Addr) })
	return all, err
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
	h.Basis, h.Cache = "nothing", p.store.asCache(p.node.Facts())
	_, err := p.ask(ctx, "count", fields{"prefix": "n", "most": 1})
	var audit *trip
	if err == nil {
		audit, err = await(ctx, p.store, func() (*trip, error) {
			if p.node.NoWitness() == "" && !p.node.Facts().Embedded {
				_ = p.witness(0) // only asking shows whether that is allowed
			}
			return p.audit(longestWait)
		})
	}
	var o *op
	if err == nil {
		o, err = p.rehearse(ctx)
	}
	if h.NoWitness = p.node.NoWitness(); errors.Is(err, lock.ErrMisconfigured) || link.IsAnswer(err) {
		h.Trouble = err
		return nil
	} else if err != nil {
		return err
	}
	h.Acknowledging, h.HeldBack, h.Full, h.Trouble = audit.acked, p.heldBack(o), o.full, p.trouble(o)

	p.mu.Lock()
	defer p.mu.Unlock()
	h.Replicas = p.replicas()
	switch need := p.policy().Need(p.roster, p.online()); {
	case o.unconfirmed != nil:
	case p.store.cfg.Replicas == 0:
		h.Basis = "unchecked"
	case need == 0:
		h.Basis = "alone"
	case audit.acked >= need:
		h.Basis = "replicas"
	default:
		h.Basis = "witness"
	}
	return nil
}

// replicas needs p.mu.
func (p *primary) replicas() (all []Replica) {
	listed := p.node.Facts().Replicas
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
	for _, addr := range p.roster.Members {
		if p.hidden == 0 && !slices.ContainsFunc(listed, func(r link.Replica) bool { return r.Addr == addr }) {
			all = append(all, Replica{addr, "gone"})
		}
	}
	for len(all) < p.roster.Quorum {
		all = append(all, Replica{State: "gone"})
	}
	return all
}
