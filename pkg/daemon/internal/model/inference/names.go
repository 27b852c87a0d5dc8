package inference

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

const (
	// maxName is the longest name of a function that both providers take.
	maxName = 128
	// maxAlias is their shortest limit: on a call's ID at OpenAI, and on a property's name at Anthropic.
	maxAlias = 64
)

var illegal = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// isLegal reports whether both providers take text as a name or an ID.
func isLegal(text string, longest int) bool {
	return text != "" && len(text) <= longest && !illegal.MatchString(text)
}

// Alias returns a stand-in for a name or an ID that a provider refuses. It ends in a hash of
// the original, so it differs from other names, and stays the same from turn to turn.
func Alias(original string) string {
	suffix := fmt.Sprintf("-%.4x", sha256.Sum256([]byte(original)))
	readable := illegal.ReplaceAllString(original, "_")
	return strings.Trim(readable[:min(len(readable), maxAlias-len(suffix))], "_") + suffix
}

// IsFunctionName reports whether both providers take it as one.
func IsFunctionName(name string) bool { return isLegal(name, maxName) }

// IsCallID reports whether both providers take it as one. OpenAI has itself issued some that it refuses.
func IsCallID(id string) bool { return isLegal(id, maxAlias) }
