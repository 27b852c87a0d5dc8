// Package template reads workflow templates and fills in their prompts. A
// template that parses can always be rendered, and text that is substituted into
// a prompt is never expanded again.
package template

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/document"
)

const maxTimeout = 365 * 24 * time.Hour

var (
	templateName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._-]{0,99}$`)
	stepID       = regexp.MustCompile(`^[\pL\pM\pN_-]{1,64}$`)
)

// Rules are what a template is checked against besides its own text.
type Rules struct {
	MaxSteps int
	// CheckProfile says why a step cannot name a profile.
	CheckProfile func(name string) error
}

// file is a template as people write it.
type file struct {
	Description string `key:"description"`
	Steps       []step `key:"steps"`
}

type step struct {
	ID        string          `key:"id"`
	Profile   string          `key:"profile"`
	Execution string          `key:"execution"`
	Approve   bool            `key:"approve"`
	Prompt    string          `key:"prompt"`
	Timeout   config.Duration `key:"timeout"`
}

// Name returns the one spelling of a template's name, a step's ID or an input's
// key, since keyboards and file systems differ in how they write an accent.
func Name(written string) string { return norm.NFC.String(strings.TrimSpace(written)) }

// Parse checks a template. An error is an *api.Error that names the file, line and key.
func Parse(request api.SaveTemplate, rules Rules) (api.Template, error) {
	name := Name(request.Name)
	if !templateName.MatchString(name) {
		return api.Template{}, api.Errorf(api.CodeInvalidRequest,
			`%.120q cannot name a template; use up to 100 letters, digits, ".", "_" and "-"`, name).WithParam("name")
	}
	parsed, err := parse(cmp.Or(request.File, name), request.Source, rules)
	if err != nil {
		return api.Template{}, api.Errorf(api.CodeInvalidTemplate, "%v", err).WithParam("source")
	}
	parsed.Name = name
	return parsed, nil
}

func parse(path, source string, rules Rules) (api.Template, error) {
	text, err := document.Text(path, []byte(source))
	if err != nil {
		return api.Template{}, err
	}
	read := document.ParseTOML
	if strings.HasPrefix(strings.TrimSpace(text), "{") || strings.HasSuffix(strings.ToLower(path), ".json") {
		read = document.ParseJSON
	}
	doc, err := read(path, text)
	if err != nil {
		return api.Template{}, err
	}
	var content file
	if err := doc.Decode(&content, "key"); err != nil {
		return api.Template{}, err
	}
	const steps document.Path = "steps"
	if len(content.Steps) == 0 {
		return api.Template{}, doc.Errorf(steps, "a template needs at least one step, with an id and a prompt")
	}
	if len(content.Steps) > rules.MaxSteps {
		return api.Template{}, doc.Errorf(steps.Index(rules.MaxSteps), "the limit is %d steps; remove some, or raise limits.workflow_steps", rules.MaxSteps)
	}
	b := builder{doc: doc, rules: rules, inputs: map[string]bool{}}
	b.template = api.Template{Description: strings.TrimSpace(content.Description), Inputs: []string{}, Source: text}
	for i, written := range content.Steps {
		if err := b.add(steps.Index(i), written); err != nil {
			return api.Template{}, err
		}
	}
	return b.template, nil
}

// builder checks each step against those before it.
type builder struct {
	doc      *document.Document
	rules    Rules
	template api.Template
	inputs   map[string]bool
}

func (b *builder) add(at document.Path, written step) error {
	s := api.TemplateStep{
		ID:             Name(written.ID),
		Profile:        strings.TrimSpace(written.Profile),
		Execution:      cmp.Or(api.Execution(strings.ToLower(strings.TrimSpace(written.Execution))), api.ExecutionAgent),
		Approve:        written.Approve,
		Prompt:         strings.TrimSpace(written.Prompt),
		TimeoutSeconds: int(math.Ceil(time.Duration(written.Timeout).Seconds())),
	}
	switch {
	case !stepID.MatchString(s.ID):
		return b.doc.Errorf(at.Key("id"), `each step needs an id of up to 64 letters, digits, "_" and "-"`)
	case b.hasStep(s.ID):
		return b.doc.Errorf(at.Key("id"), "an earlier step is called %q too; rename one", s.ID)
	case !slices.Contains(api.Executions(), s.Execution):
		return b.doc.Errorf(at.Key("execution"), `%q is not a choice; write "agent", "inference" or "host"`, written.Execution)
	case s.Prompt == "":
		return b.doc.Errorf(at.Key("prompt"), "each step needs a prompt")
	case time.Duration(written.Timeout) > maxTimeout:
		return b.doc.Errorf(at.Key("timeout"), "must be at most %v", config.Duration(maxTimeout))
	}
	if s.Profile != "" {
		if err := b.rules.CheckProfile(s.Profile); err != nil {
			return b.doc.Errorf(at.Key("profile"), "%v", err)
		}
	}
	if err := b.placeholders(at.Key("prompt"), s.Prompt); err != nil {
		return err
	}
	b.template.Steps = append(b.template.Steps, s)
	return nil
}

func (b *builder) placeholders(key document.Path, prompt string) error {
	for piece := range pieces(prompt) {
		switch {
		case piece.kind == malformed:
			return b.doc.ErrorAt(key, piece.text, `%s is not a placeholder; write {{input.KEY}}, {{steps.ID}} or {{run.diff}}, `+
				`or put a backslash before the braces to keep them as text`, piece.text)
		case piece.kind == stepResult && !b.hasStep(piece.name):
			return b.doc.ErrorAt(key, piece.text, "%s names no earlier step", piece.text)
		case piece.kind == input && !b.inputs[piece.name]:
			b.inputs[piece.name] = true
			b.template.Inputs = append(b.template.Inputs, piece.name)
		}
	}
	return nil
}

func (b *builder) hasStep(id string) bool {
	return slices.ContainsFunc(b.template.Steps, func(s api.TemplateStep) bool { return s.ID == id })
}
