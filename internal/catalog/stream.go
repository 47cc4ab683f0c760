package catalog

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
)

// ReadScript reads streams. It is short, so it is sent whole each time.
//
//go:embed read.lua
var ReadScript string

// id is that of an entry in a stream.
type id struct{ ms, sequence int64 }

func readID(raw any) id {
	text, _ := raw.(string)
	ms, sequence, _ := strings.Cut(text, "-")
	var i id
	i.ms, _ = strconv.ParseInt(ms, 10, 64) // an empty page has no ids
	i.sequence, _ = strconv.ParseInt(sequence, 10, 64)
	return i
}

func (a id) String() string { return fmt.Sprintf("%d-%d", a.ms, a.sequence) }

func (a id) compare(b id) int {
	return cmp.Or(cmp.Compare(a.ms, b.ms), cmp.Compare(a.sequence, b.sequence))
}

// reading is one step through some of a partition's streams, whose ids are comparable. It is the
// one way in which the history and the log of changes are read and followed.
type reading struct {
	streams []string
	// from and to are bounds of XRANGE, in the order of the walk.
	from, to  string
	backwards bool
	// size entries of each stream are read, and those without the needle are left out.
	size   int
	needle string
}

// page is what a reading found.
type page struct {
	entries []entry // in the order of the walk
	// It has seen all entries from first through last, which are zero if there were none.
	first, last id
	// complete says that no more follow.
	complete bool
}

type entry struct {
	id
	lines []string
}

func (r reading) op(p *script.Partition) *store.Op {
	args, command := []any{"eval", ReadScript, len(r.streams)}, "XRANGE"
	for _, name := range r.streams {
		args = append(args, p.Sys+name)
	}
	if r.backwards {
		command = "XREVRANGE"
	}
	return store.Command(p, append(args, command, r.from, r.to, r.size, r.needle)...)
}

// page merges the streams up to where the first full one ends, since that may have more before the others' next.
func (r reading) page(o *store.Op) page {
	order := id.compare
	if r.backwards {
		order = func(a, b id) int { return b.compare(a) }
	}
	var found page
	var firsts, lasts, ends []id
	streams, _ := o.Reply.Slice()
	for _, raw := range streams {
		stream, _ := raw.([]any)
		count, _ := stream[0].(int64)
		if count == 0 {
			continue
		}
		firsts, lasts = append(firsts, readID(stream[1])), append(lasts, readID(stream[2]))
		if int(count) == r.size {
			ends = append(ends, readID(stream[2]))
		}
		for pair := range slices.Chunk(stream[3:], 2) {
			text, _ := pair[1].(string)
			found.entries = append(found.entries, entry{readID(pair[0]), strings.Split(text, "\n")})
		}
	}
	found.complete = ends == nil
	if firsts == nil {
		return found
	}
	found.first, found.last = slices.MinFunc(firsts, order), slices.MaxFunc(lasts, order)
	if ends != nil {
		found.last = slices.MinFunc(ends, order)
	}
	found.entries = slices.DeleteFunc(found.entries, func(e entry) bool { return order(e.id, found.last) > 0 })
	slices.SortFunc(found.entries, func(a, b entry) int { return order(a.id, b.id) })
	return found
}
