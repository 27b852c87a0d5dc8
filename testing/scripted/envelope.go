package scripted

import (
	"encoding/json"
	"strings"
)

// envelopeWriter puts text and calls into the JSON object in which Firefly's
// envelope mode asks for them, so that one reply serves both modes.
type envelopeWriter struct {
	writer
	open  bool
	calls []object
}

// enveloped wraps out if the request asks for an envelope.
func enveloped(req *Request, out writer) writer {
	var schema struct {
		Properties map[string]json.RawMessage `json:"properties"`
	}
	if json.Unmarshal(req.Schema, &schema) != nil || schema.Properties["text"] == nil || schema.Properties["calls"] == nil {
		return out
	}
	return &envelopeWriter{writer: out}
}

func (e *envelopeWriter) text(delta string) {
	escaped := strings.TrimSuffix(encode(delta)[1:], `"`)
	if !e.open {
		e.open, escaped = true, `{"text":"`+escaped
	}
	e.structured(escaped)
}

func (e *envelopeWriter) call(_, name, arguments string) {
	e.calls = append(e.calls, object{"name": name, "arguments": arguments})
}

func (e *envelopeWriter) finish(u usage, truncated bool) {
	if !e.open && len(e.calls) > 0 {
		e.text("")
	}
	if e.open && !truncated {
		e.structured(`","calls":` + encode(append([]object{}, e.calls...)) + "}")
	}
	e.writer.finish(u, truncated)
}
