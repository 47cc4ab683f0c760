package library

import (
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestTheLimitsAreTheLibrarys(t *testing.T) {
	ours, theirs := [...]int{MaxName, MaxOwner, MaxText, MaxNames}, [...]int{lock.MaxName, lock.MaxOwner, lock.MaxText, lock.MaxNames}
	if ours != theirs {
		t.Errorf("the service has %v, and the library %v", ours, theirs)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheDefaultTTLsAreTheLibrarys(t *testing.T) {
	t.Parallel()
	locks, err := dibs.Open(testbed.Start(t).URL(), dibs.NoRestartPause())
	check(t, err)
	defer func() { _ = locks.Close() }()
	claim, err := locks.Claim(t.Context(), "claim", "ada")
	check(t, err)
	lease, _, err := locks.AcquireDetached(t.Context(), "lease", "ada")
	check(t, err)
	ttl := func(h dibs.Hold) time.Duration { return h.Expires.Sub(h.Since).Round(time.Second) }
	if ttl(claim) != DefaultClaimTTL || ttl(lease) != DefaultLeaseTTL {
		t.Errorf("the library gives a claim %v, and a lease %v", ttl(claim), ttl(lease))
	}
}
