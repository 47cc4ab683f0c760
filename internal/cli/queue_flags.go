package cli

import (
	"github.com/spf13/pflag"

	"github.com/dibs/dibs"
)

// queueFlags are the rules by which a command takes its place in a queue.
type queueFlags struct {
	priority, maxQueue   int
	supersede, firstFree bool
}

func (q *queueFlags) add(f *pflag.FlagSet) {
	f.BoolVar(&q.firstFree, "any", false, "take only the first of the names that is free")
	f.Var(decimal(&q.priority), "priority", "go ahead of the waiters with a lower one, from -1000 to 1000")
	f.BoolVar(&q.supersede, "supersede", false, "replace the earlier waiters that gave --supersede too")
	f.Var(decimal(&q.maxQueue), "max-queue", "give up if N are waiting already")
}

// options leaves out --any, for which each call has its own form.
func (q *queueFlags) options(f *pflag.FlagSet) []dibs.Option {
	opts := ifGiven(f, map[string]dibs.Option{"priority": dibs.Priority(q.priority), "max-queue": dibs.MaxQueue(q.maxQueue)})
	if q.supersede {
		opts = append(opts, dibs.Supersede())
	}
	return opts
}
