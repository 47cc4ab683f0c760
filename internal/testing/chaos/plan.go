package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs"
)

const (
	longestTTL = 6 * time.Second // on a name that clients share
	anchorTTL  = 30 * time.Second
	poolLimit  = 2
)

// role is the habits of one client, of which a worker runs several.
type role struct {
	names      []string
	ops        []Op // as often as each is to be picked
	ttls       []time.Duration
	hold, wait time.Duration // the longest
	abandons   int           // in a hundred claims
}

var (
	everyMode = []Op{OpTry, OpTry, OpWait, OpWait, OpWait, OpWait, OpFixed, OpGroup, OpAny, OpClaim, OpClaim, OpClaimGroup, OpClaimAny}
	shortTTLs = []time.Duration{time.Second, 2 * time.Second, 3 * time.Second}

	// A sprinter meets nobody, so it has a request under way at any fault.
	sprinter = role{names: []string{"fresh"}, ops: []Op{OpFresh}, ttls: shortTTLs}
	// An anchor has the default TTL, which must carry it through any failover.
	anchor = role{names: []string{"fresh"}, ops: []Op{OpFresh}, ttls: []time.Duration{anchorTTL}, hold: time.Minute}
	// Only raiders break holds, and on names of their own, so the others have no such excuse.
	raider = role{
		names: []string{"raided/a", "raided/b/shared", "raided/c/limited"},
		ops:   append([]Op{OpTakeOver, OpTakeOver, OpBreak, OpBreak, OpForceBreak}, everyMode...),
		ttls:  shortTTLs, hold: 100 * time.Millisecond, wait: time.Second,
	}
	// Sitters outstay short TTLs, and walk away from claims.
	sitter = role{
		names: []string{"slow/a", "slow/b", "slow/c", "slow/d/limited"},
		ops:   []Op{OpWait, OpWait, OpWait, OpWait, OpFixed, OpClaim, OpClaim},
		ttls:  []time.Duration{time.Second, 3 * time.Second, longestTTL}, hold: 5 * time.Second, wait: 8 * time.Second, abandons: 15,
	}
	// Tenants see to it that a fault on a server finds a lease that will outlast
	// it, and a rival waiting.
	tenant = role{
		names: []string{"let/a", "let/b", "let/c"},
		ops:   []Op{OpWait}, ttls: []time.Duration{longestTTL}, hold: 20 * time.Second, wait: 20 * time.Second,
	}
)

// mixer gives the role of a team that keeps queues and hand-offs going.
func mixer(team int) role {
	r := role{ops: everyMode, ttls: shortTTLs, hold: 2 * time.Millisecond, wait: 400 * time.Millisecond}
	for _, name := range []string{"a", "b", "c", "d", "e/shared", "f/shared", "g/limited", "h/limited"} {
		r.names = append(r.names, fmt.Sprintf("quick/%d/%s", team, name))
	}
	return r
}

const mostTeams = 6

// cast gives a worker's clients. More teams make for more calls, in larger batches.
func cast(teams int) []role {
	roles := []role{anchor, raider, raider, sitter, sitter, tenant, tenant, tenant}
	for team := range teams {
		roles = append(roles, sprinter, sprinter, mixer(team), mixer(team), mixer(team), mixer(team))
	}
	return roles
}

// sharedNames are all those that clients contend for.
var sharedNames = func() (names []string) {
	for _, r := range cast(mostTeams) {
		if !slices.Contains(r.ops, OpFresh) {
			names = append(names, r.names...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}()

// plan is one turn of a client. It is drawn whole, so that what a client does
// next depends on the seed alone, and not on how its calls fare.
type plan struct {
	op              Op
	names           []string
	limit           int
	ttl, hold, wait time.Duration
	// cancels ends the wait by cancellation, where others have a deadline.
	cancels, abandons bool
	// retries has a claim that fails asked for again, while it is still being undone.
	retries bool
	upkeep  Op // what a claim's owner does while holding it
}

func (r role) draw(rng *rand.Rand) plan {
	p := plan{
		op: pick(rng, r.ops), names: []string{pick(rng, r.names)}, ttl: pick(rng, r.ttls),
		hold: between(rng, 0, r.hold), wait: between(rng, 0, r.wait),
		cancels: rng.IntN(4) == 0, abandons: rng.IntN(100) < r.abandons, retries: rng.IntN(2) == 0,
		upkeep: pick(rng, []Op{OpRenew, OpRenew, OpCheck, OpClaimAgain}),
	}
	if rng.IntN(8) == 0 {
		p.wait /= 200 // so that it often ends with a request under way
	}
	switch p.op {
	case OpGroup, OpAny, OpClaimGroup, OpClaimAny:
		p.names = nil
		for _, i := range rng.Perm(len(r.names))[:2+rng.IntN(2)] {
			p.names = append(p.names, r.names[i])
		}
	case OpTry, OpWait, OpFixed:
		if rng.IntN(4) > 0 {
			p.limit = limitOf(p.names[0])
		}
	}
	return p
}

// limitOf gives the one limit with which a name is pooled, since two may not meet.
func limitOf(name string) int {
	switch {
	case strings.HasSuffix(name, "/shared"):
		return dibs.Unlimited
	case strings.HasSuffix(name, "/limited"):
		return poolLimit
	}
	return 0
}

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

func between(rng *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(rng.Int64N(int64(most-least)+1))
}

func isShared(name string) bool { return slices.Contains(sharedNames, name) }
