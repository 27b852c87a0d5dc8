// Package document reads the TOML and JSON files that people write by hand. It
// remembers where each key stands, so that every error, also one that a later
// check finds, names the file, the line and the key.
package document

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Document is a parsed file.
type Document struct {
	file   string
	text   string
	values any
	lines  map[Path]int
}

// Text turns a file's bytes into UTF-8 with plain line ends and no byte order mark.
func Text(file string, data []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", &Error{File: file, Cause: err.Error()}
	}
	text := strings.ReplaceAll(string(decoded), "\r\n", "\n")
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) {
			return "", &Error{File: file, Line: number, Cause: "this line is not UTF-8 text; save the file as UTF-8"}
		}
	}
	return text, nil
}

// Has reports whether the file sets the key at path.
func (d *Document) Has(path Path) bool {
	_, ok := d.lines[path]
	return ok
}

// Value returns what the file has under a chain of keys, before any decoding. It is nil if there is nothing.
func (d *Document) Value(names ...string) any {
	value := d.values
	for _, name := range names {
		table, _ := value.(map[string]any)
		value = table[name]
	}
	return value
}

// Errorf describes a fault in the key at path. A key that the file lacks is
// placed at the nearest table around it.
func (d *Document) Errorf(path Path, format string, args ...any) error {
	return d.ErrorAt(path, "", format, args...)
}

// ErrorAt is [Document.Errorf] for a value of several lines: it names the one that holds excerpt.
func (d *Document) ErrorAt(path Path, excerpt, format string, args ...any) error {
	var nearest Path
	for known := range d.lines {
		if len(known) > len(nearest) && known.contains(path) {
			nearest = known
		}
	}
	fault := &Error{File: d.file, Line: d.lines[nearest], Key: path, Cause: fmt.Sprintf(format, args...)}
	if fault.Line > 0 {
		rest := strings.SplitN(d.text, "\n", fault.Line)[fault.Line-1]
		if before, _, found := strings.Cut(rest, excerpt); found {
			fault.Line += strings.Count(before, "\n")
		}
	}
	return fault
}

// Error is a fault in a file.
type Error struct {
	File string
	// Line is zero, and Key empty, where the fault has none.
	Line  int
	Key   Path
	Cause string
}

func (e *Error) Error() string {
	place := e.File
	if e.Line > 0 {
		place += ":" + strconv.Itoa(e.Line)
	}
	if e.Key != Root {
		place += ": " + string(e.Key)
	}
	return place + ": " + e.Cause
}

// Path names a value as a person would, such as steps[0].prompt.
type Path string

// Root is the whole document.
const Root Path = ""

var bareKey = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// Key returns the path of a member of the table at p.
func (p Path) Key(name string) Path {
	if !bareKey.MatchString(name) {
		name = strconv.Quote(name)
	}
	if p == Root {
		return Path(name)
	}
	return p + "." + Path(name)
}

// Index returns the path of an item of the list at p.
func (p Path) Index(i int) Path { return p + Path("["+strconv.Itoa(i)+"]") }

func (p Path) contains(other Path) bool {
	rest, ok := strings.CutPrefix(string(other), string(p))
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// lineCounter turns offsets, which must not decrease, into line numbers.
type lineCounter struct {
	text           string
	offset, breaks int
}

func (c *lineCounter) at(offset int) int {
	offset = min(max(offset, c.offset), len(c.text))
	c.breaks += strings.Count(c.text[c.offset:offset], "\n")
	c.offset = offset
	return c.breaks + 1
}
