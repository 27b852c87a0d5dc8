// Package ids makes public identifiers. They are random, not sequential, so
// that a short prefix is enough to tell one from another.
package ids

import (
	"crypto/rand"
	"strings"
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
