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
	longestTTL = 12 * time.Second // on a name that clients share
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
	everyMode = []Op{OpTry, OpTry, OpWait, OpWait, OpWait, OpWait, OpFixed, OpGroup, OpAny, OpClaim, OpClaim, OpClaimGroup, OpClaimAny, OpDetached}
	// Any call may have any of these. They lie on both sides of the 3 s for which a
	// hand-off, a group's first holds and a witness last.
	everyTTL = []time.Duration{time.Second, time.Second, 2 * time.Second, 3 * time.Second, 3 * time.Second, 6 * time.Second, longestTTL}

	// A sprinter meets nobody, so it has a request under way at any fault.
	sprinter = role{names: []string{"fresh"}, ops: []Op{OpFresh}, ttls: everyTTL}
	// An anchor has the default TTL, which must carry it through any failover.
	anchor = role{names: []string{"fresh"}, ops: []Op{OpFresh}, ttls: []time.Duration{anchorTTL}, hold: time.Minute}
	// Only raiders break holds, and on names of their own, so the others have no such excuse.
	raider = role{
		names: []string{"raided/a", "raided/b/shared", "raided/c/limited"},
		ops:   append([]Op{OpTakeOver, OpTakeOver, OpBreak, OpBreak, OpForceBreak}, everyMode...),
		ttls:  everyTTL, hold: 100 * time.Millisecond, wait: time.Second,
	}
	// Sitters outstay short TTLs, and walk away from claims.
	sitter = role{
		names: []string{"slow/a", "slow/b", "slow/c", "slow/d/limited"},
		ops:   everyMode,
		ttls:  everyTTL, hold: 5 * time.Second, wait: 8 * time.Second, abandons: 15,
	}
	// Partners wait for groups, and keep them until a late request of that wait has come.
	partner = role{
		names: []string{"pair/a", "pair/b", "pair/c", "pair/d", "pair/e", "pair/f"},
		ops:   []Op{OpGroup, OpGroup, OpClaimGroup}, ttls: []time.Duration{2 * time.Second, 6 * time.Second, longestTTL}, hold: 3 * time.Second, wait: 10 * time.Second,
	}
	// Jobbers run each key once, and candidates lead for short terms.
	jobber    = role{names: []string{"job/a"}, ops: []Op{OpOnce}, ttls: everyTTL, hold: 100 * time.Millisecond, wait: 2 * time.Second}
	candidate = role{names: []string{"led/a"}, ops: []Op{OpElect}, ttls: everyTTL, hold: 500 * time.Millisecond, wait: 30 * time.Second}
	// Tenants see to it that a fault on a server finds a lease that will outlast
	// it, and a rival waiting.
	tenant = role{
		names: []string{"let/a", "let/b", "let/c"},
		ops:   []Op{OpWait}, ttls: []time.Duration{6 * time.Second, longestTTL}, hold: 20 * time.Second, wait: 20 * time.Second,
	}
)

// mixer gives the role of a team that keeps queues and hand-offs going.
func mixer(team int) role {
	r := role{ops: everyMode, ttls: everyTTL, hold: 2 * time.Millisecond, wait: 400 * time.Millisecond}
	for _, name := range []string{"a", "b", "c", "d", "e/shared", "f/shared", "g/limited", "h/limited"} {
		r.names = append(r.names, fmt.Sprintf("quick/%d/%s", team, name))
	}
	return r
}

const mostTeams = 3

// cast gives a worker's clients. More teams make for more calls, in larger batches.
func cast(teams int) []role {
	roles := []role{anchor, raider, raider, sitter, sitter, partner, partner, tenant, tenant, tenant, jobber, candidate}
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
	upkeep  Op   // what a claim's owner does while holding it
	byOwner bool // its owner lists it, and releases it, without its name
	// age is that of a job's key. Most are new, and some were done before the last fault.
	age    time.Duration
	fails  bool   // a job's work does
	secret string // of a detached lease, once it is granted
}

func (r role) draw(rng *rand.Rand) plan {
	p := plan{
		op: pick(rng, r.ops), names: []string{pick(rng, r.names)}, ttl: pick(rng, r.ttls),
		hold: between(rng, 0, r.hold), wait: between(rng, 0, r.wait),
		cancels: rng.IntN(4) == 0, abandons: rng.IntN(100) < r.abandons, retries: rng.IntN(2) == 0,
		upkeep: pick(rng, []Op{OpRenew, OpRenew, OpCheck, OpClaimAgain}), byOwner: rng.IntN(4) == 0,
		age: between(rng, 0, pick(rng, []time.Duration{0, 0, time.Second, 30 * time.Second})), fails: rng.IntN(4) == 0,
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
	case OpTry, OpWait, OpFixed, OpDetached:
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
