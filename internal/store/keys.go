package store

import (
	"strconv"
	"strings"
	"sync"

	"github.com/dibs/dibs/internal/link"
)

const slots = link.Slots

// Key locates one lock in Redis.
type Key struct {
	Lock string
	// alive is the side key whose existence says that someone waits or watches.
	// The script derives the other side keys from it.
	alive string
	slot  int
}

// Key gives the keys of the lock with this name.
func (s *Store) Key(name string) Key {
	lock := s.prefix + name
	slot := Slot(lock)
	return Key{Lock: lock, slot: slot, alive: s.tagged(slot) + lock + ":alive"}
}

// Name is the reverse of Key.
func (s *Store) Name(key Key) string { return key.Lock[len(s.prefix):] }

// Sys gives what the keys and channels of dibs's own start with.
func Sys(namespace string) string { return namespace + ":sys:" }

// Reserved reports whether the name's lock key would lie among the side keys.
func (s *Store) Reserved(name string) bool {
	rest, ok := strings.CutPrefix(s.sys, s.prefix)
	return ok && strings.HasPrefix(name, rest)
}

// tagged starts a key that lies in the slot, whatever text follows.
func (s *Store) tagged(slot int) string {
	return s.sys + "{" + strconv.Itoa(int(tags()[slot])) + "}"
}

// tags holds, for each slot, the smallest positive number that hashes to it.
var tags = sync.OnceValue(func() *[slots]int32 {
	var found [slots]int32
	var digits []byte
	for n, missing := int32(1), slots; missing > 0; n++ {
		digits = strconv.AppendInt(digits[:0], int64(n), 10)
		if slot := crc16(digits) % slots; found[slot] == 0 {
			found[slot] = n
			missing--
		}
	}
	return &found
})

// Slot gives the Cluster slot of a key.
func Slot(key string) int {
	if _, rest, ok := strings.Cut(key, "{"); ok {
		if tag, _, ok := strings.Cut(rest, "}"); ok && tag != "" {
			key = tag
		}
	}
	return int(crc16(key) % slots)
}

// crc16 is CRC-16/XMODEM, a byte at a time. go-redis keeps its own internal.
func crc16[T string | []byte](text T) uint16 {
	var crc uint16
	for i := range len(text) {
		x := crc>>8 ^ uint16(text[i])
		x ^= x >> 4
		crc = crc<<8 ^ x<<12 ^ x<<5 ^ x
	}
	return crc
}

// Split groups keys so that each group can be one operation: all together on one
// server, by slot in a Cluster. It keeps their order within a group.
func (s *Store) Split(keys []Key) [][]Key {
	if len(keys) == 1 || !s.link.IsCluster() {
		return [][]Key{keys}
	}
	var groups [][]Key
	index := map[int]int{}
	for _, key := range keys {
		i, ok := index[key.slot]
		if !ok {
			i = len(groups)
			index[key.slot] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], key)
	}
	return groups
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)
