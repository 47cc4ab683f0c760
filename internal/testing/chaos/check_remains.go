package chaos

import (
	"regexp"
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

var (
	// permanent matches the keys that never expire: a partition's fence counter, its record and history,
	// and that its index is complete.
	permanent = regexp.MustCompile(`^dibs:(\{\d+\}:)?sys:(fence|server|sentinels|format|\{\d+\}home|index:scanned|ended(:\w+)?|jobs(:order)?)$`)
	queueKey  = regexp.MustCompile(`:sys:.*:lock:(.*):queue$`)
)

// checkLeftovers looks at the end of a run, when nothing is listed as held, and each
// worker has had and released every name that they share.
func (c *checker) checkLeftovers() {
	for _, key := range c.Keys {
		ok := key.TTL < 0 && (key.Swept || permanent.MatchString(key.Name))
		if match := queueKey.FindStringSubmatch(key.Name); match != nil && isShared(match[1]) {
			ok = false
		}
		c.judge(Leftovers, ok, key.Name, 0, "the key is left, with a TTL of %v", key.TTL)
	}
	for _, stack := range c.Leaks {
		c.judge(Leftovers, false, "", 0, "a goroutine outlived Close:\n%s", stack)
	}
}
