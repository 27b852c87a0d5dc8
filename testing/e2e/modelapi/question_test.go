package modelapi

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
)

type object = map[string]any

// question is a request in no particular format.
type question struct {
	turns     []turn
	functions []string
	// schemas are the parameters of those functions that do not take one integer.
	schemas map[string]string
	// choice is "none", "required" or a function's name.
	choice string
	schema string
	stream bool
	// strict marks every function so.
	strict bool
	extra  object
}

// turn is a message. An assistant's may make a call, and a tool's answers it.
type turn struct {
	role  string
	texts []string
	call  call
	// partType replaces the format's type for a text part.
	partType string
	// file is the content of a document that follows the texts.
	file string
}

type call struct{ ID, Name, Arguments string }

func say(role string, texts ...string) turn { return turn{role: role, texts: texts} }

func prompt(text string) question { return question{turns: []turn{say("user", text)}} }

func (m turn) parts(kind string) []object {
	if m.partType != "" {
		kind = m.partType
	}
	parts := []object{}
	for _, text := range m.texts {
		parts = append(parts, object{"type": kind, "text": text})
	}
	return parts
}

// withFile adds the turn's document to its parts, in the form that write gives it.
func (m turn) withFile(parts []object, write func(mediaType, encoded string) object) []object {
	if m.file == "" {
		return parts
	}
	return append(parts, write(http.DetectContentType([]byte(m.file)), base64.StdEncoding.EncodeToString([]byte(m.file))))
}

func chatFile(mediaType, encoded string) object {
	return object{"type": "file", "file": object{"filename": "report", "file_data": "data:" + mediaType + ";base64," + encoded}}
}

func responsesFile(mediaType, encoded string) object {
	return object{"type": "input_file", "filename": "report", "file_data": "data:" + mediaType + ";base64," + encoded}
}

func messagesFile(mediaType, encoded string) object {
	return object{"type": "document", "title": "report", "source": object{"type": "base64", "media_type": mediaType, "data": encoded}}
}

func (q question) parameters(function string) any {
	if schema, ok := q.schemas[function]; ok {
		return json.RawMessage(schema)
	}
	return object{"type": "object", "properties": object{"n": object{"type": "integer"}}, "required": []string{"n"}}
}

// route is one model API.
type route struct {
	name, path string
	write      func(question) object
	// fold adds a whole body, or one event, to a reply.
	fold func(*reply, []byte) error
	// What the format says when the model has made calls, or has been cut short.
	called, cutShort string
	// limit is the parameter that bounds an answer's length.
	limit string
}

func routes() []route {
	return []route{
		{"chat", "/v1/chat/completions", writeChat, foldChat, "tool_calls", "length", "max_completion_tokens"},
		{"responses", "/v1/responses", writeResponses, foldResponses, "completed", "incomplete", "max_output_tokens"},
		{"messages", "/v1/messages", writeMessages, foldMessages, "tool_use", "max_tokens", "max_tokens"},
	}
}

// set leaves out a member that has nothing in it.
func set(body object, name string, list []object) {
	if len(list) > 0 {
		body[name] = list
	}
}

func (q question) namesFunction() bool {
	return q.choice != "" && q.choice != "none" && q.choice != "required"
}

func writeChat(q question) object {
	var messages, tools []object
	for _, m := range q.turns {
		message := object{"role": m.role}
		set(message, "content", m.withFile(m.parts("text"), chatFile))
		if m.role == "tool" {
			message["tool_call_id"] = m.call.ID
		} else if m.call.ID != "" {
			message["tool_calls"] = []object{{"id": m.call.ID, "type": "function", "function": object{"name": m.call.Name, "arguments": m.call.Arguments}}}
		}
		messages = append(messages, message)
	}
	for _, name := range q.functions {
		tools = append(tools, object{"type": "function", "function": object{"name": name, "parameters": q.parameters(name), "strict": q.strict}})
	}
	body := object{"messages": messages, "stream_options": object{"include_usage": true}}
	set(body, "tools", tools)
	if q.namesFunction() {
		body["tool_choice"] = object{"type": "function", "function": object{"name": q.choice}}
	} else if q.choice != "" {
		body["tool_choice"] = q.choice
	}
	if q.schema != "" {
		body["response_format"] = object{"type": "json_schema", "json_schema": object{"name": "answer", "schema": json.RawMessage(q.schema)}}
	}
	return body
}

func writeResponses(q question) object {
	var input, tools []object
	for _, m := range q.turns {
		switch {
		case m.role == "tool":
			input = append(input, object{"type": "function_call_output", "call_id": m.call.ID, "output": m.withFile(m.parts("input_text"), responsesFile)})
			continue
		case m.role != "assistant":
			input = append(input, object{"role": m.role, "content": m.withFile(m.parts("input_text"), responsesFile)})
		case len(m.texts) > 0:
			input = append(input, object{"role": m.role, "content": m.parts("output_text")})
		}
		if m.call.ID != "" {
			input = append(input, object{"type": "function_call", "call_id": m.call.ID, "name": m.call.Name, "arguments": m.call.Arguments})
		}
	}
	for _, name := range q.functions {
		tools = append(tools, object{"type": "function", "name": name, "parameters": q.parameters(name), "strict": q.strict})
	}
	body := object{"input": input}
	set(body, "tools", tools)
	if q.namesFunction() {
		body["tool_choice"] = object{"type": "function", "name": q.choice}
	} else if q.choice != "" {
		body["tool_choice"] = q.choice
	}
	if q.schema != "" {
		body["text"] = object{"format": object{"type": "json_schema", "name": "answer", "schema": json.RawMessage(q.schema)}}
	}
	return body
}

func writeMessages(q question) object {
	body := object{"max_tokens": 1024}
	var messages, tools []object
	for _, m := range q.turns {
		blocks := m.withFile(m.parts("text"), messagesFile)
		switch {
		case m.role == "system":
			body["system"] = blocks
			continue
		case m.role == "tool":
			m.role, blocks = "user", []object{{"type": "tool_result", "tool_use_id": m.call.ID, "content": blocks}}
		case m.call.ID != "":
			blocks = append(blocks, object{"type": "tool_use", "id": m.call.ID, "name": m.call.Name, "input": json.RawMessage(m.call.Arguments)})
		}
		messages = append(messages, object{"role": m.role, "content": blocks})
	}
	for _, name := range q.functions {
		tools = append(tools, object{"name": name, "input_schema": q.parameters(name), "strict": q.strict})
	}
	body["messages"] = messages
	set(body, "tools", tools)
	if q.namesFunction() {
		body["tool_choice"] = object{"type": "tool", "name": q.choice}
	} else if q.choice != "" {
		body["tool_choice"] = object{"type": strings.Replace(q.choice, "required", "any", 1)}
	}
	if q.schema != "" {
		body["output_config"] = object{"format": object{"type": "json_schema", "schema": json.RawMessage(q.schema)}}
	}
	return body
}
