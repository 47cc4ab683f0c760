package chaos

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

// counter is what the increments of one name must look like, whatever the locks did.
var counter = porcupine.Model{
	Init: func() any { return 0 },
	Step: func(value, _, read any) (bool, any) { return read == value, value.(int) + 1 },
}

// checkCounters wants the accepted increments to be linearizable.
func (c *checker) checkCounters() {
	accepted := map[string][]porcupine.Operation{}
	for _, inc := range c.Increments {
		if !inc.Accepted {
			c.StaleRefused++
			continue
		}
		accepted[inc.Name] = append(accepted[inc.Name], porcupine.Operation{Call: int64(inc.From), Return: int64(inc.To), Output: inc.Read})
	}
	for name, increments := range accepted {
		result := porcupine.CheckOperationsTimeout(counter, increments, time.Minute)
		c.judge(NoLostWrite, result == porcupine.Ok, name, 0, "its %d increments are not those of one counter: %s", len(increments), result)
		c.Judged[NoLostWrite] += len(increments) - 1
	}
}

// permanent matches the keys that never expire: the fence counters, the server's
// record and where to find it, the time of the last scan for holds, and the history.
var permanent = regexp.MustCompile(`^dibs:sys:(\{\d+\})?(fence|server|home|survey|history(:\w+)?)$`)

// checkLeftovers looks at the end of a run, when nothing is listed as held, and each
// worker has had and released every name that they share.
func (c *checker) checkLeftovers() {
	sweeps := slices.ContainsFunc(c.Keys, func(key Key) bool { return key.Swept })
	for _, key := range c.Keys {
		ok := key.TTL >= 0 || key.Swept || permanent.MatchString(key.Name) || sweeps && strings.HasSuffix(key.Name, "expiries")
		if _, lock, isSide := strings.Cut(key.Name, "}"+lockPrefix); isSide {
			name, isQueue := strings.CutSuffix(lock, ":queue")
			ok = ok && (!isQueue || !isShared(name))
		}
		c.judge(Leftovers, ok && !strings.HasPrefix(key.Name, lockPrefix), key.Name, 0, "the key is left, with a TTL of %v", key.TTL)
	}
	for _, stack := range c.Leaks {
		c.judge(Leftovers, false, "", 0, "a goroutine outlived Close:\n%s", stack)
	}
}
