package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
)

// jobsStep is about how many fields of the hash of jobs a step reads.
const jobsStep = 1000

var runKinds = []string{"success", "failure", "skipped"}

// Job has the last run of each kind, as the script's history.lua keeps them. Now is the server's time.
type Job struct {
	Name string
	Runs map[string]lock.Entry
	Now  time.Time
}

// Jobs gives the jobs with these names, in order, or without names all that have a record, by name.
func (c *Catalog) Jobs(ctx context.Context, names []string) ([]Job, error) {
	keys, err := c.store.Connect(ctx)
	if err == nil {
		_, err = c.sweep(ctx, keys, script.Sweep()) // a run that has died is a failure once it is swept
	}
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return c.allJobs(ctx, keys)
	}
	ops := make([]*store.Op, len(names))
	for i, name := range names {
		p := keys.Of(name)
		args := []any{"hmget", p.Sys + "jobs"}
		for _, kind := range runKinds {
			args = append(args, kind+"\n"+p.Prefix+name)
		}
		ops[i] = store.Command(p, args...)
	}
	if err := c.store.Run(ctx, ops...); err != nil {
		return nil, err
	}
	jobs := make([]Job, len(names))
	for i, o := range ops {
		jobs[i] = Job{names[i], map[string]lock.Entry{}, script.Instant(o.Now())}
		lines, _ := o.Reply.Slice()
		for k, line := range lines {
			if e, ok := ReadEntry(o.Partition, fmt.Sprint(line)); ok {
				jobs[i].Runs[runKinds[k]] = e
			}
		}
	}
	return jobs, nil
}

func (c *Catalog) allJobs(ctx context.Context, keys script.Keyspace) ([]Job, error) {
	step := func(p *script.Partition, cursor any) *store.Op {
		return store.Command(p, "hscan", p.Sys+"jobs", cursor, "count", jobsStep)
	}
	var ops []*store.Op
	for _, p := range keys {
		ops = append(ops, step(p, "0"))
	}
	jobs := map[string]Job{}
	for ops != nil {
		if err := c.store.Run(ctx, ops...); err != nil {
			return nil, err
		}
		var next []*store.Op
		for _, o := range ops {
			reply, _ := o.Reply.Slice()
			fields, _ := reply[1].([]any)
			for pair := range slices.Chunk(fields, 2) {
				kind, _, _ := strings.Cut(fmt.Sprint(pair[0]), "\n")
				e, ok := ReadEntry(o.Partition, fmt.Sprint(pair[1]))
				if !ok {
					continue
				}
				if jobs[e.Name].Runs == nil {
					jobs[e.Name] = Job{e.Name, map[string]lock.Entry{}, script.Instant(o.Now())}
				}
				jobs[e.Name].Runs[kind] = e
			}
			if reply[0] != "0" {
				next = append(next, step(o.Partition, reply[0]))
			}
		}
		ops = next
	}
	return slices.SortedFunc(maps.Values(jobs), func(a, b Job) int { return cmp.Compare(a.Name, b.Name) }), nil
}
