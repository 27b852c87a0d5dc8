package render

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/jedib0t/go-pretty/v6/text"
)

// Line makes s one harmless line, by spelling out every character that a terminal would act on.
func Line(s string) string { return escape(s, false) }

// lines is [Line] for a text that keeps its line breaks and tabs.
func lines(s string) string { return escape(strings.ReplaceAll(s, "\r\n", "\n"), true) }

func escape(s string, keepLayout bool) string {
	var safe strings.Builder
	for _, r := range s {
		switch {
		case !active(r), keepLayout && (r == '\n' || r == '\t'):
			safe.WriteRune(r)
		default:
			quoted := fmt.Sprintf("%+q", r)
			safe.WriteString(quoted[1 : len(quoted)-1])
		}
	}
	return safe.String()
}

// active reports whether r moves the cursor, starts an escape sequence or reorders the text around it.
func active(r rune) bool {
	const firstEmbedding = '\u202a' // the marks below it only say which way a letter runs
	return unicode.IsControl(r) || r >= firstEmbedding && unicode.Is(unicode.Bidi_Control, r)
}

// Summary is the beginning of s, as one harmless line of at most width columns.
func Summary(s string, width int) string {
	return clip(Line(strings.Join(strings.Fields(s), " ")), width)
}

// clip cuts a line to width columns, keeping its colour codes. [text.Snip] would count a wide character as one.
func clip(line string, width int) string {
	if text.StringWidthWithoutEscSequences(line) <= width {
		return line
	}
	var (
		kept   strings.Builder
		used   int
		inCode bool
	)
	for _, r := range line {
		if inCode || r == text.EscapeStartRune {
			kept.WriteRune(r)
			inCode = r != text.EscapeStopRune
		} else if used < width {
			if used += text.RuneWidth(r); used >= width {
				r = '…'
			}
			kept.WriteRune(r)
		}
	}
	return kept.String()
}
