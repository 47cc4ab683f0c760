package store

import (
	"cmp"
	"strings"

	"github.com/dibs/dibs/internal/link"
	"github.com/dibs/dibs/internal/lock"
)

// asCache reports whether keys must do without a TTL: the server may evict any that has
// one, or does not say.
func (s *Store) asCache(f *link.Facts) bool {
	return !s.SharesKeys() && f.MaxMemory != 0 && (f.Policy == "" || strings.HasPrefix(f.Policy, "volatile-"))
}

// evicts says why the server is not given new holds, if it may evict them.
func (s *Store) evicts(f *link.Facts) error {
	if s.cfg.AllowEviction || f.MaxMemory == 0 || cmp.Or(f.Policy, "noeviction") == "noeviction" || s.asCache(f) {
		return nil
	}
	safe := "noeviction or volatile-lru"
	if s.SharesKeys() {
		safe = "noeviction (under a key prefix of your own, holds need a TTL)"
	}
	return lock.Misconfigured("Redis may evict a held lock, because its maxmemory-policy is %q and maxmemory is set: set maxmemory-policy to %s, "+
		"in the provider's console where CONFIG is off, or accept the risk with --allow-eviction (dibs.AllowEviction in Go)", f.Policy, safe)
}
