package document

import (
	"encoding/json"
	"errors"
	"strings"
)

// ParseJSON parses the [Text] of a JSON file. As in TOML, a key may not repeat.
func ParseJSON(file, text string) (*Document, error) {
	counter := lineCounter{text: text}
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		fault := &Error{File: file, Cause: "not valid JSON: " + err.Error()}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			fault.Line = counter.at(int(syntax.Offset) - 1)
		}
		return nil, fault
	}
	doc := &Document{file: file, text: text, lines: map[Path]int{}}
	reader := jsonReader{doc: doc, tokens: json.NewDecoder(strings.NewReader(text)), counter: counter}
	reader.tokens.UseNumber()
	var err error
	doc.values, err = reader.value(Root)
	return doc, err
}

// jsonReader builds the values that a TOML file with the same meaning gives.
type jsonReader struct {
	doc     *Document
	tokens  *json.Decoder
	counter lineCounter
}

func (r *jsonReader) line() int { return r.counter.at(int(r.tokens.InputOffset())) }

func (r *jsonReader) value(path Path) (any, error) {
	token, err := r.tokens.Token()
	if err != nil {
		return nil, err
	}
	if !r.doc.Has(path) {
		r.doc.lines[path] = r.line()
	}
	switch token := token.(type) {
	case json.Delim:
		if token == '{' {
			return r.object(path)
		}
		return r.array(path)
	case json.Number:
		if whole, err := token.Int64(); err == nil {
			return whole, nil
		}
	}
	return token, nil
}

func (r *jsonReader) object(path Path) (any, error) {
	members := map[string]any{}
	for r.tokens.More() {
		token, err := r.tokens.Token()
		if err != nil {
			return nil, err
		}
		name, _ := token.(string)
		member := path.Key(name)
		r.doc.lines[member] = r.line()
		if _, repeated := members[name]; repeated {
			return nil, r.doc.Errorf(member, "this key is set twice; keep one")
		}
		if members[name], err = r.value(member); err != nil {
			return nil, err
		}
	}
	_, err := r.tokens.Token()
	return members, err
}

func (r *jsonReader) array(path Path) (any, error) {
	items := []any{}
	for r.tokens.More() {
		item, err := r.value(path.Index(len(items)))
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := r.tokens.Token()
	return items, err
}
