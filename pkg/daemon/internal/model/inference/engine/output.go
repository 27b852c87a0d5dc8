package engine

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/schema"
)

const anyObject = `{"type":"object"}`

// output is the schema of an answer that must be JSON.
type output struct {
	schema *schema.Schema
	// strict is nil if no provider can force this schema. The model is then told it.
	strict json.RawMessage
	// verbatim says that an answer in the strict form needs no restoring.
	verbatim bool
}

func compileOutput(text []byte) (*output, error) {
	compiled, err := schema.Compile(text)
	if err != nil {
		return nil, err
	}
	strict, verbatim := compiled.Strict()
	return &output{schema: compiled, strict: strict, verbatim: verbatim}, nil
}

func (p *Plan) prepareOutput() error {
	if p.request.Format == nil {
		return nil
	}
	format := *p.request.Format
	if isAbsent(format.Schema) {
		format.Schema = json.RawMessage(anyObject)
	}
	var err error
	if p.output, err = outputSchemas.get(format.Schema, len(format.Schema), compileOutput); err != nil {
		return api.Errorf(api.CodeInvalidSchema, "the output schema is not valid: %v", err).WithParam("response_format")
	}
	p.request.Format = &format
	return nil
}

// outputRule tells a model the shape of its answer, where nothing forces it.
func (p *Plan) outputRule() string {
	if p.output == nil {
		return ""
	}
	format := p.request.Format
	return paragraphs(fmt.Sprintf("Your final answer is one JSON value that conforms to this JSON Schema, with no prose or code fence around it:\n%s", format.Schema), format.Description)
}

func (o *output) check(text string) (string, error) {
	restored, err := o.schema.Restore(unfence(text))
	if err != nil {
		return "", fmt.Errorf("it breaks the output schema: %w", err)
	}
	return restored, nil
}

// unfence removes a Markdown code fence that encloses the whole text.
func unfence(text string) string {
	text = strings.TrimSpace(text)
	opening, rest, _ := strings.Cut(text, "\n")
	if body, closed := strings.CutSuffix(rest, "```"); closed && strings.HasPrefix(opening, "```") {
		return strings.TrimSpace(body)
	}
	return text
}

// OutputSchema returns the answer's schema, and its form for OpenAI's strict mode. Either may be nil.
func (p *Plan) OutputSchema() (given, strict json.RawMessage) {
	if p.output == nil {
		return nil, nil
	}
	return p.request.Format.Schema, p.output.strict
}
