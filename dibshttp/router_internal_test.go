package dibshttp

import (
	"context"
	"testing"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestACallerWhoLeavesWhileClaimingAgainKeepsTheClaimBesidePHP(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t)
	other := clientOf(t, server)
	held, err := other.Claim(t.Context(), "order/9", "ada")
	check(t, err)

	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	leaveAtTheGrant := dibs.Observe(func(dibs.Event) { leave() })
	r := router{Client: clientOf(t, server, leaveAtTheGrant), php: clientOf(t, server, dibs.KeyPrefix(""))}
	_, _ = r.ClaimAll(ctx, []string{"order/9"}, "ada") // nobody is there to read the answer

	_, err = other.Check(t.Context(), "order/9", "ada", dibs.Fence(held.Fence))
	check(t, err)
}
