package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs"
)

// slowRoundTrip is where the network starts to limit a busy lock.
const slowRoundTrip = 50 * time.Millisecond

const allowInfo = "Add +info to this user's ACL"

func isEmbedded(s dibs.Server) bool { return s.Info["dibs_embedded"] == "1" }

// isAlone reports whether the server is one by itself, as far as can be seen.
func isAlone(s dibs.Server) bool {
	hasReplicas := len(s.Replicas) > 0 || s.Acknowledging > 0 || cmp.Or(s.Info["connected_slaves"], "0") != "0"
	return !hasReplicas && !isAppointed(s) && s.Sentinels == 0
}

// isAppointed reports whether dibs asks sentinels or a Cluster where the primary is.
func isAppointed(s dibs.Server) bool { return s.Topology == "sentinel" || s.Topology == "cluster" }

// cannotSave reports whether Redis refuses writes because it cannot write to its disk.
func cannotSave(s dibs.Server) bool {
	return s.Trouble != nil && strings.Contains(s.Trouble.Error(), "MISCONF ")
}

// isUntried reports whether a trial write failed for a cause that is not the replicas.
func isUntried(s dibs.Server) bool {
	return s.Basis == "nothing" && len(s.Replicas) == 0 || cannotSave(s)
}

func untried(check string) finding {
	return finding{check, statusWarn, "unknown, because no lock can be taken", "It takes a write to check this.", "See the finding on the lock."}
}

// unknown is the finding for what INFO would have told.
func unknown(s dibs.Server, check, risk, otherwise string) finding {
	if s.Info == nil {
		return finding{check, statusWarn, "unknown, because INFO is denied", risk, allowInfo + ". " + otherwise}
	}
	return finding{check, statusWarn, "unknown, because INFO does not say", risk, otherwise}
}

// howToSet says where to change settings. A hosted Redis has no CONFIG.
func howToSet(s dibs.Server, settings string) string {
	if len(s.Config) == 0 {
		return "set " + settings + " in your provider's console or in redis.conf"
	}
	return "set " + settings + " with CONFIG SET and in redis.conf"
}

func checkVersion(s dibs.Server) finding {
	if isEmbedded(s) {
		return finding{"version", statusWarn, "the embedded store of dibs", "It is for trials and tests, not for production.", "Use Redis 6.2 or later, or Valkey."}
	}
	found := "Redis " + s.Version
	if valkey := s.Info["valkey_version"]; valkey != "" {
		found = "Valkey " + valkey
	}
	var major, minor int
	if _, err := fmt.Sscanf(s.Version, "%d.%d", &major, &minor); err != nil {
		return unknown(s, "version", "dibs needs Redis 6.2 or later, or Valkey.", "Look the version up in your provider's console.")
	}
	if slices.Compare([]int{major, minor}, []int{6, 2}) < 0 {
		return finding{"version", statusFail, found, "It is too old for the scripts of dibs.", "Upgrade to Redis 6.2 or later, or Valkey."}
	}
	return finding{"version", statusOK, found, "dibs supports it.", ""}
}

func checkTopology(s dibs.Server, primaries int) finding {
	const follows = "dibs follows a failover."
	switch s.Topology {
	case "sentinel":
		return finding{"topology", statusOK, "a primary under Sentinel", follows, ""}
	case "cluster":
		return finding{"topology", statusOK, fmt.Sprintf("Cluster of %d primaries", primaries), follows, ""}
	case "sharded":
		return finding{"topology", statusOK, "a sharded server behind one address", "All locks live on one of its shards.", ""}
	}
	if s.Sentinels > 0 {
		return finding{"topology", statusOK, "one address, with sentinels behind it", "dibs follows the address, and uses only the server that the sentinels name.", ""}
	}
	return finding{"topology", statusOK, "one address", "dibs follows the address if it moves. While nothing answers there, no lock is granted or renewed.", ""}
}

func (a *app) checkReplicas(s dibs.Server) finding {
	all := max(len(s.Replicas), s.Acknowledging)
	found, fixed := describeReplicas(s, all), a.flags.Changed("replicas")
	if fixed {
		found += fmt.Sprintf("; --replicas is %d", a.replicas)
	}
	switch {
	case isUntried(s) && !isAlone(s):
		return untried("replicas")
	case fixed && a.replicas > s.Acknowledging:
		return finding{"replicas", statusFail, found, "No grant can be confirmed.", "Bring the replicas back, or leave --replicas out."}
	case fixed && a.replicas < all:
		return finding{"replicas", statusWarn, found, "A failover may promote a replica that lacks a lock.", "Leave --replicas out, so that all of them count."}
	case slices.Contains(s.Denied, "WAIT"):
		return finding{"replicas", statusWarn, "unknown, because WAIT is not allowed", "dibs cannot tell whether a replica has a lock.", "Add +wait to this user's ACL, if the server has that command."}
	case s.Acknowledging < all:
		return finding{"replicas", statusWarn, found, "If one that is behind is promoted, it lacks the newest locks. Running holders take theirs back; claims are lost.",
			"Let it catch up, or stop it if it is no real replica. One that has gone counts until it is replaced, or for ten minutes."}
	case all > 0:
		return finding{"replicas", statusOK, found, "Every lock survives a failover.", ""}
	case isAppointed(s) || s.Sentinels > 0:
		return finding{"replicas", statusWarn, found, "Nothing can take over from a primary that fails.", "Give each primary a replica."}
	case s.Info["connected_slaves"] == "" && !isEmbedded(s):
		return unknown(s, "replicas", "None acknowledged a write, but one that is loading or hidden would not.", "Look for replicas in your provider's console.")
	}
	return finding{"replicas", statusOK, found, "Neither INFO nor WAIT shows one. A standby that your provider hides cannot be seen from here.", ""}
}

func describeReplicas(s dibs.Server, all int) string {
	if all == 0 {
		return "none"
	}
	var states []string
	for _, r := range s.Replicas {
		if r.Addr != "" {
			states = append(states, r.Addr+" "+r.State)
		}
	}
	found := fmt.Sprintf("%d of %d acknowledged a write", s.Acknowledging, all)
	if len(states) > 0 {
		found += " (" + strings.Join(states, ", ") + ")"
	}
	return found
}

func checkFailover(s dibs.Server) finding {
	witness := "a new connection to the address"
	if s.Topology == "cluster" {
		witness = "a majority of the primaries"
	} else if s.Topology == "sentinel" || s.Sentinels > 0 {
		witness = "a majority of the sentinels"
	}
	switch {
	case isUntried(s):
		return untried("failover")
	case s.Basis == "unchecked":
		return finding{"failover", statusWarn, "not checked, because --replicas is 0", "A failover can give a lock two holders.", "Leave --replicas out."}
	case s.Basis == "nothing":
		return finding{"failover", statusFail, "neither the replicas nor a witness confirm this primary", "No lock is granted, since another server may have taken over.",
			cmp.Or(s.NoWitness, "Bring the replicas back, or see why "+witness+" does not confirm it.")}
	case s.NoWitness != "" && isAlone(s):
		return finding{"failover", statusWarn, "a change of server cannot be seen", "A restart from an old snapshot, or a standby that takes over, can give a lock two holders.", s.NoWitness}
	case s.NoWitness != "":
		return finding{"failover", statusWarn, "no witness can be asked", "While no replica acknowledges, no lock is granted or renewed.", s.NoWitness}
	case s.Basis == "witness":
		return finding{"failover", statusWarn, "grants rest on a witness: " + witness,
			"A lock still has one holder, but a lease rides out only 2 s without Redis, and its work then has 1 s to stop.", "See the finding on replicas."}
	case s.Basis == "replicas":
		return finding{"failover", statusOK, "grants rest on the replicas", "A grant counts once they have it.", ""}
	}
	return finding{"failover", statusOK, "grants rest on this server alone", "After a restart or a flush, running holders take their locks back before any is granted.", ""}
}

func checkPersistence(s dibs.Server) finding {
	const losses = " claims, history and records of finished jobs. Locks are put back only by a holder or a service that is still running."
	fix := "If those must outlast a crash, " + howToSet(s, "appendonly yes and appendfsync always") + "."
	aof, sync := s.Info["aof_enabled"], s.Config["appendfsync"]
	save, known := s.Config["save"]
	switch {
	case cannotSave(s):
		return finding{"persistence", statusFail, "Redis cannot write to its disk (MISCONF)", "Until it can, it refuses every write, so no lock is granted, renewed or released.",
			"Free some space on that disk, or mend the permissions of Redis's directory. Its log names the cause."}
	case isEmbedded(s):
		return finding{"persistence", statusWarn, "none", "Every lock is lost when the store stops.", "Use a real Redis."}
	case aof == "":
		return unknown(s, "persistence", "A restart may lose"+losses, fix)
	case aof == "1" && sync == "always":
		return finding{"persistence", statusOK, "append-only file, synced at every write", "Everything survives a restart.", ""}
	case aof == "1" && sync == "":
		return finding{"persistence", statusWarn, "append-only file; appendfsync is unknown, because CONFIG is off", "Unless it is always, a crash may lose the newest" + losses, fix}
	case aof == "1":
		return finding{"persistence", statusWarn, "append-only file, appendfsync " + sync, "A crash may lose the newest" + losses, fix}
	case !known:
		return finding{"persistence", statusWarn, "no append-only file", "A crash loses" + losses, fix}
	case save != "":
		return finding{"persistence", statusWarn, "snapshots only", "A crash loses recent" + losses, fix}
	}
	return finding{"persistence", statusWarn, "none", "A restart loses all" + losses, fix}
}

func (a *app) checkEviction(s dibs.Server) finding {
	const risk = "Under memory pressure Redis may drop a held lock."
	policy := s.Info["maxmemory_policy"]
	found, safe := "maxmemory-policy "+policy, "noeviction"
	if !a.flags.Changed("key-prefix") {
		safe += " or volatile-lru"
	}
	fix := "Give locks a Redis of their own, or " + howToSet(s, "maxmemory-policy to "+safe) + "."
	switch {
	case policy == "" && isEmbedded(s):
		return finding{"eviction", statusOK, "none", "The store never drops a held lock.", ""}
	case policy == "":
		return unknown(s, "eviction", "Under an allkeys policy Redis may drop a held lock.", "Make sure in your provider's console that maxmemory-policy is "+safe+".")
	case policy == "noeviction":
		return finding{"eviction", statusOK, found, "A full Redis refuses new locks, and keeps those that are held.", ""}
	case s.Info["maxmemory"] == "0":
		return finding{"eviction", statusOK, found + ", no maxmemory", "Redis never drops a held lock.", ""}
	case s.Cache && strings.HasPrefix(policy, "volatile-"):
		return finding{"eviction", statusOK, found, "It evicts only keys with a TTL, and dibs gives its locks none here.", ""}
	case a.allowEviction:
		return finding{"eviction", statusWarn, found + ", accepted by --allow-eviction", risk, fix}
	}
	return finding{"eviction", statusFail, found, risk, fix}
}

func checkMemory(s dibs.Server) finding {
	used, err := strconv.ParseFloat(s.Info["used_memory"], 64)
	most, _ := strconv.ParseFloat(s.Info["maxmemory"], 64)
	found := fmt.Sprintf("%.4g MiB used", used/mebibyte)
	if most > 0 {
		found += fmt.Sprintf(" of %.4g MiB", most/mebibyte)
	}
	switch {
	case s.Full && s.Trouble != nil:
		return finding{"memory", statusFail, "full", "New locks are refused. Those that are held can be renewed and released.", "Delete some data, or " + howToSet(s, "a higher maxmemory") + "."}
	case isEmbedded(s):
		return finding{"memory", statusOK, "no limit", "The store refuses no lock for want of room.", ""}
	case err != nil:
		return unknown(s, "memory", "A full Redis refuses new locks.", "Watch the memory in your provider's console.")
	case s.Full:
		return finding{"memory", statusWarn, found, "A new lock fits only while Redis has something to evict.", "If it has not, " + howToSet(s, "a higher maxmemory") + "."}
	}
	return finding{"memory", statusOK, found, "There is room for new locks.", ""}
}

func (a *app) checkPermissions(s dibs.Server) finding {
	if len(s.Denied) == 0 {
		return finding{"permissions", statusOK, "INFO, WAIT, SCAN, PUBLISH and SUBSCRIBE are allowed", "Server checks, listing and prompt hand-offs all work.", ""}
	}
	const slow = "Waiters poll, so a hand-off takes up to a second."
	costs := map[string]string{
		"INFO": "The server's settings go unchecked.", "WAIT": "Replicas cannot confirm a grant.",
		"SCAN": "A list lacks the locks that older clients and other programs hold.", "PUBLISH": slow, "SUBSCRIBE": slow,
	}
	var meaning []string
	for _, command := range s.Denied {
		meaning = append(meaning, cmp.Or(costs[command], "What needs "+command+" is skipped."))
	}
	fix := fmt.Sprintf("Add &%s:* +%s to this user's ACL, with ACL SETUSER or in your provider's console.", a.namespace, strings.ToLower(strings.Join(s.Denied, " +")))
	return finding{"permissions", statusWarn, "denied: " + strings.Join(s.Denied, ", "), strings.Join(slices.Compact(meaning), " "), fix}
}

func checkRoundTrip(s dibs.Server) finding {
	if s.RoundTrip > slowRoundTrip {
		return finding{"round trip", statusWarn, milliseconds(s.RoundTrip), "Every grant takes this long, and a short TTL is hard to keep.", "Move closer to Redis, and keep TTLs at several seconds."}
	}
	return finding{"round trip", statusOK, milliseconds(s.RoundTrip), "Each grant, renewal and release takes about this long.", ""}
}
