package dibshttp

import (
	"context"
	"net/url"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp/internal/console"
)

// viewed makes a route of one of the console's lists.
func viewed[Out any](list func(context.Context, console.Viewer, url.Values) (Out, error)) func(context.Context, call, url.Values) (Out, error) {
	return func(ctx context.Context, c call, query url.Values) (Out, error) {
		return list(ctx, console.Viewer{Owner: c.Owner, Sees: c.sees}, query)
	}
}

// changed makes the page show at once what a call has done, unless the call failed.
func (h *Handler) changed(err error, names ...string) {
	if err == nil {
		h.console.Changed(names...)
	}
}

// The methods below give dibsprom.NewState what the page shows, so that both share their readings of Redis.

// Held gives every held lock, or an error that matches [dibs.ErrUnavailable] if Redis has
// not confirmed them lately. Their expiries may be old, and they must not be modified.
func (h *Handler) Held(ctx context.Context) ([]dibs.Lock, error) { return h.console.Held(ctx) }

// JobRecords gives the record of every job, as [dibs.Client.Jobs] does. They must not be modified.
func (h *Handler) JobRecords(ctx context.Context) ([]dibs.JobRecord, error) {
	return h.console.JobRecords(ctx)
}

// OnEnd has f called for each hold that enters the history from now until the handler is
// closed. The calls come one at a time, and must return quickly.
func (h *Handler) OnEnd(f func(dibs.Entry)) { h.console.OnEnd(f) }
