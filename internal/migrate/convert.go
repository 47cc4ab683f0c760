package migrate

import (
	"context"
	"slices"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
)

// counterStep fence counters are read in one call.
const counterStep = 1024

// converter turns the index and the history of some homes into those of a partition in the same slot.
// Each step takes out of a home what it puts into the partition, in one script. So any number of clients
// may convert at once, and any may die.
type converter struct {
	store     *store.Store
	partition *script.Partition
	homes     []string
}

// convertInPlace converts what a server with one partition has of format 1, and reports whether there was any.
//
// A go-redis failover client that poses as a Cluster had a home and counters of its own there. The
// first release left no other sign of those, so allCounters has them read in any case.
func convertInPlace(ctx context.Context, s *store.Store, allCounters bool) (found bool, err error) {
	p := s.Keyspace()[0]
	posing := tagged(p.Sys, link.Slots-1)
	plainKeys := command("exists", p.Sys+"names", anys(homeData(p.Sys))...)
	posingKeys := command("exists", posing+"home", anys(homeData(posing))...)
	if err := s.Exec(ctx, plainKeys, posingKeys); err != nil {
		return false, err
	}
	c := &converter{store: s, partition: p, homes: []string{p.Sys}}
	hasPosing := posingKeys.Reply.Val() != int64(0)
	found = hasPosing || plainKeys.Reply.Val() != int64(0)
	if hasPosing {
		c.homes = append(c.homes, posing)
	}
	if hasPosing || allCounters {
		err = c.takeCounters(ctx, posing)
	}
	if found && err == nil {
		err = c.convert(ctx)
	}
	return found, err
}

// homeData gives the keys of a home that have something to convert.
func homeData(home string) []string {
	keys := []string{home + "young", home + "expiries", home + "history"}
	for _, class := range classes {
		keys = append(keys, home+"history:"+class)
	}
	return keys
}

func (c *converter) takeCounters(ctx context.Context, home string) error {
	var steps []*store.Direct
	for keys := range slices.Chunk(append(slotCounters(c.partition.Sys), home+"server"), counterStep) {
		steps = append(steps, eval("fence", c.partition.Sys+"fence", append([]any{0}, anys(keys)...)...))
	}
	if err := c.store.Exec(ctx, steps...); err != nil {
		return err
	}
	return c.store.Exec(ctx, command("del", home+"home")) // a running client finds its home without it
}

// convert takes the history first, since a stream grows only at its end, and indexing a lock may
// record an expiry. The index then leaves the expiries that it knows of in the old history.
func (c *converter) convert(ctx context.Context) error {
	if err := c.dropDamaged(ctx); err != nil {
		return err
	}
	if err := c.history(ctx); err != nil {
		return err
	}
	for _, home := range c.homes {
		if err := c.index(ctx, home); err != nil {
			return err
		}
	}
	return c.history(ctx)
}

// dropDamaged removes keys of the wrong type, which have lost their content already.
func (c *converter) dropDamaged(ctx context.Context) error {
	var keys []string
	for _, home := range c.homes {
		keys = append(keys, homeData(home)...)
	}
	return c.store.Exec(ctx, eval("damaged", c.partition.Record, anys(keys)...))
}
