package script

import (
	"bytes"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/dibs/dibs/internal/lock"
)

const (
	slots = 16384
	// Partitions is how many a server that checks slots has. Any other has one.
	Partitions = 16
)

// Sys gives what the keys and channels of dibs's own start with.
func Sys(namespace string) string { return namespace + ":sys:" }

// DefaultPrefix gives what stands before a name in its lock key, unless the user says otherwise.
func DefaultPrefix(namespace string) string { return namespace + ":lock:" }

// Partition is a key prefix with its own record, fence counter, index and history.
type Partition struct {
	Number, Slot int
	// Prefix stands before a name in its lock key, and Sys starts all other keys.
	Prefix, Sys string
	// Record and Guard are the keys that each call of the script declares.
	Record, Guard string

	ownPrefix string
	alone     bool // it is the only one
}

// Keyspace has a client's partitions, by their numbers.
type Keyspace []*Partition

func newPartition(number, slot int, namespace string) *Partition {
	sys, prefix := Sys(namespace), DefaultPrefix(namespace)
	return &Partition{Number: number, Slot: slot, Prefix: prefix, Sys: sys, Record: sys + "server", Guard: sys + "guard", ownPrefix: prefix}
}

// Whole gives the keyspace of a server that does not check slots.
func Whole(namespace, keyPrefix string) Keyspace {
	p := newPartition(0, 0, namespace)
	p.Prefix, p.alone = keyPrefix, true
	return Keyspace{p}
}

// Partitioned gives the keyspace of a server that checks slots. Each partition is under a hash
// tag, in the middle of its own sixteenth of the slots.
func Partitioned(namespace string) Keyspace {
	keys := make(Keyspace, Partitions)
	for i := range keys {
		slot := (2*i + 1) * slots / Partitions / 2
		keys[i] = newPartition(i, slot, namespace+":{"+Tag(slot)+"}")
	}
	return keys
}

// Of gives the partition of a name. Names with the same {tag} share one.
func (k Keyspace) Of(name string) *Partition {
	if len(k) == 1 {
		return k[0]
	}
	return k[Slot(name)%len(k)]
}

// Lock locates one lock.
type Lock struct {
	Key string
	// Alive is the side key that exists while someone waits. The script derives the others from it.
	Alive string
}

// Lock gives the keys of a name. In the only partition, side keys have a tag that stands for the
// lock key's slot. Nothing needs that, but it is where stored queues, pools and job records are.
func (p *Partition) Lock(name string) Lock {
	const suffix = ":alive"
	text := append(make([]byte, 0, 160), p.Sys...)
	if p.alone {
		slot := slotOf(append(append(text[len(text):], p.Prefix...), name...))
		text = append(strconv.AppendInt(append(text, '{'), int64(tags()[slot]), 10), '}')
	}
	start := len(text)
	alive := string(append(append(append(text, p.Prefix...), name...), suffix...))
	return Lock{Key: alive[start : len(alive)-len(suffix)], Alive: alive} // one allocation for both
}

// Name gives the name that has this lock key, if any can.
func (p *Partition) Name(lockKey string) (string, bool) {
	name, ok := strings.CutPrefix(lockKey, p.Prefix)
	valid := name != "" && len(name) <= lock.MaxName && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
	return name, ok && valid && !strings.HasPrefix(lockKey, p.Sys)
}

// NameOfAlive is Name for a lock's Alive key.
func (p *Partition) NameOfAlive(alive string) (string, bool) {
	key := strings.TrimSuffix(strings.TrimPrefix(alive, p.Sys), ":alive")
	if p.alone {
		_, key, _ = strings.Cut(key, "}")
	}
	return p.Name(key)
}

// Shared reports whether other programs may write under the partition's prefix. The index cannot
// know their locks, and they would never see a hold end that has no TTL.
func (p *Partition) Shared() bool { return p.Prefix != p.ownPrefix }

// Tag gives the smallest positive number that hashes to the slot.
func Tag(slot int) string { return strconv.Itoa(int(tags()[slot])) }

var tags = sync.OnceValue(func() *[slots]int32 {
	var found [slots]int32
	var digits []byte
	for n, missing := int32(1), slots; missing > 0; n++ {
		digits = strconv.AppendInt(digits[:0], int64(n), 10)
		slot := crc16(digits) % slots
		if found[slot] == 0 {
			found[slot] = n
			missing--
		}
	}
	return &found
})

// Slot gives the Cluster slot of a key.
func Slot(key string) int { return slotOf([]byte(key)) }

func slotOf(key []byte) int {
	_, rest, _ := bytes.Cut(key, []byte("{"))
	tag, _, closed := bytes.Cut(rest, []byte("}"))
	if closed && len(tag) > 0 {
		key = tag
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
