// Package dibsotel shows in OpenTelemetry traces how long a call waited for a dibs
// lock, and how long it held it.
package dibsotel

import (
	"cmp"
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/dibs/dibs"
)

const scope = "github.com/dibs/dibs/dibsotel"

// Trace makes a client record the span "dibs.wait" for each call that asks for a
// lock, and "dibs.hold" for each hold that it ends or loses. Both are children of the
// span in the caller's context. Renewals make no span.
func Trace(provider trace.TracerProvider) dibs.ClientOption {
	if provider == nil {
		return dibs.Observe(nil) // which the client refuses
	}
	tracer := provider.Tracer(scope)
	return dibs.Observe(func(e dibs.Event) {
		switch e.Type {
		case dibs.EventGranted, dibs.EventRefused, dibs.EventFailed:
			record(tracer, "dibs.wait", e.Waited, e)
		case dibs.EventReleased, dibs.EventLost:
			if e.Held > 0 { // a claim's refused renewal has no hold to show
				record(tracer, "dibs.hold", e.Held, e)
			}
		}
	})
}

// record makes a span that has just ended. No span is ever kept open, so a claim
// that another process releases leaves nothing behind here.
func record(tracer trace.Tracer, name string, lasted time.Duration, e dibs.Event) {
	attributes := []attribute.KeyValue{
		attribute.String("dibs.name", e.Name),
		attribute.String("dibs.kind", string(e.Kind)),
		attribute.String("dibs.outcome", string(e.Type)),
	}
	if e.Fence != 0 {
		attributes = append(attributes, attribute.Int64("dibs.fence", e.Fence))
	}
	end := time.Now()
	_, span := tracer.Start(cmp.Or(e.Context, context.Background()), name, trace.WithTimestamp(end.Add(-lasted)), trace.WithAttributes(attributes...))
	if e.Err != nil && e.Type != dibs.EventRefused { // a busy lock is an answer, not a fault
		span.SetStatus(codes.Error, e.Err.Error())
	}
	span.End(trace.WithTimestamp(end))
}
