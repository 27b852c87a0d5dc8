// Package surface holds Firefly to what it has made public.
//
// A test describes one part of the surface as lines, each a fact that a user may
// rely on, and [Check] compares them with the file of that part under records.
// Recording only ever adds lines, so a promise ends only when a person deletes it.
package surface

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// recordVariable, when set, has the checks write what is new. It is no flag, so that it reaches the tests of many packages.
const recordVariable = "FIREFLY_RECORD"

const recordCommand = "make generate-surface"

func recording() bool { return os.Getenv(recordVariable) != "" }

// Facts are the lines that describe one part of the surface, in any order.
type Facts []string

// Addf adds a line, with its spacing made even.
func (f *Facts) Addf(format string, args ...any) {
	*f = append(*f, strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " "))
}

// AddFields adds each field of a document that is read or written as t, by the
// name that its struct tag gives it. A Go name is left out, so it may change.
func (f *Facts) AddFields(prefix, tag string, t reflect.Type) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return
	}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get(tag), ","); name != "" && name != "-" {
			f.Addf("%s%s %s", prefix, name, field.Type.Kind())
			f.AddFields(prefix+name+".", tag, field.Type)
		}
	}
}

// Check fails the test if a fact recorded under name no longer holds, or if one is not yet recorded.
func Check(tb testing.TB, name string, facts Facts) {
	tb.Helper()
	if err := compare(filepath.Join(Root(tb), "testing", "surface", "records", name+".txt"), facts, recording()); err != nil {
		tb.Error(err)
	}
}

func compare(path string, facts Facts, record bool) error {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	broken, added := without(recorded, facts), without(facts, recorded)
	switch {
	case len(broken) > 0:
		return fmt.Errorf("%s has these, which are gone or changed. What is public is kept for good, so put them back:%s%s",
			path, marked("-", broken), marked("+", added))
	case len(added) == 0:
		return nil
	case !record:
		return fmt.Errorf("these are new. If they are to be public for good, run `%s`:%s", recordCommand, marked("+", added))
	}
	return os.WriteFile(path, []byte(strings.Join(without(facts, nil), "\n")+"\n"), 0o644)
}

// without returns the lines that others lacks, sorted and each once.
func without(lines, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(lines))), func(line string) bool {
		_, found := slices.BinarySearch(others, line)
		return found
	})
}

func marked(mark string, lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		fmt.Fprintf(&text, "\n%s %s", mark, line)
	}
	return text.String()
}

// Page fails the test unless the manual's page of that name has the text, which the code has generated.
func Page(tb testing.TB, name, text string) {
	tb.Helper()
	path := filepath.Join(Root(tb), "docs", name+".md")
	text += "\n<!-- Generated from the code by " + recordCommand + ". -->\n"
	if recording() {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			tb.Fatal(err)
		}
	}
	have, err := os.ReadFile(path)
	if diff := cmp.Diff(string(have), text); err != nil || diff != "" {
		tb.Errorf("%s is out of date; run `%s` (%v)\n%s", path, recordCommand, err, diff)
	}
}

// Root returns the top of the checkout.
func Root(tb testing.TB) string {
	tb.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.work")); err == nil {
			return dir
		}
	}
	tb.Fatalf("the test is not run in a checkout (%v)", err)
	return ""
}
