package dibsprom_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibsprom"
	"github.com/dibs/dibs/embedded"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func Example() {
	store := must(embedded.Start())
	defer func() { _ = store.Close() }()

	metrics, registry := dibsprom.New(), prometheus.NewRegistry()
	registry.MustRegister(metrics)
	locks := must(dibs.New(store.Client(), dibs.Observe(metrics.Observe)))
	defer func() { _ = locks.Close() }()

	ctx := context.Background()
	_ = must(locks.Acquire(ctx, "job")).Release(ctx)
	hold := must(locks.Claim(ctx, "order/9", "ada"))
	_, _ = locks.Claim(ctx, "order/9", "bob")
	_ = locks.Break(ctx, "order/9", hold.Fence, "stuck")
	_, _ = locks.Renew(ctx, "order/9", "ada")

	for _, family := range must(registry.Gather()) {
		for _, m := range family.GetMetric() {
			if n := m.GetCounter().GetValue() + float64(m.GetHistogram().GetSampleCount()); n > 0 {
				fmt.Print(family.GetName())
				for _, label := range m.GetLabel() {
					fmt.Print(" ", label.GetValue())
				}
				fmt.Println(":", n)
			}
		}
	}
	// Output:
	// dibs_displacements_total: 1
	// dibs_grants_total claim: 1
	// dibs_grants_total lease: 1
	// dibs_hold_seconds lease: 1
	// dibs_losses_total taken claim: 1
	// dibs_refusals_total claim: 1
	// dibs_wait_seconds claim granted: 1
	// dibs_wait_seconds claim refused: 1
	// dibs_wait_seconds lease granted: 1
}

func TestNoEventAddsASeries(t *testing.T) {
	metrics, registry := dibsprom.New(), prometheus.NewPedanticRegistry()
	registry.MustRegister(metrics)
	series := func() (n int) {
		for _, family := range must(registry.Gather()) {
			n += len(family.GetMetric())
		}
		return n
	}
	before := series()
	for i, err := range []error{dibs.ErrUnavailable, dibs.ErrInvalid, context.Canceled, &dibs.LostError{}} {
		for _, what := range []dibs.EventType{dibs.EventGranted, dibs.EventRefused, dibs.EventFailed} {
			metrics.Observe(dibs.Event{Type: what, Kind: dibs.KindLease, Name: fmt.Sprint(i), Owner: fmt.Sprint(i), Waited: 1, Err: err})
		}
		metrics.Observe(dibs.Event{Type: dibs.EventLost, Kind: dibs.KindClaim, Name: fmt.Sprint(i), Held: 1, Err: err})
	}
	if after := series(); after != before || before == 0 {
		t.Fatalf("%d series became %d", before, after)
	}
}
