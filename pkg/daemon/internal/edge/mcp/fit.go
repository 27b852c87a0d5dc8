package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/firefly-bridge/firefly/pkg/api"
)

const (
	// maxResultBytes is some 8,000 tokens: a small part of a model's context.
	maxResultBytes = 32 << 10
	// shortText is the most of a string that is never cut, which covers IDs, paths and cursors.
	shortText = 512
)

// fit cuts an answer's long texts to windows that begin at offset, as wide as the whole allows.
// Repeatable says that the call can be made again for the rest.
func fit(answer json.RawMessage, offset int, repeatable bool) (json.RawMessage, error) {
	if len(answer) <= maxResultBytes && offset == 0 {
		return answer, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(answer))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	for w := (window{offset: offset, width: maxResultBytes, repeatable: repeatable}); ; w.width = w.width * 3 / 4 {
		cut := encode(w.apply(value))
		// What a call has changed is reported even if it is too large.
		if len(cut) <= maxResultBytes || w.width <= shortText && !repeatable {
			return cut, nil
		}
		if w.width <= shortText {
			return nil, api.Errorf(api.CodeLimitExceeded,
				"the result has too many parts to fit %d KiB; read it with the firefly command, or over REST", maxResultBytes>>10)
		}
	}
}

// window is the part of each long text that is shown.
type window struct {
	offset, width int
	repeatable    bool
}

func (w window) apply(value any) any {
	switch value := value.(type) {
	case string:
		return w.cut(value)
	case []any:
		cut := make([]any, len(value))
		for i, item := range value {
			cut[i] = w.apply(item)
		}
		return cut
	case map[string]any:
		cut := make(map[string]any, len(value))
		for name, member := range value {
			cut[name] = w.apply(member)
		}
		return cut
	default:
		return value
	}
}

func (w window) cut(text string) string {
	if len(text) <= shortText {
		return text
	}
	from := runeStart(text, w.offset)
	to := runeStart(text, from+w.width)
	switch {
	case to == len(text):
		return text[from:]
	case w.repeatable:
		return fmt.Sprintf("%s\n[cut at byte %d of %d; for more, repeat the call with %s=%d]", text[from:to], to, len(text), offsetArgument, to)
	default:
		return fmt.Sprintf("%s\n[cut at byte %d of %d; it is stored whole]", text[from:to], to, len(text))
	}
}

// runeStart is the last place at or before i where text can be split.
func runeStart(text string, i int) int {
	i = min(i, len(text))
	for i > 0 && i < len(text) && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}
