package routing

import (
	"context"
	"testing"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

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

func TestACallerWhoLeavesWhileClaimingAgainKeepsTheClaimBesidePHP(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	other := clientOf(t, server)
	held, err := other.Claim(t.Context(), "order/9", "ada")
	check(t, err)

	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	leaveAtTheGrant := dibs.Observe(func(dibs.Event) { leave() })
	r := Router{Client: clientOf(t, server, leaveAtTheGrant), php: clientOf(t, server, dibs.KeyPrefix(""))}
	_, _ = r.ClaimAll(ctx, []string{"order/9"}, "ada") // nobody is there to read the answer

	_, err = other.Check(t.Context(), "order/9", "ada", dibs.Fence(held.Fence))
	check(t, err)
}
