package link

import (
	"cmp"
	"time"

	"github.com/dibs/dibs/internal/authority"
)

const (
	// Sentinels make a replica of a primary that they do not name within about 20 s. One that
	// outlasts demotionTime is therefore the one that they mean, under another address.
	demotionTime = 30 * time.Second
	// reconfigureTime is how long replicas may stay with a primary that has been replaced.
	reconfigureTime = 5 * time.Second
)

// memo is what clients have learnt of the sentinels behind a fixed address. It is kept on the
// server, because a new client would need 2 s to hear them, and would hear nothing at all on a
// server that is cut off from them or has only just restarted.
type memo struct {
	// Address is the server's own at the time when they last named it. Sentinels and Replicas
	// are the most that it had there.
	Address   string `json:"address,omitempty"`
	Sentinels int    `json:"sentinels,omitempty"`
	Replicas  int    `json:"replicas,omitempty"`
	// Translated says that they know the servers by other addresses than the servers' own, so
	// that a hello does not show which one it means.
	Translated bool `json:"translated,omitempty"`

	// Process is the one, in one term, on which they were last heard. They named it, unless
	// Other is set. That is whom they named instead, from the Unix time Since in ms.
	Process string `json:"process,omitempty"`
	Other   string `json:"other,omitempty"`
	Since   int64  `json:"since,omitempty"`
}

// sight is what one client knows of one server just now.
type sight struct {
	now              time.Time
	process, address string
	uptime           time.Duration
	// replicas counts those that acknowledge.
	replicas int
	// heard sentinels have sent a hello in the last round, and newest is the one of the latest failover.
	heard  int
	newest hello
	// outnumbered is for how long the client had listened without hearing a majority when the
	// server last gave its facts. A server that is frozen thus says nothing about the sentinels.
	outnumbered time.Duration
	// subscribers to the hellos are the sentinels, and the clients that listen.
	subscribers int
}

func (m memo) majority() int { return m.Sentinels/2 + 1 }

// after gives the memo as it is once the sight is taken in. It is empty if there are no sentinels.
func (m memo) after(s sight) memo {
	if m.Address == s.address {
		m.Replicas = max(m.Replicas, s.replicas)
	}
	forget := s.outnumbered >= authority.ForgetAfter
	if forget {
		m.Sentinels, m.Replicas = s.heard, s.replicas
	}
	deserted := m.Address != s.address || s.subscribers <= 1 || forget
	switch {
	case s.heard == 0 && deserted && m.doesWithoutMajority(s):
		return memo{}
	case s.heard == 0:
		return m
	case s.newest.namesServer:
		// A new primary counts on its former one as a replica, which may join and be promoted again unseen.
		named := memo{Address: s.address, Sentinels: max(m.Sentinels, s.heard), Replicas: max(s.replicas, min(m.Replicas, 1)), Process: s.process}
		if m.Address == s.address {
			named.Replicas = m.Replicas
		}
		return named
	case m.Translated:
		return m
	}
	if m.Process != s.process {
		m.Since = 0
	}
	m.Process, m.Other, m.Since = s.process, s.newest.primary, cmp.Or(m.Since, s.now.UnixMilli())
	unnamedFor := s.now.Sub(time.UnixMilli(m.Since))
	if unnamedFor > demotionTime || unnamedFor > reconfigureTime && m.seemsTranslated(s) {
		return memo{Translated: true}
	}
	return m
}

// doesWithoutMajority reports whether a server on which too few sentinels have spoken for a whole
// round may be believed all the same. Either they have never named it, and whoever listens there
// is no sentinel. Or it has all its replicas, so that none of those has been promoted.
func (m memo) doesWithoutMajority(s sight) bool {
	return s.outnumbered >= helloTime && (m.Address != s.address || s.replicas >= m.Replicas)
}

// seemsTranslated reports whether sentinels that name another address are likely to mean this
// server. They have never called it by its own, and it does not look like a former primary: it
// has a replica, or there has never been a failover and they have had time to demote it.
func (m memo) seemsTranslated(s sight) bool {
	neverFailedOver := m.Address == "" && s.heard > 0 && s.newest.epoch == 0 && s.uptime > demotionTime
	return m.Address != s.address && (s.replicas > 0 || neverFailedOver)
}

// standing is what the sentinels make of a server.
type standing int

const (
	unheard standing = iota
	named
	unnamed
	translated
)

// standing is for a memo that has taken in the sight.
func (m memo) standing(s sight) standing {
	switch {
	case m.Translated:
		return translated
	case m.Process != s.process:
		return unheard
	case m.Other == "":
		return named
	case m.seemsTranslated(s):
		return translated
	}
	return unnamed
}
