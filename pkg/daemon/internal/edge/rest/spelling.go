package rest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

// respell rewrites keywords and times as people type them into the one form
// that validation takes. What it cannot read, it leaves for validation to refuse.
func (a *API) respell(ctx huma.Context, next func(huma.Context)) {
	r, _ := humago.Unwrap(ctx)
	operation := ctx.Operation()
	if r.URL.RawQuery != "" {
		respellQuery(r, operation.Parameters)
	}
	if operation.RequestBody != nil && r.ContentLength != 0 {
		if content := operation.RequestBody.Content["application/json"]; content != nil && content.Schema.Ref != "" {
			respellBody(r, a.OpenAPI().Components.Schemas.SchemaFromRef(content.Schema.Ref))
		}
	}
	next(ctx)
}

func respellQuery(r *http.Request, parameters []*huma.Param) {
	query := r.URL.Query()
	for _, parameter := range parameters {
		if parameter.In == "query" && query.Has(parameter.Name) {
			query.Set(parameter.Name, canonical(parameter.Schema, query.Get(parameter.Name)))
		}
	}
	r.URL.RawQuery = query.Encode()
}

func respellBody(r *http.Request, schema *huma.Schema) {
	body, _ := io.ReadAll(r.Body) // it is already in memory
	var members map[string]json.RawMessage
	if json.Unmarshal(body, &members) == nil {
		for name, property := range schema.Properties {
			var typed string
			if len(property.Enum) > 0 && json.Unmarshal(members[name], &typed) == nil && canonical(property, typed) != typed {
				members[name], _ = json.Marshal(canonical(property, typed))
				body, _ = json.Marshal(members) // both hold only what has just been decoded
			}
		}
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
}

func canonical(schema *huma.Schema, typed string) string {
	switch {
	case len(schema.Enum) > 0 || schema.Type == huma.TypeBoolean:
		return strings.ToLower(strings.TrimSpace(typed))
	case schema.Format != "date-time":
		return typed
	}
	typed = strings.ToUpper(strings.TrimSpace(typed))
	if len(typed) <= len(time.DateOnly) {
		return typed + "T00:00:00Z"
	}
	// A space stands for the T, and any later one is a plus that nobody escaped.
	return typed[:len(time.DateOnly)] + "T" + strings.ReplaceAll(typed[len(time.DateOnly)+1:], " ", "+")
}
