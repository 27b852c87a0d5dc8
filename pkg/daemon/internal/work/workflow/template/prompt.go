package template

import (
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Values are what a prompt's placeholders stand for.
type Values struct {
	Inputs map[string]string
	// Results holds the earlier steps' answers by ID, and Last those of the round before.
	Results, Last map[string]string
	Item, Diff    string
}

// Render fills in a prompt of a parsed template. It reports false, having used
// no more memory than that, if the result would be longer than maxBytes.
func Render(prompt string, values Values, maxBytes int) (string, bool) {
	var out strings.Builder
	for piece := range pieces(prompt) {
		text := piece.text
		switch piece.kind {
		case input:
			text = values.Inputs[piece.name]
		case stepResult:
			text = values.Results[piece.name]
		case lastResult:
			text = values.Last[piece.name]
		case item:
			text = values.Item
		case diff:
			text = values.Diff
		case literal, malformed:
		}
		if out.Len()+len(text) > maxBytes {
			return "", false
		}
		out.WriteString(text)
	}
	return out.String(), true
}

// UsesDiff reports whether a prompt holds {{run.diff}}.
func UsesDiff(prompt string) bool {
	for piece := range pieces(prompt) {
		if piece.kind == diff {
			return true
		}
	}
	return false
}

// Answers returns the steps whose answers a prompt holds, of this round and of the round before.
func Answers(prompt string) (results, last []string) {
	for piece := range pieces(prompt) {
		switch piece.kind {
		case stepResult:
			results = append(results, piece.name)
		case lastResult:
			last = append(last, piece.name)
		default:
		}
	}
	return results, last
}

// Items returns the lines of a text that are not blank. Items that name a step's profile may also share a line, with commas between.
func Items(text, profile string) (items []string) {
	if profile == ItemProfile {
		text = strings.ReplaceAll(text, ",", "\n")
	}
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if line = strings.TrimSpace(line); line != "" {
			items = append(items, line)
		}
	}
	return items
}

// Inputs checks that a run is given exactly the template's inputs, and returns them by [Name].
func Inputs(template api.Template, given map[string]string) (map[string]string, error) {
	refuse := func(format string, args ...any) error {
		return api.Errorf(api.CodeInvalidRequest, format, args...).WithParam("inputs")
	}
	takes := "it takes none"
	if len(template.Inputs) > 0 {
		takes = "it takes " + strings.Join(template.Inputs, ", ")
	}
	inputs := make(map[string]string, len(given))
	for _, written := range slices.Sorted(maps.Keys(given)) {
		key := Name(written)
		if !slices.Contains(template.Inputs, key) {
			return nil, refuse("the template %s has no input %.80q; %s", template.Name, key, takes)
		}
		if _, repeated := inputs[key]; repeated {
			return nil, refuse("the input %q is given twice; keep one", key)
		}
		inputs[key] = given[written]
	}
	for _, key := range template.Inputs {
		if _, ok := inputs[key]; !ok {
			return nil, refuse("the template %s needs the input %q; give it a value, as with --input %[2]s=VALUE", template.Name, key)
		}
	}
	return inputs, nil
}

type pieceKind int

const (
	literal pieceKind = iota
	input
	stepResult
	lastResult
	item
	diff
	malformed
)

// piece is a run of text or a placeholder, as written.
type piece struct {
	kind       pieceKind
	text, name string
}

// braces finds an escape, a dotted name in braces, or the start of a placeholder
// that goes wrong later. Other braces, as in JSX or JSON, are text.
var braces = regexp.MustCompile(`\\\{\{|\{\{[\s\pZ]*([\pL\pM\pN_-]+(?:\.[\pL\pM\pN_-]+)*)[\s\pZ]*\}\}|\{\{[\s\pZ]*(?i:inputs?|steps?|run)\.[^\n{}]{0,80}\}{0,2}|\{\{[\s\pZ]*(?i:each|last)\.[\pL\pM\pN_-]+[\s\pZ]*\}`)

func pieces(prompt string) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		for rest := prompt; rest != ""; {
			at := braces.FindStringSubmatchIndex(rest)
			if at == nil {
				yield(piece{text: rest})
				return
			}
			path := ""
			if at[2] >= 0 {
				path = rest[at[2]:at[3]]
			}
			if !yield(piece{text: rest[:at[0]]}) || !yield(placeholder(rest[at[0]:at[1]], path)) {
				return
			}
			rest = rest[at[1]:]
		}
	}
}

func placeholder(text, path string) piece {
	root, name, _ := strings.Cut(Name(path), ".")
	named := name != "" && !strings.Contains(name, ".")
	switch {
	case text == `\{{`:
		return piece{text: "{{"}
	case root == "input" && named:
		return piece{input, text, name}
	case root == "steps" && named:
		return piece{stepResult, text, name}
	case root == "last" && named:
		return piece{lastResult, text, name}
	case root == "each" && name == "item":
		return piece{kind: item, text: text}
	case root == "run" && name == "diff":
		return piece{kind: diff, text: text}
	}
	return piece{kind: malformed, text: text}
}
