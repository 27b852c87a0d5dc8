// Package ids makes public identifiers, and reads what a person types for one.
// They are random, not sequential, so that a short prefix is enough to tell one
// from another. A prefix that fits several things is refused, never guessed at.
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

// RequireOne refuses a name if verb would act on several of the things that have it.
// Page returns some of those things, newest first, and nothing once it has returned all.
func RequireOne[T any](name, plural, verb string, page func() ([]T, error), id func(T) string, actsOn func(T) bool) error {
	var newer string
	for {
		named, err := page()
		if err != nil || len(named) == 0 {
			return err
		}
		for _, one := range named {
			if !actsOn(one) {
				continue
			}
			if newer != "" {
				return api.Errorf(api.CodeAmbiguousID, "%q stands for several %s that %s would act on, such as %s and the older %s; give the ID", name, plural, verb, newer, id(one))
			}
			newer = id(one)
		}
	}
}
