package migrate

import (
	"context"
	"crypto/rand"
	"regexp"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
)

// mover moves format 1 into the partitions, on a server that checks slots.
//
// No script can span a key's old slot and its new one, so a run goes in stages, any of which may be repeated:
//
//  1. It refuses if a released client is at work, or if something would be lost (refuse.go).
//  2. It marks the partitions, which stops clients of format 2, and bars released clients.
//  3. It copies each lock into its partition, with its part of the index and the history still in format 1 (copy.go).
//  4. It removes the originals.
//  5. It converts each partition as a server with only one is converted, and marks it as migrated.
//
// Until stage 4 every original is there, and copying again changes nothing. From then on the partitions
// have everything. Stage 5 starts only when no original is left, so nothing is converted twice.
type mover struct {
	store *store.Store
	keys  script.Keyspace
	old   layout
	// mark is the text of the markers, once this run has set them. A later run replaces it, and
	// this one's writes then fail: they could bring back what has ended since.
	mark string
}

func (m *mover) run(ctx context.Context) (moved int, err error) {
	states, err := readMarkers(ctx, m.store)
	if err != nil {
		return 0, err
	}
	// A partition without one of these two marks has been flushed, and the bars on its server with it.
	unmarked := slices.ContainsFunc(states, func(state string) bool { return state != moving && state != migrated })
	if unmarked || !slices.Contains(states, migrated) {
		moved, err = m.move(ctx)
	}
	if err != nil {
		return 0, err
	}
	return moved, m.store.Exec(ctx, m.markers(migrated)...)
}

func (m *mover) move(ctx context.Context) (moved int, err error) {
	snap, err := m.read(ctx, true)
	if err != nil {
		return 0, err
	}
	if err := m.refuseLoss(ctx, snap); err != nil {
		return 0, err
	}
	if err := m.refuseAtWork(ctx, snap); err != nil {
		return 0, err
	}
	if err := m.begin(ctx, snap); err != nil {
		return 0, err
	}
	last, err := m.blockOldClients(ctx, snap)
	if err != nil {
		return 0, err
	}
	moved, err = m.transfer(ctx, last)
	if err != nil {
		return 0, err
	}
	for _, p := range m.keys {
		c := &converter{store: m.store, partition: p, homes: []string{p.Sys}}
		if err := c.convert(ctx); err != nil {
			return 0, err
		}
	}
	return moved, nil
}

// begin marks the partitions. Where there is nothing to move, clients of format 2 are left to their work.
func (m *mover) begin(ctx context.Context, snap snapshot) error {
	if m.mark != "" || !snap.hasData() {
		return nil
	}
	mark := moving + " " + rand.Text()
	err := m.store.Exec(ctx, m.markers(mark)...)
	m.mark = mark
	return err
}

func (m *mover) markers(text string) (writes []*store.Direct) {
	for _, p := range m.keys {
		writes = append(writes, m.write(p, "set", marker(p), text))
	}
	return writes
}

// write makes a command for a partition, which a full server takes too, and which fails once another run has begun.
func (m *mover) write(p *script.Partition, args ...any) *store.Direct {
	return eval("write", marker(p), append([]any{m.mark}, args...)...)
}

// counters is what the counters and the records have said.
type counters struct{ fence, began int64 }

var recordField = regexp.MustCompile(`"(floor|began)":"?([\d.e+]+)`)

// blockOldClients gives the keys that released clients cannot do without a type that they cannot read, and gives what those keys last said.
func (m *mover) blockOldClients(ctx context.Context, snap snapshot) (r counters, err error) {
	keys := m.old.firstKeys(m.store)
	for key, it := range snap {
		if it.home != "" && (it.name == "server" || it.name == "home") {
			keys = append(keys, key)
		}
	}
	keys = append(keys, m.old.counters()...)
	bars := make([]*store.Direct, len(keys))
	for i, key := range keys {
		bars[i] = eval("bar", key)
	}
	if err := m.store.Exec(ctx, bars...); err != nil {
		return r, err
	}
	for i, key := range keys {
		value, _ := bars[i].Reply.Text()
		if strings.HasSuffix(key, "fence") && number(value) < lock.MaxFence {
			r.fence = max(r.fence, number(value))
		}
		for _, field := range recordField.FindAllStringSubmatch(value, -1) {
			if field[1] == "floor" {
				r.fence = max(r.fence, number(field[2]))
			} else {
				r.began = max(r.began, number(field[2]))
			}
		}
	}
	return r, nil
}

// transfer copies everything, and removes the originals.
func (m *mover) transfer(ctx context.Context, r counters) (moved int, err error) {
	snap, err := m.read(ctx, true)
	if err != nil {
		return 0, err
	}
	if err := m.begin(ctx, snap); err != nil {
		return 0, err
	}
	if err := m.refuseLoss(ctx, snap); err != nil {
		return 0, err
	}
	if err := m.store.Exec(ctx, m.copies(snap, r)...); err != nil {
		return 0, err
	}
	// The first release can still renew what it has.
	if err := m.refuseChanged(ctx, snap); err != nil {
		return 0, err
	}
	var removals []*store.Direct
	for key, it := range snap {
		if it.isHeld() {
			moved++
		}
		// Programs that share a key prefix go on seeing its holds, until their TTLs end them.
		if it.kind != "set" && !it.shared {
			removals = append(removals, command("unlink", key))
		}
	}
	return moved, m.store.Exec(ctx, removals...)
}

// name gives the name of a lock under the default prefix or the client's. Under any other, the key is the name.
func (m *mover) name(lockKey string) (name string, known bool) {
	name, known = strings.CutPrefix(lockKey, m.old.prefix)
	if !known && m.old.cluster {
		name, known = strings.CutPrefix(lockKey, m.store.Config().KeyPrefix)
	}
	return name, known && name != ""
}

// place gives where a lock goes.
func (m *mover) place(lockKey string) (*script.Partition, script.Lock) {
	name, _ := m.name(lockKey)
	p := m.keys.Of(name)
	return p, p.Lock(name)
}
