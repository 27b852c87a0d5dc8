package surface

import (
	"regexp"
	"strings"
)

// literal is a span of code, or a placeholder, which the site would take for Vue outside one.
var literal = regexp.MustCompile("`[^`]+`|\\{\\{[^}]+\\}\\}|\\B--[a-z][a-z-]*|[\\\\*<\\[~]")

// Prose turns plain text, such as a help text, into one line of Markdown.
func Prose(text string) string {
	return literal.ReplaceAllStringFunc(strings.Join(strings.Fields(text), " "), func(match string) string {
		switch {
		case len(match) == 1:
			return `\` + match
		case match[0] == '`':
			return match
		}
		return Code(match)
	})
}

// Code returns the words as spans of code, with commas between.
func Code[S ~string](words ...S) string {
	spans := make([]string, len(words))
	for i, word := range words {
		spans[i] = "`" + string(word) + "`"
	}
	return strings.Join(spans, ", ")
}

// Header returns the first two lines of a table.
func Header(titles ...string) string {
	return "\n" + Row(titles...) + strings.Repeat("|---", len(titles)) + "|\n"
}

// Row returns one line of a table.
func Row(cells ...string) string {
	var row strings.Builder
	for _, cell := range cells {
		row.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	return row.String() + "|\n"
}
