package store

import (
	"cmp"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
)

// sparesHolds reports whether the server may evict keys, but only those with a TTL, which this
// client's holds do not have. One that hides its policy is taken for such.
func (s *Store) sparesHolds(f *link.Facts) bool {
	return !s.SharesKeys() && f.MaxMemory != 0 && (f.Policy == "" || strings.HasPrefix(f.Policy, "volatile-"))
}

// evicts says why the server is not given new holds, if it may evict them.
func (s *Store) evicts(f *link.Facts) error {
	if s.cfg.AllowEviction || f.MaxMemory == 0 || cmp.Or(f.Policy, "noeviction") == "noeviction" || s.sparesHolds(f) {
		return nil
	}
	safe := "noeviction or volatile-lru"
	if s.SharesKeys() {
		safe = "noeviction (under a key prefix of your own, holds need a TTL)"
	}
	return lock.Misconfigured("Redis may evict a held lock, because its maxmemory-policy is %q and maxmemory is set: set maxmemory-policy to %s, "+
		"in the provider's console where CONFIG is off, or accept the risk with --allow-eviction (dibs.AllowEviction in Go)", f.Policy, safe)
}

// refuseEvictable fails the trip's grants if the server may evict them. It looks again first,
// since the operator may have mended that just now.
func (p *primary) refuseEvictable(conn *link.Conn, t *trip) error {
	if p.store.evicts(p.node.Facts()) == nil {
		return nil
	}
	info, sent := link.Command("info"), time.Now()
	if err := conn.Exec(0, info); err != nil {
		return p.store.link.Classify(err)
	}
	text, _ := info.Text()
	if err := p.node.Learn(conn, text, sent); err != nil {
		return err
	}
	t.failGrants(p.store.evicts(p.node.Facts()))
	return nil
}

// RefuseGrants has every grant fail with the reason, until it is called with nil.
func (s *Store) RefuseGrants(reason error) { s.refusal.Store(&reason) }

// failGrants does nothing without a reason.
func (t *trip) failGrants(reason error) {
	if reason == nil {
		return
	}
	for _, c := range t.calls {
		for _, o := range c.ops {
			if o.effect == grant {
				o.Err = reason
			}
		}
	}
}
