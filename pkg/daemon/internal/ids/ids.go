// Package ids makes public identifiers, and reads what a person types for one.
// They are random, not sequential, so that a short prefix is enough to tell one
// from another. A reference that fits several things is refused, never guessed at.
package ids

import (
	"crypto/rand"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// randomLength gives 60 bits.
const randomLength = 12

// New returns an ID such as "job_k3x7a2m4q6zt".
func New(kind string) string {
	return kind + "_" + strings.ToLower(rand.Text()[:randomLength])
}

// PrefixRange returns the bounds of the IDs that begin with what a person
// typed, in any letter case and with or without the kind.
func PrefixRange(kind, typed string) (low, high string) {
	low = kind + "_" + strings.TrimPrefix(strings.ToLower(strings.TrimSpace(typed)), kind+"_")
	if low == kind+"_" {
		return low, low // nothing was typed, so nothing matches
	}
	return low, low + "~"
}

// Plain spells a name so that two that look the same are the same.
func Plain(name string) string { return norm.NFC.String(strings.TrimSpace(name)) }

// Only returns the one thing that ref matched, or none if it matched nothing.
// Plural names the kind of thing, in the error for several.
func Only[T any](matches []T, id func(T) string, ref, plural string, none error) (only T, _ error) {
	switch len(matches) {
	case 0:
		return only, none
	case 1:
		return matches[0], nil
	}
	return only, api.Errorf(api.CodeAmbiguousID, "%q stands for several %s, such as %s and %s; give the ID", ref, plural, id(matches[0]), id(matches[1]))
}
