package store

import (
	"slices"

	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/script"
)

// mostGlanced values are read by one command.
const mostGlanced = 1000

// glance reads lock keys with a plain MGET, which costs Redis a twentieth of what the script would.
// What it cannot read is left at zero, so that the caller asks properly.
func (s *Store) glance(c *lock.Call) {
	keys := s.keyspace()
	byPartition := make([][]int, len(keys))
	for i, name := range c.Names {
		number := keys.Of(name).Number
		byPartition[number] = append(byPartition[number], i)
	}
	var ops []*Op
	var places [][]int
	for number, all := range byPartition {
		for some := range slices.Chunk(all, mostGlanced) {
			args := []any{"mget"}
			for _, i := range some {
				args = append(args, keys[number].Prefix+c.Names[i])
			}
			ops, places = append(ops, Command(keys[number], args...)), append(places, some)
		}
	}
	s.Start(func() {
		holds := make([]lock.Glimpse, len(c.Names))
		for n, o := range ops {
			if o.Err != nil {
				continue
			}
			values, _ := o.Reply.Slice()
			for i, value := range values {
				text, _ := value.(string)
				fence, expires := script.Glimpse(text)
				holds[places[n][i]] = lock.Glimpse{Fence: fence, Expiry: o.call.trust.Sent.Add(script.Span(max(expires-o.Now(), 0)))}
			}
		}
		c.Done(lock.Glimpsed{Holds: holds})
	}, ops...)
}
