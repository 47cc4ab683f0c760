package dibshttp

import (
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/lock"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestTheLimitsAreTheLibrarys(t *testing.T) {
	ours, theirs := [...]int{maxName, maxOwner, maxText, maxNames}, [...]int{lock.MaxName, lock.MaxOwner, lock.MaxText, lock.MaxNames}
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

func clientOf(t *testing.T, server *testbed.Server, opts ...dibs.ClientOption) *dibs.Client {
	locks, err := dibs.Open(server.URL(), append(opts, dibs.NoRestartPause())...)
	check(t, err)
	t.Cleanup(func() { _ = locks.Close() })
	return locks
}

func TestTheDefaultTTLsAreTheLibrarys(t *testing.T) {
	t.Parallel()
	locks := clientOf(t, testbed.Start(t))
	claim, err := locks.Claim(t.Context(), "claim", "ada")
	check(t, err)
	lease, _, err := locks.AcquireDetached(t.Context(), "lease", "ada")
	check(t, err)
	ttl := func(h dibs.Hold) time.Duration { return h.Expires.Sub(h.Since).Round(time.Second) }
	if ttl(claim) != defaultClaimTTL || ttl(lease) != defaultLeaseTTL {
		t.Errorf("the library gives a claim %v, and a lease %v", ttl(claim), ttl(lease))
	}
}
