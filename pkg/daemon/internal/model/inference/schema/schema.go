// Package schema checks JSON against a caller's JSON Schema, and adapts that
// schema to what the providers take. A schema never loads a file or a URL,
// and an answer is always judged by the schema as the caller wrote it.
package schema

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// location is the address of every schema. Its scheme has no loader.
const location = "firefly:///schema"

// maxProblems bounds a report, which goes to a model and to the caller.
const maxProblems = 5

// Schema is a compiled schema. It is safe for concurrent use.
type Schema struct {
	source   any
	compiled *jsonschema.Schema
	// tolerant is compiled only once a value has failed.
	tolerant func() *jsonschema.Schema
}

// Compile checks a schema. Without "$schema" it is read as the newest draft
// under which it is valid, since generators seldom say which they write.
func Compile(text []byte) (*Schema, error) {
	source, err := parse(string(text))
	if err != nil {
		return nil, err
	}
	if count := countObjects(source); count > maxSubschemas {
		return nil, fmt.Errorf("it has %d parts, and at most %d are allowed", count, maxSubschemas)
	}
	source = rewrite(source, func(s object) object { return withLocalReference(source, withoutNulls(s)) })
	var newest error
	for _, draft := range []*jsonschema.Draft{jsonschema.Draft2020, jsonschema.Draft7, jsonschema.Draft4} {
		compiled, err := compile(source, draft)
		if err == nil {
			s := &Schema{source: source, compiled: compiled}
			s.tolerant = sync.OnceValue(func() *jsonschema.Schema { return s.compileTolerant(draft) })
			return s, checkExpansion(compiled)
		}
		if newest == nil {
			newest = err
		}
		if _, wrongDraft := errors.AsType[*jsonschema.SchemaValidationError](err); !wrongDraft {
			return nil, describeCompileError(err)
		}
	}
	return nil, describeCompileError(newest)
}

func compile(source any, draft *jsonschema.Draft) (*jsonschema.Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(draft)
	compiler.AssertFormat()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.UseRegexpEngine(compilePattern)
	if err := compiler.AddResource(location, unordered(source)); err != nil {
		return nil, err
	}
	return compiler.Compile(location)
}

func describeCompileError(err error) error {
	if load, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return fmt.Errorf(`it refers to %.200q, and Firefly loads no file or URL; put the definition under "$defs"`,
			strings.TrimPrefix(load.URL, "firefly:///"))
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return describe(invalid.Err)
	}
	return errors.New(strings.ReplaceAll(err.Error(), location, ""))
}

// Validate reports how JSON text breaks the schema, if it does.
func (s *Schema) Validate(text string) error {
	value, err := parse(text)
	if err != nil {
		return err
	}
	return validate(s.compiled, value)
}

func validate(schema *jsonschema.Schema, value any) (err error) {
	defer recoverSlowPattern(&err)
	return describe(schema.Validate(unordered(value)))
}

// describe lists the first few innermost causes of a validation error.
func describe(err error) error {
	root, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	var problems []string
	var collect func(*jsonschema.ValidationError)
	collect = func(fault *jsonschema.ValidationError) {
		if len(fault.Causes) == 0 && len(problems) < maxProblems {
			problems = append(problems, fmt.Sprintf("%.300s", fault.Error()))
		}
		for _, cause := range fault.Causes {
			collect(cause)
		}
	}
	collect(root)
	return errors.New(strings.ReplaceAll(strings.Join(problems, "; "), "at '': ", ""))
}
