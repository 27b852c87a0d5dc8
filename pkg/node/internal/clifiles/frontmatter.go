package clifiles

import "regexp"

var frontMatter = regexp.MustCompile(`(?s)\A\s*---[ \t\r]*\n(?:.*?\n)??---[ \t\r]*(?:\n|\z)`)

// FrontMatter returns the settings at the top of a skill or a rule, with the lines of dashes around them, or nothing.
func FrontMatter(text string) string { return frontMatter.FindString(text) }
