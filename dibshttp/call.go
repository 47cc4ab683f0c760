package dibshttp

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

// add makes a route that needs authentication, and its entry in the document.
func (h *Handler) add(method, name, summary string, params []*huma.Param, serve func(context.Context, call, url.Values) error) *huma.Operation {
	op := &huma.Operation{
		Method: method, Path: "/v1/" + name, OperationID: name, Summary: summary, Parameters: params,
		Responses: map[string]*huma.Response{"default": {
			Description: "busy, lost, waiting or done (409), invalid (400, 413, 415), unauthorized (401), forbidden (403), too_many (429), unavailable (503)",
			Content:     content[wire.Problem](h, "application/problem+json"),
		}},
	}
	h.spec.AddOperation(op)
	h.routes[op.Path] = route{method, func(w http.ResponseWriter, r *http.Request) error {
		c, err := h.identify(w, r)
		if err != nil {
			return err
		}
		query, err := readQuery(r, params)
		if err != nil {
			return err
		}
		if err := h.rateLimits.spend(r.Context(), c.Caller, costOf(r, name, query)); err != nil {
			return err
		}
		return serve(r.Context(), c, query)
	}}
	return op
}

func get[Out any](h *Handler, name, summary string, serve func(context.Context, call, url.Values) (Out, error), params ...*huma.Param) {
	op := h.add(http.MethodGet, name, summary, params, func(ctx context.Context, c call, query url.Values) error {
		return c.answer(serve(ctx, c, query))
	})
	op.Responses["200"] = &huma.Response{Description: "OK", Content: content[Out](h, "application/json")}
}

func post[In, Out any](h *Handler, name, summary string, serve func(context.Context, call, In) (Out, error)) {
	schema := huma.SchemaFromType(h.spec.Components.Schemas, flatten(reflect.TypeFor[In]()))
	op := h.add(http.MethodPost, name, summary, nil, func(ctx context.Context, c call, _ url.Values) error {
		var in In
		if err := h.readBody(c, schema, &in); err != nil {
			return err
		}
		return c.answer(serve(ctx, c, in))
	})
	op.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"application/json": {Schema: schema}}}
	op.Responses["200"] = &huma.Response{Description: "OK", Content: content[Out](h, "application/json")}
}

// call is a request whose caller is known.
type call struct {
	Caller
	w http.ResponseWriter
	r *http.Request
}

func (h *Handler) identify(w http.ResponseWriter, r *http.Request) (call, error) {
	caller, err := h.authenticate(r)
	if err == nil {
		err = caller.check()
	}
	if err == nil && !caller.Expires.IsZero() && time.Until(caller.Expires) <= 0 {
		err = errors.New("the sign-in has expired")
	}
	if err != nil && !errors.Is(err, dibs.ErrUnavailable) {
		w.Header().Set("WWW-Authenticate", `Bearer realm="dibs"`)
		err = refuse(http.StatusUnauthorized, "unauthorized", "%v", err)
	}
	return call{caller, w, r}, err
}

// extendWriteDeadline gives the answer this long and some more, whatever the server's WriteTimeout.
func (c call) extendWriteDeadline(d time.Duration) {
	// A writer that has no deadlines has none to move.
	_ = http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(d + 30*time.Second))
}
