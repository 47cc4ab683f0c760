package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// slowRoundTrip is where the network starts to limit a busy lock.
const slowRoundTrip = 50 * time.Millisecond

func unknown(check, risk string) finding {
	return finding{check, statusWarn, "unknown, because INFO is denied", risk, "Allow it with ACL SETUSER <user> +info."}
}

func checkVersion(p primary) finding {
	if p.embedded() {
		return finding{"version", statusWarn, "the embedded store of dibs", "It is for trials and tests, not for production.", "Use Redis 6.2 or later, or Valkey."}
	}
	product, version := "Redis", fmt.Sprint(p.hello["version"])
	if p.hello["server"] == "valkey" {
		product = "Valkey"
	}
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // what does not parse is too old
	if slices.Compare([]int{major, minor}, []int{6, 2}) < 0 {
		return finding{"version", statusFail, product + " " + version, "It is too old for the scripts of dibs.", "Upgrade to Redis 6.2 or later, or Valkey."}
	}
	return finding{"version", statusOK, product + " " + version, "dibs supports it.", ""}
}

func checkTopology(p primary) finding {
	switch {
	case p.hello["role"] == "replica" || p.info["role"] == "slave":
		return finding{"topology", statusFail, "a replica", "Locks live on the primary.", "Point --redis at the primary, or at its Sentinels with ?master_name=."}
	case p.topology == oneServer:
		return finding{"topology", statusOK, p.topology, "While it is down, no lock is granted or renewed.", ""}
	}
	return finding{"topology", statusOK, p.topology, "dibs follows a failover.", ""}
}

func (a *app) checkReplicas(p primary) finding {
	if p.info == nil {
		return unknown("replicas", "dibs may wait for too few, and then a failover can lose a lock.")
	}
	online := 0
	for field, value := range p.info {
		if strings.HasPrefix(field, "slave") && strings.Contains(value, "state=online") {
			online++
		}
	}
	found, fixed := fmt.Sprintf("%d online", online), a.flags.Changed("replicas")
	if fixed {
		found += fmt.Sprintf(", and --replicas is %d", a.replicas)
	}
	switch {
	case fixed && a.replicas > online:
		return finding{"replicas", statusFail, found, "No grant can be confirmed.", "Bring the replicas back, or lower --replicas."}
	case fixed && a.replicas < online:
		return finding{"replicas", statusWarn, found, "A failover may promote a replica that lacks a lock.", "Leave --replicas out, to wait for all of them."}
	case online > 0:
		return finding{"replicas", statusOK, found, "A grant counts once all have it, so it survives a failover.", ""}
	case p.topology != oneServer:
		return finding{"replicas", statusWarn, found, "Nothing can take over from a primary that fails.", "Give each primary a replica."}
	}
	return finding{"replicas", statusOK, found, "No failover can promote a server that lacks a lock.", ""}
}

func checkPersistence(p primary) finding {
	const told = " Holders are told; fences still rise."
	const fix = "If locks must outlast a crash, set appendonly yes and appendfsync always."
	save, known := p.config["save"]
	switch {
	case p.embedded():
		return finding{"persistence", statusWarn, "none", "Every lock is lost when the store stops.", "Use a real Redis."}
	case p.info == nil:
		return unknown("persistence", "A restart may lose locks, and dibs cannot pause grants after it.")
	case p.info["aof_enabled"] == "1" && p.config["appendfsync"] == "always":
		return finding{"persistence", statusOK, "append-only file, synced at every write", "Locks survive a restart.", ""}
	case p.info["aof_enabled"] == "1" && p.config["appendfsync"] == "":
		return finding{"persistence", statusWarn, "append-only file; CONFIG GET is not allowed, so appendfsync is unknown",
			"Unless it is always, a crash may lose the newest locks." + told, "Allow this user +config|get to have it checked."}
	case p.info["aof_enabled"] == "1":
		return finding{"persistence", statusWarn, "append-only file, appendfsync " + p.config["appendfsync"], "A crash may lose the newest locks." + told, fix}
	case !known:
		return finding{"persistence", statusWarn, "no append-only file", "A crash loses locks." + told, fix}
	case save != "":
		return finding{"persistence", statusWarn, "snapshots only", "A crash loses recent locks." + told, fix}
	}
	return finding{"persistence", statusWarn, "none", "A restart loses every lock." + told, fix}
}

func (a *app) checkEviction(p primary) finding {
	const risk, fix = "Under memory pressure Redis may drop a held lock.", "CONFIG SET maxmemory-policy noeviction, or give locks a Redis of their own."
	policy, limit := p.info["maxmemory_policy"], p.info["maxmemory"]
	most, _ := strconv.ParseInt(limit, 10, 64)
	found := fmt.Sprintf("maxmemory-policy %s, maxmemory %.4g MiB", policy, float64(most)/(1<<20))
	switch {
	case p.info == nil:
		return unknown("eviction", "Unless its policy is noeviction, Redis may drop a held lock.")
	case policy == "":
		return finding{"eviction", statusWarn, "unknown, because INFO does not say", risk, "Ask your provider to set the policy to noeviction."}
	case limit == "0":
		return finding{"eviction", statusOK, "maxmemory-policy " + policy + ", no maxmemory", "Redis never drops a held lock.", ""}
	case policy == "noeviction":
		return finding{"eviction", statusOK, found, "A full Redis refuses new locks, and keeps those that are held.", ""}
	case a.allowEviction:
		return finding{"eviction", statusWarn, found + ", accepted by --allow-eviction", risk, fix}
	}
	return finding{"eviction", statusFail, found, risk, fix}
}

func (a *app) checkPermissions(p primary) finding {
	if len(p.denied) == 0 {
		return finding{"permissions", statusOK, "INFO, SCAN, PUBLISH and SUBSCRIBE are allowed", "Server checks, listing and prompt hand-offs all work.", ""}
	}
	const slow = "Waiters poll, so a hand-off takes up to a second."
	costs := map[string]string{"INFO": "Eviction and restarts go unnoticed.", "SCAN": "Locks cannot be listed.", "PUBLISH": slow, "SUBSCRIBE": slow}
	var meaning []string
	for _, command := range p.denied {
		meaning = append(meaning, costs[command])
	}
	fix := fmt.Sprintf("ACL SETUSER <user> &%s:* +%s", a.namespace, strings.ToLower(strings.Join(p.denied, " +")))
	return finding{"permissions", statusWarn, "denied: " + strings.Join(p.denied, ", "), strings.Join(slices.Compact(meaning), " "), fix}
}

func checkRoundTrip(p primary) finding {
	if p.roundTrip > slowRoundTrip {
		return finding{"round trip", statusWarn, precise(p.roundTrip), "Every grant takes this long, and a short TTL is hard to keep.", "Move closer to Redis, and keep TTLs at several seconds."}
	}
	return finding{"round trip", statusOK, precise(p.roundTrip), "Each grant, renewal and release takes about this long.", ""}
}
