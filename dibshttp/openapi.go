package dibshttp

import (
	"reflect"

	"github.com/danielgtaylor/huma/v2"
)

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

func param(name, description string) *huma.Param {
	return &huma.Param{Name: name, In: "query", Description: description, Schema: &huma.Schema{Type: huma.TypeString}}
}

func namesParam(required bool) *huma.Param {
	p := param("name", "Repeated, up to 1,000 times.")
	p.Required, p.Schema = required, &huma.Schema{Type: huma.TypeArray, Items: p.Schema}
	return p
}
