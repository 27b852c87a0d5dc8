// Package clip bounds text that is stored or passed on. What it cuts is still UTF-8.
package clip

import "strings"

// Start returns at most limit bytes from the start of text, splitting no character.
func Start(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "")
}

// Marked is [Start], followed by an ellipsis if anything was cut.
func Marked(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return Start(text, limit) + "…"
}

// End returns at most limit bytes from the end of text, splitting no character.
func End(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[len(text)-limit:], "")
}
