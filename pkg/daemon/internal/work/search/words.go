package search

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// wordBytes keeps a hash or a blob from taking more room than it needs to be found by.
const wordBytes = 64

// words returns the words of text in lower case, with a space between each two. Both the index and a
// query get only this, so no character that means something to SQLite is left in either.
func words(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	length, isAlone := 0, false
	for _, r := range norm.NFKC.String(withoutColours(text)) {
		// Most of a long text is these, which continue a word unchanged.
		if 'a' <= r && r <= 'z' && 0 < length && length < wordBytes && !isAlone {
			out.WriteByte(byte(r))
			length++
			continue
		}
		if !isWordRune(r) {
			length = 0
			continue
		}
		// These scripts have no spaces, so each of their letters counts as a word.
		wasAlone := isAlone
		isAlone = r > unicode.MaxASCII && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
		if isAlone || wasAlone {
			length = 0
		}
		if length == 0 && out.Len() > 0 {
			out.WriteByte(' ')
		}
		if length < wordBytes {
			n, _ := out.WriteRune(unicode.ToLower(unicode.ToUpper(r))) // some letters have two lower forms
			length += n
		}
	}
	return out.String()
}

func isWordRune(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r > unicode.MaxASCII && unicode.IsMark(r)
}

var colourCode = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// withoutColours keeps the "31m" of a colour code from joining the word that it colours.
func withoutColours(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return colourCode.ReplaceAllString(text, "")
}
