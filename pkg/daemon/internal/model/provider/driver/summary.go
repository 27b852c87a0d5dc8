package driver

import (
	"unicode/utf8"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/clip"
)

// summaryBytes bounds what is said of a call outside its audit payload.
const summaryBytes = 400

// Summary returns as much of text as a list or a notification carries.
func Summary(text string) string { return clip.Marked(text, summaryBytes) }

// IsCut reports whether a summary may be only the beginning of its text.
func IsCut(summary string) bool { return len(summary) >= summaryBytes-utf8.UTFMax }
