package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
)

const (
	// scanStep is about how many keys of the database a step looks at.
	scanStep = 1000
	// longestRest keeps a slow network from being taken for a busy server.
	longestRest = 10 * time.Millisecond
	// checkEvery is how often a client looks whether the index is complete.
	checkEvery = time.Minute
	// scanned is the value of "index:scanned" once it is. Until then that has the epoch and the cursor of the walk.
	scanned = "done"
)

// EscapeGlob makes a pattern that matches only the text.
var EscapeGlob = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`).Replace

// scanner paces all the walks of a client through the database together.
type scanner struct {
	turn   chan struct{}
	rested time.Time // guarded by turn
}

// Scan makes a step through the string keys of the partition's primary. A walk starts and ends with
// an empty cursor. With rest, it leaves the server alone for as long as the last step took.
func (c *Catalog) Scan(ctx context.Context, p *script.Partition, pattern, cursor string, rest bool) (keys []string, next string, err error) {
	select {
	case c.scanner.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, "", lock.Interrupted(ctx, lock.ErrNoAnswer)
	}
	defer func() { <-c.scanner.turn }()
	if rest {
		c.store.Sleep(time.Until(c.scanner.rested))
	}
	began, o := time.Now(), store.Command(p, "scan", cmp.Or(cursor, "0"), "match", pattern, "count", scanStep, "type", "string")
	err = c.store.Run(ctx, o)
	c.scanner.rested = time.Now().Add(min(time.Since(began), longestRest))
	if err != nil {
		return nil, "", err
	}
	step, _ := o.Reply.Slice()
	found, _ := step[1].([]any)
	for _, key := range found {
		keys = append(keys, fmt.Sprint(key))
	}
	if step[0] != "0" {
		next = fmt.Sprint(step[0])
	}
	return keys, next, nil
}

// Maintain does what nobody may ask for: it completes the index, and drops old history.
func (c *Catalog) Maintain() {
	if time.Since(c.checked) < checkEvery {
		return
	}
	c.checked = time.Now()
	ctx := context.Background()
	if _, err := c.Retain(ctx, nil); err == nil && !c.SharesKeys() {
		_ = c.completeIndex(ctx, true) // the next turn goes on from where this one stopped
	}
}

// completeIndex walks the database for holds that an index lacks, unless that has been done: an index
// that is new or was damaged cannot vouch for them. The progress is stored, so clients share one walk.
func (c *Catalog) completeIndex(ctx context.Context, rest bool) error {
	states := make([]*store.Op, len(c.store.Keyspace()))
	for i, p := range c.store.Keyspace() {
		states[i] = store.Command(p, "mget", p.Sys+"index:scanned")
	}
	if err := c.store.Run(ctx, states...); err != nil {
		return err
	}
	for _, partitions := range c.store.ByPrimary() {
		var incomplete []*store.Op
		cursor := ""
		for _, p := range partitions {
			values, _ := states[p.Number].Reply.Slice()
			epoch, at, _ := strings.Cut(fmt.Sprint(values...), " ")
			if epoch == scanned {
				continue
			}
			// A cursor means nothing to another process, or for a partition that has joined the walk late.
			if epoch != states[p.Number].Epoch() || incomplete != nil && at != cursor {
				at = ""
			}
			incomplete, cursor = append(incomplete, states[p.Number]), at
		}
		err := c.walk(ctx, incomplete, cursor, rest)
		if errors.Is(err, lock.ErrMisconfigured) && strings.Contains(err.Error(), "'scan'") {
			c.store.WarnOnce("SCAN is not allowed, so holds that the index lacks are not listed until they are renewed: add +scan to the user's ACL")
		}
		// A user who may only read, or a full server, still lists what the index has.
		if err != nil && !link.IsAnswer(err) {
			return err
		}
	}
	return nil
}

// walk indexes the holds of the partitions that these operations were for, which share a primary.
func (c *Catalog) walk(ctx context.Context, states []*store.Op, cursor string, rest bool) error {
	pattern := EscapeGlob(c.store.Config().Namespace) + ":*lock:*"
	for len(states) > 0 {
		keys, next, err := c.Scan(ctx, states[0].Partition, pattern, cursor, rest)
		if err != nil {
			return err
		}
		var entries, progress []*store.Op
		for _, state := range states {
			p, value := state.Partition, state.Epoch()+" "+next
			for _, key := range keys {
				if name, ok := p.Name(key); ok {
					entries = append(entries, store.Script(p, script.Index(p.Lock(name))))
				}
			}
			if next == "" {
				value = scanned
			}
			progress = append(progress, store.Command(p, "set", p.Sys+"index:scanned", value))
		}
		err = c.store.Run(ctx, entries...)
		if err == nil {
			err = c.store.Run(ctx, progress...)
		}
		if err != nil || next == "" {
			return err
		}
		cursor = next
	}
	return nil
}
