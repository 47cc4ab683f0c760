package dibsotel_test

import (
	"context"
	"fmt"
	"log"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibsotel"
	"github.com/dibs/dibs/embedded"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	store, err := embedded.Start() // stands in for Redis
	check(err)
	defer func() { check(store.Close()) }()
	spans := tracetest.NewSpanRecorder() // stands in for your exporter
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))

	locks, err := dibs.Open(store.URL(), dibsotel.Trace(provider))
	check(err)
	defer func() { check(locks.Close()) }()

	ctx, checkout := provider.Tracer("shop").Start(context.Background(), "checkout")
	check(locks.Do(ctx, "stock/42", func(context.Context, int64) error { return nil }))

	for _, span := range spans.Ended() {
		fmt.Println(span.Name(), "is inside checkout:", span.Parent().Equal(checkout.SpanContext()))
	}
	checkout.End()
	// Output:
	// dibs.wait is inside checkout: true
	// dibs.hold is inside checkout: true
}
