package dibshttp

import (
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/embedded"
	"github.com/dibs/dibs/internal/lock"
)

func TestTheLimitsAreTheLibrarys(t *testing.T) {
	ours, theirs := [...]int{maxName, maxOwner, maxText, maxNames}, [...]int{lock.MaxName, lock.MaxOwner, lock.MaxText, lock.MaxNames}
	if ours != theirs {
		t.Errorf("the service has %v, and the library %v", ours, theirs)
	}
}

func TestTheDefaultTTLsAreTheLibrarys(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	store, err := embedded.Start()
	check(err)
	defer func() { check(store.Close()) }()
	locks, err := dibs.New(store.Client())
	check(err)
	defer func() { check(locks.Close()) }()

	claim, err := locks.Claim(t.Context(), "claim", "ada")
	check(err)
	lease, _, err := locks.AcquireDetached(t.Context(), "lease", "ada")
	check(err)
	ttl := func(h dibs.Hold) time.Duration { return h.Expires.Sub(h.Since).Round(time.Second) }
	if ttl(claim) != defaultClaimTTL || ttl(lease) != defaultLeaseTTL {
		t.Errorf("the library gives a claim %v, and a lease %v", ttl(claim), ttl(lease))
	}
}
