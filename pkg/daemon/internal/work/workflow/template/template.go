// Package template reads workflow templates and fills in their prompts. A
// template that parses can always be rendered, and text that is substituted into
// a prompt is never expanded again.
package template

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/document"
)

var templateName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._-]{0,99}$`)

// Rules are what a template is checked against besides its own text.
type Rules struct {
	MaxSteps, MaxItems int
	// CheckProfile says why a step cannot name a profile.
	CheckProfile func(name string) error
}

// file is a template as people write it.
type file struct {
	Description string `key:"description"`
	Steps       []step `key:"steps"`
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

// ParseFile checks a template that is run without being saved, and names it after its file.
func ParseFile(file, source string, rules Rules) (api.Template, error) {
	parsed, err := parse(file, source, rules)
	if err != nil {
		return api.Template{}, api.Errorf(api.CodeInvalidTemplate, "%v", err).WithParam("source")
	}
	parsed.Name = fmt.Sprintf("%.100s", filepath.Base(file))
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
	b := builder{doc: doc, rules: rules}
	b.template = api.Template{Description: strings.TrimSpace(content.Description), Inputs: []string{}, Source: text}
	for i, written := range content.Steps {
		if err := b.add(steps.Index(i), written); err != nil {
			return api.Template{}, err
		}
	}
	return b.template, b.finish(steps)
}
