package catalog

import (
	"context"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
)

// A step reads listStep entries of the index, or of each of several partitions partitionStep.
const (
	listStep      = 1000
	partitionStep = 100
	cursorMark    = "list\n"
)

// Listing is a walk through the names that may be held.
type Listing struct {
	Prefix, Owner string
	// IndexedOnly leaves out what the index has yet to take in, rather than wait for that.
	IndexedOnly bool

	catalog *Catalog
	keys    script.Keyspace
	// position is the last name read, or the cursor of SCAN.
	position string
	over     bool
}

// List starts the listing, or goes on where one gave the cursor.
func (c *Catalog) List(ctx context.Context, l Listing, cursor string) (*Listing, error) {
	if cursor != "" {
		text, err := base64.RawURLEncoding.DecodeString(cursor)
		position, marked := strings.CutPrefix(string(text), cursorMark)
		if err != nil || !marked {
			return nil, ErrBadCursor
		}
		l.position = position
	}
	keys, err := c.store.Connect(ctx)
	l.catalog, l.keys = c, keys
	return &l, err
}

// Cursor is empty once the listing is over.
func (l *Listing) Cursor() string {
	if l.over {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString([]byte(cursorMark + l.position))
}

// Over reports whether every name has been given.
func (l *Listing) Over() bool { return l.over }

// Step gives some more names, perhaps none. Not all need be held.
func (l *Listing) Step(ctx context.Context) (names []string, err error) {
	read := l.readIndex
	if l.catalog.SharesKeys() {
		read = l.scan
	}
	names, next, err := read(ctx)
	if err != nil {
		return nil, err
	}
	l.position, l.over = next, next == ""
	return names, nil
}

// readIndex gives the next names in byte order, from all the partitions: up to where the first full
// page ends, since that partition may have more before the others' next.
func (l *Listing) readIndex(ctx context.Context) (names []string, next string, err error) {
	if err := l.prepareIndex(ctx); err != nil {
		return nil, "", err
	}
	kind, size := "n", listStep
	if l.Owner != "" {
		kind = "o" + l.Owner + "\n"
	}
	if len(l.keys) > 1 {
		size = partitionStep
	}
	var ops []*store.Op
	for _, p := range l.keys {
		start := kind + p.Prefix
		from := "[" + start + l.Prefix
		if l.position != "" {
			from = "(" + start + l.position + "\n~"
		}
		// In this order, a lock that the sweep enters meanwhile is in one of the two.
		ops = append(ops, store.Command(p, "smembers", p.Sys+"index:new"),
			store.Command(p, "zrangebylex", p.Sys+"index:names", from, "("+start+l.Prefix+"\xff", "limit", 0, size))
	}
	if err := l.catalog.store.Run(ctx, ops...); err != nil {
		return nil, "", err
	}
	for pair := range slices.Chunk(ops, 2) {
		p := pair[0].Partition
		unentered, _ := pair[0].Reply.StringSlice()
		for _, alive := range unentered {
			if name, ok := p.NameOfAlive(alive); ok && name > l.position && strings.HasPrefix(name, l.Prefix) {
				names = append(names, name)
			}
		}
		entries, _ := pair[1].Reply.StringSlice()
		for i, entry := range entries {
			key, _, _ := strings.Cut(entry[len(kind):], "\n")
			name, ok := p.Name(key)
			if ok {
				names = append(names, name)
			}
			if i == size-1 && (next == "" || name < next) {
				next = name
			}
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return next != "" && name > next })
	slices.Sort(names)
	return slices.Compact(names), next, nil
}

// prepareIndex brings the index up to date at the start of a listing.
func (l *Listing) prepareIndex(ctx context.Context) error {
	if l.position != "" && !strings.HasPrefix(l.position, l.Prefix) {
		return ErrBadCursor
	}
	if l.position != "" {
		return nil
	}
	_, err := l.catalog.sweep(ctx, l.keys, script.Sweep())
	if err != nil || l.IndexedOnly {
		return err
	}
	return l.catalog.completeIndex(ctx, false)
}

// scan is for a prefix that other programs share, which only a server with one partition has.
func (l *Listing) scan(ctx context.Context) (names []string, next string, err error) {
	if _, err := strconv.ParseUint("0"+l.position, 10, 64); err != nil {
		return nil, "", ErrBadCursor
	}
	p := l.keys[0]
	keys, next, err := l.catalog.Scan(ctx, p, EscapeGlob(p.Prefix+l.Prefix)+"*", l.position, true)
	for _, key := range keys {
		if name, ok := p.Name(key); ok {
			names = append(names, name)
		}
	}
	return names, next, err
}
