package scenario

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

// balanced is a pair under Sentinel behind HAProxy, with a lease and a claim that must stay held.
type balanced struct {
	*site
	deployment   *testbed.Sentinel
	proxy        *testbed.HAProxy
	former, heir *testbed.Server
	holder       *dibs.Client
	lease        *dibs.Lease
	claim        string
}

func behindHAProxy(t *testing.T, test func(*balanced)) {
	t.Parallel()
	for _, balance := range []string{"roundrobin", "first"} {
		t.Run(balance, func(t *testing.T) {
			t.Parallel()
			d := testbed.StartSentinel(t, 1)
			b := &balanced{site: &site{T: t}, deployment: d, former: d.Servers[0], heir: d.Servers[1]}
			b.watchedBy(d)
			b.giveUpAfter(time.Minute)
			b.proxy = testbed.StartHAProxy(t, balance, d.Servers...)
			b.url = b.proxy.URL()
			b.holder = b.client()
			b.hold()
			b.former.AwaitReplicas(1)
			test(b)
		})
	}
}

func (b *balanced) hold() {
	b.lease, b.claim = b.acquire(b.holder, newName(), dibs.TTL(2*time.Minute)), newName()
	_, err := b.holder.Claim(b.Context(), b.claim, "ada")
	b.must(err)
}

// pastThePause is when a server that has restarted would have begun to grant.
const pastThePause = 6 * time.Second

// outlastTwoPrimaries has new clients go for the lease's name and renew the claim, while the
// address leads to both servers. After that time it demotes the former primary, as the sentinels would.
func (b *balanced) outlastTwoPrimaries(length time.Duration) {
	testbed.Eventually(b, "HAProxy uses both, unless the sentinels have been quicker", func() bool {
		return b.proxy.Uses(b.heir) && (b.proxy.Uses(b.former) || b.former.Info("role") != "master")
	})
	var explained, served atomic.Bool
	// Each call has one right answer. Otherwise it must be unavailable.
	calls := func(right error, call func(context.Context, *dibs.Client) error) (stop func()) {
		return b.repeat(200*time.Millisecond, func(ctx context.Context) {
			err := b.briefly(func(locks *dibs.Client) error { return call(ctx, locks) })
			switch {
			case ctx.Err() != nil:
			case errors.Is(err, right):
				served.Store(true)
			case errors.Is(err, dibs.ErrUnavailable):
				explained.CompareAndSwap(false, strings.Contains(err.Error(), "leads to two servers"))
			default:
				b.Errorf("got %v, want %v", err, right)
			}
		})
	}
	stopTries := calls(dibs.ErrBusy, func(ctx context.Context, locks *dibs.Client) error {
		_, err := locks.TryAcquire(ctx, b.lease.Name())
		return err
	})
	stopRenewals := calls(nil, func(ctx context.Context, locks *dibs.Client) error {
		_, err := locks.Renew(ctx, b.claim, "ada")
		return err
	})
	time.Sleep(length)
	testbed.Eventually(b, "a call is served, or told why not", func() bool { return explained.Load() || served.Load() })
	b.former.Follow(b.heir)
	testbed.Eventually(b, "HAProxy leaves the former primary", func() bool { return !b.proxy.Uses(b.former) })
	stopTries()
	stopRenewals()

	testbed.Eventually(b, "the holder renews at the heir", func() bool { return b.lease.Renew(b.Context()) == nil })
	b.allKept([]*dibs.Lease{b.lease}, b.holder)
	_, err := b.holder.Check(b.Context(), b.claim, "ada")
	b.must(err)
}

func TestHAProxyLeavesOneHolderWhenTheFormerPrimaryRestartsEmpty(t *testing.T) {
	behindHAProxy(t, func(b *balanced) {
		b.crash()
		b.former.DropSnapshot()
		b.former.Restart()
		b.outlastTwoPrimaries(pastThePause)
	})
}

func TestHAProxyLosesNoClaimWhenTheFormerPrimaryRestartsWithOldData(t *testing.T) {
	behindHAProxy(t, func(b *balanced) {
		b.must(b.holder.Release(b.Context(), b.claim, "ada"))
		b.former.Do("save")
		_, err := b.holder.Claim(b.Context(), b.claim, "ada")
		b.must(err)
		b.crash()
		b.former.Restart()
		b.outlastTwoPrimaries(pastThePause)
	})
}

func TestHAProxyLeavesOneHolderAfterAPlannedFailover(t *testing.T) {
	behindHAProxy(t, func(b *balanced) {
		b.handOver()
		// The former primary knows nothing of what the heir grants.
		b.holder = b.ready(dibs.Open(b.deployment.URL(), b.logger()))
		b.hold()
		b.outlastTwoPrimaries(2 * time.Second)
	})
}
