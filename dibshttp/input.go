package dibshttp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/dibs/dibs/dibshttp/internal/library"
)

const maxBody = 1 << 20

func checkContentType(r *http.Request) error {
	given := r.Header.Get("Content-Type")
	mediaType, _, _ := mime.ParseMediaType(given)
	// curl calls every body a form. A real form cannot carry a bearer token.
	_, hasToken := bearer(r)
	if mediaType == "application/json" || hasToken && (given == "" || mediaType == "application/x-www-form-urlencoded") {
		return nil
	}
	return refuse(http.StatusUnsupportedMediaType, "invalid", "the Content-Type must be application/json, got %.100q", given)
}

// readBody fills a struct from a JSON object that fits the struct's schema.
func (h *Handler) readBody(c call, schema *huma.Schema, into any) error {
	if err := checkContentType(c.r); err != nil {
		return err
	}
	body, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, maxBody))
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refuse(http.StatusRequestEntityTooLarge, "invalid", "invalid body: must be at most %d bytes", tooLarge.Limit)
	} else if err != nil {
		return library.Invalid("body", "did not arrive whole: %v", err)
	}
	if c.r.ContentLength < 0 { // and so not yet paid for
		if err := h.rateLimits.spend(c.r.Context(), c.Caller, len(body)/bytesPerCost); err != nil {
			return err
		}
	}
	var fields map[string]json.RawMessage
	err = json.Unmarshal(body, &fields)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return library.Invalid("body", "is not JSON: %v, at byte %d", syntax, syntax.Offset)
	} else if err != nil || fields == nil {
		return library.Invalid("body", "must be a JSON object")
	}
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		if schema.Properties[field] == nil {
			return unknown("field", field, slices.Sorted(maps.Keys(schema.Properties)))
		}
		if raw := fields[field]; string(raw) == "null" {
			delete(fields, field)
		} else if err := h.checkField(field, schema.Properties[field], raw); err != nil {
			return err
		}
	}
	for _, field := range schema.Required {
		if fields[field] == nil {
			return library.Invalid(field, "is required")
		}
	}
	// From what was checked: of a field that is given twice, that is the last.
	body, err = json.Marshal(fields)
	if err == nil {
		err = json.Unmarshal(body, into)
	}
	if err != nil {
		return library.Invalid("body", "%v", err)
	}
	return nil
}

func unknown(kind, given string, known []string) error {
	return library.Invalid(clip(given, 64), "unknown %s: this route takes %s", kind, cmp.Or(strings.Join(known, ", "), "none"))
}

func (h *Handler) checkField(field string, schema *huma.Schema, raw json.RawMessage) error {
	if !wellFormed(raw) {
		return library.Invalid(field, "must be valid UTF-8, with no lone surrogate")
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return library.Invalid(field, "%v", err)
	}
	var result huma.ValidateResult
	huma.Validate(h.spec.Components.Schemas, schema, huma.NewPathBuffer(nil, 0), huma.ModeWriteToServer, asValidated(schema, value), &result)
	switch {
	case len(result.Errors) == 0:
		return nil
	case schema.Maximum != nil:
		return library.Invalid(field, "must be a whole number from %.0f to %.0f, got %.40s", *schema.Minimum, *schema.Maximum, raw)
	case schema.Items != nil:
		return library.Invalid(field, "must be a list of 1 to %d strings or numbers without an exponent", *schema.MaxItems)
	case schema.AnyOf != nil:
		return library.Invalid(field, "must be a string, or a number without an exponent, got %.40s", raw)
	}
	return library.Invalid(field, "must be a %s, got %.40s", schema.Type, raw)
}

// asValidated turns the numbers that are ids into the text that they stand for.
// huma would refuse one that is too long for a float64.
func asValidated(schema *huma.Schema, value any) any {
	switch v := value.(type) {
	case json.Number:
		if schema.AnyOf != nil {
			var text id
			if text.UnmarshalJSON([]byte(v)) != nil {
				return nil
			}
			return string(text)
		}
	case []any:
		for i := 0; schema.Items != nil && i < len(v); i++ {
			v[i] = asValidated(schema.Items, v[i])
		}
	}
	return value
}

// readQuery gives a query that has only these parameters, repeating none but a list.
func readQuery(r *http.Request, params []*huma.Param) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, library.Invalid("query", "%v", err)
	}
	var known []string
	for _, param := range params {
		known = append(known, param.Name)
		if len(query[param.Name]) > 1 && param.Schema.Items == nil {
			return nil, library.Invalid(param.Name, "must be given once")
		}
		if param.Required && !query.Has(param.Name) {
			return nil, library.Invalid(param.Name, "is required")
		}
	}
	for _, given := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(known, given) {
			return nil, unknown("parameter", given, known)
		}
	}
	return query, nil
}
