package scripted

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// chatRequest is one of Chat Completions, which OpenCode sends to a local model.
type chatRequest struct {
	Model    string
	Effort   string `json:"reasoning_effort"`
	Messages []struct {
		Role    string
		Content chatContent
		CallID  string `json:"tool_call_id"`
		Calls   []struct {
			ID       string
			Function struct{ Name, Arguments string }
		} `json:"tool_calls"`
	}
	Tools []struct {
		Function struct {
			Name, Description string
			Parameters        json.RawMessage
		}
	}
}

type chatContent []struct {
	Text  string
	Image struct{ URL string } `json:"image_url"`
}

func (c *chatContent) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte(`[{"text":`), data, []byte("}]"))
	}
	type plain chatContent
	return json.Unmarshal(data, (*plain)(c))
}

var chatRules = []rule[chatRequest]{{
	name: "each call has its result next", source: "https://platform.openai.com/docs/guides/function-calling",
	check: func(wire chatRequest) *refusal {
		open := 0
		for _, message := range wire.Messages {
			if message.Role == "tool" {
				open--
			} else if open == 0 {
				open = len(message.Calls)
			} else {
				break
			}
		}
		if open == 0 {
			return nil
		}
		return &refusal{http.StatusBadRequest, openAIError("", "messages", "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'.")}
	},
}}

func (m *Model) answerOpenCode(ctx context.Context, req *Request, to channel) {
	defer close(req.done)
	var wire chatRequest
	if err := json.Unmarshal(req.Body, &wire); err != nil {
		to.whole(http.StatusBadRequest, openAIError("invalid_json", "", err.Error()))
		return
	}
	req.Provider, req.Model, req.Effort = OpenCode, wire.Model, wire.Effort
	for _, tool := range wire.Tools {
		req.Tools = append(req.Tools, Tool{Name: tool.Function.Name, WireName: tool.Function.Name, Description: tool.Function.Description, Schema: tool.Function.Parameters})
	}
	for _, message := range wire.Messages {
		role := map[string]Role{"user": User, "assistant": Assistant, "tool": Returned}[message.Role]
		for _, part := range message.Content {
			if role == "" {
				req.addSystem(part.Text)
			} else if part.Text+part.Image.URL != "" {
				req.Messages = append(req.Messages, Message{Role: role, Text: part.Text, Image: part.Image.URL, CallID: message.CallID})
			}
		}
		for _, call := range message.Calls {
			req.Messages = append(req.Messages, Message{Role: Called, Name: call.Function.Name, CallID: call.ID, Text: call.Function.Arguments})
		}
	}
	if enforce(m, chatRules, wire, to) {
		m.serve(ctx, req, &chatWriter{channel: to})
	}
}

// chatWriter writes a reply as a streamed chat completion.
type chatWriter struct {
	channel
	calls int
}

func (c *chatWriter) delta(delta object) {
	c.send("", object{"choices": []object{{"index": 0, "delta": delta}}})
}
func (c *chatWriter) text(delta string)       { c.delta(object{"content": delta}) }
func (c *chatWriter) structured(delta string) { c.text(delta) }
func (c *chatWriter) reasoning(text string)   { c.delta(object{"reasoning_content": text}) }
func (*chatWriter) usage(Account)             {}

func (c *chatWriter) call(id, name, arguments string) {
	name = strings.ReplaceAll(strings.TrimPrefix(name, "mcp__"), "__", "_")
	c.delta(object{"tool_calls": []object{{"index": c.calls, "id": cmp.Or(id, newID("call")), "type": "function", "function": object{"name": name, "arguments": arguments}}}})
	c.calls++
}

func (c *chatWriter) shell(command string, _ bool) {
	c.call("", "bash", encode(object{"command": command, "description": "Runs a command"}))
}

func (c *chatWriter) writeFile(path, content string) {
	c.call("", "write", encode(object{"filePath": path, "content": content}))
}

func (c *chatWriter) exhausted(window Window) {
	c.header().Set("Retry-After", strconv.Itoa(int(time.Until(window.Reset).Seconds())+1))
	c.refuse(http.StatusTooManyRequests, "The usage limit has been reached")
}

func (c *chatWriter) overflow(tokens, most int) {
	c.refuse(http.StatusBadRequest, fmt.Sprintf("This model's maximum context length is %d tokens. However, your messages resulted in %d tokens.", most, tokens))
}

func (c *chatWriter) refuse(status int, message string) {
	if c.started() {
		c.send("", openAIError("", "", message))
	} else {
		c.whole(status, openAIError("", "", message))
	}
}

func (c *chatWriter) finish(u usage, truncated bool) {
	reason := "stop"
	if truncated {
		reason = "length"
	} else if c.calls > 0 {
		reason = "tool_calls"
	}
	c.send("", object{
		"choices": []object{{"index": 0, "delta": object{}, "finish_reason": reason}},
		"usage":   object{"prompt_tokens": u.Input, "completion_tokens": u.Output, "prompt_tokens_details": object{"cached_tokens": u.Cached}},
	})
}
