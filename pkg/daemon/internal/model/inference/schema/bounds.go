package schema

import (
	"fmt"
	"slices"
	"time"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// maxSubschemas bounds compiling, which takes quadratic time.
	maxSubschemas = 20_000
	// patternTimeout ends a pattern that backtracks without end.
	patternTimeout = time.Second
)

func countObjects(value any) int {
	count := 0
	switch value := value.(type) {
	case object:
		count++
		for _, member := range value {
			count += countObjects(member.value)
		}
	case []any:
		for _, item := range value {
			count += countObjects(item)
		}
	}
	return count
}

// checkExpansion refuses a small schema whose references multiply, so that
// checking one value would take exponential time.
func checkExpansion(root *jsonschema.Schema) error {
	weights := map[*jsonschema.Schema]int{}
	queue := []*jsonschema.Schema{root}
	var weigh func(*jsonschema.Schema) int
	weigh = func(s *jsonschema.Schema) int {
		if weight, seen := weights[s]; seen || s == nil {
			return weight
		}
		weights[s] = 1
		queue = append(queue, children(s)...)
		weight := 1
		for _, next := range slices.Concat(alternatives(s), []*jsonschema.Schema{s.Not, s.If, s.Then, s.Else}) {
			weight = min(weight+weigh(next), maxSubschemas+1)
		}
		weights[s] = weight
		return weight
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if weigh(queue[0]) > maxSubschemas {
			return fmt.Errorf("its references expand to more than %d checks of one value", maxSubschemas)
		}
	}
	return nil
}

// alternatives are the schemas that may describe the same value as s.
func alternatives(s *jsonschema.Schema) []*jsonschema.Schema {
	all := slices.Concat(s.AllOf, s.AnyOf, s.OneOf)
	if s.Ref != nil {
		all = append(all, s.Ref)
	}
	return all
}

// children are the schemas of a value's members and items. Some may be nil.
func children(s *jsonschema.Schema) []*jsonschema.Schema {
	additional, _ := s.AdditionalProperties.(*jsonschema.Schema)
	all := append([]*jsonschema.Schema{itemSchema(s), additional, s.Contains}, s.PrefixItems...)
	for _, property := range s.Properties {
		all = append(all, property)
	}
	return all
}

func itemSchema(s *jsonschema.Schema) *jsonschema.Schema {
	if items, ok := s.Items.(*jsonschema.Schema); ok {
		return items
	}
	return s.Items2020
}

type pattern struct{ *regexp2.Regexp }

// compilePattern takes ECMAScript, as JSON Schema asks, and else the dialect
// of schemas generated from Python or Go.
func compilePattern(source string) (jsonschema.Regexp, error) {
	compiled, err := regexp2.Compile(source, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		compiled, err = regexp2.Compile(source, regexp2.RE2)
	}
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = patternTimeout
	return pattern{compiled}, nil
}

// slowPattern abandons a validation. The validator's hook can only say "no
// match", which a "not" around the pattern would turn into a pass.
type slowPattern string

func (p pattern) MatchString(text string) bool {
	matched, err := p.Regexp.MatchString(text)
	if err != nil {
		panic(slowPattern(p.String()))
	}
	return matched
}

func recoverSlowPattern(err *error) {
	switch cause := recover().(type) {
	case nil:
	case slowPattern:
		*err = fmt.Errorf("the pattern %.200q took more than %v to match", string(cause), patternTimeout)
	default:
		panic(cause)
	}
}
