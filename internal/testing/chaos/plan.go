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
	longestTTL    = 12 * time.Second // on a name that clients share
	anchorTTL     = 30 * time.Second
	poolLimit     = 2
	weightedLimit = 4
	quota         = 2
)

// role is the habits of one client, of which a worker runs several.
type role struct {
	names      []string
	ops        []Op // as often as each is to be picked
	ttls       []time.Duration
	hold, wait time.Duration // the longest
	abandons   int           // in a hundred claims
	// fresh makes each name one that nobody else uses. With servers, any of those makes each call about a claim.
	fresh   bool
	servers []server
	terms   func(*rand.Rand) Terms
}

var (
	everyMode   = []Op{OpTry, OpTry, OpWait, OpWait, OpWait, OpWait, OpFixed, OpGroup, OpAny, OpAnyWait, OpClaim, OpClaim, OpClaimGroup, OpClaimAny, OpDetached}
	everyServer = []server{own, own, own, colleague, colleague, brief}
	// Any call may have any of these. They lie on both sides of the 3 s for which a
	// hand-off, a group's first holds and a witness last.
	everyTTL = []time.Duration{time.Second, time.Second, 2 * time.Second, 3 * time.Second, 3 * time.Second, 6 * time.Second, longestTTL}

	// A sprinter meets nobody, so it has a request under way at any fault.
	sprinter = role{names: []string{"fresh"}, ops: []Op{OpFresh}, ttls: everyTTL, fresh: true}
	// An anchor has the default TTL, which must carry it through any failover.
	anchor = role{names: []string{"fresh"}, ops: []Op{OpFresh}, ttls: []time.Duration{anchorTTL}, hold: time.Minute, fresh: true}
	// Clerks have claims that outlast any fault, and that are seen long after if they come back.
	clerk = role{
		names: []string{"kept"}, fresh: true, servers: everyServer,
		ops: []Op{OpClaim, OpClaim, OpDetached}, ttls: []time.Duration{anchorTTL}, hold: 8 * time.Second, wait: 10 * time.Second,
	}
	// All hoarders are one owner, with a quota.
	hoarder = role{
		names: []string{"hoarded"}, fresh: true, terms: func(*rand.Rand) Terms { return Terms{Quota: quota} },
		ops: []Op{OpClaim, OpDetached}, ttls: everyTTL, hold: 2 * time.Second, wait: time.Second,
	}
	// Pipelines keep long queues, in which they pass, replace and cancel each other.
	pipeline = role{
		names: []string{"ranked/a", "ranked/b/weighted"}, terms: pipelineTerms,
		ops: []Op{OpWait, OpWait, OpWait, OpWait, OpDetached, OpDetached, OpTry, OpCancel}, ttls: everyTTL, hold: time.Second, wait: 10 * time.Second,
	}
	// Pacers hold for at least, or at most, some time.
	pacer = role{names: []string{"paced/a"}, terms: pacerTerms, ops: []Op{OpWait}, ttls: everyTTL, hold: 1500 * time.Millisecond, wait: 4 * time.Second}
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
		ttls:  everyTTL, hold: 5 * time.Second, wait: 8 * time.Second, abandons: 15, servers: everyServer,
	}
	// Partners wait for groups, and keep them until a late request of that wait has come.
	partner = role{
		names: []string{"pair/a", "pair/b", "pair/c", "pair/d", "pair/e", "pair/f"},
		ops:   []Op{OpGroup, OpGroup, OpClaimGroup, OpAnyWait}, ttls: []time.Duration{2 * time.Second, 6 * time.Second, longestTTL}, hold: 3 * time.Second, wait: 10 * time.Second,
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

func pipelineTerms(rng *rand.Rand) Terms {
	return Terms{
		Priority: pick(rng, []int{0, 0, 0, -1, 1, 1}), Take: 1 + rng.IntN(weightedLimit-1),
		MaxQueue: pick(rng, []int{0, 0, 0, 3}), Supersedes: rng.IntN(3) == 0,
	}
}

func pacerTerms(rng *rand.Rand) Terms {
	d := between(rng, 100*time.Millisecond, time.Second)
	return pick(rng, []Terms{{MinHold: d + 500*time.Millisecond}, {MaxHold: d}})
}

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
	roles = append(roles, clerk, clerk, hoarder, pipeline, pipeline, pipeline, pacer)
	for team := range teams {
		roles = append(roles, sprinter, sprinter, mixer(team), mixer(team), mixer(team), mixer(team))
	}
	return roles
}

// sharedNames are all those that clients contend for.
var sharedNames = func() (names []string) {
	for _, r := range cast(mostTeams) {
		if !r.fresh {
			names = append(names, r.names...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}()

// plan is one turn of a client. It is drawn whole, so that what a client does
// next depends on the seed alone, and not on how its calls fare.
type plan struct {
	op    Op
	names []string
	limit int
	Terms
	fresh, reenters bool
	// granter, keeper and releaser are the clients that take a claim, keep it up and release it.
	granter, keeper, releaser server
	owner                     string // set when the turn begins
	ttl, hold, wait           time.Duration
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
	p.fresh, p.reenters = r.fresh, p.op == OpWait && rng.IntN(4) == 0
	if r.servers != nil {
		p.granter, p.keeper, p.releaser = pick(rng, r.servers), pick(rng, r.servers), pick(rng, r.servers)
	}
	if r.terms != nil {
		p.Terms = r.terms(rng)
	}
	if rng.IntN(8) == 0 {
		p.wait /= 200 // so that it often ends with a request under way
	}
	switch p.op {
	case OpGroup, OpAny, OpAnyWait, OpClaimGroup, OpClaimAny:
		p.names = nil
		for _, i := range rng.Perm(len(r.names))[:2+rng.IntN(2)] {
			p.names = append(p.names, r.names[i])
		}
	case OpTry, OpWait, OpFixed, OpDetached:
		if rng.IntN(4) > 0 {
			p.limit = limitOf(p.names[0])
		}
		if p.limit == weightedLimit && rng.IntN(8) == 0 {
			p.limit-- // it waits until the others are done
		}
	}
	if p.limit <= 0 {
		p.Take = 0
	}
	if p.op == OpTry {
		p.Terms = Terms{Take: p.Take}
	}
	return p
}

// limitOf gives the limit with which a name is pooled.
func limitOf(name string) int {
	switch {
	case strings.HasSuffix(name, "/shared"):
		return dibs.Unlimited
	case strings.HasSuffix(name, "/limited"):
		return poolLimit
	case strings.HasSuffix(name, "/weighted"):
		return weightedLimit
	}
	return 0
}

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

func between(rng *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(rng.Int64N(int64(most-least)+1))
}

func isShared(name string) bool { return slices.Contains(sharedNames, name) }
