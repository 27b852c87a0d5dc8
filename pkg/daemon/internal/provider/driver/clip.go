package driver

import "strings"

// summaryBytes bounds what is said of a call outside its audit payload.
const summaryBytes = 400

// Summary returns as much of text as a list or a notification carries.
func Summary(text string) string {
	if clipped := Clip(text, summaryBytes); len(text) > summaryBytes {
		return clipped + "…"
	}
	return text
}

// Clip returns at most limit bytes from the start of text, splitting no character.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "")
}
