package cli

import (
	"github.com/dibs/dibs"
)

// promise is one of those to holders in docs/guarantees.md.
type promise struct {
	check string
	// risk is what may happen where it does not hold.
	risk string
	// judge is asked once nothing stands in the way of all promises alike.
	judge func(p promise, s dibs.Server) finding
}

func (p promise) holds(found, meaning string) finding {
	return finding{p.check, statusOK, found, meaning, ""}
}

func (p promise) doubtful(found, fix string) finding {
	return finding{p.check, statusWarn, found, p.risk, fix}
}

var promises = []promise{
	{"claims", "A claim, or a lease over HTTP, may be lost with Redis's data.", judgeClaims},
	{"partitions", "A failover may lose a claim, or have a job run twice.", judgePartitions},
	{"deadlines", "A worker may trust its lock for longer than it lasts.", judgeDeadlines},
	{"releases", "After a failover, a lock that was released may stand idle until its TTL is over.", judgeReleases},
	{"two primaries", "While the address leads to two primaries, a lock can have two holders.", judgeTwoPrimaries},
}

func (a *app) checkPromise(p promise, s dibs.Server) finding {
	switch {
	case s.Basis == "nothing" || cannotSave(s):
		return untried(p.check)
	case a.flags.Changed("replicas") && !isAlone(s):
		return p.doubtful("not promised with --replicas", "Leave --replicas out.")
	case s.Info == nil:
		return unknown(s, p.check, p.risk, "Only that tells one server from another.")
	case s.NoWitness != "":
		return p.doubtful("not promised, because dibs cannot ask who the primary is", s.NoWitness)
	case s.Info["connected_slaves"] == "" && s.Acknowledging == 0 && !isEmbedded(s):
		return unknown(s, p.check, p.risk, "Look for replicas in your provider's console.")
	}
	return p.judge(p, s)
}

func judgeClaims(p promise, _ dibs.Server) finding {
	return p.holds("put back if Redis loses them",
		"A claim or a lease over HTTP survives that while a Go program or a `dibs serve` that granted or renewed it is running.")
}

func judgeDeadlines(p promise, _ dibs.Server) finding {
	return p.holds("every answer says how long it may be trusted", "A worker that stops by then never works beside the next holder.")
}

func judgeReleases(p promise, _ dibs.Server) finding {
	return p.holds("sent again until they arrive", "While the program that released a lock is running, an outage does not leave that lock idle afterwards.")
}

const (
	noStandby    = "not a risk, since no replica is seen"
	checkFences  = "check the fence where you write."
	hiddenServer = "A standby that your provider hides cannot be seen from here."
)

func judgePartitions(p promise, s dibs.Server) finding {
	switch {
	case s.NoStrongWitness != "":
		return p.doubtful("a primary that is cut off goes unnoticed until it is replaced", s.NoStrongWitness)
	case isAlone(s):
		return p.holds(noStandby, hiddenServer)
	case !isAppointed(s) && s.Sentinels == 0:
		return p.doubtful("a planned failover loses nothing, but a primary that is cut off cannot be recognised at one address",
			"Use Sentinel or a Cluster, or "+checkFences)
	case s.Acknowledging < len(s.Replicas):
		return p.doubtful("not promised for what a replica lacks", "See the finding on replicas.")
	}
	meaning := "A planned failover or a partition loses no claim, and no record of a job's success."
	if !isAppointed(s) {
		meaning += " At one address, dibs cannot see a cut that drops only the server's replies to the sentinels."
	}
	return p.holds("a primary that is cut off grants no claim", meaning)
}

func judgeTwoPrimaries(p promise, s dibs.Server) finding {
	const oneHolder = "A lock has one holder while two servers say that they are the primary."
	switch {
	case isAppointed(s):
		return p.holds("dibs asks which server is the primary", oneHolder)
	case s.NoStrongWitness != "":
		return p.doubtful("dibs goes by the address alone", s.NoStrongWitness)
	case s.Sentinels > 0:
		return p.holds("dibs hears which server the sentinels name", oneHolder)
	case isAlone(s):
		return p.holds(noStandby, hiddenServer)
	}
	return p.doubtful("no sentinel is heard on the server, so dibs goes by the address alone",
		"Make sure that the address leaves the former primary within 2 s of a failover, or "+checkFences)
}
