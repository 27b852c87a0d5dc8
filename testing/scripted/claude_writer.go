package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
)

// claudeWriter writes a reply as a message of the Messages API, streamed if the
// request asks for that.
type claudeWriter struct {
	channel
	req      *Request
	content  []object // the finished blocks
	open     object   // the text or call being streamed, if any
	streamed strings.Builder
	called   bool
}

func (c *claudeWriter) emit(kind string, fields object) {
	if !c.req.stream {
		return
	}
	if !c.started() {
		c.send("message_start", object{"message": c.message(nil, usage{Input: defaultUsage().Input})})
	}
	c.send(kind, fields)
}

func (c *claudeWriter) message(stopReason any, u usage) object {
	return object{
		"id": newID("msg"), "type": "message", "role": "assistant", "model": c.req.Model,
		"content": append([]object{}, c.content...), "stop_reason": stopReason, "usage": claudeUsage(u),
	}
}

func claudeUsage(u usage) object {
	return object{"input_tokens": u.Input - u.Cached, "cache_read_input_tokens": u.Cached, "output_tokens": u.Output}
}

func (c *claudeWriter) startBlock(empty object) {
	c.closeBlock()
	c.emit("content_block_start", object{"index": len(c.content), "content_block": empty})
}

func (c *claudeWriter) delta(kind, field, value string) {
	c.emit("content_block_delta", object{"index": len(c.content), "delta": object{"type": kind, field: value}})
}

func (c *claudeWriter) endBlock(whole object) {
	c.emit("content_block_stop", object{"index": len(c.content)})
	c.content = append(c.content, whole)
}

func (c *claudeWriter) text(delta string) {
	if c.open["type"] != "text" {
		c.openBlock(object{"type": "text", "text": ""})
	}
	c.streamed.WriteString(delta)
	c.delta("text_delta", "text", delta)
}

func (c *claudeWriter) openBlock(empty object) {
	c.startBlock(empty)
	c.open = empty
}

func (c *claudeWriter) closeBlock() {
	switch {
	case c.open == nil:
		return
	case c.open["type"] == "text":
		c.open["text"] = c.streamed.String()
	case json.Valid([]byte(c.streamed.String())):
		c.open["input"] = json.RawMessage(c.streamed.String())
	}
	c.endBlock(c.open)
	c.open = nil
	c.streamed.Reset()
}

func (c *claudeWriter) reasoning(text string) {
	c.startBlock(object{"type": "thinking", "thinking": "", "signature": ""})
	c.delta("thinking_delta", "thinking", text)
	c.delta("signature_delta", "signature", "opaque")
	c.endBlock(object{"type": "thinking", "thinking": text, "signature": "opaque"})
}

func (c *claudeWriter) call(id, name, arguments string) {
	c.openCall(id, name)
	c.arguments(arguments)
	c.closeBlock()
}

func (c *claudeWriter) openCall(id, name string) {
	tool, _ := c.req.tool(name)
	c.openBlock(object{"type": "tool_use", "id": cmp.Or(id, newID("toolu")), "name": tool.WireName, "input": object{}})
	c.called = true
}

func (c *claudeWriter) arguments(delta string) {
	c.streamed.WriteString(delta)
	c.delta("input_json_delta", "partial_json", delta)
}

func (c *claudeWriter) shell(command string, escalated bool) {
	input := object{"command": command}
	if escalated {
		input["dangerouslyDisableSandbox"] = true
	}
	c.call("", "Bash", encode(input))
}

func (c *claudeWriter) writeFile(path, content string) {
	c.call("", "Write", encode(object{"file_path": path, "content": content}))
}

func (c *claudeWriter) structured(delta string) {
	if !c.req.schemaTool {
		c.text(delta)
		return
	}
	if c.open["name"] != claudeSchemaTool {
		c.openCall("", claudeSchemaTool)
	}
	c.arguments(delta)
}

func (c *claudeWriter) refuse(status int, message string) {
	if c.started() {
		c.send("error", anthropicError(status, message))
		return
	}
	// Only a usage limit has these headers, and Claude Code tells a passing 429 by their absence.
	maps.DeleteFunc(c.header(), func(name string, _ []string) bool { return strings.HasPrefix(name, unified) })
	c.whole(status, anthropicError(status, message))
}

func (c *claudeWriter) overflow(tokens, most int) {
	c.refuse(http.StatusBadRequest, fmt.Sprintf("prompt is too long: %d tokens > %d maximum", tokens, most))
}

func (c *claudeWriter) finish(u usage, truncated bool) {
	c.closeBlock()
	reason := "end_turn"
	switch {
	case truncated:
		reason = "max_tokens"
	case c.called:
		reason = "tool_use"
	}
	if !c.req.stream {
		c.whole(http.StatusOK, c.message(reason, u))
		return
	}
	c.emit("message_delta", object{"delta": object{"stop_reason": reason}, "usage": claudeUsage(u)})
	c.emit("message_stop", object{})
}
