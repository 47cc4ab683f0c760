package migrate

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
)

const (
	// writeStep members go in one command.
	writeStep = 32
	// orphanLife is how long a note is kept that has neither a TTL nor an entry in the index.
	orphanLife = 30 * 24 * time.Hour
)

// copying gathers the writes that copy a snapshot. Each partition gets a home of format 1 at its SYS.
type copying struct {
	*mover
	writes []*store.Direct
	// scores has the members of the homes' sorted sets.
	scores map[homeSet]map[string]int64
}

type homeSet struct {
	partition *script.Partition
	name      string
}

func (m *mover) copies(snap snapshot, r counters) []*store.Direct {
	c := &copying{mover: m, scores: map[homeSet]map[string]int64{}}
	for _, it := range snap {
		for member, score := range it.members {
			if it.isIndex() {
				c.indexEntry(member, number(score))
			} else if it.isHistory() {
				c.chunk(it.name, member, number(score))
			}
		}
	}
	for _, it := range snap {
		_, known := m.name(it.lock)
		if it.isHeld() {
			c.lock(it)
		} else if known && it.name != "" {
			c.side(it)
		}
	}
	for set, members := range c.scores {
		var pairs []any
		for member, score := range members {
			pairs = append(pairs, score, member)
		}
		c.addAll(set.partition, pairs, "zadd", set.partition.Sys+set.name, "gt")
	}
	state := historyState(snap, r.began)
	for _, p := range m.keys {
		if r.fence > 0 {
			c.writes = append(c.writes, eval("fence", p.Sys+"fence", r.fence))
		}
		// An earlier run may have removed some of the states that it had merged.
		if state != "" && snap.hasData() {
			c.add(p, "set", p.Sys+"history", state, "nx")
		}
	}
	return c.writes
}

func (c *copying) add(p *script.Partition, args ...any) {
	c.writes = append(c.writes, c.write(p, args...))
}

func (c *copying) addAll(p *script.Partition, pairs []any, start ...any) {
	for some := range slices.Chunk(pairs, 2*writeStep) {
		c.add(p, slices.Concat(start, some)...)
	}
}

// score keeps the highest that a member is given.
func (c *copying) score(p *script.Partition, name, member string, score int64) {
	set := homeSet{p, name}
	if c.scores[set] == nil {
		c.scores[set] = map[string]int64{}
	}
	c.scores[set][member] = max(c.scores[set][member], score)
}

// sidePlace gives where a side key goes.
func (c *copying) sidePlace(it *item) (*script.Partition, string) {
	p, target := c.place(it.lock)
	return p, strings.TrimSuffix(target.Alive, "alive") + it.name
}

func (c *copying) indexEntry(entry string, expiry int64) {
	key, text, isHold := strings.Cut(entry, "\n")
	side := c.classify(key)
	if side == nil || side.home != "" || side.name == "" {
		return
	}
	p, target := c.sidePlace(side)
	if isHold {
		target += "\n" + text
	}
	c.score(p, "expiries", target, expiry)
}

// chunk gives each partition its lines, under the chunk's serial number.
func (c *copying) chunk(set, text string, serial int64) {
	lines, parts := strings.Split(text, "\n"), map[*script.Partition]string{}
	for _, line := range lines[1:] {
		lockKey, rest, _ := strings.Cut(line, "\t")
		p, target := c.place(lockKey)
		parts[p] += "\n" + target.Key + "\t" + rest
	}
	for p, part := range parts {
		c.score(p, set, lines[0]+part, serial)
	}
}

// lock also gives it an entry that has no hold to record, since the old index may lack it.
func (c *copying) lock(it *item) {
	p, target := c.place(it.key)
	c.text(p, target.Key, it)
	c.score(p, "expiries", target.Alive+"\n{}", 0)
}

// text copies a string. What is left of a TTL counts from the copy, so no hold is cut short.
func (c *copying) text(p *script.Partition, key string, it *item) {
	if it.ttl < 0 {
		c.add(p, "set", key, it.value)
	} else {
		c.add(p, "set", key, it.value, "px", it.ttl+1)
	}
}

// side leaves out queues. Their waiters have gone, or this would have refused.
func (c *copying) side(it *item) {
	p, key := c.sidePlace(it)
	var pairs []any
	switch {
	case it.kind == "string":
		c.text(p, key, it)
		_, indexed := c.scores[homeSet{p, "expiries"}][key]
		if strings.HasSuffix(it.name, ":once") {
			c.score(p, "expiries", key, recordExpiry(it.value))
		} else if it.ttl >= 0 {
			c.score(p, "expiries", key, it.now+it.ttl)
		} else if !indexed {
			c.score(p, "expiries", key, it.now+orphanLife.Milliseconds())
		}
	case it.kind == "hash":
		for field, value := range it.members {
			pairs = append(pairs, field, value)
		}
		c.addAll(p, pairs, "hset", key)
		c.score(p, "expiries", key, 0)
	case strings.HasSuffix(it.name, ":expiries"):
		for uid, expiry := range it.members {
			pairs = append(pairs, expiry, uid)
		}
		c.addAll(p, pairs, "zadd", key)
		c.score(p, "expiries", key, 0)
	}
}

// historyState merges the homes' states. The most generous retention loses nothing, and the latest time
// from which a class is complete is the one that is true of all. A state with a TTL is a former home's.
func historyState(snap snapshot, began int64) string {
	merged := map[string]int64{}
	for _, it := range snap {
		var state map[string]any
		if it.home == "" || it.name != "history" || it.ttl >= 0 || json.Unmarshal([]byte(it.value), &state) != nil {
			continue
		}
		for field, value := range state {
			if n, isNumber := value.(float64); isNumber {
				merged[field] = max(merged[field], int64(n))
			}
		}
	}
	if merged["began"] == 0 {
		merged["began"] = began
	}
	if merged["began"] == 0 {
		return ""
	}
	text, _ := json.Marshal(merged) // plain values always encode
	return string(text)
}
