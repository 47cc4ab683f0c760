package migrate

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dibs/dibs/internal/catalog"
	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
)

// Each partition has a marker, so that any primary can say where things stand. It starts with one of these words.
const (
	checked  = "checked"  // there was no format 1 at the time that follows, in Unix ms
	moving   = "moving"   // the run whose token follows has begun, and none has finished
	migrated = "migrated" // released clients are barred
)

const (
	// checkLife is how long "checked" holds. Only Run bars the first release, so until then it may yet appear.
	checkLife = 10 * time.Minute
	// hedgeTime is how long a primary has to give its marker, before another is asked too.
	hedgeTime = 100 * time.Millisecond
	// noteTime bounds writes that only save later work.
	noteTime = time.Second
	// scanStep is about how many keys of the database one command looks at.
	scanStep = 1000
)

var errFormat1 = errors.New("this server has data of an earlier release, whose locks this one cannot see: " +
	"stop that release's clients, and run `dibs migrate` until it has finished")

func marker(p *script.Partition) string { return p.Sys + "format" }

// detect fails unless the server, which checks slots, is free of format 1.
func detect(ctx context.Context, s *store.Store) error {
	text, err := anyMarker(ctx, s)
	if err != nil {
		return err
	}
	state, at, _ := strings.Cut(text, " ")
	switch {
	case state == migrated, state == checked && time.Since(time.UnixMilli(number(at))).Abs() < checkLife:
		return nil
	case state == moving:
		return lock.Misconfigured("%w", errFormat1)
	case state != checked:
		return search(ctx, s)
	}
	// A primary that is down must not stop the others' locks, nor have every client wait for it.
	note(ctx, s, checkedMarkers(s))
	err = search(ctx, s)
	if errors.Is(err, errFormat1) {
		return err
	}
	return nil
}

// anyMarker gives the first answer of any primary.
func anyMarker(ctx context.Context, s *store.Store) (text string, err error) {
	type answer struct {
		text string
		err  error
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	keys := s.Keyspace()
	order, answers := rand.Perm(len(keys)), make(chan answer, len(keys))
	for asked, failed := 0, 0; failed < len(keys); {
		var hedge <-chan time.Time
		if asked < len(keys) {
			get := command("mget", marker(keys[order[asked]]))
			asked, hedge = asked+1, time.After(hedgeTime)
			asking.Go(func() {
				a := answer{err: s.Exec(ctx, get)}
				if a.err == nil {
					a.text = texts(get.Reply.Val())[0]
				}
				answers <- a
			})
		}
		select {
		case <-hedge:
		case a := <-answers:
			if a.err == nil {
				return a.text, nil
			}
			failed, err = failed+1, cmp.Or(err, a.err)
		}
	}
	return "", err
}

// search looks for format 1, and leaves its finding for other clients.
func search(ctx context.Context, s *store.Store) error {
	old := layoutOf(s)
	found, err := old.isPresent(ctx, s)
	if err != nil {
		return err
	}
	// Run marks the partitions before it hides the counters. In this order, one of the two is seen.
	states, err := readMarkers(ctx, s)
	if err != nil {
		return err
	}
	if slices.Contains(states, moving) {
		return lock.Misconfigured("%w", errFormat1)
	}
	var notes []*store.Direct
	if found {
		for i, p := range s.Keyspace() {
			if states[i] == checked || states[i] == migrated {
				notes = append(notes, command("del", marker(p)))
			}
		}
		note(ctx, s, notes)
		return lock.Misconfigured("%w", errFormat1)
	}
	// These few keys stop a client of the second release, which would find every lock free. They
	// cannot be written where one has come just now, and the next search then finds that.
	for _, key := range old.firstKeys(s) {
		notes = append(notes, command("sadd", key, 0))
	}
	if note(ctx, s, notes) {
		note(ctx, s, checkedMarkers(s))
	}
	return nil
}

func checkedMarkers(s *store.Store) (writes []*store.Direct) {
	for _, p := range s.Keyspace() {
		writes = append(writes, eval("checked", marker(p), checked+" "+strconv.FormatInt(time.Now().UnixMilli(), 10)))
	}
	return writes
}

// note makes writes that a client can do without, as one that may only read must.
func note(ctx context.Context, s *store.Store, writes []*store.Direct) (written bool) {
	ctx, cancel := context.WithTimeout(ctx, noteTime)
	defer cancel()
	return s.Exec(ctx, writes...) == nil
}

// readMarkers gives the first word of each partition's marker.
func readMarkers(ctx context.Context, s *store.Store) (states []string, err error) {
	var gets []*store.Direct
	for _, p := range s.Keyspace() {
		gets = append(gets, command("mget", marker(p)))
	}
	if err := s.Exec(ctx, gets...); err != nil {
		return nil, err
	}
	for _, get := range gets {
		state, _, _ := strings.Cut(texts(get.Reply.Val())[0], " ")
		states = append(states, state)
	}
	return states, nil
}

// isPresent costs the same on a database of any size. One step of SCAN settles it for a small one,
// and otherwise each counter is looked at.
func (l layout) isPresent(ctx context.Context, s *store.Store) (bool, error) {
	found, err := anyString(ctx, s, l.firstKeys(s))
	if found || err != nil {
		return found, err
	}
	if !l.cluster {
		return anyString(ctx, s, l.counters())
	}
	var scans []*store.Direct
	for _, slot := range s.TopSlots() {
		scans = append(scans, scan(slot, "0", catalog.EscapeGlob(l.sys)+"{*}fence", "type", "string"))
	}
	err = s.Exec(ctx, scans...)
	if link.IsUnsupported(err) {
		return anyString(ctx, s, l.counters())
	}
	if err != nil {
		return false, err
	}
	complete := true
	for _, step := range scans {
		cursor, keys := scanned(step)
		found, complete = found || len(keys) > 0, complete && cursor == "0"
	}
	if found || complete {
		return found, nil
	}
	return anyString(ctx, s, l.counters())
}

func scan(slot int, cursor, pattern string, more ...any) *store.Direct {
	return &store.Direct{Slot: slot, Args: append([]any{"scan", cursor, "match", pattern, "count", scanStep}, more...)}
}

// anyString tells these keys from the sets that bar released clients in their place.
func anyString(ctx context.Context, s *store.Store, keys []string) (bool, error) {
	gets := make([]*store.Direct, len(keys))
	for i, key := range keys {
		gets[i] = command("mget", key)
	}
	if err := s.Exec(ctx, gets...); err != nil {
		return false, err
	}
	return slices.ContainsFunc(gets, func(get *store.Direct) bool {
		values, _ := get.Reply.Slice()
		return values[0] != nil
	}), nil
}
