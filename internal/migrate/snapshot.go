package migrate

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/catalog"
	"github.com/dibs/dibs/internal/store"
)

const (
	// memberStep is about how many members of a key are read at a time.
	memberStep = 128
	// clockSlack is the ms by which two readings of one expiry may differ.
	clockSlack = 100
)

// item is a key of format 1.
type item struct {
	key string
	// A key of a home has that home and a name. A lock's key has only lock, and its side keys a name as well.
	home, lock, name string
	// shared says that it is a lock's key under the user's own prefix, where other programs keep theirs.
	shared bool

	kind    string // as TYPE has it
	value   string
	members map[string]string // with their values or scores
	// ttl is -1 for none. now is the server's time of the reading. Both are in ms.
	ttl, now int64
}

// take takes the answer of read.lua.
func (it *item) take(read *store.Direct) {
	reply := texts(read.Reply.Val())
	it.kind, it.ttl, it.now, it.value = reply[0], number(reply[1]), number(reply[2]), reply[3]
}

// snapshot has the keys of format 1 by name.
type snapshot map[string]*item

// hasData leaves out the keys that bar released clients.
func (snap snapshot) hasData() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(snap)), func(it *item) bool { return it.kind != "set" })
}

// isBarred reports whether no counter or record is left that a released client could use.
func (snap snapshot) isBarred() bool {
	for _, it := range snap {
		if it.kind == "string" && it.home != "" && (it.name == "fence" || it.name == "server") {
			return false
		}
	}
	return true
}

// changedSince gives a key that only a client can have made what it is.
func (snap snapshot) changedSince(before snapshot) (key string, changed bool) {
	for key, it := range snap {
		was := before[key]
		if it.kind == "set" || it.home != "" && it.name != "fence" {
			continue
		}
		if was == nil || was.value != it.value || !maps.Equal(was.members, it.members) || it.ttl >= 0 && it.now+it.ttl > was.now+was.ttl+clockSlack {
			return key, true
		}
	}
	return "", false
}

// isHeld reports whether it is the key of a lock whose time is not over.
func (it *item) isHeld() bool {
	if it.lock != it.key || it.kind != "string" {
		return false
	}
	h := readHold(it.value)
	return it.ttl >= 0 || h.Fence == "" || h.Expires == 0 || h.Expires >= it.now
}

func (it *item) isIndex() bool { return it.home != "" && (it.name == "young" || it.name == "expiries") }

func (it *item) isHistory() bool { return it.home != "" && strings.HasPrefix(it.name, "history:") }

// classify gives nil for a key that is not of format 1.
func (m *mover) classify(key string) *item {
	rest, isSys := strings.CutPrefix(key, m.old.sys)
	if !isSys {
		_, known := m.name(key)
		if !known || m.old.cluster && strings.HasPrefix(key, m.store.Config().Namespace+":{") {
			return nil
		}
		return &item{key: key, lock: key, shared: !strings.HasPrefix(key, m.old.prefix)}
	}
	if parts := homeKey.FindStringSubmatch(rest); parts != nil {
		return &item{key: key, home: m.old.sys + parts[1], name: parts[2]}
	}
	if parts := sideKey.FindStringSubmatch(rest); parts != nil {
		return &item{key: key, lock: parts[1], name: parts[2]}
	}
	return nil
}

// read takes a snapshot, which lacks the members of indexes and histories unless it is whole.
func (m *mover) read(ctx context.Context, whole bool) (snapshot, error) {
	snap, err := m.list(ctx)
	if err != nil {
		return nil, err
	}
	items := slices.Collect(maps.Values(snap))
	reads := make([]*store.Direct, len(items))
	for i, it := range items {
		reads[i] = eval("read", it.key, it.shared)
	}
	if err := m.store.Exec(ctx, reads...); err != nil {
		return nil, err
	}
	var collections []*item
	for i, it := range items {
		it.take(reads[i])
		switch {
		case it.kind == "none", it.lock == it.key && it.kind != "string":
			delete(snap, it.key)
		case it.kind != "zset" && it.kind != "hash":
		case it.home == "", whole && (it.isIndex() || it.isHistory()):
			it.members, collections = map[string]string{}, append(collections, it)
		}
	}
	return snap, eachStep(ctx, m.store, collections, func(it *item, cursor string) *store.Direct {
		return command(it.kind[:1]+"scan", it.key, cursor, "count", memberStep)
	}, func(it *item, found []string) {
		for pair := range slices.Chunk(found, 2) {
			it.members[pair[0]] = pair[1]
		}
	})
}

// list walks every primary.
func (m *mover) list(ctx context.Context) (snapshot, error) {
	type walk struct {
		slot  int
		start string
	}
	var walks []walk
	for _, slot := range m.store.TopSlots() {
		walks = append(walks, walk{slot, strings.TrimSuffix(m.old.sys, "sys:")})
		if m.old.cluster && m.store.SharesKeys() {
			walks = append(walks, walk{slot, m.store.Config().KeyPrefix})
		}
	}
	snap := snapshot{}
	return snap, eachStep(ctx, m.store, walks, func(w walk, cursor string) *store.Direct {
		return scan(w.slot, cursor, catalog.EscapeGlob(w.start)+"*")
	}, func(_ walk, keys []string) {
		for _, key := range keys {
			if it := m.classify(key); it != nil {
				snap[key] = it
			}
		}
	})
}
