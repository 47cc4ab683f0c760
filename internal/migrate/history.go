package migrate

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/catalog"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
)

const (
	// A step reads historyStep chunks of each class, and converts about historyBytes of them.
	historyStep  = 64
	historyBytes = 256 << 10
	// A client that finds its step done by another stands back for up to longestYield, so
	// that hundreds which start together do not all read everything.
	longestYield = 200 * time.Millisecond
)

// chunk is a member of an old history.
type chunk struct {
	home, class, text string
	serial            int64
}

func (c *converter) history(ctx context.Context) error {
	known := &recorded{converter: c, from: math.MaxInt64, holds: map[string]bool{}}
	for more := true; more; {
		chunks, full, err := c.oldestChunks(ctx)
		if err != nil {
			return err
		}
		steps, err := c.historySteps(ctx, chunks, known)
		if err != nil {
			return err
		}
		if err := c.store.Exec(ctx, steps...); err != nil {
			return err
		}
		more = full
		if more && steps[0].Reply.Val() == int64(0) {
			c.store.Sleep(rand.N(longestYield))
		}
	}
	return nil
}

// oldestChunks merges the classes up to where the first full page ends, since that class may have more
// before the others' next. Followers of the history rely on serial numbers that rise across classes.
func (c *converter) oldestChunks(ctx context.Context) (chunks []chunk, more bool, err error) {
	var pages []*store.Direct
	for _, home := range c.homes {
		for _, class := range classes {
			pages = append(pages, command("zrange", home+"history:"+class, 0, historyStep-1))
		}
	}
	if err := c.store.Exec(ctx, pages...); err != nil {
		return nil, false, err
	}
	last := int64(math.MaxInt64)
	for i, page := range pages {
		for place, text := range texts(page.Reply.Val()) {
			serial, _, _ := strings.Cut(text, "\n")
			chunks = append(chunks, chunk{c.homes[i/len(classes)], classes[i%len(classes)], text, number(serial)})
			if place == historyStep-1 {
				last, more = min(last, number(serial)), true
			}
		}
	}
	slices.SortStableFunc(chunks, func(a, b chunk) int { return cmp.Compare(a.serial, b.serial) })
	size := 0
	for i, each := range chunks {
		if each.serial > last || size > historyBytes {
			return chunks[:i], true, nil
		}
		size += len(each.text)
	}
	return chunks, more, nil
}

// historySteps gives the commands that convert the chunks. The first answers how many it has taken.
func (c *converter) historySteps(ctx context.Context, chunks []chunk, known *recorded) ([]*store.Direct, error) {
	args, ended := append([]any{len(c.homes)}, anys(c.homes)...), []any{}
	anyPrefix := script.Whole(c.store.Config().Namespace, "")[0]
	for _, each := range chunks {
		var kept []string
		for _, line := range strings.Split(each.text, "\n")[1:] {
			e := readEnding(line)
			isFalse, err := known.contradicts(ctx, e)
			if err != nil {
				return nil, err
			}
			if !isFalse {
				kept = append(kept, line)
			}
			if e.Fence != "" && e.Limit == 0 && len(c.store.Keyspace()) == 1 {
				ended = append(ended, lockID(c.partition, anyPrefix.Lock(e.key).Alive), e.Owner, e.Fence)
			}
		}
		args = append(args, each.home+"history:"+each.class, each.text, each.class, strings.Join(kept, "\n"))
	}
	steps := []*store.Direct{eval("history", c.partition.Sys+"ended", args...)}
	if len(ended) > 0 {
		steps = append(steps, eval("ended", c.partition.Sys+"index:due", append([]any{c.partition.Sys}, ended...)...))
	}
	return steps, nil
}

// recorded has the holds whose end is in the new history, as far back as it has been asked.
type recorded struct {
	*converter
	from  int64 // Unix ms
	holds map[string]bool
}

// contradicts reports whether the line is an expiry of a hold whose end has been recorded. The old index takes
// any hold for expired that it finds gone, also one that a client of format 2 has released, broken or swept.
func (r *recorded) contradicts(ctx context.Context, e ending) (bool, error) {
	if e.outcome != "expired" || e.Fence == "" {
		return false, nil
	}
	if e.Since < r.from {
		// A minute more saves a round trip for each of many holds that began at about that time.
		from := max(e.Since-time.Minute.Milliseconds(), 0)
		for _, class := range catalog.Classes {
			if err := r.read(ctx, r.partition.Sys+"ended:"+class, from); err != nil {
				return false, err
			}
		}
		r.from = from
	}
	return r.holds[e.key+"\t"+e.Fence], nil
}

func (r *recorded) read(ctx context.Context, stream string, from int64) error {
	for start := strconv.FormatInt(from, 10); ; {
		page := command("xrange", stream, start, r.from, "count", historyStep)
		if err := r.store.Exec(ctx, page); err != nil {
			return err
		}
		entries, _ := page.Reply.Slice()
		for _, raw := range entries {
			entry, _ := raw.([]any)
			start = "(" + texts(entry[:1])[0]
			for line := range strings.SplitSeq(texts(entry[1])[1], "\n") {
				e := readEnding(line)
				r.holds[e.key+"\t"+e.Fence] = true
			}
		}
		if len(entries) < historyStep {
			return nil
		}
	}
}
