package document

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// ParseTOML parses the [Text] of a TOML file.
func ParseTOML(file, text string) (*Document, error) {
	values := map[string]any{}
	if err := toml.Unmarshal([]byte(text), &values); err != nil {
		return nil, tomlError(file, text, err)
	}
	index := tomlIndex{lines: map[Path]int{}, items: map[Path]int{}, counter: lineCounter{text: text}}
	var parser unstable.Parser
	parser.Reset([]byte(text))
	table := Root
	for parser.NextExpression() {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			index.value(index.key(table, node), node.Value())
		} else {
			table = index.key(Root, node)
		}
	}
	return &Document{file: file, text: text, values: values, lines: index.lines}, nil
}

func tomlError(file, text string, err error) error {
	fault := &Error{File: file, Cause: "not valid TOML: " + strings.TrimPrefix(err.Error(), "toml: ")}
	if decoding, ok := errors.AsType[*toml.DecodeError](err); ok {
		var column int
		fault.Line, column = decoding.Position()
		// The parser names such a character by its first byte, which is another one.
		if stray := runeAt(text, fault.Line, column); stray > unicode.MaxASCII && len(decoding.Key()) == 0 {
			fault.Cause = fmt.Sprintf(`not valid TOML: %#U cannot stand here; use plain spaces and "straight" quotes, and put a key with accents in quotes`, stray)
		}
		for _, name := range decoding.Key() {
			fault.Key = fault.Key.Key(name)
		}
	}
	return fault
}

// runeAt takes a line and a byte's column, both counted from 1. It gives 0 for a place outside the text.
func runeAt(text string, line, column int) rune {
	lines := strings.Split(text, "\n")
	if line < 1 || line > len(lines) || column < 1 || column > len(lines[line-1]) {
		return 0
	}
	found, _ := utf8.DecodeRuneInString(lines[line-1][column-1:])
	return found
}

// tomlIndex finds the line on which each key is first named.
type tomlIndex struct {
	lines map[Path]int
	// items counts the [[tables]] seen under each path.
	items   map[Path]int
	counter lineCounter
}

// key records a dotted key or a table header, and returns its path.
func (x *tomlIndex) key(path Path, node *unstable.Node) Path {
	for parts := node.Key(); parts.Next(); {
		path = path.Key(string(parts.Node().Data))
		x.record(path, parts.Node())
		if node.Kind == unstable.ArrayTable && parts.IsLast() {
			x.items[path]++
		}
		if count := x.items[path]; count > 0 {
			path = path.Index(count - 1)
			x.record(path, parts.Node())
		}
	}
	return path
}

func (x *tomlIndex) value(path Path, node *unstable.Node) {
	for i, children := 0, node.Children(); children.Next(); i++ {
		if child := children.Node(); child.Kind == unstable.KeyValue {
			x.value(x.key(path, child), child.Value())
		} else {
			x.record(path.Index(i), child)
			x.value(path.Index(i), child)
		}
	}
}

func (x *tomlIndex) record(path Path, node *unstable.Node) {
	if _, seen := x.lines[path]; !seen {
		x.lines[path] = x.counter.at(int(node.Raw.Offset))
	}
}
