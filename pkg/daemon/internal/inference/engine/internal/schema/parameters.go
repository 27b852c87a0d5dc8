package schema

import (
	"encoding/json"
	"errors"
	"slices"
)

// Parameters returns the schema as that of a function's arguments. Providers
// want its root to say "type": "object" and to list properties, even if none.
func (s *Schema) Parameters() (json.RawMessage, error) {
	root, ok := s.source.(object)
	kind := root.get("type")
	if !ok || kind != nil && kind != "object" {
		return nil, errors.New(`its "type" must be "object"`)
	}
	root = slices.Clip(root)
	if kind == nil {
		root = append(root, member{"type", "object"})
	}
	if root.get("properties") == nil {
		root = append(root, member{"properties", object{}})
	}
	return json.RawMessage(encode(root)), nil
}
