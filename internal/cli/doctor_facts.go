package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs"
)

const oneServer = "one server"

// primary is what doctor has learnt of a server that holds locks.
type primary struct {
	addr, topology string
	hello          map[string]any
	info           map[string]string // nil if INFO is denied
	config         map[string]string // empty if CONFIG is
	denied         []string          // commands that dibs can do without
	roundTrip      time.Duration
}

func (p primary) embedded() bool { return p.info["dibs_embedded"] == "1" }

// examine reads the facts of every primary.
func (a *app) examine(ctx context.Context, rdb redis.UniversalClient) (primaries []primary, err error) {
	ctx, cancel := context.WithTimeout(ctx, doctorTime)
	defer cancel()
	var mu sync.Mutex
	read := func(ctx context.Context, server *redis.Client) error {
		p, err := a.readPrimary(ctx, server)
		mu.Lock()
		defer mu.Unlock()
		primaries = append(primaries, p)
		return err
	}
	topology := oneServer
	switch rdb := rdb.(type) {
	case *redis.ClusterClient:
		if err = rdb.ForEachMaster(ctx, read); err == nil && len(primaries) == 0 {
			err = errors.New("no node of the Cluster serves a slot")
		}
		topology = fmt.Sprintf("Cluster of %d primaries", len(primaries))
	case *redis.Client:
		if err = read(ctx, rdb); a.sentinel {
			topology = "a primary under Sentinel"
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", dibs.ErrUnavailable, err)
	}
	for i := range primaries {
		primaries[i].topology = topology
	}
	slices.SortFunc(primaries, func(a, b primary) int { return cmp.Compare(a.addr, b.addr) })
	return primaries, nil
}

func (a *app) readPrimary(ctx context.Context, server *redis.Client) (p primary, err error) {
	p.addr, p.config = server.Options().Addr, map[string]string{}
	trips := make([]time.Duration, 5)
	for i := range trips {
		sent := time.Now()
		if p.hello, err = hello(ctx, server); err != nil {
			return p, err
		}
		trips[i] = time.Since(sent)
	}
	slices.Sort(trips)
	p.roundTrip = trips[len(trips)/2]

	channel := a.namespace + ":sys:doctor:" + rand.Text()
	pipe := server.Pipeline()
	info := pipe.Info(ctx)
	settings := []*redis.MapStringStringCmd{pipe.ConfigGet(ctx, "appendfsync"), pipe.ConfigGet(ctx, "save")}
	optional := []redis.Cmder{info, pipe.Scan(ctx, 0, channel, 1), pipe.Publish(ctx, channel, "")}
	if _, err := pipe.Exec(ctx); err != nil && !isRefusal(err) {
		return p, err
	}
	for _, cmd := range optional {
		if cmd.Err() != nil {
			p.denied = append(p.denied, strings.ToUpper(cmd.Name()))
		}
	}
	subscription := server.Subscribe(ctx, channel)
	defer func() { _ = subscription.Close() }()
	if _, err := subscription.ReceiveTimeout(ctx, connectTime); isRefusal(err) {
		p.denied = append(p.denied, "SUBSCRIBE")
	}

	for _, setting := range settings {
		maps.Copy(p.config, setting.Val())
	}
	if info.Err() == nil {
		p.info = map[string]string{}
		for line := range strings.Lines(info.Val()) {
			field, value, _ := strings.Cut(strings.TrimSpace(line), ":")
			p.info[field] = value
		}
	}
	return p, nil
}
