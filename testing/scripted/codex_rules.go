package scripted

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

// The limits of the Responses API.
const (
	codexMaxCallID = 64
	codexMaxName   = 128
	codexMaxText   = 10 << 20
)

var codexRules = []rule[*codexRequest]{
	{"model in plan", "openai/codex#31905", codexModelInPlan},
	{"call ID", "AnswerDotAI/fastllm#45", eachCodexItem(codexCallID)},
	{"called name", "NousResearch/hermes-agent#31666", eachCodexItem(codexCalledName)},
	{"results follow calls", "OpenAI API docs, Function calling", codexCallOrder},
	{"text length", "OpenAI API reference, Create a model response: input", eachCodexItem(codexTextLength)},
	{"image data", "OpenAI API docs, Images and vision", eachCodexItem(codexImageData)},
	{"tool name", "OpenAI API reference, Create a model response: tools", eachCodexTool(codexToolName)},
	{"schema root", "langchain-ai/langchainjs#9804", eachCodexTool(functionSchema(codexSchemaRoot))},
	{"array items", "sigoden/aichat#1049", eachCodexTool(functionSchema(codexArrayItems))},
	{"strict mode", "OpenAI API docs, Structured model outputs: Supported schemas", codexStrictMode},
}

func openAIError(code, param, message string) object {
	failure := object{"message": message, "type": "invalid_request_error", "param": nil, "code": nil}
	for field, value := range map[string]string{"code": code, "param": param} {
		if value != "" {
			failure[field] = value
		}
	}
	return object{"error": failure}
}

func codexInvalid(code, param, format string, args ...any) *refusal {
	return &refusal{http.StatusBadRequest, openAIError(code, param, fmt.Sprintf(format, args...))}
}

func eachCodexItem(check func(path string, item codexItem) *refusal) func(*codexRequest) *refusal {
	return func(r *codexRequest) *refusal {
		for i, item := range r.Input {
			if refused := check(fmt.Sprintf("input[%d]", i), item); refused != nil {
				return refused
			}
		}
		return nil
	}
}

// eachCodexTool checks the functions wherever they are offered: at the top, in an item or in a namespace.
func eachCodexTool(check func(path string, tool codexTool) *refusal) func(*codexRequest) *refusal {
	var walk func(path string, tools []codexTool) *refusal
	walk = func(path string, tools []codexTool) *refusal {
		for i, tool := range tools {
			at := fmt.Sprintf("%stools[%d]", path, i)
			refused := walk(at+".", tool.Tools)
			if tool.Type == "function" {
				refused = check(at, tool)
			}
			if refused != nil {
				return refused
			}
		}
		return nil
	}
	return func(r *codexRequest) *refusal {
		if refused := walk("", r.Tools); refused != nil {
			return refused
		}
		return eachCodexItem(func(path string, item codexItem) *refusal { return walk(path+".", item.Tools) })(r)
	}
}

func codexModelInPlan(r *codexRequest) *refusal {
	if r.plan == nil || slices.Contains(r.plan, r.Model) {
		return nil
	}
	return &refusal{http.StatusBadRequest, object{"detail": "The '" + r.Model + "' model is not supported when using Codex with a ChatGPT account."}}
}

func codexLength(param, text string, least, most int) *refusal {
	switch length := utf8.RuneCountInString(text); {
	case length < least:
		return codexInvalid("empty_string", param, "Invalid '%s': empty string. Expected a string with minimum length 1, but got an empty string instead.", param)
	case length > most:
		return codexInvalid("string_above_max_length", param,
			"Invalid '%s': string too long. Expected a string with maximum length %d, but got a string with length %d instead.", param, most, length)
	}
	return nil
}

func codexName(param, name string) *refusal {
	if refused := codexLength(param, name, 1, codexMaxName); refused != nil || identifier.MatchString(name) {
		return refused
	}
	return codexInvalid("invalid_value", param, "Invalid '%s': string does not match pattern. Expected a string that matches the pattern '%s'.", param, identifier)
}

func (item codexItem) isCall() bool {
	return item.Type == "function_call" || item.Type == "custom_tool_call"
}

func (item codexItem) isResult() bool {
	return item.Type == "function_call_output" || item.Type == "custom_tool_call_output"
}

func codexCallID(path string, item codexItem) *refusal {
	if !item.isCall() && !item.isResult() {
		return nil
	}
	return codexLength(path+".call_id", item.CallID, 1, codexMaxCallID)
}

func codexCalledName(path string, item codexItem) *refusal {
	if !item.isCall() {
		return nil
	}
	return codexName(path+".name", item.Name)
}

func codexToolName(path string, tool codexTool) *refusal { return codexName(path+".name", tool.Name) }

func codexCallOrder(r *codexRequest) *refusal {
	open := map[string]bool{}
	for _, item := range r.Input {
		switch _, called := open[item.CallID]; {
		case item.isCall():
			open[item.CallID] = true
		case item.isResult() && !called:
			return codexInvalid("", "input", "No tool call found for function call output with call_id %s.", item.CallID)
		case item.isResult():
			open[item.CallID] = false
		}
	}
	for id, unanswered := range open {
		if unanswered {
			return codexInvalid("", "input", "No tool output found for function call %s.", id)
		}
	}
	return nil
}

func codexTextLength(path string, item codexItem) *refusal {
	for i, b := range slices.Concat(item.Content, item.Output) {
		if refused := codexLength(fmt.Sprintf("%s.content[%d].text", path, i), b.Text, 0, codexMaxText); refused != nil {
			return refused
		}
	}
	return nil
}

func codexImageData(_ string, item codexItem) *refusal {
	for _, b := range slices.Concat(item.Content, item.Output) {
		_, data, _ := strings.Cut(b.ImageURL, ";base64,")
		switch _, mediaType := readImage(data); {
		case b.Type != "input_image":
		case item.Role == Assistant:
			return codexInvalid("invalid_value", "input", "Invalid value: 'input_image'. Supported values are: 'output_text' and 'refusal'.")
		case mediaType == "":
			return codexInvalid("invalid_value", "input", "The image data you provided does not represent a valid image. Please check your input and try again.")
		}
	}
	return nil
}

func functionSchema(problem func(schema object) string) func(string, codexTool) *refusal {
	return func(path string, tool codexTool) *refusal {
		if found := problem(decodeSchema(tool.Parameters)); found != "" {
			return codexInvalid("invalid_function_parameters", path+".parameters", "Invalid schema for function '%s': %s", tool.Name, found)
		}
		return nil
	}
}

func codexSchemaRoot(schema object) string {
	if schema["type"] != "object" || hasAny(schema, "oneOf", "anyOf", "allOf", "enum", "not") {
		return "schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level."
	}
	return ""
}

func inContext(path []string, problem string) string {
	if len(path) == 0 {
		return "In context=(), " + problem
	}
	return "In context=('" + strings.Join(path, "', '") + "'), " + problem
}

func codexArrayItems(schema object) string {
	return findInSchema(schema, nil, func(schema object, path []string) string {
		if hasType(schema, "array") && schema["items"] == nil {
			return inContext(path, "array schema missing items.")
		}
		return ""
	})
}

func codexStrictMode(r *codexRequest) *refusal {
	strict := func(schema object) string {
		if problem := codexSchemaRoot(schema); problem != "" {
			return problem
		}
		return findInSchema(schema, nil, func(schema object, path []string) string {
			if problem := strictProblem(schema); problem != "" {
				return inContext(path, problem)
			}
			return ""
		})
	}
	if format := r.Text.Format; format.Strict {
		if found := strict(decodeSchema(format.Schema)); found != "" {
			return codexInvalid("invalid_json_schema", "text.format.schema", "Invalid schema for response_format '%s': %s", format.Name, found)
		}
	}
	return eachCodexTool(func(path string, tool codexTool) *refusal {
		if !tool.Strict {
			return nil
		}
		return functionSchema(strict)(path, tool)
	})(r)
}

func strictProblem(schema object) string {
	for _, keyword := range []string{
		"allOf", "oneOf", "not", "if", "then", "else", "dependentRequired", "dependentSchemas", "patternProperties", "propertyNames",
		"unevaluatedProperties", "minProperties", "maxProperties", "unevaluatedItems", "contains", "uniqueItems",
	} {
		if schema[keyword] != nil {
			return "'" + keyword + "' is not permitted."
		}
	}
	switch {
	case schema["$ref"] != nil && len(schema) > 1:
		return "$ref cannot have keywords."
	case !hasAny(schema, "type", "anyOf", "$ref"):
		return "schema must have a 'type' key."
	case hasType(schema, "array") && schema["items"] == nil:
		return "array schema missing items."
	case hasType(schema, "object") && schema["additionalProperties"] != false:
		return "'additionalProperties' is required to be supplied and to be false."
	}
	required, _ := schema["required"].([]any)
	for _, name := range slices.Sorted(maps.Keys(subschemas("properties", schema["properties"]))) {
		if !slices.Contains(required, any(name)) {
			return "'required' is required to be supplied and to be an array including every key in properties. Missing '" + name + "'."
		}
	}
	return ""
}
