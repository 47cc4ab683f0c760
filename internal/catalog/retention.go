package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
)

// Retention is how much history is kept, and how far back each class is complete.
type Retention struct {
	Age   time.Duration
	Room  int64
	Reach map[string]time.Time
	// serials has the last number in each partition, and now the time of the slowest clock.
	serials []int64
	now     int64
}

// Retain records the holds that have expired, drops what is too old, and gives the retention
// of the partition that has least. With set, it stores that Age and Room first.
func (c *Catalog) Retain(ctx context.Context, set *Retention) (Retention, error) {
	r := Retention{Age: lock.Forever, Room: lock.MaxFence, Reach: map[string]time.Time{}, now: lock.MaxFence}
	keys, err := c.store.Connect(ctx)
	if err != nil {
		return r, err
	}
	request := script.Retain()
	if set != nil {
		request = script.SetRetention(set.Age, set.Room)
	}
	ops, err := c.sweep(ctx, keys, request)
	if err != nil {
		return r, err
	}
	for _, o := range ops {
		var answer struct {
			Age, Room int64
			State     map[string]any
		}
		if err := json.Unmarshal([]byte(o.Answer.Text), &answer); err != nil {
			return r, fmt.Errorf("the history's state is unreadable: %w", err)
		}
		number := func(field string) int64 {
			n, _ := answer.State[field].(float64)
			return int64(n)
		}
		r.Age, r.Room, r.now = min(r.Age, script.Span(answer.Age)), min(r.Room, answer.Room), min(r.now, o.Now())
		for _, class := range Classes {
			from := script.Instant(max(number("began"), number(class+"_from"), o.Now()-answer.Age))
			concerned := []string{class}
			if class == "floods" {
				concerned = []string{"claims", "breaks"}
			}
			for _, class := range concerned {
				if from.After(r.Reach[class]) {
					r.Reach[class] = from
				}
			}
		}
		serial, _ := strconv.ParseInt(fmt.Sprint(answer.State["serial"]), 10, 64) // an empty history has none
		r.serials = append(r.serials, serial)
	}
	return r, nil
}

// sweep repeats the request in each partition until that has no more to sweep, and gives the last of each.
func (c *Catalog) sweep(ctx context.Context, partitions []*script.Partition, request script.Op) ([]*store.Op, error) {
	last := make([]*store.Op, len(partitions))
	// A busy partition may never be done, and by then what was there at the start is.
	for range 2000 {
		var ops []*store.Op
		for i, p := range partitions {
			if last[i] == nil || last[i].Backlog() {
				last[i] = store.Script(p, request)
				ops = append(ops, last[i])
			}
		}
		if ops == nil {
			break
		}
		if err := c.store.Run(ctx, ops...); err != nil {
			return nil, err
		}
	}
	return last, nil
}
