package store

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
)

const (
	// A step reads listStep entries of the index, or about scanStep keys of the database.
	listStep = 500
	scanStep = 1000
	// longestRest keeps a slow network from being taken for a busy server.
	longestRest = 10 * time.Millisecond
)

// ErrBadCursor is for a cursor that is not from this kind of call, or whose primaries have changed.
var ErrBadCursor = errors.New("is not from this listing, or the primaries have changed: start again without it")

// Listing is a walk through the names that may be held.
type Listing struct {
	Prefix, Owner string
	// IndexedOnly leaves out what the index has yet to take in, rather than wait for that.
	IndexedOnly bool

	store     *Store
	primaries []*primary
	sum       uint32
	index     int
	// position is the last name read, or the cursor of SCAN.
	position string
}

// List starts the listing, or goes on where one gave the cursor.
func (s *Store) List(ctx context.Context, l Listing, cursor string) (*Listing, error) {
	var sum uint32
	if cursor != "" {
		text, err := base64.RawURLEncoding.DecodeString(cursor)
		head, position, _ := strings.Cut(string(text), "\n")
		if _, bad := fmt.Sscanf(head, "%x %d", &sum, &l.index); err != nil || bad != nil {
			return nil, ErrBadCursor
		}
		l.position = position
	}
	var err error
	if l.primaries, err = s.primaries(ctx); err != nil {
		return nil, err
	}
	for _, p := range l.primaries {
		l.sum = crc32.Update(l.sum, crc32.IEEETable, []byte(p.node.Addr()))
	}
	if cursor != "" && (sum != l.sum || l.index < 0 || l.index >= len(l.primaries)) {
		return nil, ErrBadCursor
	}
	l.store = s
	return &l, nil
}

// Cursor is empty once the listing is over.
func (l *Listing) Cursor() string {
	if l.Over() {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%x %d\n%s", l.sum, l.index, l.position))
}

// Over reports whether every name has been given.
func (l *Listing) Over() bool { return l.index == len(l.primaries) }

// Step gives some more names, perhaps none. Not all need be held.
func (l *Listing) Step(ctx context.Context) (names []string, err error) {
	p, read := l.primaries[l.index], l.readIndex
	if l.store.SharesKeys() {
		read = l.scan
	}
	keys, next, err := read(ctx, p)
	if err != nil {
		return nil, err
	}
	if l.position = next; next == "" {
		l.index++
	}
	for _, key := range slices.Compact(keys) {
		if name, ok := l.store.keys().name(key); ok {
			names = append(names, name)
		}
	}
	return names, nil
}

func ownerEntries(owner string) string { return "o" + owner + "\n" }

func (l *Listing) readIndex(ctx context.Context, p *primary) (keys []string, next string, err error) {
	if l.position == "" && !l.IndexedOnly {
		if err = p.rehome(ctx); err == nil {
			err = p.survey(ctx, true)
		}
		if err != nil {
			return nil, "", err
		}
	}
	kind, prefix := "n", l.store.keys().prefix
	if l.Owner != "" {
		kind = ownerEntries(l.Owner)
	}
	request := fields{"prefix": kind + prefix + l.Prefix, "most": listStep}
	if l.position != "" {
		if !strings.HasPrefix(l.position, l.Prefix) {
			return nil, "", ErrBadCursor
		}
		request["after"] = kind + prefix + l.position
	}
	o, err := p.ask(ctx, "list", request)
	for err == nil && o.reply.Status == "again" {
		o, err = p.ask(ctx, "list", request)
	}
	if err != nil {
		return nil, "", err
	}
	for _, entry := range o.reply.Lines {
		key, _, _ := strings.Cut(entry[len(kind):], "\n")
		// Also if its slot has moved away, since its new primary may have had its turn.
		keys, next = append(keys, key), key[len(prefix):]
	}
	if len(o.reply.Lines) < listStep {
		next = ""
	}
	return keys, next, nil
}

// scanner paces all the walks of a client through the database together.
type scanner struct {
	turn   chan struct{}
	rested time.Time // guarded by turn
}

func (l *Listing) scan(ctx context.Context, p *primary) (keys []string, next string, err error) {
	s := l.store
	if _, err := strconv.ParseUint("0"+l.position, 10, 64); err != nil {
		return nil, "", ErrBadCursor
	}
	select {
	case s.scanner.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, "", lock.Interrupted(ctx, lock.ErrNoAnswer)
	}
	defer func() { <-s.scanner.turn }()
	s.link.Sleep(time.Until(s.scanner.rested))
	began, position := time.Now(), l.position
	if position == "" {
		position = "0"
	}
	step, err := onConn(ctx, p, func(conn *link.Conn) ([]any, error) {
		cmd := link.Command("scan", position, "match", globEscaper.Replace(s.cfg.KeyPrefix+l.Prefix)+"*", "count", scanStep, "type", "string")
		if err := conn.Exec(0, cmd); err != nil {
			return nil, err
		}
		return cmd.Slice()
	})
	s.scanner.rested = time.Now().Add(min(time.Since(began), longestRest))
	if err != nil {
		return nil, "", err
	}
	found, _ := step[1].([]any)
	for _, key := range found {
		keys = append(keys, fmt.Sprint(key))
	}
	if next = fmt.Sprint(step[0]); next == "0" {
		next = ""
	}
	return keys, next, nil
}
