// Package assert holds the few checks that tests of every package make.
package assert

import (
	"errors"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// NoError ends the test if any of errs is an error.
func NoError(tb testing.TB, errs ...error) {
	tb.Helper()
	if err := errors.Join(errs...); err != nil {
		tb.Fatal(err)
	}
}

// Mentions fails the test for each part that text lacks.
func Mentions(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// Refused fails the test unless err has the code, and its message each part.
func Refused(tb testing.TB, err error, code api.Code, parts ...string) {
	tb.Helper()
	if !api.HasCode(err, code) {
		tb.Errorf("got the error %v, want one with the code %s", err, code)
		return
	}
	Mentions(tb, err.Error(), parts...)
}
