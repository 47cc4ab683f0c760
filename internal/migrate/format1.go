package migrate

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/script"
	"github.com/dibs/dibs/internal/store"
)

// Format 1 has the holds and side keys that format 2 has in one partition, mostly with a TTL in place of
// "expires". Each primary also has a home, which is SYS, or in a Cluster SYS{TAG} for one of its slots:
//
//	HOME server            the record
//	HOME young, expiries   by expiry: ALIVE_KEY \n HOLD for each hold, and each side key that has no TTL
//	HOME names             the same holds by name and by owner
//	HOME history:CLASS     by serial number: that number, and up to 16 lines as format 2 has them
//	HOME history           the retention, and how far back each class is complete
//	HOME survey, changes   the progress of a walk through the database, and the log for watchers
//
// A Cluster has a fence counter SYS{TAG}fence for each slot, and in each primary's highest slot SYS{TAG}home,
// which says where the home is. The first release had no homes.

var classes = []string{"claims", "leases", "jobs", "breaks"}

var (
	// homeKey and sideKey match what follows SYS. Each gives two parts: the home's tag and the key's
	// name, or the lock's key and the side key's name.
	homeKey = regexp.MustCompile(`^(\{\d+\})?(fence|home|server|young|expiries|names|survey|changes|history|history:[a-z]+)$`)
	sideKey = regexp.MustCompile(`^(?:\{\d+\})?(.+):(queue|alive|grants|lapsed|\d+:(?:holds|expiries)|[^:]+:(?:lost|once|done))$`)
)

// layout says where format 1 is on a server that checks slots.
type layout struct {
	prefix, sys string
	cluster     bool
}

func layoutOf(s *store.Store) layout {
	namespace := s.Config().Namespace
	if !s.IsCluster() {
		namespace += ":{" + namespace + "}"
	}
	return layout{script.DefaultPrefix(namespace), script.Sys(namespace), s.IsCluster()}
}

func tagged(sys string, slot int) string { return sys + "{" + script.Tag(slot) + "}" }

func slotCounters(sys string) []string {
	keys := make([]string, link.Slots)
	for slot := range keys {
		keys[slot] = tagged(sys, slot) + "fence"
	}
	return keys
}

// counters gives the fence counters. No release grants a lock without reading and writing one.
func (l layout) counters() []string {
	if l.cluster {
		return slotCounters(l.sys)
	}
	return []string{l.sys + "fence"}
}

// firstKeys gives the key on each primary that a client of the second release reads before any other.
func (l layout) firstKeys(s *store.Store) (keys []string) {
	if !l.cluster {
		return []string{l.sys + "server"}
	}
	for _, slot := range s.TopSlots() {
		keys = append(keys, tagged(l.sys, slot)+"home")
	}
	return keys
}

// hold has the fields of a stored hold that matter here. Any other value has no Fence.
type hold struct {
	Kind, Owner, Fence    string
	UID                   any
	Since, Expires, Limit int64
	Detached              bool
}

func readHold(text string) (h hold) {
	if json.Unmarshal([]byte(text), &h) != nil {
		return hold{}
	}
	return h
}

// client gives the id of the client whose process renews the hold, if one does.
func (h hold) client() (string, bool) {
	uid, _ := h.UID.(string)
	id, _, _ := strings.Cut(strings.TrimPrefix(uid, "lease:"), "-")
	return id, h.Kind == "lease" && !h.Detached && !strings.HasSuffix(uid, ":released")
}

// ending is a line of the history.
type ending struct {
	key, outcome string
	hold
}

func readEnding(line string) ending {
	parts := strings.SplitN(line, "\t", 5)
	if len(parts) < 5 {
		return ending{}
	}
	return ending{parts[0], parts[2], readHold(parts[4])}
}

// number gives 0 for text that is none. Scores may have an exponent.
func number(text string) int64 {
	n, _ := strconv.ParseFloat(text, 64)
	return int64(n)
}
