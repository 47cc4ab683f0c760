package dibshttp

import (
	"context"
	"net/http"
	"net/url"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/dibs/dibs/internal/wire"
)

// addAPI is the table of routes.
func (h *Handler) addAPI() {
	post(h, "claim", "Claim a lock", h.claim)
	post(h, "claim-all", "Claim all of several locks, or none", h.claimAll)
	post(h, "claim-any", "Claim the first of several locks that is free", h.claimAny)
	post(h, "acquire", "Take a lease, which excludes also the same owner's other calls", h.acquire)
	post(h, "renew", "Move the expiry of a claim or lease later", h.renew)
	post(h, "check", "Ask whether a claim or lease is still held", h.check)
	post(h, "release", "Free a claim or lease", h.release)
	post(h, "release-owner", "Free all the claims of an owner", h.releaseOwner)
	post(h, "take-over", "End a hold, and claim the lock in its place", h.takeOver)
	post(h, "break", "End a hold", h.breakHold)
	get(h, "locks", "Read locks by name, or list those that are held", h.readLocks,
		namesParam(false), param("prefix", "Of the names to list."), param("owner", "Of any holder."),
		param("cursor", "The next_cursor of the page before."))
	get(h, "overview", "Search the held locks as the web page does, from a list that all callers share", h.overview,
		param("search", "Words that the name, or a holder's or waiter's owner, host or note, must contain, in any case."),
		param("owner", "The exact id of a holder or waiter."),
		param("only", `"mine", or "queued" for the locks that someone waits for.`), param("offset", "How many to skip."))
	get(h, "history", "List past and present holds, newest first", h.history,
		param("name", "Of one lock."), param("prefix", "Of the names, in place of name."), param("owner", "Of the holds."),
		param("since", "An RFC 3339 time, or a duration back from now such as 90m or 7d."),
		param("ended", `"true" leaves out the holds that last.`), param("cursor", "The next_cursor of the page before."))
	get(h, "jobs", "List jobs and leaders, with how their runs ended", h.listJobs,
		param("search", "Words that the name must contain, in any case."), param("offset", "How many to skip."))
	get(h, "top", "List the locks that were most waited for", h.top, param("hours", "How far back to count: 1 to 168, and 24 by default."))
	get(h, "me", "Ask who the service takes the caller for", h.me)

	events := h.add(http.MethodGet, "events", "Follow locks", []*huma.Param{namesParam(true)}, h.events)
	events.Responses["200"] = &huma.Response{
		Description: `Server-sent events: "lock" with a Lock for each state, and "unavailable" with a Problem in an outage.`,
		Content:     map[string]*huma.MediaType{"text/event-stream": {Schema: &huma.Schema{Type: huma.TypeString}}},
	}
	h.routes["/healthz"] = route{http.MethodGet, h.healthy}
	h.routes["/readyz"] = route{http.MethodGet, h.ready}
}

// The handler takes its schemas, validation and document from huma, but does not go
// through huma.Register: that makes its errors with huma.NewError, which belongs to
// the whole process.
func newSpec() *huma.OpenAPI {
	return &huma.OpenAPI{
		OpenAPI:  "3.1.0",
		Info:     &huma.Info{Title: "dibs", Version: "1", Description: "Who is working on this? Locks on records, kept in Redis."},
		Servers:  []*huma.Server{{URL: "."}},
		Security: []map[string][]string{{"token": {}}},
		Components: &huma.Components{
			Schemas:         huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer),
			SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer", BearerFormat: "JWT"}},
		},
	}
}

func content[T any](h *Handler, mediaType string) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{mediaType: {Schema: h.spec.Components.Schemas.Schema(reflect.TypeFor[T](), true, "")}}
}

// add makes a route that needs authentication, and its entry in the document.
func (h *Handler) add(method, name, summary string, params []*huma.Param, serve func(context.Context, call, url.Values) error) *huma.Operation {
	op := &huma.Operation{
		Method: method, Path: "/v1/" + name, OperationID: name, Summary: summary, Parameters: params,
		Responses: map[string]*huma.Response{"default": {
			Description: "busy or lost (409), invalid (400, 413, 415), unauthorized (401), forbidden (403), too_many (429), unavailable (503)",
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
		if err := h.shares.spend(r.Context(), c.Caller, costOf(r, name, query)); err != nil {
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
	if wait := schema.Properties["wait_ms"]; wait != nil {
		wait.Maximum = new(float64(h.maxWait.Milliseconds()))
	}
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

// flatten lifts the fields of embedded structs, which huma skips unless they are exported.
func flatten(t reflect.Type) reflect.Type {
	var fields []reflect.StructField
	for _, f := range reflect.VisibleFields(t) {
		if !f.Anonymous {
			fields = append(fields, reflect.StructField{Name: f.Name, Type: f.Type, Tag: f.Tag})
		}
	}
	return reflect.StructOf(fields)
}

func (c call) answer(v any, err error) error {
	if err != nil {
		return err
	}
	return writeJSON(c.w, v)
}

func param(name, description string) *huma.Param {
	return &huma.Param{Name: name, In: "query", Description: description, Schema: &huma.Schema{Type: huma.TypeString}}
}

func namesParam(required bool) *huma.Param {
	p := param("name", "Repeated, up to 1,000 times.")
	p.Required, p.Schema = required, &huma.Schema{Type: huma.TypeArray, Items: p.Schema}
	return p
}
