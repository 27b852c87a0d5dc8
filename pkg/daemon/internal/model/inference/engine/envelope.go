package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// envelope is the answer of a model that is not offered functions as such.
// Arguments are JSON text, since strict mode cannot express every schema.
type envelope struct {
	Text  *string `json:"text"`
	Calls []struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"calls"`
}

// envelopeSchema puts the text first, so that it can stream.
const envelopeSchema = `{"type":"object","properties":{"text":{"type":"string"},` +
	`"calls":{"type":"array",%s"items":{"type":"object","properties":{"name":{"type":"string","enum":["%s"]},` +
	`"arguments":{"type":"string"}},"required":["name","arguments"],"additionalProperties":false}}},` +
	`"required":["text","calls"],"additionalProperties":false}`

func (p *Plan) envelopeFormat() *inference.Format {
	names := make([]string, len(p.request.Functions))
	for i, function := range p.request.Functions {
		names[i] = function.Name
	}
	bounds := ""
	if p.mustCall() {
		bounds = `"minItems":1,`
	}
	return &inference.Format{Name: "envelope", Schema: fmt.Appendf(nil, envelopeSchema, bounds, strings.Join(names, `","`))}
}

// envelopeRule tells a model its functions, and how to call them.
func (p *Plan) envelopeRule() string {
	if !p.mayCall() {
		return ""
	}
	var rule strings.Builder
	rule.WriteString(`Reply with one JSON object: {"text":"…","calls":[{"name":"…","arguments":"…"}]}. ` +
		`"text" is what you say to the user. "calls" asks the user's application to run the functions below, ` +
		`each with a JSON object of arguments written as a string; their results come in later messages. `)
	if p.mustCall() {
		rule.WriteString("You must call a function now.")
	} else {
		rule.WriteString(`To give your final answer, put it in "text" and leave "calls" empty.`)
	}
	if p.request.SingleCall {
		rule.WriteString(" Make at most one call.")
	}
	for _, function := range p.request.Functions {
		fmt.Fprintf(&rule, "\n\nFunction %s: %s\nParameters: %s", function.Name, function.Description, function.Parameters)
	}
	return rule.String()
}

// openEnvelope replaces an answer's text with the text and calls inside it.
func openEnvelope(answer inference.Result) (inference.Result, error) {
	var content envelope
	decoder := json.NewDecoder(strings.NewReader(unfence(answer.Text)))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&content) != nil || decoder.More() || content.Text == nil && content.Calls == nil {
		return answer, errors.New(`it is not a JSON object with "text" and "calls"`)
	}
	answer.Text, answer.Calls = "", nil
	if content.Text != nil {
		answer.Text = *content.Text
	}
	for _, call := range content.Calls {
		var arguments string
		if json.Unmarshal(call.Arguments, &arguments) != nil {
			arguments = string(call.Arguments)
		}
		answer.Calls = append(answer.Calls, inference.Call{Name: call.Name, Arguments: arguments})
	}
	return answer, nil
}

var (
	envelopeOpening = regexp.MustCompile(`^\s*\{\s*"text"\s*:\s*"`)
	// wholeCharacters matches string content up to its end or a half-sent escape.
	// The first half of a surrogate pair waits for the second.
	wholeCharacters = regexp.MustCompile(`^(?:[^"\\]+|\\[^u]|\\u[dD][89abAB]..\\u....|\\u(?:[^dD].|[dD][^89abAB])..)*`)
)

// maxUndecided is more than any opening or escape takes.
const maxUndecided = 64

// envelopeReader takes the text out of an envelope while it arrives. It gives up
// on one that starts otherwise, whose text is then sent when the answer is whole.
type envelopeReader struct {
	pending      string
	inside, done bool
}

func (r *envelopeReader) feed(delta string) string {
	if r.done {
		return ""
	}
	r.pending += delta
	if !r.inside {
		opening := envelopeOpening.FindString(r.pending)
		if opening == "" {
			r.done = len(r.pending) > maxUndecided
			return ""
		}
		r.pending, r.inside = r.pending[len(opening):], true
	}
	whole := wholeCharacters.FindString(r.pending)
	r.pending = r.pending[len(whole):]
	var text string
	err := json.Unmarshal([]byte(`"`+whole+`"`), &text)
	r.done = err != nil || strings.HasPrefix(r.pending, `"`) || len(r.pending) > maxUndecided
	return text
}
