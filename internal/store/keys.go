package store

import (
	"bytes"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
)

const slots = link.Slots

// Sys gives what the keys and channels of dibs's own start with.
func Sys(namespace string) string { return namespace + ":sys:" }

// DefaultPrefix gives what stands before a name in its lock key, unless the user says otherwise.
func DefaultPrefix(namespace string) string { return namespace + ":lock:" }

// keyspace says where a client's keys are.
type keyspace struct{ prefix, sys string }

// keys must not be called before the link knows its shape.
func (s *Store) keys() keyspace {
	if s.link.Shape() == link.Sharded {
		return s.sharded
	}
	return s.plain
}

// shardedKeys puts all keys in one slot.
func shardedKeys(namespace string) keyspace {
	tagged := namespace + ":{" + namespace + "}"
	return keyspace{DefaultPrefix(tagged), Sys(tagged)}
}

// key locates one lock.
type key struct {
	lock string
	// alive is the side key that exists while someone waits. The script derives the other
	// side keys from it.
	alive string
	slot  int
}

func (k keyspace) key(name string) key {
	const suffix = ":alive"
	var digits [8]byte
	slot := slotOf(append(append(make([]byte, 0, 128), k.prefix...), name...))
	alive := k.sys + "{" + string(strconv.AppendInt(digits[:0], int64(tags()[slot]), 10)) + "}" + k.prefix + name + suffix
	end := len(alive) - len(suffix)
	return key{lock: alive[end-len(k.prefix)-len(name) : end], slot: slot, alive: alive} // one allocation for both
}

// name gives the name that has this lock key, if any can.
func (k keyspace) name(lockKey string) (string, bool) {
	name, ok := strings.CutPrefix(lockKey, k.prefix)
	valid := name != "" && len(name) <= lock.MaxName && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
	return name, ok && valid && !strings.HasPrefix(lockKey, k.sys)
}

// tag gives a hash tag that puts a key in the slot.
func tag(slot int) string { return strconv.Itoa(int(tags()[slot])) }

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
func Slot(key string) int { return slotOf([]byte(key)) }

func slotOf(key []byte) int {
	if _, rest, ok := bytes.Cut(key, []byte("{")); ok {
		if tag, _, ok := bytes.Cut(rest, []byte("}")); ok && len(tag) > 0 {
			key = tag
		}
	}
	return int(crc16(key) % slots)
}

// crc16 is CRC-16/XMODEM, a byte at a time. go-redis keeps its own internal.
func crc16(text []byte) uint16 {
	var crc uint16
	for i := range len(text) {
		x := crc>>8 ^ uint16(text[i])
		x ^= x >> 4
		crc = crc<<8 ^ x<<12 ^ x<<5 ^ x
	}
	return crc
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)
